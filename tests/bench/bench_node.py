"""JavaScript's frames in a real program: TypeScript's compiler, checking the page's sources."""
import collections
import json

import kit

TSC = kit.ROOT / "viewer/node_modules/typescript/lib/tsc.js"
COMMAND = [TSC, "-p", kit.ROOT / "viewer"]
UNNAMED = "[unnamed in javascript]"


def stacks(archive: object, *options: str) -> list[tuple[list[str], int]]:
    folded = kit.output(kit.OPAR, "export", "-f", "folded", "--samples", *options, archive)
    rows = (line.rsplit(" ", 1) for line in folded.splitlines())
    return [(stack.split(";"), int(count)) for stack, count in rows]


def shares(counts: collections.Counter[str]) -> dict[str, float]:
    total = sum(counts.values())
    return {name: 100 * count / total for name, count in counts.items()}


def our_view(archive: object) -> dict[str, float]:
    """By the innermost function of the compiler. V8's own view keeps garbage collection apart."""
    counts: collections.Counter[str] = collections.Counter()
    for stack, count in stacks(archive, "--own=_tsc.js", "--ignore", "Heap::CollectGarbage"):
        if stack[-1] != "[no own code]":
            counts[stack[-1].split(" (")[0]] += count
    return shares(counts)


def their_view() -> dict[str, float]:
    profile = json.loads((kit.WORK / "tsc.cpuprofile").read_text())
    nodes = {node["id"]: node for node in profile["nodes"]}
    counts: collections.Counter[str] = collections.Counter()
    waiting = [(profile["nodes"][0], "")]
    while waiting:
        node, owner = waiting.pop()
        if node["callFrame"]["url"].endswith("_tsc.js"):
            owner = node["callFrame"]["functionName"] or "(anonymous)"
        if owner:
            counts[owner] += node.get("hitCount", 0)
        waiting += [(nodes[child], owner) for child in node.get("children", [])]
    return shares(counts)


def run() -> None:
    kit.need("node")
    if not TSC.exists():
        raise kit.Skip("needs npm")
    archive = kit.recording("tsc.opar", "--", "node", *COMMAND)
    whole = stacks(archive)
    cut = sum(count for stack, count in whole if stack[1] in ("[truncated]", "[unwind failed]"))
    kit.show("tsc: whole stacks", 100 - 100 * cut / sum(count for _, count in whole), "%",
             at_least=99)
    named = sum((len(stack) - 1) * count for stack, count in stacks(archive, "--own=*.js")
                if stack[-1] != "[no own code]")
    unnamed = sum(stack.count(UNNAMED) * count for stack, count in whole)
    kit.show("tsc: JavaScript frames named", 100 * named / (named + unnamed), "%", at_least=99)

    kit.measure("node", "--cpu-prof", "--cpu-prof-name=tsc.cpuprofile", *COMMAND, runs=1)
    ours, theirs = our_view(archive), their_view()
    top = [name for view in (ours, theirs) for name in sorted(view, key=view.__getitem__)[-10:]]
    kit.show("tsc: the top ten's greatest difference from --cpu-prof",
             max(abs(ours.get(name, 0) - theirs.get(name, 0)) for name in top), "points", at_most=3)

    timed = ["/usr/bin/time", "-a", "-f", "%e", "-o"]
    for name in ("plain", "recorded"):
        (kit.WORK / name).unlink(missing_ok=True)
    kit.take_turns([*timed, "plain", "node", *COMMAND],
                   [kit.OPAR, "record", "-F", 99, "-o", "slow.opar", "--", *timed, "recorded",
                    "node", *COMMAND], runs=4)
    plain, recorded = (min(map(float, (kit.WORK / name).read_text().split()))
                       for name in ("plain", "recorded"))
    kit.show("tsc: slowdown at 99 Hz", 100 * (recorded / plain - 1), "%", at_most=2)
