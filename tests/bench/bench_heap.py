"""The slowdown of --heap beside heaptrack's, and what its uprobes cost."""
import subprocess
from pathlib import Path

from kit import OPAR, ROOT, WORK, need, output, show

RUNS = 7
# The rate of CPU samples is low, so that the figure is that of --heap.
RECORD = [OPAR, "record", "--heap", "-F", 1, "-o", "heap.opar"]


def seconds(*command: str | int | Path) -> float:
    """The CPU time that the program reports for its work, without its start or the recorder's."""
    return float(next(line for line in output(*command).splitlines() if line.endswith(" s"))[:-2])


def run() -> None:
    need("heaptrack")
    output("g++", "-O2", "-g", "-o", "allocations", ROOT / "tests/bench/allocations.cpp")
    program = WORK / "allocations"
    for work, rounds, target in (("index", 40, 5), ("pairs", 200, None)):
        times = [(seconds(program, work, rounds), seconds(*RECORD, "--", program, work, rounds))
                 for _ in range(RUNS)]
        plain, sampled = map(min, zip(*times))
        tracked = 10 * seconds("heaptrack", "-o", "tracked", program, work, rounds // 10)
        show(f"{work}: allocations", rounds / 10 / plain, "million/s")
        show(f"{work}: slowdown with opar", 100 * (sampled / plain - 1), "%", at_most=target)
        show(f"{work}: slowdown with heaptrack", 100 * (tracked / plain - 1), "%")

    with subprocess.Popen([program, "pairs", "2", "wait"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as waiting:
        (WORK / "heap.opar").unlink()
        with subprocess.Popen([*map(str, RECORD), "-p", str(waiting.pid)], cwd=WORK,
                              stderr=subprocess.DEVNULL) as recorder:
            try:
                print("  -p: the recorder failed with", recorder.wait(3))
                waiting.kill()
            except subprocess.TimeoutExpired:
                took = float(waiting.communicate("\n")[0][:-3])
                show("-p: a malloc and its free under uprobes", took / 2e5 * 1e6, "us")
