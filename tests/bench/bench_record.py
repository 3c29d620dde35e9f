"""The recorder's costs and losses, beside perf's."""
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from kit import (OPAR, ROOT, WORK, Skip, compare, large_recording, large_workload, measure, need,
                 output, show, workload)

PERF = ["perf", "--buildid-dir", WORK / "perf-cache"]
TICKS = os.sysconf("SC_CLK_TCK")

# Prints how long a fixed amount of work takes, in CPU time.
TIMED_LOOP = """
import time
start = time.thread_time()
sum(i * i for i in range(20_000_000))
print(time.thread_time() - start)
"""


def report(archive: str) -> dict:
    return json.loads(output(OPAR, "export", "--format", "json", archive))


def nr_samples(archive: str) -> int:
    return report(archive)["events"][0]["samples"]


def sample_bytes(archive: str) -> int:
    """The size of an archive without its stored files and their members' headers."""
    output(OPAR, "verify", archive)
    members = [line.split() for line in output("tar", "-tvf", archive).splitlines()]
    stored = [int(member[2]) for member in members if member[-1].startswith("files/")]
    return (WORK / archive).stat().st_size - sum(512 + -(-size // 512) * 512 for size in stored)


def rooted_share(stacks: list[tuple[str, int]]) -> float:
    return 100 * sum(n for stack, n in stacks if "_start" in stack.split(";")) / sum(
        n for _, n in stacks)


def folded(archive: str) -> list[tuple[str, int]]:
    lines = output(OPAR, "export", "--format", "folded", "--samples", archive).splitlines()
    return [(stack, int(count)) for stack, _, count in (line.rpartition(" ") for line in lines)]


def watch(*command: object) -> tuple[float, float]:
    """The CPU seconds and peak megabytes of `opar record`'s two processes, without the target."""
    recorder = subprocess.Popen([str(word) for word in command], cwd=WORK,
                                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    cpu: dict[int, float] = {}
    peak = 0.0
    while recorder.poll() is None:
        try:
            children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text()
            workers = [int(pid) for pid in children.split()
                       if Path(f"/proc/{pid}/comm").read_text() == "opar-worker\n"]
            for pid in (recorder.pid, *workers):
                fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
                cpu[pid] = (int(fields[11]) + int(fields[12])) / TICKS
            peak = max(peak, megabytes([recorder.pid, *workers]))
        except (OSError, KeyError):
            pass
        time.sleep(0.02)
    if recorder.returncode:
        raise RuntimeError(f"{command} exited {recorder.returncode}")
    return sum(cpu.values()), peak


def megabytes(pids: list[int]) -> float:
    """Resident memory, counting what the processes share once."""
    sizes = []
    for pid in pids:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        sizes.append({line.split(":")[0]: int(line.split()[1]) for line in lines
                      if line.startswith("Rss")})
    shared = max(size["RssShmem"] for size in sizes) + max(size["RssFile"] for size in sizes)
    return (sum(size["RssAnon"] for size in sizes) + shared) / 1024


def after_exit(*recorder: object) -> float:
    """Seconds from the workload's exit to the recorder's."""
    output(*recorder, "--", "sh", "-c", '"$@" && touch exited', "sh", *workload())
    return time.time() - (WORK / "exited").stat().st_mtime


def main_job() -> None:
    perf_record = [*PERF, "record", "-o", "main.data", "-F", 999, "--call-graph", "dwarf"]
    shutil.rmtree(WORK / "perf-cache", ignore_errors=True)
    theirs = after_exit(*perf_record)
    theirs += measure("env", f"PERF_BUILDID_DIR={WORK / 'perf-cache'}", *PERF, "archive",
                      "main.data", runs=1).seconds
    compare("exit to portable file", after_exit(OPAR, "record", "-o", "main.opar"), "perf archive",
            theirs, "s", times=20)

    _, peak = watch(OPAR, "record", "-o", "main.opar", "--", *workload())
    show("memory: opar", peak, "MB", at_most=64)
    show("memory: perf", measure(*perf_record, "--", *workload(), runs=1).megabytes, "MB")

    script = output(*PERF, "script", "-i", "main.data", "--no-inline", "-F", "ip,sym")
    stacks = [(";".join(block.split()), 1) for block in script.split("\n\n") if block.strip()]
    show("sample data: opar", sample_bytes("main.opar") / nr_samples("main.opar"), "B/sample",
         at_most=16)
    show("sample data: perf", (WORK / "main.data").stat().st_size / len(stacks), "B/sample")
    show("stacks that reach _start: opar", rooted_share(folded("main.opar")), "%", at_least=99.5)
    show("stacks that reach _start: perf", rooted_share(stacks), "%")


def cpu_per_sample(*options: str) -> float:
    cpu, _ = watch(OPAR, "record", "-o", "cost.opar", "-F", 9999, *options, "--", *large_workload())
    return cpu / nr_samples("cost.opar") * 1e6


def many_samples() -> None:
    show("recorder's CPU at 100,000 samples", cpu_per_sample(), "us/sample", at_most=5)
    show("the same without storing files", cpu_per_sample("--objects=ids"), "us/sample")
    archive = large_recording().name
    show("sample data at 100,000 samples", sample_bytes(archive) / nr_samples(archive), "B/sample",
         at_most=8)


def slowdown() -> None:
    loop = [workload()[0], "-c", TIMED_LOOP]
    recorders = [[], [OPAR, "record", "-o", "slow.opar", "--"],
                 [*PERF, "record", "-o", "slow.data", "-F", 999, "-g", "--"]]
    rounds = [[float(output(*recorder, *loop)) for recorder in recorders] for _ in range(7)]
    alone, ours, theirs = map(min, zip(*rounds))
    show("target's slowdown at 999 Hz: opar", 100 * (ours / alone - 1), "%")
    show("target's slowdown at 999 Hz: perf record -g", 100 * (theirs / alone - 1), "%")
    show("target's slowdown at 999 Hz: difference", 100 * (ours - theirs) / alone, "points",
         at_most=1)


def on_every_core(rounds: int) -> list:
    return ["sh", "-c", 'for i in $(seq $(nproc)); do "$@" & done; wait', "sh", *workload(rounds)]


def busy_cores() -> None:
    output(OPAR, "record", "-o", "busy.opar", "-F", 4000, "--", *on_every_core(20))
    show("lost samples at 4 kHz on every core", report("busy.opar")["quality"]["lost"], "samples",
         at_most=0)


def busy_cgroup() -> None:
    seconds = 60
    mounts = output("findmnt", "-nt", "cgroup2", "-o", "TARGET").split()
    group = Path(mounts[0]) / f"opar-bench-{os.getpid()}"
    group.mkdir()
    load = subprocess.Popen([str(word) for word in on_every_core(10000)], stdout=subprocess.DEVNULL,
                            preexec_fn=lambda: (group / "cgroup.procs").write_text("0"))
    try:
        cpu, peak = watch(OPAR, "record", "-o", "group.opar", "--cgroup", group, "-F", 99, "-d",
                          seconds)
    finally:
        (group / "cgroup.kill").write_text("1")
        load.wait()
        while "populated 1" in (group / "cgroup.events").read_text():
            time.sleep(0.05)
        group.rmdir()
    show(f"busy cgroup at 99 Hz for {seconds} s: share of the machine",
         100 * cpu / seconds / os.cpu_count(), "%", at_most=1)
    show("busy cgroup at 99 Hz: memory", peak, "MB", at_most=100)


def parallel_build() -> None:
    shutil.rmtree(WORK / "rebuilt", ignore_errors=True)
    output(OPAR, "record", "-o", "build.opar", "-e", "cpu-clock:u", "--", "make", "-C", ROOT,
           f"-j{os.cpu_count()}", f"BUILD={WORK / 'rebuilt'}", "CFLAGS=-O0")
    objects = json.loads(output(OPAR, "info", "--json", "build.opar"))["objects"]
    verified = [row for row in objects if row["status"] == "stored"]
    show("samples of a parallel build in a verified file",
         100 * sum(row["samples"] for row in verified) / nr_samples("build.opar"), "%", at_least=99)


def run() -> None:
    need("perf")
    main_job()
    many_samples()
    slowdown()
    parallel_build()
    if os.geteuid():
        raise Skip("the rest needs root")
    busy_cores()
    busy_cgroup()
