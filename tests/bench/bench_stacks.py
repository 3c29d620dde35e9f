"""The share of whole stacks in real programs, beside perf and samply, and against a reference."""
import gzip
import json
import os
import re
import shutil
from collections import Counter

import kit

PROGRAMS = kit.ROOT / "tests/bench/stacks"
SAMPLING = ["-e", "cpu-clock:u", "-F", 499]
STEPPED = kit.ROOT / "tests/unwind/stepped.c"
NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]

# The peers have no mark for a stack that is cut. Theirs is whole if one of these is near its root.
OUTERMOST = re.compile(r"_*(start|dl_start|libc_start_main|clone|start_thread|runtime\.goexit"
                       r"|runtime\.mstart)")
NEAR = 2


def clang():
    return ["clang++", "-O2", "-c", "-o", "compiled.o", PROGRAMS / "templates.cpp"]


def gmp():
    kit.output("gcc", "-O2", "-DWITH_GMP", "-DUNTRACED", "-o", "gmp", STEPPED, "-lgmp")
    return ["./gmp", 700]


def openssl():
    return ["openssl", "speed", "-seconds", 1, "-bytes", 4096, "sha1", "sha512", "aes-128-cbc",
            "rsa2048", "ecdhp256"]


def ffmpeg():
    return ["ffmpeg", "-nostdin", "-f", "lavfi", "-i", "testsrc2=size=1280x720:duration=4", "-vf",
            "scale=960:540", "-c:v", "libx264", "-f", "null", "-"]


def postgresql():
    kit.need("pgbench")
    return [PROGRAMS / "pgbench"]


def go_server():
    kit.need("go")
    kit.output("go", "build", "-o", "server", PROGRAMS / "server.go")
    return ["./server"]


def rustc():
    return ["rustc", "-O", "--emit=obj", "-o", "compiled.o", PROGRAMS / "collections.rs"]


def our_share(command):
    (kit.WORK / "stacks.opar").unlink(missing_ok=True)
    kit.measure(kit.OPAR, "record", "--objects=ids", "-o", "stacks.opar", *SAMPLING,
                "--", *command, runs=1)
    counts = Counter()
    for line in kit.output(kit.OPAR, "export", "-f", "folded", "--samples", "--no-inlines",
                           "stacks.opar").splitlines():
        stack, count = line.rsplit(" ", 1)
        counts[re.search(r";\[(truncated|unwind failed)\]", stack) is None] += int(count)
    return 100 * counts[True] / counts.total()


def perf_share(data):
    text = kit.output("perf", "script", "-i", data, "-F", "tid,ip,sym", "--no-inline",
                      "--max-stack", 1000)
    stacks = [re.findall(r"^\t *\w+ (.*)", sample, re.M) for sample in text.strip().split("\n\n")]
    return 100 * sum(any(map(OUTERMOST.match, stack[-NEAR:])) for stack in stacks) / len(stacks)


def outermost_among(path, addresses):
    """Those of samply's addresses, which count from the file's first segment, that qualify."""
    if not os.path.isfile(path):
        return set()
    base = int(re.search(r"LOAD +\w+ (\w+)", kit.output("readelf", "-lW", path))[1], 16)
    names = kit.output("addr2line", "-fe", path, *(hex(base + at) for at in addresses))
    return {(path, at) for at, name in zip(addresses, names.splitlines()[::2])
            if OUTERMOST.match(name)}


def samply_share(data):
    kit.output("samply", "import", "--save-only", "-o", "stacks.json.gz", data)
    profile = json.loads(gzip.decompress((kit.WORK / "stacks.json.gz").read_bytes()))
    roots = Counter()
    for thread in profile["threads"]:
        of_stack = []
        for prefix, frame in zip(thread["stackTable"]["prefix"], thread["stackTable"]["frame"]):
            resource = thread["funcTable"]["resource"][thread["frameTable"]["func"][frame]]
            path = "" if resource < 0 else profile["libs"][
                thread["resourceTable"]["lib"][resource]]["path"]
            outer = () if prefix is None else of_stack[prefix]
            of_stack.append((*outer, (path, thread["frameTable"]["address"][frame]))[:NEAR])
        roots.update(() if stack is None else of_stack[stack]
                     for stack in thread["samples"]["stack"])
    frames = {frame for root in roots for frame in root}
    outermost = set().union(*(outermost_among(path, [at for of, at in frames if of == path])
                              for path in {path for path, _ in frames}))
    whole = sum(count for root, count in roots.items() if outermost & set(root))
    return 100 * whole / roots.total()


def compare_shares(name, command):
    if "/" not in str(command[0]):
        kit.need(command[0])
    kit.show(f"whole stacks, {name}: opar", our_share(command), "%", at_least=99)
    data = kit.perf_recording("stacks.data", *SAMPLING, "--call-graph", "dwarf,32768", "--",
                              *command)
    kit.show(f"whole stacks, {name}: perf", perf_share(data), "%")
    if shutil.which("samply"):
        kit.show(f"whole stacks, {name}: samply", samply_share(data), "%")
    data.unlink()


def compare_with_reference(name, machine, steps, *compile):
    kit.need(compile[0])
    kit.output(compile[0], "-O2", "-o", "stepped", STEPPED, *compile[1:])
    total, different, unmarked = map(int, kit.output(
        kit.BUILD / "tests/unwind/step_through", machine, steps, "./stepped", 8).split())
    kit.show(f"stacks that differ from the reference, {name}", 100 * different / total, "%",
             at_most=0.1)
    kit.show(f"  of {total} in all, those without a mark", unmarked, "", at_most=0)


def run():
    arm64 = ["aarch64-linux-gnu-gcc", "-static"]
    for reference in [
            ("tables", "x86_64", 50_000, "gcc"),
            ("frame pointers", "x86_64", 50_000, "gcc", *NO_TABLES, "-fno-omit-frame-pointer"),
            ("neither", "x86_64", 50_000, "gcc", *NO_TABLES),
            ("musl", "x86_64", 50_000, "musl-gcc", "-static", *NO_TABLES),
            ("GMP", "x86_64", 300_000, "gcc", "-DWITH_GMP", "-lgmp"),
            ("OpenSSL", "x86_64", 300_000, "gcc", "-DWITH_OPENSSL", "-lcrypto"),
            ("arm64, tables", "aarch64", 15_000, *arm64),
            ("arm64, neither", "aarch64", 15_000, *arm64, *NO_TABLES, "-fomit-frame-pointer")]:
        try:
            compare_with_reference(*reference)
        except kit.Skip as reason:
            print(f"  skipped {reference[0]}: {reason}")
    for name, workload in [("clang", clang), ("GMP", gmp), ("openssl speed", openssl),
                           ("ffmpeg", ffmpeg), ("PostgreSQL", postgresql),
                           ("a Go server", go_server), ("rustc", rustc)]:
        try:
            compare_shares(name, workload())
        except kit.Skip as reason:
            print(f"  skipped {name}: {reason}")
