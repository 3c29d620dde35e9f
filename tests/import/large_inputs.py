"""Usage: large_inputs.py KIND [ARGUMENT...]

Writes inputs for the tests of the importers' limits. KIND is one of the functions marked @kind. The
result goes to standard output.
"""
import sys
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from struct import pack

Kind = Callable[..., Iterable[bytes]]
KINDS: dict[str, Kind] = {}


def kind(function: Kind) -> Kind:
    KINDS[function.__name__] = function
    return function


def tar_header(path: str, size: int = 0, link: str = "") -> bytes:
    member = tarfile.TarInfo(path)
    member.size, member.linkname = size, link
    member.type = tarfile.LNKTYPE if link else tarfile.REGTYPE
    return member.tobuf(tarfile.GNU_FORMAT)


@kind
def tar_member(path: str, size: str) -> Iterator[bytes]:
    """Only the header."""
    yield tar_header(path, int(size))


@kind
def tar_members(pattern: str, count: str, link: str = "") -> Iterator[bytes]:
    """Empty files or hard links. Each has a number of its own in place of NUMBER."""
    header = tar_header(pattern.replace("NUMBER", "@" * 16), link=link)
    for number in range(int(count)):
        # With its complement, so that the checksum stays the same.
        digits = number.to_bytes(4, "big").hex().encode()
        yield header.replace(b"@" * 16, digits.translate(UP) + digits.translate(DOWN))


UP = bytes.maketrans(b"0123456789abcdef", bytes(range(0x40, 0x50)))
DOWN = bytes.maketrans(b"0123456789abcdef", bytes(range(0x40, 0x30, -1)))


@kind
def jit_object(count: str, name_size: str, compress: str = "") -> Iterator[bytes]:
    """A symbol for every 16 bytes from 0x1000, each named by a shorter end of one string."""
    symbols = bytes(24) + b"".join(pack("<IBBHQQ", 1 + i, 2, 0, 1, 0x1000 + 16 * i, 16)
                                   for i in range(int(count)))
    strings = b"\0" + b"f" * int(name_size) + b"\0"
    if compress:
        strings = pack("<3Q", 1, len(strings), 1) + zlib.compress(strings, 1)
    start = 64 * 5
    yield pack("<16sHHI3QI6H", b"\x7fELF\2\1\1", 2, 62, 1, 0, 0, 64, 0, 64, 0, 0, 64, 4, 0)
    yield bytes(64)
    section = "<II4QII2Q"
    yield pack(section, 0, 8, 6, 0x1000, 0, 16 * int(count), 0, 0, 1, 0)
    yield pack(section, 0, 2, 0, 0, start, len(symbols), 3, 1, 8, 24)
    yield pack(section, 0, 3, 0x800 if compress else 0, 0, start + len(symbols), len(strings),
               0, 0, 1, 0)
    yield symbols + strings


@kind
def sysprof(first: str, later: str, count: str) -> Iterator[bytes]:
    """One kernel sample, the file `first` as kallsyms, and then so many copies of `later`."""
    def record(what: int, body: bytes) -> bytes:
        body += bytes(-len(body) % 8)
        return pack("<HhiqB7x", 24 + len(body), 0, 7, 1, what) + body

    def kallsyms(path: str) -> bytes:
        data = Path(path).read_bytes()
        return record(13, pack("<HH256s", 1, len(data), b"/proc/kallsyms") + data)

    yield b"\x5e\x97\xca\xfd\1\1".ljust(256, b"\0")
    yield kallsyms(first) + kallsyms(later) * int(count)
    yield record(2, pack("<HHi2Q", 2, 0, 7, 2**64 - 128, 0xffffffff81000110))


sys.stdout.buffer.writelines(KINDS[sys.argv[1]](*sys.argv[2:]))
