"""What a sample costs the target and the recorder, beside perf."""
import json
import os
import statistics
import subprocess

from kit import OPAR, PYTHON, ROOT, WORK, Skip, need, output, show, workload

RATE = 9999
EVENT = ["-e", "cpu-clock", "-F", RATE]
PERF = ["perf", "record", "-qNB", "--no-bpf-event", "-o", "cost.data", *EVENT]
RECORD = [OPAR, "record", "-o", "cost.opar", "--objects=ids", *EVENT]
SECONDS = 10

# Runs a script for so many seconds of CPU time, and leaves exactly how many in a file.
FOR_SECONDS = """
import os, runpy, signal, sys, time
def stop(*unused):
    with open("target-time", "w") as out:
        print(time.process_time(), file=out)
    os._exit(0)
signal.signal(signal.SIGPROF, stop)
signal.setitimer(signal.ITIMER_PROF, float(sys.argv[1]))
del sys.argv[:2]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def cost_to_target() -> None:
    output("gcc", "-O2", "-fno-omit-frame-pointer", "-o", "stalls", ROOT / "tests/bench/stalls.c")
    recorders = {"opar, BPF": [*RECORD, "--sampler", "bpf"],
                 "opar, perf's copy": [*RECORD, "--sampler", "perf"],
                 "perf record -g": [*PERF, "-g"]}
    rounds = [[float(output(*recorder, "--", "./stalls")) for recorder in recorders.values()]
              for _ in range(7)]
    for name, stalls in zip(recorders, zip(*rounds)):
        show(f"cost to the target: {name}", statistics.median(stalls), "us/sample")
    show("cost to the target: BPF over perf record -g",
         statistics.median(ours / theirs for ours, _, theirs in rounds), "times", at_most=1)


def recorder_time(*recorder: object) -> float:
    """Microseconds of CPU for each sample, in all of a recorder's processes but the target."""
    command = [*recorder, "--", PYTHON, "-c", FOR_SECONDS, SECONDS, *workload(10_000)[1:]]
    process = subprocess.Popen([str(word) for word in command], cwd=WORK,
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{recorder} ended with status {status}")
    target = float((WORK / "target-time").read_text())
    return (usage.ru_utime + usage.ru_stime - target) / (target * RATE) * 1e6


def cost_of_recorder() -> None:
    ours = recorder_time(*RECORD, "--sampler", "bpf")
    report = json.loads(output(OPAR, "export", "--format", "json", "cost.opar"))
    theirs = recorder_time(*PERF, "--call-graph", "dwarf")
    (WORK / "cost.data").unlink()
    show("recorder's CPU at 10 kHz: opar", ours, "us/sample")
    show("recorder's CPU at 10 kHz: perf record --call-graph dwarf", theirs, "us/sample")
    show("recorder's CPU at 10 kHz: opar over perf", ours / theirs, "times", at_most=0.2)
    show("samples that opar lost meanwhile", report["quality"]["lost"], "samples", at_most=0)


def run() -> None:
    need("perf")
    if os.geteuid():
        raise Skip("needs root")
    cost_to_target()
    cost_of_recorder()
