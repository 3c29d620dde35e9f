"""The sizes that merge and slim reach."""
import kit

PROGRAM = kit.ROOT / "tests/support/inlined_loop.c"


def run() -> None:
    kit.output("gcc", "-O2", "-g", "-o", "inlined_loop", PROGRAM)
    parts = [kit.recording(f"part{i}.opar", "--", "./inlined_loop") for i in range(100)]
    usage = kit.measure(kit.OPAR, "merge", "-o", "merged.opar", *parts, runs=1)
    one = parts[0].stat().st_size
    kit.show("merge of 100 recordings: size to that of one",
             (kit.WORK / "merged.opar").stat().st_size / one, "times", at_most=2)
    kit.show("merge of 100 recordings: CPU time", usage.cpu, "s")
    for part in parts:
        part.unlink()

    python = kit.recording("python.opar", "--", *kit.workload())
    kit.measure(kit.OPAR, "slim", "-o", "slim.opar", python, runs=1)
    kit.show("the python recording", python.stat().st_size / 1000, "KB")
    kit.show("the python recording, slim", (kit.WORK / "slim.opar").stat().st_size / 1000, "KB",
             at_most=300)
