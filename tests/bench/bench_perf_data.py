"""Importing a large perf.data with DWARF call graphs, beside samply."""
import gzip
import json
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import kit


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


def samply_depths(path):
    """How many samples have each number of frames."""
    depths = Counter()
    for thread in json.loads(gzip.decompress(path.read_bytes()))["threads"]:
        of_stack = []
        for prefix in thread["stackTable"]["prefix"]:
            of_stack.append(1 if prefix is None else of_stack[prefix] + 1)
        depths.update(of_stack[stack] for stack in thread["samples"]["stack"] if stack is not None)
    return depths


def our_depths(archive):
    depths = Counter()
    folded = kit.output(kit.OPAR, "export", "--format", "folded", "--samples", "--no-inlines",
                        archive)
    for line in folded.splitlines():
        stack, count = line.rsplit(" ", 1)
        depths[stack.count(";")] += int(count)
    return depths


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
    same = samply_depths(kit.WORK / "samply.json.gz") & our_depths("imported.opar")
    kit.show("stacks whose depths match samply's", 100 * sum(same.values()) / samples, "%")
