"""Java's frames in javac, compiling a part of the JDK: how many, beside JFR, and at what cost."""
import platform
import re
import zipfile
from collections import Counter

from kit import BUILD, OPAR, WORK, Skip, need, output, show

JDK = BUILD / "openjdk-25"
PACKAGE = "java.base/java/util/concurrent/"
FLIGHT = "-J-XX:StartFlightRecording:filename=javac.jfr,jdk.ExecutionSample#period=1ms"
METHOD = re.compile(r"(com|java|jdk|sun)\.[^ ]+")
RUNS = 4


def install() -> None:
    if not (JDK / ".whole").exists():
        need("micromamba")
        output("micromamba", "create", "-qy", "-p", JDK, "-c", "conda-forge", "--no-deps",
               "openjdk=25")
        (JDK / ".whole").touch()


def compile_command(*options: str) -> list[object]:
    with zipfile.ZipFile(JDK / "lib/jvm/lib/src.zip") as sources:
        names = [name for name in sources.namelist()
                 if name.startswith(PACKAGE) and name.endswith(".java")]
        sources.extractall(WORK / "jdk", names)
    return [JDK / "bin/javac", *options, "-nowarn", "-d", "classes", "--patch-module",
            "java.base=jdk/java.base", *(f"jdk/{name}" for name in names)]


def record(*command: object) -> Counter[tuple[str, ...]]:
    """Returns the stacks without their threads' names."""
    output(OPAR, "record", "-o", "javac.opar", "--objects=ids", "-e", "cpu-clock", "--", *command)
    stacks: Counter[tuple[str, ...]] = Counter()
    for line in output(OPAR, "export", "-f", "folded", "javac.opar").splitlines():
        stack, _, count = line.rpartition(" ")
        stacks[tuple(stack.split(";")[1:])] += int(count)
    return stacks


def reach() -> None:
    stacks = record(*compile_command())
    broken = sum(count for stack, count in stacks.items()
                 if stack[0] in ("[truncated]", "[unwind failed]"))
    show("whole stacks", 100 - 100 * broken / stacks.total(), "%", at_least=99)
    frames: Counter[bool] = Counter()
    for stack, count in stacks.items():
        for frame in stack:
            if METHOD.fullmatch(frame) or frame in ("[unnamed in java]", "[unnamed in jit]"):
                frames[frame[0] != "["] += count
    show("Java's frames that are named", 100 * frames[True] / frames.total(), "%", at_least=99)


def agreement() -> None:
    """Both watch one run. JFR samples only threads that are in Java's own code."""
    ours: Counter[str] = Counter()
    for stack, count in record(*compile_command(FLIGHT)).items():
        if "com.sun.tools.javac.Main.main" in stack and METHOD.fullmatch(stack[-1]):
            ours[stack[-1]] += count
    events = output(JDK / "bin/jfr", "print", "--events", "jdk.ExecutionSample", "--stack-depth",
                    1, "javac.jfr")
    theirs = Counter(re.findall(r"stackTrace = \[\s+([^\s(]+)\(", events))
    show("JFR's samples", theirs.total(), "")
    show("JFR's top ten methods: largest difference in self",
         max(100 * abs(ours[name] / ours.total() - count / theirs.total())
             for name, count in theirs.most_common(10)), "points", at_most=3)


def slowdown() -> None:
    timed = ["/usr/bin/time", "-f", "%e", "-o", "javac.time", *compile_command()]

    def seconds(*recorder: object) -> float:
        output(*recorder, *timed)
        return float((WORK / "javac.time").read_text())

    recorder = [OPAR, "record", "-o", "timed.opar", "--objects=ids", "-F", 99, "--"]
    plain, sampled = map(min, zip(*((seconds(), seconds(*recorder)) for _ in range(RUNS))))
    show("slowdown at 99 Hz", 100 * (sampled / plain - 1), "%", at_most=2)


def run() -> None:
    if platform.machine() != "x86_64":
        raise Skip("needs x86-64")
    install()
    reach()
    agreement()
    slowdown()
