"""Usage: large_perf_data.py KIND [ARGUMENT...]

Writes, for the tests of limits, perf.data of an x86-64 process 7 and the files that go with it.
KIND is one of the functions marked @kind. The result goes to standard output.
"""
import random
import struct
import subprocess
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from struct import pack

MMAP, COMM, SAMPLE, SWITCH, UNKNOWN, ATTR, FEATURE, COMPRESSED = 1, 3, 9, 14, 60, 64, 80, 81
IP_TID_TIME, REGISTERS_AND_STACK, SAMPLE_ID_ALL = 0x7, 0x3000, 1 << 18
BX_BP_SP_IP = 0x1c2
CODE, STACK, MIB = 0x10000000, 0x7f000000, 1 << 20

Kind = Callable[..., Iterable[bytes]]
KINDS: dict[str, Kind] = {}


def kind(function: Kind) -> Kind:
    KINDS[function.__name__] = function
    return function


def record(what: int, body: bytes) -> bytes:
    return pack("<IHH", what, 2, 8 + len(body)) + body


def origin(time: int) -> bytes:
    return pack("<IIQ", 7, 7, time)


def head(fields: int = IP_TID_TIME, flags: int = SAMPLE_ID_ALL, count: int = 1) -> bytes:
    attr = pack("<II5Q32xQI4x", 1, 96, 0, 1, fields, 0, flags, BX_BP_SP_IP, 64)
    return (b"PERFILE2" + pack("<Q", 16) + record(FEATURE, pack("<QI12s", 6, 12, b"x86_64"))
            + record(ATTR, attr) * count)


def mapping(path: bytes, start: int = CODE, offset: int = 0) -> bytes:
    return record(MMAP, pack("<II3Q16s", 7, 7, start, MIB, offset, path) + origin(1))


def name(text: bytes) -> bytes:
    return record(COMM, pack("<II8s", 7, 7, text) + origin(1))


def sample(address: int, rest: bytes = b"") -> bytes:
    return record(SAMPLE, pack("<Q", address) + origin(2) + rest)


def zstd(data: bytes) -> bytes:
    return subprocess.run(["zstd", "-1"], input=data, stdout=subprocess.PIPE, check=True).stdout


def compressed(data: bytes) -> bytes:
    frame = zstd(data)
    return b"".join(record(COMPRESSED, frame[at:at + 60000]) for at in range(0, len(frame), 60000))


@kind
def events(count: str) -> Iterator[bytes]:
    yield head(count=int(count))


@kind
def bomb(mebibytes: str, part: str = "") -> Iterator[bytes]:
    """Records that are skipped, after a head unless this is a part of a folder."""
    yield b"" if part else head()
    yield compressed(record(UNKNOWN, bytes(32760)) * 32) * int(mebibytes)


@kind
def tiny_records(mebibytes: str) -> Iterator[bytes]:
    yield head(flags=0)
    yield compressed(record(SWITCH, b"") * (MIB // 8)) * int(mebibytes)
    yield sample(CODE)


@kind
def late_name(mebibytes: str) -> Iterator[bytes]:
    """A sample in each MiB of records, and then the name that its thread had before them."""
    filler = record(UNKNOWN, bytes(32760)) * 31 + record(UNKNOWN, random.randbytes(4096))
    yield head()
    yield compressed(sample(CODE) + filler) * int(mebibytes)
    yield name(b"late")


@kind
def stacks(program: str, offset: str, *places: str) -> Iterator[bytes]:
    """Samples at each FUNCTION[+BYTES]. Rules lead to by_rule, and frame pointers to by_pointer."""
    listing = subprocess.run(["nm", program], stdout=subprocess.PIPE, text=True, check=True).stdout
    at = {line.split()[2]: CODE + int(line.split()[0], 16) for line in listing.splitlines()}
    copy = pack("<4Q", at["by_rule"] + 2, at["by_other_rule"] + 2, 0, at["by_pointer"] + 2)
    yield head(IP_TID_TIME | REGISTERS_AND_STACK) + name(b"prog")
    yield mapping(b"/" + program.encode(), offset=int(offset, 0))
    for place in places:
        function, _, size = place.partition("+")
        for pc in range(at[function], at[function] + int(size or 1)):
            yield sample(pc, pack("<6Q", 2, pc + 2, STACK + 16, STACK, pc, 32) + copy
                         + pack("<Q", 32))


def section_header(elf: bytes, wanted: str) -> int:
    start, count, names = struct.unpack_from("<Q12xHH", elf, 40)
    names_at, = struct.unpack_from("<Q", elf, start + 64 * names + 24)
    return next(at for at in range(start, start + 64 * count, 64) if elf.startswith(
        wanted.encode() + b"\0", names_at + struct.unpack_from("<I", elf, at)[0]))


@kind
def pad_section(program: str, section: str, size: str, compress: str = "") -> Iterable[bytes]:
    """Changes the program in place, so that the zeros can be a hole."""
    elf = Path(program).read_bytes()
    header = section_header(elf, section)
    flags, address, start, length = struct.unpack_from("<4Q", elf, header + 8)
    with open(program, "r+b") as file:
        if compress:
            data = zlib.compress(elf[start:start + length].ljust(int(size), b"\0"), 1)
            data = pack("<3Q", 1, int(size), 8) + data
            start = -(-len(elf) // 8) * 8
            file.seek(start)
            flags, length = flags | 0x800, file.write(data)
        else:
            length = int(size)
            file.truncate(max(start + length, len(elf)))
        file.seek(header + 8)
        file.write(pack("<4Q", flags, address, start, length))
    return []


@kind
def move_code(program: str, offset: str) -> Iterable[bytes]:
    """Makes the program's segments lie so much further on in its file."""
    elf = bytearray(Path(program).read_bytes())
    start, count = struct.unpack_from("<Q16xH", elf, 32)
    for at in range(start, start + 56 * count, 56):
        struct.pack_into("<Q", elf, at + 8, struct.unpack_from("<Q", elf, at + 8)[0] + int(offset))
    with open(program, "wb") as file:
        file.write(elf)
        file.seek(int(offset))
        file.write(elf)
    return []


@kind
def jit_samples(*offsets: str) -> Iterator[bytes]:
    yield head() + name(b"prog") + mapping(b"//anon")
    if Path("jit/jit-7.dump").exists():
        yield mapping(b"/jit-7.dump", start=2 * CODE)
    yield from (sample(CODE + int(offset, 0)) for offset in offsets)


@kind
def jitdump(name_size: str, count: str) -> Iterator[bytes]:
    """A function with a line for each of its bytes, at 32 bytes a line, and then `next`."""
    def entry(what: int, body: bytes) -> bytes:
        return pack("<IIQ", what, 16 + len(body), 0) + body

    def load(address: int, size: int, text: bytes) -> bytes:
        return entry(0, pack("<II4Q", 7, 7, address, address, size, 0) + text + b"\0")

    yield pack("<6I2Q", 0x4a695444, 1, 40, 62, 0, 7, 0, 0)
    yield entry(2, pack("<2Q", CODE, int(count)) + b"".join(
        pack("<QII16s", CODE + i, i + 1, 0, b"/srv/scripts.js") for i in range(int(count))))
    yield load(CODE, int(count), b"f" * int(name_size))
    yield load(CODE + 0xf0000, 16, b"next")


sys.stdout.buffer.writelines(KINDS[sys.argv[1]](*sys.argv[2:]))
