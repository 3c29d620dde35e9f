"""Writes a tiny perf.data, in the byte order that the argument gives as '<' or '>'.

An architecture may follow. The samples are then in a kernel module, at 0x10, 0x50 and 0x90, and
are called from 0x88.
"""
import struct
import sys

ORDER = sys.argv[1]
IN_MODULE = len(sys.argv) > 2
ARCHITECTURE = sys.argv[2] if IN_MODULE else "s390x"
MODULE = 0xffffffffc1000000 if ARCHITECTURE == "x86_64" else 0xffff800001000000


def pack(layout: str, *values: object) -> bytes:
    return struct.pack(ORDER + layout, *values)


def record(kind: int, body: bytes) -> bytes:
    return pack("IHH", kind, 1 if IN_MODULE else 2, 8 + len(body)) + body


def flag(bit: int) -> int:
    return 1 << (bit if ORDER == "<" else 63 - bit)


def origin(time: int) -> bytes:
    return pack("IIQ", 7, 7, time)


def sample(time: int, period: int, context: int = -512, leaf: int = 0x1010,
           caller: int = 0x1020) -> bytes:
    chain = pack("Qq2Q", 3, context, leaf, caller)
    return record(9, pack("Q", leaf) + origin(time) + pack("Q", period) + chain)


def kernel_mapping(start: int, offset: int, path: bytes) -> bytes:
    return record(1, pack("iI3Q24s", -1, 0, start, 0x1000, offset, path) + origin(0))


IP_TID_TIME_CHAIN_PERIOD = 0x127
SAMPLE_ID_ALL = flag(18)
attr = pack("II5Q", 1, 64, 0, 100, IP_TID_TIME_CHAIN_PERIOD, 0, SAMPLE_ID_ALL).ljust(80, b"\0")
# The name and the mapping come last, and are earlier only by their times.
data = (sample(3000, 100) + sample(4000, 200) + sample(5000, 300)
        + record(3, pack("II8s", 7, 7, b"server") + origin(1000))
        + record(1, pack("II3Q16s", 7, 7, 0x1000, 0x1000, 0, b"/srv/server") + origin(2000)))
if IN_MODULE:
    KERNEL = 0xffff800008000000
    data = (kernel_mapping(KERNEL, KERNEL, b"[kernel.kallsyms]_stext")
            + kernel_mapping(MODULE, 0, b"[disk]")
            + b"".join(sample(3000 + at, 100, -128, MODULE + at, MODULE + 0x88)
                       for at in (0x10, 0x50, 0x90)))
texts = [pack("I8s", 8, text) for text in (b"example", ARCHITECTURE.encode())]
HOST_AND_ARCHITECTURE = 1 << 3 | 1 << 6
start = 104 + len(attr)
header = pack("13Q", 0x32454C4946524550, 104, len(attr), 104, len(attr), start, len(data), 0, 0,
              HOST_AND_ARCHITECTURE, 0, 0, 0)
texts_at = start + len(data) + 32
table = pack("4Q", texts_at, 12, texts_at + 12, 12)
sys.stdout.buffer.write(header + attr + data + table + b"".join(texts))
