"""OProfile's commands: each of the golden ones, and a session of 5 million entries."""
import os
import random
import re
import shlex
import subprocess
import sys

from kit import BUILD, PYTHON, ROOT, SHARED, WORK, Skip, measure, need, output, show

sys.path.insert(0, str(ROOT / "tests/oprofile"))
from sample_file import sample_file, write  # noqa: E402

IMAGES, THREADS, ENTRIES = 50, 100, 1000


def golden_commands():
    if not SHARED.exists():
        raise Skip("no ../shared folder")
    times = []
    for tarball in sorted((SHARED / "oprofile/cases").glob("*.tar.zst")):
        subprocess.run(["tar", "--zstd", "-xf", tarball], cwd=WORK, check=True)
        case = WORK / tarball.name.split(".")[0]
        commands = (case / "commands.txt").read_text()
        for command in re.findall(r"^(op.*?)(?: > \S+)? +# exit 0$", commands, re.M):
            name, *words = shlex.split(command)
            times.append(measure("env", "-C", case, BUILD / name, *words).seconds * 1000)
    show("golden commands, nothing cached: median", sorted(times)[len(times) // 2], "ms")
    show("golden commands, nothing cached: slowest", max(times), "ms", at_most=50)


def make_session():
    """The application is a real binary, so that its addresses have to be named."""
    need(PYTHON)
    text = re.search(r"\.text +(\w+) +\w+ +\w+ +(\w+)", output("objdump", "-h", PYTHON))
    size, offset = int(text[1], 16), int(text[2], 16)
    chance = random.Random(1)
    images = [PYTHON, *(f"/gone/library{number}.so" for number in range(1, IMAGES))]
    for image in images:
        hot = [offset + chance.randrange(size) for _ in range(20 * ENTRIES)]
        for thread in range(THREADS):
            entries = [(key, 1 + key % 7) for key in chance.sample(hot, ENTRIES)]
            folder = f"samples/current/{{root}}{PYTHON}/{{dep}}/{{root}}{image}"
            write(WORK / "session" / folder / f"CYCLES.1000.0.1.{thread + 1}.all",
                  sample_file(entries, mtime=os.stat(PYTHON).st_mtime))


def run():
    make_session()
    report = [BUILD / "opreport", "--session-dir=session"]
    for name, command in {
        "opreport": report,
        "opreport -l": [*report, "-l"],
        "opreport -d -m tid": [*report, "-d", "-m", "tid"],
        "opar report": [BUILD / "opar", "report", "session"],
    }.items():
        usage = measure(*command, runs=1)
        show(f"5,000 files, 5 million entries, {name}", usage.seconds, "s", at_most=3)
        show(f"5,000 files, 5 million entries, {name}", usage.megabytes, "MB", at_most=500)
    golden_commands()
