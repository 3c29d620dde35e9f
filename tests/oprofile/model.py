#!/usr/bin/env python3
"""Checks opreport and oparchive against a seeded, random session whose every count is known.

    model.py reports|archives SEED        in a folder where make_program has built ./prog
"""
import itertools
import os
import random
import shutil
import subprocess
import sys
import xml.etree.ElementTree as xml
from collections import Counter, namedtuple

from sample_file import LAYOUTS, sample_file, write

Sample = namedtuple("Sample", "app image event count mask tgid tid cpu symbol samples")
PROG, LIB = f"{os.getcwd()}/prog", f"{os.getcwd()}/lib.so"
SYMBOLS = ("hot", "cold", "main")
SETUPS = (("CYCLES", 1000, 0), ("CYCLES", 2000, 1), ("MISSES", 500, 2))
THREADS = ((PROG, 10, 10), (PROG, 10, 11), ("/bin/other", 20, 20))

SPECIFICATIONS = {
    "": lambda s: True,
    "event:MISSES": lambda s: s.event == "MISSES",
    "count:2000": lambda s: s.count == 2000,
    "unit-mask:0x2": lambda s: s.mask == 2,
    "tgid:10": lambda s: s.tgid == 10,
    "tid:11,20": lambda s: s.tid != 10,
    "cpu:1": lambda s: s.cpu == 1,
    "cpu:all tid:10": lambda s: s.tid == 10,
    "image:other": lambda s: s.app != PROG,
    "lib-image:*.so": lambda s: s.image == LIB,
    "image-exclude:lib.so,/bin/*": lambda s: s.app == s.image == PROG,
    "prog": lambda s: PROG in (s.app, s.image),
    "-x": lambda s: s.app == s.image,
    "event:CYCLES cpu:0 tgid:10 lib-image:prog":
        lambda s: (s.event, s.cpu, s.tgid, s.image) == ("CYCLES", 0, 10, PROG),
}


def run(command):
    return subprocess.run(command.split(), check=True, stdout=subprocess.PIPE, text=True).stdout


def expect(got, wanted, what):
    if not wanted or got != wanted:
        sys.exit(f"{what}:\n got    {got}\n wanted {wanted}")


def generate(rng, session):
    """Each file has a layout and byte order of its own, and some keys come twice."""
    listing = [line.split() for line in run("nm prog").splitlines()]
    offsets = {words[2]: int(words[0], 16) for words in listing if len(words) == 3}
    made = []
    for (app, tgid, tid), image, (event, count, mask), cpu in itertools.product(
            THREADS, (PROG, LIB), SETUPS, (0, 1)):
        entries = [(rng.choice(SYMBOLS), rng.randrange(4), rng.randint(1, 99)) for _ in range(6)]
        made += [Sample(app, image, event, count, mask, tgid, tid, cpu, symbol, samples)
                 for symbol, _, samples in entries]
        write(f"oprofile_data/samples/{session}/{{root}}{app}/{{dep}}/{{root}}{image}/"
              f"{event}.{count}.{mask}.{tgid}.{tid}.{cpu}",
              sample_file([(offsets[symbol] + at, samples) for symbol, at, samples in entries],
                          rng.choice(list(LAYOUTS)), rng.choice("<>"), os.stat(image).st_mtime))
    return made


def add_up(samples, key):
    sums = Counter()
    for sample in samples:
        sums[key(sample)] += sample.samples
    return sums


def xml_counts(words):
    """Every count of the XML's form with threads, under all that it belongs to."""
    root = xml.fromstring(run(f"opreport -X {words}"))
    names = {data.get("id"): data.get("name") for data in root.iter("symboldata")}
    setups = {one.get("id"): int(one.get("setupcount")) for one in root.iter("eventsetup")}
    classes = {one.get("name"): setups[one.get("event", "0")] for one in root.iter("class")}
    sums = Counter()
    for process in root.iter("process"):
        for thread in process.iter("thread"):
            for module in thread.iter("module"):
                for symbol in module.iter("symbol"):
                    for count in symbol.iter("count"):
                        sums[process.get("name"), int(thread.get("tid")), module.get("name"),
                             names[symbol.get("idref")],
                             classes.get(count.get("class"), setups["0"])] += int(count.text)
    return sums


def check_specifications(samples, command):
    for words, takes in SPECIFICATIONS.items():
        wanted = add_up(filter(takes, samples),
                        lambda s: (s.app, s.tid, s.image, s.symbol, s.count))
        expect(xml_counts(command(words)), wanted, words)


def percent(part, whole):
    return "0" if not part else "100.000" if part == whole else f"{100 * part / whole:.4f}"


def check_columns(samples, words, column):
    """The text has a pair of columns for each class, and the heaviest in the first comes first."""
    totals = add_up(samples, column)
    cells = add_up(samples, lambda s: (s.image, s.symbol, column(s)))
    wanted = [[text for one in sorted(totals) for part in [cells[image, symbol, one]]
               for text in (str(part), percent(part, totals[one]))] + [image, symbol]
              for image in (PROG, LIB) for symbol in SYMBOLS]
    wanted.sort(key=lambda row: (-int(row[0]), row[-2:]))
    expect([line.split() for line in run(f"opreport -lnf {words}").splitlines()], wanted, words)


def check_difference(before, after):
    old, new = (add_up(side, lambda s: (s.image, s.symbol)) for side in (before, after))
    rows = [line.split() for line in run(
        "opreport -lnf -m all event:MISSES { session:previous } { session:current }").splitlines()]
    expect({(row[3], row[4]): int(row[0]) for row in rows}, new, "differential")
    for _, _, change, *name in rows:
        share, former = (side[tuple(name)] / sum(side.values()) for side in (new, old))
        expect(abs(float(change) - 100 * (share / former - 1)) < 1e-3, True, f"change of {name}")


def check_eclipse(samples):
    """Reads as the plug-in does: the first binary alone, and the first count of each element."""
    call = "opreport --session-dir=oprofile_data"
    setups = xml.fromstring(run(f"{call} -X -d")).iter("eventsetup")
    expect([setup.get("eventname") for setup in setups], ["CYCLES", "MISSES"], "Eclipse's events")
    for event in ("CYCLES", "MISSES"):
        root = xml.fromstring(run(f"{call} -Xdg event:{event}"))
        binary = next(root.iter("binary"))
        names = {data.get("id"): data.get("name") for data in root.iter("symboldata")}
        details = {one.get("id"): sum(int(at.findtext("count")) for at in one)
                   for one in root.iter("symboldetails")}
        images = [binary, *binary.iter("module")]
        own = [sample for sample in samples if sample.event == event]
        expect(sum(int(image.findtext("count")) for image in images),
               sum(sample.samples for sample in own), "Eclipse's total")
        for count in (lambda symbol: int(symbol.findtext("count")),
                      lambda symbol: details[symbol.get("idref")]):
            expect({(image.get("name"), names[symbol.get("idref")]): count(symbol)
                    for image in images for symbol in image.findall("symbol")},
                   add_up(own, lambda s: (s.image, s.symbol)), "Eclipse's symbols")


def reports(rng):
    previous, current = generate(rng, "previous"), generate(rng, "current")
    check_specifications(current, lambda words: words)
    misses = [sample for sample in current if sample.event == "MISSES"]
    cycles = [sample for sample in current if sample.event == "CYCLES"]
    check_columns(misses, "event:MISSES -m all", lambda s: 0)
    check_columns(misses, "event:MISSES -m lib,tgid", lambda s: s.cpu)
    check_columns(misses, "event:MISSES -m lib,cpu", lambda s: s.tid)
    check_columns(misses, "event:MISSES -m lib,cpu,tid", lambda s: s.tgid)
    check_columns(cycles, "event:CYCLES -m lib,cpu,tgid", lambda s: s.mask)
    check_columns(current, "-m lib,cpu,tgid", lambda s: s.mask)
    check_difference([sample for sample in previous if sample.event == "MISSES"], misses)
    check_eclipse(current)


def archives(rng):
    def archive(words):
        shutil.rmtree("carried", ignore_errors=True)
        run(f"oparchive -o carried {words}")
        return "archive:carried"
    check_specifications(generate(rng, "current"), archive)


if __name__ == "__main__":
    shutil.copy2(PROG, LIB)
    {"reports": reports, "archives": archives}[sys.argv[1]](random.Random(int(sys.argv[2])))
