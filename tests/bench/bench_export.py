"""exports at scale, many archives, and the fleet"""
import json
import os
import re
import shutil
import subprocess
import time
from collections import Counter

import kit

FORMATS = "pprof speedscope firefox callgrind cachegrind grafana openmetrics csv ndjson".split()
NR_ARCHIVES = 1000
NR_RECORDINGS = 20
CLUSTER = kit.ROOT / "tests/consumers/cluster"
TOOLS = kit.ROOT / "build/consumers/debian/usr"


def writers():
    kit.output(kit.BUILD / "tests/support/generate", "service", 1_000_000, 10_000, 1000,
               "made.opar")
    for name in FORMATS:
        usage = kit.measure(kit.OPAR, "export", "--format", name, "made.opar", runs=2)
        kit.show(f"{name}, a million samples ({usage.cpu:.2f} s of CPU)", usage.seconds, "s",
                 at_most=3)
        kit.show(f"{name}: memory", usage.megabytes, "MB", at_most=300)


def many_archives():
    """Each has the binaries and debuginfo, so to spare the disk most are links to the others."""
    kit.need("gcc")
    kit.output("gcc", "-O2", "-g", "-pthread", "-o", "phases",
               kit.ROOT / "tests/support/phases/phases.c")
    shutil.rmtree(kit.WORK / "many", ignore_errors=True)
    (kit.WORK / "many").mkdir()
    paths = [f"many/{index}.opar" for index in range(NR_ARCHIVES)]
    for path in paths[:NR_RECORDINGS]:
        kit.output(kit.OPAR, "record", "-e", "cpu-clock", "-F", 9999, "-o", path, "--", "./phases",
                   6, 3, 1)
    for index in range(NR_RECORDINGS, NR_ARCHIVES):
        os.link(kit.WORK / paths[index % NR_RECORDINGS], kit.WORK / paths[index])
    one = kit.measure(kit.OPAR, "report", paths[0])
    usage = kit.measure(kit.OPAR, "report", *paths)
    kit.show(f"report on {NR_ARCHIVES} archives of one build", usage.seconds, "s", at_most=10)
    kit.show("the same against one archive, in CPU time", usage.cpu / one.cpu, "times")
    return paths


def make_distinct(paths):
    """The cluster counts a recording once, so the links give way to generated archives."""
    for index in range(NR_RECORDINGS, NR_ARCHIVES):
        (kit.WORK / paths[index]).unlink()
        kit.output(kit.BUILD / "tests/support/generate", "service", index, 4, 4, paths[index])


def ask(query):
    return kit.output(*os.environ["OPAR_CLICKHOUSE"].split(), "-q", query)


def stored_bytes(clients):
    query = "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'opar'"
    return sum(int(kit.output(*client.split(), "-q", query)) for client in clients)


def sizes(clients):
    """A few thousand samples, which is what a host at a low rate gathers in one bucket."""
    archive = kit.recording("small.opar", "--", *kit.workload())
    info = json.loads(kit.output(kit.OPAR, "info", "--json", archive))
    samples = info["events"][0]["samples"]
    kit.output("opar-fleet", "load", archive)
    kit.show("sizing: samples of the interpreter", samples, "")
    kit.show("sizing: archive less files", info["archive"]["sample_bytes"] / samples, "B/sample")
    kit.show("sizing: the archive's files", info["archive"]["file_bytes"] / 1e6, "MB")
    kit.show("sizing: rows", int(ask("SELECT count() FROM opar.samples")) / samples, "a sample")
    kit.show("sizing: ClickHouse", stored_bytes(clients) / samples, "B/sample")
    return archive


def merge_namesakes(folded):
    """The fleet's rows name no files in a stack, while folded adds one to tell namesakes apart."""
    stacks = Counter()
    for line in folded.splitlines():
        stack, _, count = line.rpartition(" ")
        stacks[re.sub(r" \([^;()]+\)(?=;|$)", "", stack)] += int(count)
    return Counter(stacks.items())


def fleet(paths):
    ports = (kit.WORK / "nodes/ports").read_text().split()
    clients = [f"clickhouse-client --host 127.0.0.1 --port {port}" for port in ports]
    for os.environ["OPAR_CLICKHOUSE"] in clients:
        kit.output("opar-fleet", "create")
    make_distinct(paths)
    paths = [*paths, sizes(clients)]
    for what in (f"load {NR_ARCHIVES} archives", "load them again"):
        usage = kit.measure("opar-fleet", "load", "many", runs=1, cached=True)
        kit.show(what, usage.seconds, "s")

    start = time.monotonic()
    answer = kit.output("opar-fleet", "flame", "--event", "cpu-clock")
    kit.show("the fleet's flame graph", time.monotonic() - start, "s")
    theirs = merge_namesakes(answer)
    ours = merge_namesakes(kit.output(kit.OPAR, "export", "--format", "folded", "--event",
                                      "cpu-clock", *paths))
    kit.show(f"stacks, of {ours.total()}, that differ between the cluster and opar",
             ((ours - theirs) + (theirs - ours)).total(), "", at_most=0)


def run():
    writers()
    paths = many_archives()
    folders = [kit.BUILD, kit.ROOT / "scripts/fleet", TOOLS / "bin", TOOLS / "sbin"]
    os.environ["PATH"] = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    kit.need("clickhouse-server")
    shutil.rmtree(kit.WORK / "nodes", ignore_errors=True)
    try:
        kit.output(CLUSTER, "start", "nodes")
        fleet(paths)
    finally:
        subprocess.run([CLUSTER, "stop", kit.WORK / "nodes"], check=True)
        shutil.rmtree(kit.WORK / "many")
