#!/usr/bin/python3 -S
"""Usage: oracle.py COMMAND FILE [ARGUMENT OF name_offsets]...

Puts random addresses in the functions of FILE, which has symbols, to name_offsets.

  agree     compares every answer with llvm-symbolizer's for FILE
  names     prints each distinct chain of functions, outermost first
  answers   prints the answers as they are
  stubs     checks the PLT stubs against objdump's labels

The environment may give COUNT and SEED.
"""
import json
import os
import random
import re
import subprocess
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("BUILD", "build")


class Frame(NamedTuple):
    name: str
    file: str
    line: int
    first_line: int


def output(*command: object, given: str = "") -> str:
    return subprocess.run([str(word) for word in command], input=given, text=True, check=True,
                          errors="replace", stdout=subprocess.PIPE).stdout


@cache
def functions(file: str) -> list[tuple[int, int, str]]:
    rows = re.findall(r"^(\w+) (\w+) [tTwW] (.*)", output("nm", "-S", file), re.M)
    return [(int(start, 16), int(size, 16), name) for start, size, name in rows]


def pick_addresses(file: str, count: int) -> list[int]:
    """Half are spread over the code, and half over the functions."""
    chance = random.Random(int(os.environ.get("SEED", 1)))
    spans = sorted({(start, size) for start, size, _ in functions(file)})
    picked = chance.choices(spans, [size for _, size in spans], k=count // 2)
    picked += chance.choices(spans, k=count // 2)
    return [start + chance.randrange(size) for start, size in picked]


def to_offsets(file: str, addresses: list[int], arguments: list[str]) -> list[int]:
    if "kind=module" in arguments:
        text = min(start for start, _, _ in functions(file))
        return [address - text for address in addresses]
    if "kind=kernel" in arguments:
        base = int(re.findall(r"^(\w+) . _stext$", output("nm", file), re.M)[0], 16)
        return [(address - base) % 2**64 for address in addresses]
    binary = next((word[7:] for word in arguments if word.startswith("binary=")), file)
    rows = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", output("readelf", "-lW", binary))
    loads = [[int(field, 16) for field in row] for row in rows]
    return [next(address - start + offset for offset, start, size in loads
                 if 0 <= address - start < size) for address in addresses]


def ask_opar(file: str, addresses: list[int], arguments: list[str]) -> list[str]:
    given = "".join(f"{offset:x}\n" for offset in to_offsets(file, addresses, arguments))
    return output(BUILD / "tests/symbols/name_offsets", *arguments, given=given).splitlines()


def frames_of(answer: str) -> list[Frame]:
    fields = answer.split("\t")
    return [Frame(fields[i], fields[i + 1], int(fields[i + 2]), int(fields[i + 4]))
            for i in range(1, len(fields), 5)]


def ask_llvm(file: str, addresses: list[int]) -> list[list[Frame]]:
    text = output("llvm-symbolizer", "--output-style=JSON", "--functions=short", "--obj", file,
                  given="".join(f"{address:#x}\n" for address in addresses))
    return [[Frame(row["FunctionName"], row["FileName"], row["Line"], row["StartLine"])
             for row in json.loads(line)["Symbol"]] for line in text.splitlines()]


normalize = cache(os.path.normpath)


def same_frame(ours: Frame, theirs: Frame, aliases: dict[str, set[int]]) -> bool:
    # llvm-symbolizer gives unqualified names, and repeats a unit's folder if it is relative.
    stem = re.split(r"[<{]|\.(?:part|isra|constprop)", theirs.name)[0]
    first = ours.name.split(" or ")[0]
    name = stem in ours.name or bool(aliases[first] & aliases[theirs.name])
    path = normalize(theirs.file)
    file = not theirs.line or path == ours.file or (
        not os.path.isabs(path) and path.endswith(ours.file.lstrip("./")) and ours.file != "")
    return name and file and ours.line == theirs.line and theirs.first_line in (0, ours.first_line)


def agree(file: str, addresses: list[int], arguments: list[str]) -> bool:
    aliases: dict[str, set[int]] = defaultdict(set)
    for start, _, name in functions(file):
        aliases[name.split("@")[0]].add(start)
    wrong = inlined = 0
    answers = map(frames_of, ask_opar(file, addresses, arguments))
    for address, ours, theirs in zip(addresses, answers, ask_llvm(file, addresses), strict=True):
        inlined += len(theirs) > 1
        if len(ours) != len(theirs) or not all(map(same_frame, ours, theirs, [aliases] * 1024)):
            wrong += 1
            if wrong <= 3:
                print(f"{address:#x}:\n  opar {ours}\n  llvm {theirs}")
    print(f"{wrong} of {len(addresses)} addresses differ; {inlined} are in inlined code")
    return inlined > 0 and not wrong


def stubs(file: str, arguments: list[str]) -> bool:
    listing = output(os.environ.get("OBJDUMP", "objdump"), "-d", file)
    labels = re.findall(r"^(\w+) <(\w+@plt)>:", listing, re.M)
    answers = ask_opar(file, [int(start, 16) + 4 for start, _ in labels], arguments)
    ours = [answer.split("\t")[0] for answer in answers]
    print(ours, labels, sep="\n")
    return bool(labels) and ours == [name for _, name in labels]


def main(command: str, file: str, *rest: str) -> bool:
    arguments = list(rest) or [f"binary={file}"]
    if command == "stubs":
        return stubs(file, arguments)
    addresses = pick_addresses(file, int(os.environ.get("COUNT", 600)))
    if command == "agree":
        return agree(file, addresses, arguments)
    lines = ask_opar(file, addresses, arguments)
    if command == "names":
        lines = sorted({";".join(frame.name for frame in frames_of(line)[::-1]) for line in lines})
    print(*lines, sep="\n")
    return True


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
