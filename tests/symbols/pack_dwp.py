#!/usr/bin/python3 -S
"""Usage: pack_dwp.py PACKAGE DWO...

Packs 64-bit little-endian .dwo files of DWARF 5, as section 7.3.5 of the standard says. On those
of gcc, llvm-dwp hangs and binutils' dwp writes an empty package.
"""
import struct
import subprocess
import sys
from pathlib import Path

COLUMNS = {"info": 1, "abbrev": 3, "line": 4, "loclists": 5, "str_offsets": 6, "rnglists": 8}
NR_SLOTS = 64

package, *files = sys.argv[1:]
scratch = Path(package + ".section")


def read_section(file: str, name: str) -> bytes:
    scratch.write_bytes(b"")
    subprocess.run(["objcopy", f"--dump-section=.debug_{name}.dwo={scratch}", file, package],
                   stderr=subprocess.DEVNULL)
    return scratch.read_bytes()


def words(numbers: list[int], code: str = "I") -> bytes:
    return struct.pack(f"<{len(numbers)}{code}", *numbers)


sections = dict.fromkeys([*COLUMNS, "str"], b"")
ids, rows = [0] * NR_SLOTS, [0] * NR_SLOTS
offsets: list[int] = []
sizes: list[int] = []
for row, file in enumerate(files, 1):
    parts = {name: read_section(file, name) for name in sections}
    table = parts["str_offsets"]
    parts["str_offsets"] = table[:8] + words(
        [offset + len(sections["str"]) for offset, in struct.iter_unpack("<I", table[8:])])
    unit_id, = struct.unpack_from("<Q", parts["info"], 12)
    slot = unit_id % NR_SLOTS
    while rows[slot]:
        slot = (slot + ((unit_id >> 32) % NR_SLOTS | 1)) % NR_SLOTS
    ids[slot], rows[slot] = unit_id, row
    offsets += [len(sections[name]) for name in COLUMNS]
    sizes += [len(parts[name]) for name in COLUMNS]
    sections = {name: sections[name] + parts[name] for name in sections}

index = (words([5, len(COLUMNS), len(files), NR_SLOTS]) + words(ids, "Q") + words(rows)
         + words([*COLUMNS.values(), *offsets, *sizes]))
contents = {f"{name}.dwo": part for name, part in sections.items()} | {"cu_index": index}
for name, content in contents.items():
    Path(f"{scratch}.{name}").write_bytes(content)
subprocess.run(["objcopy", "--remove-section=.debug*", files[0], package,
                *(f"--add-section=.debug_{name}={scratch}.{name}" for name in contents)],
               check=True)
