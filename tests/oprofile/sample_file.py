#!/usr/bin/env python3
"""Writes an OProfile sample file, in any of the layouts that machines have given them.

    sample_file.py PATH [NAME=VALUE | KEY:COUNT]...      NAME is an argument of sample_file()
"""
import struct
import sys
from pathlib import Path

# After the seven common words: speed, mtime, and what is left of the header.
LAYOUTS = {
    "lp64": (0x13, "4xdQ24x"),
    "i386": (0x13, "dQ20x"),
    "old-lp64": (0x12, "4xdQ40x"),
    "old-i386": (0x12, "dQ36x"),
    "old-i386-time32": (0x12, "dI36x"),
}


def sample_file(entries, layout="lp64", order="<", mtime=0, kernel=0, cpu_type=80):
    version, rest = LAYOUTS[layout]
    size = max(2, 1 << len(entries).bit_length())
    header = struct.pack(f"{order}4s6I{rest}", b"DAE\n", version, int(cpu_type), 0x3c, 0, 1000,
                         int(kernel), 2000.5, int(mtime))
    node = struct.Struct(order + "QI4x")
    nodes = b"".join(node.pack(*entry) for entry in [(0, 0), *entries])
    descriptor = struct.pack(order + "II24x", size, len(entries) + 1)
    return header + descriptor + nodes.ljust(20 * size, b"\0")


def write(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data)


if __name__ == "__main__":
    words = sys.argv[2:]
    pairs = [tuple(int(number, 0) for number in word.split(":")) for word in words if ":" in word]
    write(sys.argv[1], sample_file(pairs, **dict(word.split("=") for word in words if "=" in word)))
