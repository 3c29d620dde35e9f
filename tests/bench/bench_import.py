"""Each reader's time at a usual size and at ten times that, with ten times the distinct names."""
import json
import struct

from kit import BUILD, OPAR, WORK, measure, output, show

USUAL = 20000


def callers(i):
    return [i // 4 ** level for level in range(8)]


def folded(n):
    return "".join(";".join(f"f{c}" for c in reversed(callers(i))) + " 3\n" for i in range(n))


def systemtap(n):
    return "".join("".join(f" {c:#x} : f{c}+0x4/0x20 [/srv/app]\n" for c in callers(i)) + "\t3\n"
                   for i in range(n))


def callgrind(n):
    return "events: Ir Dr\n" + "".join(
        f"fl=({i}) s{i}.c\nfn=({i}) f{i}\n1 5 2\n+1 4\ncfi=({i // 2})\ncfn=({i // 2})\n"
        "calls=2 1\n* 9 2\n" for i in range(n))


def massif(n):
    return "desc: (none)\ncmd: app\ntime_unit: i\n" + "".join(
        f"snapshot={s}\ntime={s}\nmem_heap_B=800\nmem_heap_extra_B=0\nmem_stacks_B=0\n"
        "heap_tree=detailed\nn100: 800 (heap allocation functions)\n" + "".join(
            f" n1: 8 0x1: f{s}_{i} (a.c:1)\n  n0: 8 0x2: main (a.c:2)\n" for i in range(100))
        for s in range(n // 100))


def valgrind_xml(n):
    return "<valgrindoutput>\n" + "".join(
        f"<error><unique>{i:#x}</unique><kind>InvalidRead</kind><stack>\n"
        + "".join(f"<frame><obj>/srv/app</obj><fn>f{c}</fn></frame>\n" for c in callers(i))
        + "</stack></error>\n" for i in range(n)) + "</valgrindoutput>\n"


def gcov(n):
    return json.dumps({"gcc_version": "12", "files": [{
        "file": "a.c",
        "functions": [{"name": f"f{i}", "start_line": i, "execution_count": 1} for i in range(n)],
        "lines": [{"line_number": i, "count": 2, "function_name": f"f{i}"} for i in range(n)]}]})


def gmon(n):
    return (b"gmon" + struct.pack("<I12xBQQII15sc", 1, 0, 0, 16 * n, 4 * n, 100, b"seconds", b"s")
            + b"\1\0" * 4 * n
            + b"".join(struct.pack("<BQQI", 1, 8 * i, 16 * i, 3) for i in range(n)))


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    return b"".join(varint(key << 3) + varint(value) if isinstance(value, int)
                    else varint(key << 3 | 2) + varint(len(value)) + value for key, value in fields)


def pprof(n):
    return message((1, message((1, 1), (2, 1))), (6, b"")) + b"".join(message(
        (6, b"f%d" % i), (5, message((1, i + 1), (2, i + 1))),
        (4, message((1, i + 1), (4, message((1, i + 1))))),
        (2, message((1, b"".join(varint(c + 1) for c in callers(i))), (2, 3)))) for i in range(n))


def sysprof(n):
    output(BUILD / "tests/sysprof_capture", "written.syscap", n)
    return (WORK / "written.syscap").read_bytes()


def seconds_per_byte(make, n):
    data = make(n)
    size = (WORK / "foreign").write_bytes(data.encode() if isinstance(data, str) else data)
    return size, measure(OPAR, "import", "-o", "foreign.opar", "foreign", runs=2).cpu / size


def run():
    makers = [folded, systemtap, callgrind, massif, valgrind_xml, gcov, gmon, pprof]
    if (BUILD / "tests/sysprof_capture").exists():
        makers.append(sysprof)
    for make in makers:
        _, usual = seconds_per_byte(make, USUAL)
        size, large = seconds_per_byte(make, 10 * USUAL)
        show(f"import {make.__name__}, {size / 1e6:.0f} MB: CPU time", size * large, "s")
        # The clock of `time` ticks in hundredths of a second.
        show(f"import {make.__name__}: time per byte at ten times the size",
             large / max(usual, 0.1 / size), "times", at_most=2)
