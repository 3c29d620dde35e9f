"""The timer sampler: its totals, its shares beside the perf sampler's, and its slowdown."""
import json
import os

from kit import OPAR, ROOT, WORK, output, show

SECONDS = 1.4  # of each timed run
RUNS = 5
FUNCTIONS = ("first", "second", "clock_gettime")


def record(sampler, archive):
    return [OPAR, "record", "--sampler", sampler, "-o", archive, "--"]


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
    output("gcc", "-O1", "-static", "-pthread", "-o", "fragile", ROOT / "tests/timer/fragile.c")
    program = WORK / "fragile"
    rounds = int(1000 * SECONDS * 1000 / float(output(program, "mix", 1000)))
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    output(*record("perf", "perf.opar"), program, "mix", 3 * rounds)
    expected = shares("perf.opar")
    archives = [f"timer-{i}.opar" for i in range(RUNS)]
    for case, prefix, idle in (("alone", [], 0), ("200 idle threads", [], 200),
                               ("one CPU", one_cpu, 0)):
        # The pause lets the recorder finish its start, which is not the cost of sampling.
        command = [program, "idle", idle, "doze", 200, "mix", rounds]
        times = [(float(output(*prefix, *command)),
                  float(output(*prefix, *record("timer", archive), *command)))
                 for archive in archives]
        plain, sampled = map(min, zip(*times))
        show(f"{case}: slowdown", 100 * (sampled / plain - 1), "%", at_most=3)
        show(f"{case}: total off the kernel's count", shortfall(*archives), "%", at_most=5)
        show(f"{case}: largest difference from perf's shares",
             max(abs(ours - theirs) for ours, theirs in zip(shares(*archives), expected)),
             "points", at_most=3)
    output(*record("timer", "brief.opar"), "sh", "-c", "for i in $(seq 2000); do ./fragile; done")
    show("2,000 brief processes: total off the kernel's count", shortfall("brief.opar"), "%",
         at_most=5)
