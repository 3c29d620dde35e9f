#!/usr/bin/python3 -S
"""Usage: kernel_perf_data.py VMLINUX FUNCTION MODULE FUNCTION

Writes a perf.data of a kernel that was loaded at a random place, with a sample at each byte of one
function of the kernel and of one of a module. Both files are known by their build IDs alone.
"""
import re
import struct
import subprocess
import sys
from pathlib import Path

KERNEL_START, MODULE_START = 0xffffffff9a000000, 0xffffffffc0420000
SAMPLE, MMAP2 = 9, 10
IN_KERNEL, HAS_BUILD_ID = 1, 1 << 14
IP_AND_TID = 3


def find(pattern: str, *command: str) -> list[str]:
    match = re.search(pattern, subprocess.check_output(command, text=True), re.M)
    assert match, pattern
    return list(match.groups())


def record(kind: int, flags: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, flags, 8 + len(body)) + body


def sampled(file: str, name: str, start: int, linked_at: int, function: str) -> bytes:
    build_id = bytes.fromhex(find(r"Build ID: (\w+)", "readelf", "-n", file)[0])
    mapping = struct.pack("<iIQQQB3x20sII64s", -1, 0, start, 0x2000000, start if linked_at else 0,
                          len(build_id), build_id, 5, 0, name.encode())
    address, size = (int(n, 16) for n in find(rf"^(\w+) (\w+) . {function}$", "nm", "-S", file))
    first = start + address - linked_at
    return record(MMAP2, IN_KERNEL | HAS_BUILD_ID, mapping) + b"".join(
        record(SAMPLE, IN_KERNEL, struct.pack("<QII", at, 7, 7))
        for at in range(first, first + size))


vmlinux, kernel_function, module, module_function = sys.argv[1:]
stext = int(find(r"^(\w+) . _stext$", "nm", vmlinux)[0], 16)
data = sampled(vmlinux, "[kernel.kallsyms]_stext", KERNEL_START, stext, kernel_function)
data += sampled(module, f"/lib/modules/{Path(module).name}", MODULE_START, 0, module_function)
attr = struct.pack("<II3Q", 1, 64, 0, 100, IP_AND_TID).ljust(80, b"\0")
header = struct.pack("<8s6Q", b"PERFILE2", 104, len(attr), 104, len(attr), 104 + len(attr),
                     len(data)).ljust(104, b"\0")
sys.stdout.buffer.write(header + attr + data)
