"""Importing a large perf.data with DWARF call graphs, beside samply."""
import gzip
import json
import re
import subprocess
import sys
import time
from collections import Counter
from functools import cache
from pathlib import Path

import kit

sys.path.insert(0, str(kit.ROOT / "tests/export"))
from wire import message, packed  # noqa: E402


def peak_anonymous_megabytes(*command):
    """The peak resident size would count the mapped input too."""
    process = subprocess.Popen([str(word) for word in command], cwd=kit.WORK,
                               stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = max(peak, int(found[1]) if found else 0)
        time.sleep(0.005)
    if process.returncode:
        raise RuntimeError(f"{command} exited {process.returncode}")
    return peak / 1024


def samply_stacks(path):
    """Counts the stacks by their addresses in files, which count from the first segment."""
    profile, stacks = json.loads(gzip.decompress(path.read_bytes())), Counter()
    files = [Path(lib["path"]).is_file() for lib in profile["libs"]]
    for thread in profile["threads"]:
        of_stack = []
        for prefix, frame in zip(thread["stackTable"]["prefix"], thread["stackTable"]["frame"]):
            resource = thread["funcTable"]["resource"][thread["frameTable"]["func"][frame]]
            in_file = resource >= 0 and files[thread["resourceTable"]["lib"][resource]]
            own = (thread["frameTable"]["address"][frame],) if in_file else ()
            of_stack.append(own if prefix is None else own + of_stack[prefix])
        stacks.update(of_stack[stack] for stack in thread["samples"]["stack"] if stack is not None)
    return stacks


@cache
def first_segment(path):
    return int(re.search(r"LOAD +\w+ (\w+)", kit.output("readelf", "-lW", path))[1], 16)


@cache
def jump_ends(path):
    """The last byte of each jump in a file."""
    listing = kit.output("objdump", "-d", "--no-show-raw-insn", path)
    jump = r"^ *\w+:\t(?:notrack |bnd )?(?:j\w+|br?|b\.\w+|[ct]bn?z)\s.*\n(?:\n.*\n)?(?= *(\w+):)"
    return {int(after, 16) - 1 for after in re.findall(jump, listing, re.M)}


def our_stacks(archive):
    """Likewise, without the functions that left by tail calls, which samply does not put back.

    Their frames have no address, or that of a jump, where any other caller's has that of a call.
    """
    kit.output(kit.OPAR, "export", "--format", "pprof", "-o", "imported.pb.gz", archive)
    profile = message(gzip.decompress((kit.WORK / "imported.pb.gz").read_bytes()))
    paths = {each[1][0]: profile[6][each[5][0]].decode() for each in map(message, profile[3])}
    addresses, tail_calls, stacks = {}, set(), Counter()
    for location in map(message, profile[4]):
        path, address = paths.get(sum(location[2]), ""), sum(location[3])
        if Path(path).is_file() and address > first_segment(path):
            addresses[location[1][0]] = address - first_segment(path)
            if address in jump_ends(path):
                tail_calls.add(location[1][0])
    for sample in map(message, profile[2]):
        stack = tuple(addresses[frame] for frame in packed(sample[1][0])
                      if frame in addresses and frame not in tail_calls)
        stacks[stack] += next(packed(sample[2][0]))
    return stacks


def run():
    data = kit.large_perf_recording()
    ours = [kit.OPAR, "import", "-o", "imported.opar", data]
    kit.show("importing perf.data: anonymous memory", peak_anonymous_megabytes(*ours), "MB",
             at_most=150)
    report = json.loads(kit.output(kit.OPAR, "export", "--format", "json", "imported.opar"))
    samples = report["events"][0]["samples"]
    kit.show("importing perf.data: samples", samples, "")

    kit.need("samply")
    usage, theirs = kit.take_turns(
        ours, ["samply", "import", "--save-only", "-o", "samply.json.gz", data])
    kit.compare("importing perf.data", usage.seconds, "samply", theirs.seconds, "s", times=2)
    kit.show("importing perf.data: CPU per sample", usage.cpu / samples * 1e6, "us")
    kit.show("importing perf.data: samply's CPU per sample", theirs.cpu / samples * 1e6, "us")
    if "records of mappings may have been lost" in kit.output(kit.OPAR, "info", "imported.opar"):
        raise kit.Skip("perf lost records, after which only samply trusts what dlopen had loaded")
    same = samply_stacks(kit.WORK / "samply.json.gz") & our_stacks("imported.opar")
    kit.show("stacks with samply's addresses, tail calls aside", 100 * same.total() / samples, "%",
             at_least=99.9)
    kit.show("stacks that differ", samples - same.total(), "")
