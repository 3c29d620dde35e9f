"""What --off-cpu and --wakers cost programs that switch all the time."""
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from kit import OPAR, SHARED, WORK, Skip, output, show

ROUNDS = 5
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def share(archive: str, event: str, name: str) -> float:
    """The percentage of an event whose stacks have a frame that begins with `name`."""
    lines = output(OPAR, "export", "-f", "folded", "--weight", "--event", event, archive)
    rows = [line.rpartition(" ") for line in lines.splitlines()]
    matched = sum(int(weight) for stack, _, weight in rows if f";{name}" in stack)
    return 100 * matched / sum(int(weight) for _, _, weight in rows)


def ping_pong() -> None:
    source = SHARED / "workloads/ping_pong.c"
    if not source.exists():
        raise Skip("no ../shared folder")
    output("gcc", "-O2", "-g", "-o", "ping_pong", source)
    command = ["taskset", "-c", max(os.sched_getaffinity(0)), "./ping_pong", 20000]
    ways = {"plain": ["--sampler", "bpf"], "off-cpu": ["--sampler", "bpf", "--off-cpu"],
            "wakers": ["--sampler", "bpf", "--wakers"], "perf": ["--sampler", "perf", "--off-cpu"]}
    recorders = [[], *([OPAR, "record", "-o", f"{name}.opar", *options, "--"]
                       for name, options in ways.items())]
    rounds = [[float(output(*recorder, *command)) for recorder in recorders] for _ in range(ROUNDS)]
    alone, plain, off_cpu, wakers, perf = map(max, zip(*rounds))
    show("ping_pong's throughput: plain recording", 100 * plain / alone, "%")
    show("ping_pong's throughput: --off-cpu", 100 * off_cpu / alone, "%", at_least=88)
    show("ping_pong's throughput: --wakers", 100 * wakers / alone, "%")
    show("ping_pong's throughput: --off-cpu without BPF", 100 * perf / alone, "%")
    for name in ("plain", "off-cpu", "perf"):
        show(f"finish_task_switch in the CPU profile: {name}",
             share(f"{name}.opar", "cpu-clock", "finish_task_switch"), "%")
    for name in ("off-cpu", "perf"):
        report = json.loads(output(OPAR, "export", "-f", "json", f"{name}.opar"))
        waits = sum(event["samples"] for event in report["events"]
                    if event["name"] in ("off-cpu", "runnable"))
        show(f"waits kept: {name}", waits / report["duration"] * 1e9, "a second")


def transactions(tools: Path, folder: str, recorder: list) -> float:
    """A second, of a server that starts afresh, so that the recorder has all its processes.

    The first second does not count. In it the recorder stores the binaries, which it does once.
    """
    script = ('"$0/pg_ctl" -D "$1/data" -l "$1/log" -w -o "-k $1 -c listen_addresses=" start &&'
              'for seconds in 1 2; do "$0/pgbench" -h "$1" -n -S -c 8 -T $seconds postgres; done;'
              '"$0/pg_ctl" -D "$1/data" -w stop')
    text = output(*recorder, *AS_NOBODY, "env", "-C", folder, "sh", "-c", script, tools, folder)
    return float(text.split("tps = ")[2].split()[0])


def pgbench() -> None:
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/pgbench"))
    if not found:
        raise Skip("needs PostgreSQL")
    tools = found[-1].parent
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        shutil.chown(folder, 65534, 65534)
        setup = ('"$0/initdb" -N -D data && "$0/pg_ctl" -D data -l log -w -o "-k $PWD -c '
                 'listen_addresses=" start && "$0/pgbench" -h "$PWD" -i -s 2 postgres;'
                 '"$0/pg_ctl" -D data -w stop')
        subprocess.run([*AS_NOBODY, "sh", "-c", setup, tools], cwd=folder, check=True,
                       capture_output=True)
        record = [OPAR, "record", "-o", WORK / "pg.opar", "--sampler", "bpf"]
        rounds = [[transactions(tools, folder, recorder)
                   for recorder in ([], [*record, "--"], [*record, "--off-cpu", "--"])]
                  for _ in range(ROUNDS)]
    show("pgbench's loss of throughput: plain recording",
         100 * median(1 - plain / alone for alone, plain, _ in rounds), "%")
    show("pgbench's loss of throughput: --off-cpu",
         100 * median(1 - off_cpu / alone for alone, _, off_cpu in rounds), "%", at_most=10)
    show("opar's own work in its CPU profile", share("pg.opar", "cpu-clock", "[opar]"), "%")
    show("its waiting that could not be unwound", share("pg.opar", "off-cpu", "[unwind failed]"),
         "%", at_most=1)


def run() -> None:
    if os.geteuid():
        raise Skip("needs root")
    ping_pong()
    pgbench()
