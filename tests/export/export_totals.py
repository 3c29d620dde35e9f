"""Usage: export_totals.py samples|weight ARCHIVE [OPTION...]

Reads every export of one event with parsers of its own, and fails unless each gives the JSON
report's samples, or its weight, for every function. The options must select one event.
"""
import csv
import gzip
import io
import json
import re
import struct
import subprocess
import sys
from collections import Counter
from decimal import Decimal
from xml.etree import ElementTree

from wire import message, packed

AMOUNT = sys.argv.pop(1)
WEIGHT = {"weight": True, "samples": False}[AMOUNT]


def export(name, *options):
    return subprocess.run(["opar", "export", "-f", name, *options, *sys.argv[1:]], check=True,
                          capture_output=True).stdout


def lines(data):
    return data.decode().split("\n")[:-1]


def table(data):
    return csv.DictReader(io.StringIO(data.decode()))


def pprof(data):
    profile = message(gzip.decompress(data))
    names = {each[1][0]: profile[6][each[2][0]].decode() for each in map(message, profile[5])}
    frames = {each[1][0]: [names[message(line)[1][0]] for line in each[4]]
              for each in map(message, profile[4])}
    for sample in map(message, profile[2]):
        stack = [name for frame in packed(sample[1][0]) for name in frames[frame]]
        yield stack[::-1], list(packed(sample[2][0]))[WEIGHT]


def speedscope(data):
    document = json.loads(data)
    names = [frame["name"] for frame in document["shared"]["frames"]]
    for profile in document["profiles"]:
        assert profile["endValue"] == sum(profile["weights"])
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            yield [names[frame] for frame in stack], weight


def firefox(data):
    document = json.loads(data, parse_float=Decimal)
    shared = document["shared"]
    names = [shared["stringArray"][shared["funcTable"]["name"][function]]
             for function in shared["frameTable"]["func"]]
    stacks = []
    for frame, prefix in zip(shared["stackTable"]["frame"], shared["stackTable"]["prefix"]):
        stacks.append(([] if prefix is None else stacks[prefix]) + [names[frame]])
    for samples in (thread["samples"] for thread in document["threads"]):
        assert samples["time"] == sorted(samples["time"])
        scale = 10**6 if samples["weightType"] == "tracing-ms" else 1
        for stack, weight in zip(samples["stack"], samples["weight"], strict=True):
            yield stacks[stack], weight * scale


def csv_rows(data):
    return ((row["stack"].split(";"), int(row[AMOUNT])) for row in table(data))


def ndjson(data):
    return ((row["stack"].split(";"), row[AMOUNT]) for row in map(json.loads, lines(data)))


def bare(name):
    """Without the file that tells a generated function from its namesake."""
    return re.sub(r" \(file\d.*\)$", "", name)


def folded(data):
    for stack, amount in (line.rsplit(" ", 1) for line in lines(data)):
        yield [*map(bare, stack.split(";"))], int(amount)


def grafana(data):
    rows = list(table(data))
    assert int(rows[0]["value"]) == sum(int(row["self"]) for row in rows)
    return (([bare(row["label"])], int(row["self"])) for row in rows)


def cachegrind(data):
    strict = (r"desc: \w+: [\w ]+, [\w ]+, [\w ]+\n"
              r"cmd: .+\nevents: \w+\n(fl=.+\n(fn=.+\n(\d+ \d+\n)+)+)*summary: \d+\n")
    assert re.fullmatch(strict, data.decode())
    for name, costs in re.findall(r"^fn=(.+)\n((?:\d.*\n)+)", data.decode(), re.M):
        yield [name], sum(map(int, costs.split()[1::2]))


def callgrind(data):
    names, previous, function = {}, "", None
    for line in lines(data):
        if match := re.fullmatch(r"(c?)fn=\((\d+)\)(?: (.+))?", line):
            name = names.setdefault(match[2], match[3])
            function = function if match[1] else name
        elif line[:1].isdigit() and not previous.startswith("calls="):
            yield [function], int(line.split()[1])
        previous = line


def openmetrics(data):
    pattern = rf'^opar_function_self_{AMOUNT}{{.*?,function=(".*?"),object=.* (\d+)$'
    for name, amount in re.findall(pattern, data.decode(), re.M):
        yield [json.loads(name)], int(amount)


def gmon_seconds(data):
    """The sum of the histogram, which follows the header in a 64-bit little-endian file."""
    tag, _, _, count, rate, unit = struct.unpack_from("<BQQII15sx", data, 20)
    assert (tag, unit.rstrip(b"\0")) == (0, b"seconds")
    return sum(struct.unpack_from(f"<{count}H", data, 61)) / rate


def add_up(pairs, part):
    sums = Counter()
    for stack, amount in pairs:
        sums[tuple(name.replace(";", ":") for name in stack[part])] += amount
    return +sums


def same(name, got, wanted):
    assert got == wanted, f"{name} {sys.argv[1:]}: got {got}, wanted {wanted}"


def main():
    report = json.loads(export("json"))
    event, = report["events"]
    leaf, whole = slice(-1, None), slice(None)
    costs = [([row["name"]], row["self_weight" if WEIGHT else "self"][0])
             for row in report["functions"]]
    wanted = add_up(costs, leaf)
    assert wanted.total() == event[AMOUNT] > 0

    stacked = {"pprof": pprof, "speedscope": speedscope, "firefox": firefox, "csv": csv_rows,
               "ndjson": ndjson}
    others = {each.__name__: each for each in (folded, grafana, cachegrind, callgrind, openmetrics)}
    stacks = None
    for name, read in (stacked | others).items():
        pairs = list(read(export(name, "--top", "1000")))
        same(name, add_up(pairs, leaf), wanted)
        if name in stacked:
            stacks = stacks or add_up(pairs, whole)
            same(name, add_up(pairs, whole), stacks)
    assert event["shape"] == "stacks" or max(map(len, stacks)) <= 8, "arcs became stacks"

    top = openmetrics(export("openmetrics", "--top=2"))
    same("openmetrics --top", sum(amount for _, amount in top), event[AMOUNT])
    counts = ElementTree.fromstring(export("xml")).findall(".//symbol/count")
    same("xml", sum(int(count.text) for count in counts), event[AMOUNT])
    if not WEIGHT:
        title = re.search(r"<title>all \(([\d,]+) ", export("svg").decode())
        same("svg", int(title[1].replace(",", "")), event["samples"])
    if len(report["objects"]) == 1:
        same("gmon", round(gmon_seconds(export("gmon")), 4), round(event["weight"] / 1e9, 4))
    summary = re.search(r'id="summary-data">(.*?)</script>', export("html").decode(), re.S)
    same("html", json.loads(summary[1])["events"][0][AMOUNT], event[AMOUNT])


main()
