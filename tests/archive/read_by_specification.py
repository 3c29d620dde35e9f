"""Adds up an unpacked archive's samples by leaf function, knowing only docs/internals/format.md."""
import io
import subprocess
import sys
from collections import Counter
from pathlib import Path


def varint(data):
    value = shift = 0
    while (byte := data.read(1)[0]) & 0x80:
        value |= (byte & 0x7f) << shift
        shift += 7
    return value | byte << shift


def fields(data):
    found = {}
    while data.tell() < len(data.getvalue()):
        tag = varint(data) // 2
        found[tag] = io.BytesIO(data.read(varint(data)))
    return found


def column(chunk, table, tag, fresh=False):
    if table not in chunk:
        return
    chunk[table].seek(0)
    rows = varint(chunk[table])
    data = fields(chunk[table]).get(tag)
    if table == 1:
        yield from data.read().split(b"\0")[:-1]
        return
    highest = 0
    for _ in range(rows):
        code = varint(data) if data else 0
        if fresh and code % 2:
            highest += (code + 1) // 2
        yield code if not fresh else highest if code % 2 else code // 2


totals = Counter()
for segment in sorted(Path(sys.argv[1], "segments").iterdir()):
    strings, names, functions, locations, frames = [b""], [0], [0], [0], [0]
    for member in sorted(segment.iterdir()):
        chunk = fields(io.BytesIO(subprocess.check_output(["zstd", "-dc", member])))
        strings += column(chunk, 1, 1)
        names += column(chunk, 14, 1, fresh=True)
        functions += column(chunk, 15, 1, fresh=True)
        locations += column(chunk, 16, 4, fresh=True)
        frames += column(chunk, 17, 2, fresh=True)
        for stack, count in zip(column(chunk, 23, 2, fresh=True), column(chunk, 23, 3)):
            totals[strings[names[functions[locations[frames[stack]]]]].decode()] += count
for name, count in sorted(totals.items()):
    print(name, count)
