"""The WebAssembly module under Node, beside the native program, and in the browser."""
import json

import bench_symbols
import kit

COMMAND = kit.BUILD / "viewer/package/bin/opar.js"
VIEWER = kit.BUILD / "viewer/opar-viewer.html"


def beside_native(what: str, *words: object, runs: int, at_most: float | None = None) -> None:
    native, ours = kit.take_turns([kit.OPAR, *words], [COMMAND, *words], runs=runs)
    kit.show(f"{what}: native", native.seconds, "s")
    kit.show(f"{what}: under Node", ours.seconds, "s")
    kit.show(f"{what}: times the native time", ours.seconds / native.seconds, "times", at_most)
    kit.show(f"{what}: memory under Node", ours.megabytes, "MB")


def in_browser(what: str, archive: object, runs: int, at_most: float | None = None) -> list[str]:
    """Returns the paths of the objects and source files that the page has."""
    script = kit.ROOT / "tests/viewer/timing.js"
    result = json.loads(kit.output("node", script, VIEWER, archive, str(runs)))
    kit.show(f"{what}: from the drop until it is drawn", result["drawn"] / 1000, "s", at_most)
    return list(result["paths"])


def run() -> None:
    if not COMMAND.exists():
        raise kit.Skip("needs `make viewer`")
    for file, at_most in (VIEWER.with_name("opar.wasm"), None), (VIEWER, 5):
        kit.show(f"Size of {file.name}", file.stat().st_size / 1e6, "MB", at_most)
    kit.show("Start of Node alone", kit.measure("node", "-e", "0").seconds, "s")
    kit.show("Start of the package", kit.measure(COMMAND, "--version").seconds, "s")
    beside_native("CPython's archive, report", "report", kit.large_recording(), runs=3, at_most=3)
    beside_native("CPython's archive, page", "export", "-f", "html", kit.large_recording(), runs=3)
    kit.need("chromium")
    in_browser("CPython's archive, viewer", kit.large_recording(), runs=3, at_most=2)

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
    paths = in_browser("300 MB of DWARF, viewer", "cpp.opar", runs=1)
    if not any(path.endswith("unit.cpp") for path in paths):
        raise RuntimeError("the viewer has not read the DWARF of the C++ program")
