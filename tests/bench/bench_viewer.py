"""The WebAssembly module under Node, beside the native program."""
import bench_symbols
import kit

COMMAND = kit.BUILD / "viewer/package/bin/opar.js"


def beside_native(what: str, *words: object, runs: int, at_most: float | None = None) -> None:
    native, ours = kit.take_turns([kit.OPAR, *words], [COMMAND, *words], runs=runs)
    kit.show(f"{what}: native", native.seconds, "s")
    kit.show(f"{what}: under Node", ours.seconds, "s")
    kit.show(f"{what}: times the native time", ours.seconds / native.seconds, "times", at_most)
    kit.show(f"{what}: memory under Node", ours.megabytes, "MB")


def run() -> None:
    if not COMMAND.exists():
        raise kit.Skip("needs `make viewer`")
    for name, at_most in ("opar.wasm", None), ("opar-viewer.html", 5):
        if (file := kit.BUILD / "viewer" / name).exists():
            kit.show(f"Size of {name}", file.stat().st_size / 1e6, "MB", at_most)
    kit.show("Start of Node alone", kit.measure("node", "-e", "0").seconds, "s")
    kit.show("Start of the package", kit.measure(COMMAND, "--version").seconds, "s")
    beside_native("CPython's archive, report", "report", kit.large_recording(), runs=3, at_most=3)
    beside_native("CPython's archive, page", "export", "-f", "html", kit.large_recording(), runs=3)

    kit.need("g++")
    if not (kit.WORK / "cpp.opar").exists():
        bench_symbols.build_large_program()
        kit.recording("cpp.opar", "--", "./large")
        kit.output("rm", "large", "large.debug")
    beside_native("300 MB of DWARF, report", "report", "cpp.opar", runs=1)
    lines = [kit.measure(program, "report", "--by", "line", "cpp.opar", runs=1, cached=False,
                         stdout="lines") and (kit.WORK / "lines").read_text()
             for program in (kit.OPAR, COMMAND)]
    if lines[0] != lines[1] or "unit.cpp" not in lines[1]:
        raise RuntimeError("the lines of the C++ program are not the native ones")
