"""The timer sampler: its totals, its shares beside the perf sampler's, and its slowdown."""
import json
import os
from statistics import median

from kit import OPAR, ROOT, output, show

# The timer takes 3,000 samples in each case, and perf 10,000. A difference between shares of a
# quarter then has a standard error of 0.9 points, so chance alone hardly ever misses the target.
SECONDS = 3
RUNS = 5
FUNCTIONS = (";first", ";second", ";enter_kernel")


def record(sampler, archive, *options):
    return [OPAR, "record", "--sampler", sampler, *options, "-o", archive, "--"]


def shares(*archives):
    lines = output(OPAR, "export", "--format", "folded", "--weight", *archives).splitlines()
    stacks = [(stack, int(weight)) for stack, _, weight in (line.rpartition(" ") for line in lines)]
    return [100 * sum(weight for stack, weight in stacks if name in stack) /
            sum(weight for _, weight in stacks) for name in FUNCTIONS]


def shortfall(*archives):
    event = json.loads(output(OPAR, "info", "--json", *archives))["events"][0]
    time = event["quality"]["audit"]["cpu_time"]
    return 100 * abs(1 - time["sampled"] / time["counted"])


def run():
    output("gcc", "-O1", "-static", "-pthread", "-o", "paced", ROOT / "tests/bench/paced.c")
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    output(*record("perf", "perf.opar", "-F", 1999), "./paced", 0, 5)
    expected = shares("perf.opar")
    archives = [f"timer-{i}.opar" for i in range(RUNS)]
    for case, prefix, idle in (("alone", [], 0), ("200 idle threads", [], 200),
                               ("one CPU", one_cpu, 0)):
        delays = [(float(output(*prefix, "./paced", idle, 1)),
                   float(output(*prefix, *record("timer", archive), "./paced", idle, SECONDS)))
                  for archive in archives]
        plain, sampled = map(median, zip(*delays))
        show(f"{case}: slowdown", sampled - plain, "%", at_most=3)
        show(f"{case}: total off the kernel's count", shortfall(*archives), "%", at_most=5)
        show(f"{case}: largest difference from perf's shares",
             max(abs(ours - theirs) for ours, theirs in zip(shares(*archives), expected)),
             "points", at_most=3)
    output(*record("timer", "brief.opar"), "sh", "-c",
           "for i in $(seq 2000); do ./paced || :; done")
    show("2,000 brief processes: total off the kernel's count", shortfall("brief.opar"), "%",
         at_most=5)
