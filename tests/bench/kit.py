"""What the benchmarks share. Each is a file bench_*.py beside this one, with a function run()."""
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
OPAR = BUILD / "opar"
SHARED = ROOT.parent / "shared"
WORK = BUILD / "bench"
PYTHON = "/usr/bin/python3.11"

UNTIL_TEN_SECONDS = """
import os, runpy, signal, sys
signal.signal(signal.SIGPROF, lambda *unused: os._exit(0))
signal.setitimer(signal.ITIMER_PROF, 10)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


class Skip(Exception):
    """Something that this benchmark needs is not here."""


@dataclass
class Usage:
    seconds: float
    cpu: float
    megabytes: float


def workload(rounds=20):
    script = SHARED / "workloads/interpreter.py"
    if not script.exists():
        raise Skip("no ../shared folder")
    return [PYTHON, script, rounds]


def large_workload():
    """Ten seconds of CPU, so that every recorder takes 100,000 samples at 9,999 Hz."""
    return [PYTHON, "-c", UNTIL_TEN_SECONDS, *workload(10_000)[1:]]


def need(program):
    if not shutil.which(program):
        raise Skip(f"needs {program}")


def measure(*command, runs=3, cached=False, stdout=os.devnull, timeout=None):
    """The fastest of some runs in WORK. Memory is the peak of the largest process."""
    environment = {**os.environ, "XDG_CACHE_HOME": str(WORK / "cache"), "DEBUGINFOD_URLS": ""}
    limit = ["timeout", timeout] if timeout else []
    usages = []
    for _ in range(runs):
        if not cached:
            shutil.rmtree(WORK / "cache", ignore_errors=True)
        start = time.monotonic()
        with open(WORK / stdout, "wb") as out:
            # A child of this interpreter would inherit its peak memory.
            words = ["/usr/bin/time", "-qo", WORK / "usage", "-f", "%U %S %M", *limit, *command]
            done = subprocess.run([str(word) for word in words], cwd=WORK, env=environment,
                                  stdout=out, stderr=subprocess.PIPE)
        if done.returncode and not (timeout and done.returncode == 124):
            raise RuntimeError(f"{command} exited {done.returncode}: {done.stderr[-400:]!r}")
        user, system, kilobytes = map(float, (WORK / "usage").read_text().split())
        usages.append(Usage(time.monotonic() - start, user + system, kilobytes / 1024))
    return min(usages, key=lambda usage: usage.seconds)


def take_turns(*commands, runs=5):
    """The fastest run of each. A machine whose speed drifts then favours none of them."""
    rounds = [[measure(*command, runs=1) for command in commands] for _ in range(runs)]
    return [min(usages, key=lambda usage: usage.seconds) for usages in zip(*rounds)]


def output(*command):
    return subprocess.run([str(word) for word in command], cwd=WORK, check=True, text=True,
                          errors="replace", capture_output=True).stdout


def recording(name, *arguments):
    """An archive made by `opar record ARGUMENTS`, once for each run of the benchmarks."""
    if not (WORK / name).exists():
        measure(OPAR, "record", "-o", name, *arguments, runs=1)
    return WORK / name


def perf_recording(name, *arguments):
    need("perf")
    if not (WORK / name).exists():
        measure("perf", "--buildid-dir", WORK / "perf-cache", "record", "-o", name, *arguments,
                runs=1)
        os.sync()  # or its gigabytes would be written during the next measurement
    return WORK / name


def large_recording():
    return recording("large.opar", "-F", 9999, "--", *large_workload())


def large_perf_recording():
    # perf's own buffer holds 3 ms of these samples, and overflows. Only root may lock this much.
    buffer = [] if os.geteuid() else ["-m", "256M"]
    return perf_recording("large.data", *buffer, "-F", 9999, "--call-graph", "dwarf,16384", "--",
                          *large_workload())


def show(what, value, unit, at_most=None, at_least=None):
    """Prints a figure, and whether it meets its target."""
    target = ""
    if at_most is not None:
        target = f"at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        target = f"at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    print(f"  {what:<62} {value:>10.4g} {unit:<8} {target}", flush=True)


def compare(what, ours, peer, theirs, unit, times=None):
    """Prints a cost of ours beside a peer's, and how many times smaller it is."""
    show(f"{what}: opar", ours, unit)
    show(f"{what}: {peer}", theirs, unit)
    show(f"{what}: ratio", theirs / ours, "times", at_least=times)
