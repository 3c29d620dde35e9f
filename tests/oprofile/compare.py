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
SYMBOLLESS = re.compile(r"@plt|/usr/lib/|no-vmlinux|\b_init\b")


def text_rows(text):
    text = re.sub(r"events \(.*?\) with", "events with", text)
    # Symbols that begin on one line come in no particular order.
    text = re.sub(r"/\* .*, total:", "/* total:", text)
    return [line.split() for line in text.splitlines() if line.strip()]


def assembly_rows(text):
    """The margins and addresses. The instructions' spelling is the disassembler's own."""
    rows = re.findall(r"^([ 0-9.]*[0-9][ 0-9.]*):\s*([0-9a-f]+):\t", text, re.M)
    headings = re.findall(r"^[0-9a-f]{16} <.*", text, re.M)
    return sorted({*(f"{at} {counts}" for counts, at in rows), *headings})


def same(wanted, got, slack):
    return len(wanted) == len(got) and all(
        a == b or (PERCENTAGE.fullmatch(a) and PERCENTAGE.fullmatch(b) and
                   abs(float(a) - float(b)) <= slack) for a, b in zip(wanted, got))


def compare_rows(wanted, got, slack, may_add):
    rest, added = iter(got), []
    for row in wanted:
        for candidate in rest:
            if same(row, candidate, slack):
                break
            added.append(candidate)
        else:
            sys.exit(f"absent or out of order: {' '.join(row)}")
    after_stub = False
    for row in [*added, *rest]:
        after_stub = "@plt" in row[-1] or (after_stub and may_add == "details")
        if not (after_stub or may_add == "anything" or SYMBOLLESS.search(" ".join(row))):
            sys.exit(f"not in OProfile's: {' '.join(row)}")


def arc_rows(text):
    """Each arc's counts, with the symbol whose block it is in and the side that it is on."""
    rows = set()
    for block in re.split(r"^-{20,}\n", text, flags=re.M)[1:-1]:
        lines = block.splitlines()
        middle = next(i for i, line in enumerate(lines) if not line.startswith(" "))
        plain = [re.sub(r"\s+", " ", re.sub(r"(\d+) +(\d+\.\d+|0) ", r"\1 ", line)) for line in lines]
        rows |= {(plain[middle], i < middle, line) for i, line in enumerate(plain)}
    return rows


def xml_rows(text):
    root = xml.fromstring(text)
    symbols = {data.get("id"): tuple(data.get(key) for key in ("name", "file", "line", "startingaddr"))
               for data in root.iter("symboldata")}
    classes = {each.get("name"): (each.get("cpu"), each.get("event")) for each in root.iter("class")}

    def counts(element):
        return tuple((classes.get(count.get("class")), int(count.text)) for count in element.findall("count"))

    rows = {(symbols[symbol.get("idref")], counts(symbol))
            for holder in [*root.iter("binary"), *root.findall("binary/module"), *root.findall(".//thread/module")]
            for symbol in holder.findall("symbol")}
    # OProfile's code runs on through the padding after a function.
    rows |= {(symbols[code.get("id")], code.text.strip()[:40]) for code in root.iter("bytes")}
    rows |= {tuple(sorted(event.attrib.items())) for event in root.iter("eventsetup")}
    return rows | {(symbols[details.get("id")], int(at.get("vmaoffset"), 16), at.get("file"), at.get("line"), counts(at))
                   for details in root.iter("symboldetails") for at in details}


def require_all(wanted, got):
    if not wanted or wanted - got:
        sys.exit(f"absent: {sorted(map(str, wanted - got))[:3]}")


def compare(golden, ours):
    name, wanted, got = golden.name, golden.read_text(), ours.read_text()
    slack = 1.0 if "threads" in str(golden.resolve()) else 0
    if name.endswith(".xml"):
        require_all(xml_rows(wanted), xml_rows(got))
    elif name.endswith("-c.txt"):
        require_all(arc_rows(wanted), arc_rows(got))
    elif "annotate-a" in name:
        compare_rows(*([row.split() for row in assembly_rows(text)] for text in (wanted, got)), slack, "anything")
    elif name.startswith("gprof"):
        require_all(*({(row[2], row[-1]) if name == "gprof.txt" else (row[-3], row[-2])
                       for row in text_rows(text) if len(row) > 3 and not SYMBOLLESS.search(" ".join(row))
                       and (name == "gprof.txt" and PERCENTAGE.fullmatch(row[0]) or "/" in row[-3])}
                      for text in (wanted, got)))
    elif name == "archive-l.txt":
        require_all(*({line.split("/a/", 1)[1] for line in text.splitlines() if re.search("/a/srv/|{dep}", line)}
                      for text in (wanted, got)))
    else:
        compare_rows(text_rows(wanted), text_rows(got), slack, "details" if " vma " in f" {wanted} ".replace("\n", " ") else "rows")


if __name__ == "__main__":
    for output in sorted(Path(sys.argv[2]).iterdir()):
        if output.suffix != ".stderr":
            print(output.name, flush=True)
            compare(Path(sys.argv[1]) / output.name, output)
