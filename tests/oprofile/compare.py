#!/usr/bin/env python3
"""Checks our outputs against OProfile's own: compare.py GOLDEN_FOLDER OUR_FOLDER.

Every row of OProfile's must be ours too, in its order and with its numbers. We may add only what
OProfile drops: samples in PLT stubs, which also shift the percentages a little, and arcs that end
in code without symbols.
"""
import re
import sys
import xml.etree.ElementTree as xml
from pathlib import Path

PERCENTAGE = re.compile(r"[-+]?\d+\.\d+")


def text_rows(text):
    text = re.sub(r"events \(.*?\) with", "events with", text)
    # Symbols that begin on one line come in no particular order.
    text = re.sub(r"/\* .*, total:", "/* total:", text)
    return [line.split() for line in text.splitlines() if line.strip()]


def assembly_rows(text):
    """The margins and addresses. The instructions' spelling is the disassembler's own."""
    rows = re.findall(r"^([ 0-9.]*[0-9][ 0-9.]*):\s*([0-9a-f]+):\t\S", text, re.M)
    headings = re.findall(r"^[0-9a-f]{16} <.*(?=\n.*:\t\S)", text, re.M)
    lines = {*(f"{at} {counts}" for counts, at in rows), *headings}
    return [line.split() for line in sorted(lines)]


def same(wanted, got, slack):
    return len(wanted) == len(got) and all(
        a == b or (PERCENTAGE.fullmatch(a) and PERCENTAGE.fullmatch(b) and
                   abs(float(a) - float(b)) <= slack) for a, b in zip(wanted, got))


def compare_rows(wanted, got, slack):
    rest, added = iter(got), []
    for row in wanted:
        for candidate in rest:
            if same(row, candidate, slack):
                break
            added.append(candidate)
        else:
            sys.exit(f"absent or out of order: {' '.join(row)}")
    added += rest
    # A stub has a row, and in some reports one more for its address.
    if len(added) > 2 * sum("@plt" in " ".join(row) for row in added):
        sys.exit(f"not in OProfile's: {added[:3]}")


def arc_rows(text):
    """Each arc's counts, with the symbol whose block it is in and the side that it is on."""
    rows = set()
    for block in re.split(r"^-{20,}\n", text, flags=re.M)[1:-1]:
        lines = block.splitlines()
        middle = next(i for i, line in enumerate(lines) if not line.startswith(" "))
        plain = [" ".join(re.sub(r"(\d+) +(\d+\.\d+|0) ", r"\1 ", line).split()) for line in lines]
        rows |= {(plain[middle], i < middle, line) for i, line in enumerate(plain)}
    return rows


def xml_rows(text):
    root = xml.fromstring(text)
    keys = ("name", "file", "line", "startingaddr")
    symbols = {data.get("id"): tuple(map(data.get, keys)) for data in root.iter("symboldata")}
    classes = {one.get("name"): (one.get("cpu"), one.get("event")) for one in root.iter("class")}

    def counts(element):
        return tuple((classes.get(count.get("class")), int(count.text))
                     for count in element.findall("count"))

    rows = {tuple(sorted(event.attrib.items())) for event in root.iter("eventsetup")}
    for path in ("binary/symbol", "binary/module/symbol", "process/thread/module/symbol"):
        rows |= {(symbols[symbol.get("idref")], counts(symbol))
                 for symbol in root.findall(path) if counts(symbol)}
    # OProfile's code runs on through the padding after a function.
    rows |= {(symbols[code.get("id")], code.text.strip()[:40]) for code in root.iter("bytes")}
    for details in root.iter("symboldetails"):
        rows |= {(symbols[details.get("id")], int(at.get("vmaoffset"), 16), at.get("file"),
                  at.get("line"), counts(at)) for at in details}
    return rows


def gprof_rows(text):
    """Each function's own samples, and the count of each arc."""
    rows = re.findall(r"^ *[\d.]+ +[\d.]+ +([\d.]+) .* (\S+)$", text, re.M)
    rows += re.findall(r" (\d+/\d+) +(\S+) \[", text)
    return {row for row in rows if row[1] != "_init" and "[" not in row[1]}  # _init has the stubs


def listed_files(text):
    return set(re.findall(r"/a/(srv/.*|.*{dep}.*)", text))


def rows_outside_kernel(text):
    return [[row[0], row[2], row[-1]] for row in text_rows(text)[3:] if "kallsyms" not in row]


def require_all(wanted, got):
    if not wanted or wanted - got:
        sys.exit(f"absent: {sorted(map(str, wanted - got))[:3]}")


def compare(golden, ours):
    name, wanted, got = golden.name, golden.read_text(), ours.read_text()
    # Only this case has a sample in a PLT stub.
    slack = 1.0 if "threads" in golden.resolve().parts[-3] else 0
    for suffix, rows in {".xml": xml_rows, "-c.txt": arc_rows, "gprof.txt": gprof_rows,
                         "gprof-graph.txt": gprof_rows, "archive-l.txt": listed_files}.items():
        if name.endswith(suffix):
            return require_all(rows(wanted), rows(got))
    if "annotate-a" in name:
        return compare_rows(assembly_rows(wanted), assembly_rows(got), slack)
    if "include" in name and "kallsyms" in wanted:
        # OProfile lets every kernel symbol through the filter.
        return compare_rows(rows_outside_kernel(wanted), rows_outside_kernel(got), 0)
    compare_rows(text_rows(wanted), text_rows(got), slack)


if __name__ == "__main__":
    for output in sorted(Path(sys.argv[2]).iterdir()):
        if output.suffix != ".stderr":
            print(output.name, flush=True)
            compare(Path(sys.argv[1]) / output.name, output)
