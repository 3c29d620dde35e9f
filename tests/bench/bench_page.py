"""The page, the annotation and the diff of about 100,000 samples."""
import json

import kit


def run():
    kit.need("chromium")
    archive = kit.large_recording()
    report = json.loads(kit.output(kit.OPAR, "export", "--format", "json", archive))
    kit.show("samples", report["events"][0]["samples"] / 1000, "thousand")
    commands = {"annotate": ["annotate", archive],
                "diff": ["diff", archive, archive],
                "export as svg": ["export", "-f", "svg", archive],
                "export as html": ["export", "-f", "html", "-o", "page.html", archive]}
    for what, words in commands.items():
        usage = kit.measure(kit.OPAR, *words)
        kit.show(f"{what}: time", usage.seconds, "s")
        kit.show(f"{what}: memory", usage.megabytes, "MB")

    kit.show("page: size", (kit.WORK / "page.html").stat().st_size / 1e6, "MB", at_most=5)
    times = json.loads(kit.output("node", kit.ROOT / "tests/page/timing.js", "page.html"))
    kit.show("page: loaded and drawn", times["drawn"], "ms", at_most=1000)
    kit.show("page: slowest zoom", times["zoom"], "ms", at_most=100)
    kit.show("page: slowest search", times["search"], "ms", at_most=100)
    kit.show("page: slowest inversion", times["invert"], "ms")
