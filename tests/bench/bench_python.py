"""Python's frames in Django's admin site: how many are there, beside py-spy, and at what cost."""
import json
import os
import re
import subprocess
from collections import Counter

from kit import BUILD, OPAR, ROOT, WORK, Skip, need, output, show

PREFIX = BUILD / "python-web"
SITE = [PREFIX / "bin/python", ROOT / "tests/bench/python/site_admin.py"]
SECONDS = 12
ROUNDS = 20  # of each timed run
RUNS = 4

Function = tuple[str, str]  # its file's base name, and its own name without what it is in
Stacks = Counter[tuple[Function, ...]]


def install() -> None:
    if not (PREFIX / ".whole").exists():
        need("micromamba")
        output("micromamba", "create", "-qy", "-p", PREFIX, "-c", "conda-forge", "python=3.12",
               "django", "py-spy")
        (PREFIX / ".whole").touch()


def record_with_both() -> None:
    """At the same time, so that both see the same work."""
    with subprocess.Popen([*SITE, "100000"], stdout=subprocess.PIPE) as site:
        try:
            assert site.stdout and site.stdout.readline()
            spy = [PREFIX / "bin/py-spy", "record", "-F", "-f", "raw", "-o", "spy.txt", "-r", "300",
                   "-d", str(SECONDS), "-p", str(site.pid)]
            with subprocess.Popen(spy, cwd=WORK, stdout=subprocess.DEVNULL):
                output(OPAR, "record", "-o", "site.opar", "-e", "cpu-clock", "-d", SECONDS,
                       "-p", site.pid)
        finally:
            site.kill()


def spy_stacks() -> Stacks:
    stacks: Stacks = Counter()
    for line in (WORK / "spy.txt").read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        frames = re.findall(r"([^;]+?) \(([^;]*?)(?::\d+)?\)(?:;|$)", stack)
        stacks[tuple((os.path.basename(file), name) for name, file in frames)] += int(count)
    return stacks


def our_stacks() -> Stacks:
    document = json.loads(output(OPAR, "export", "-f", "speedscope", "site.opar"))
    frames = [(os.path.basename(frame.get("file", "")), frame["name"].split(" ")[0].split(".")[-1])
              for frame in document["shared"]["frames"]]
    is_python = [file.endswith((".py", ">")) for file, _ in frames]
    stacks: Stacks = Counter()
    for profile in document["profiles"]:
        for stack, weight in zip(profile["samples"], profile["weights"]):
            stacks[tuple(frames[index] for index in stack if is_python[index])] += weight
    return stacks


def share(stacks: Stacks, function: Function, depth: int) -> float:
    """Of the stacks that have it among their innermost frames; a depth of 0 is all of them."""
    found = sum(weight for stack, weight in stacks.items() if function in stack[-depth:])
    return 100 * found / stacks.total()


def reach() -> None:
    record_with_both()
    report = json.loads(output(OPAR, "export", "-f", "json", "site.opar"))
    quality = report["events"][0]["quality"]
    weight = quality["audit"]["cpu_time"]["sampled"]
    ours, theirs = our_stacks(), spy_stacks()
    broken = quality["truncated_weight"] + quality["unwind_failed_weight"]
    show("whole stacks", 100 - 100 * broken / weight, "%", at_least=99)
    show("stacks with Python's frames, from the module on",
         100 * sum(weight for stack, weight in ours.items()
                   if stack[:1] == (("site_admin.py", "<module>"),)) / ours.total(), "%",
         at_least=99)
    functions = [one for one in report["functions"] if one["object"] == "[python]"]
    show("Python's frames that are named",
         100 * sum(one["total"][0] for one in functions if one["name"][0] != "[") /
         sum(one["total"][0] for one in functions), "%", at_least=99)
    leaves: Counter[Function] = Counter()
    for stack, count in theirs.items():
        leaves.update({function: count for function in stack[-1:]})
    for what, depth, most in ("self", 1, 3), ("total", 0, None):
        show(f"py-spy's top ten functions: largest difference in {what}",
             max(abs(share(ours, function, depth) - share(theirs, function, depth))
                 for function, _ in leaves.most_common(10)), "points", at_most=most)


def slowdown() -> None:
    samplers = "bpf", "timer"
    recorders = [[OPAR, "record", "-o", "timed.opar", "--objects=ids", "-F", 99, "--sampler",
                  sampler, "--"] for sampler in samplers]
    rounds = [[float(output(*recorder, *SITE, ROUNDS).split()[-1]) for recorder in ([], *recorders)]
              for _ in range(RUNS)]
    plain, *sampled = map(min, zip(*rounds))
    for sampler, seconds in zip(samplers, sampled):
        show(f"slowdown at 99 Hz: {sampler}", 100 * (seconds / plain - 1), "%", at_most=2)


def run() -> None:
    if os.geteuid():
        raise Skip("needs root")
    install()
    reach()
    slowdown()
