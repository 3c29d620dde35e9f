"""reports beside perf's, and at scale"""
import json

import kit

PERF = ["perf", "--buildid-dir", kit.WORK / "perf-cache"]
PERF_TIME_LIMIT = 100
ALL_STACKS = [kit.OPAR, "export", "--format", "folded", "--show-interpreter"]  # as perf has them


def samples(archive):
    return json.loads(kit.output(kit.OPAR, "info", "--json", archive))["events"][0]["samples"]


def small():
    ours = kit.recording("small.opar", "--", *kit.workload())
    theirs = kit.perf_recording("small.data", "-F", 999, "--call-graph", "dwarf", "--",
                                *kit.workload())
    kit.show("samples", samples(ours), "")
    kit.compare("all stacks with inlines, nothing cached",
                kit.measure(*ALL_STACKS, ours).seconds, "perf script",
                kit.measure(*PERF, "script", "--inline", "-i", theirs, runs=1).seconds, "s", 20)
    kit.measure(kit.OPAR, "report", ours, runs=1)
    kit.show("a second report", kit.measure(kit.OPAR, "report", ours, cached=True).seconds, "s",
             at_most=0.1)


def large():
    ours, theirs = kit.large_recording(), kit.large_perf_recording()
    kit.show("samples", samples(ours), "")
    listed = kit.output(*PERF, "script", "-G", "-F", "tid", "-i", theirs).count("\n")
    kit.show("samples: perf", listed, "")
    folded = kit.measure(*ALL_STACKS, ours)
    script = kit.measure(*PERF, "script", "--inline", "-i", theirs, runs=1)
    kit.compare("all stacks with inlines", folded.seconds, "perf script", script.seconds, "s", 50)
    kit.show("all stacks with inlines: opar's memory", folded.megabytes, "MB", at_most=200)
    kit.show("all stacks with inlines: perf's memory", script.megabytes, "MB")

    by_line = kit.measure(*PERF, "report", "--stdio", "--sort", "srcline", "-i", theirs, runs=1,
                          timeout=PERF_TIME_LIMIT)
    peer = "perf, stopped unfinished" if by_line.seconds >= PERF_TIME_LIMIT else "perf"
    kit.compare("by line", kit.measure(kit.OPAR, "report", "--by", "line", ours).seconds, peer,
                by_line.seconds, "s", 100)

    report = kit.measure(*PERF, "report", "--stdio", "--no-inline", "-i", theirs, runs=1)
    kit.show("perf report --stdio --no-inline", report.seconds, "s")
    for view in ("--by function", "--by thread,address", "--call-graph", "--tree top-down",
                 "--tree bottom-up"):
        usage = kit.measure(kit.OPAR, "report", *view.split(), ours)
        kit.show(f"report {view}: {usage.seconds:.2f} s", report.seconds / usage.seconds, "times",
                 at_least=20)
        kit.show(f"report {view}: memory", usage.megabytes, "MB", at_most=200)


def generated():
    usages = []
    for count in (1_000_000, 10_000_000):
        kit.output(kit.BUILD / "tests/support/generate", "service", count, 10_000, 1000,
                   "made.opar")
        usages.append(kit.measure(kit.OPAR, "report", "made.opar"))
    what = "10 million samples, 10,000 threads, 1,000 objects"
    kit.show(what, usages[1].seconds, "s", at_most=3)
    kit.show(f"{what}: memory", usages[1].megabytes, "MB", at_most=500)
    kit.show("the same against 1 million", usages[1].seconds / usages[0].seconds, "times",
             at_most=10)


def run():
    generated()
    small()
    large()
