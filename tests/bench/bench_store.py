"""A store of 30 days: its size, the time to read parts of it, and the cost of recording into it."""
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import kit

STORE = kit.WORK / "store"
NEW_YEAR, DAY = 1577836800, 86400
PIECES_A_DAY, SAMPLES_A_PIECE = 144, 19 * 600
WATCHED_SECONDS = 12


def generate(first_day: int, days: int, samples: int) -> None:
    kit.output(kit.BUILD / "tests/store/generate_store", STORE, kit.large_recording(),
               NEW_YEAR + first_day * DAY, days * PIECES_A_DAY, samples)


def window(since: str, until: str) -> list[str]:
    return ["--since", f"2020-01-{since}Z", "--until", f"2020-01-{until}Z"]


def report_seconds(since: str, until: str, cached: bool) -> float:
    return kit.measure(kit.OPAR, "report", *window(since, until), STORE, cached=cached).seconds


def cpu_seconds(recorder: int) -> float:
    worker = int(subprocess.check_output(["pgrep", "-P", str(recorder), "-x", "opar-worker"]))
    return sum(int(task.read_text().split()[0]) for pid in (recorder, worker)
               for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def measure_recorder() -> None:
    service = [str(word) for word in kit.workload(10_000)]
    with subprocess.Popen([kit.OPAR, "record", "-F", "19", "--store", STORE, "--max-size", "100G",
                           "--", *service], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as recorder:
        try:
            time.sleep(4)
            begun = cpu_seconds(recorder.pid)
            time.sleep(WATCHED_SECONDS)
            steady = (cpu_seconds(recorder.pid) - begun) / WATCHED_SECONDS
            begun = cpu_seconds(recorder.pid)
            recorder.send_signal(signal.SIGUSR1)
            time.sleep(2)
            rotation = cpu_seconds(recorder.pid) - begun
        finally:
            recorder.terminate()
    kit.show("the recorder: CPU time to end a piece and expire", rotation, "s")
    kit.show("the recorder at 19 Hz: share of the machine",
             100 * (steady + rotation / 600) / (os.cpu_count() or 1), "%", at_most=0.3)


def run() -> None:
    shutil.rmtree(STORE, ignore_errors=True)
    generate(14, 1, SAMPLES_A_PIECE)
    blocks = sum(path.stat().st_blocks for path in (STORE / "pieces").rglob("*"))
    kit.show("a day at 19 Hz, in whole blocks, beyond its files", blocks * 512 / 1e6, "MB",
             at_most=30)
    alone = report_seconds("15T03:08", "15T03:13", cached=True)
    # Only the names of the other days' pieces are read, so they are made quickly, with few samples.
    generate(0, 14, 100)
    generate(15, 15, 100)
    among = report_seconds("15T03:08", "15T03:13", cached=True)
    kit.show("five minutes out of 30 days", among, "s", at_most=0.3)
    kit.show("the same, to five minutes out of one day", among / alone, "times")
    kit.output(kit.OPAR, "merge", *window("15T03:08", "15T03:13"), "-o", "cut.opar", STORE)
    first, cut = kit.take_turns([kit.OPAR, "report", *window("15T03:08", "15T03:13"), STORE],
                                [kit.OPAR, "report", "cut.opar"], runs=3)
    kit.show("five minutes, with no names in the cache", first.seconds, "s", at_most=0.3)
    kit.show("the same, to an archive of just those minutes", first.seconds / cut.seconds, "times")
    kit.show("a whole day", report_seconds("15T00:00", "16T00:00", cached=False), "s", at_most=3)
    measure_recorder()
    shutil.rmtree(STORE)
