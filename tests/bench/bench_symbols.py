"""Naming addresses: beside llvm-symbolizer, and in a program with very much DWARF."""
import re
import sys
from pathlib import Path

import kit

sys.path.insert(0, str(kit.ROOT / "tests/symbols"))
import oracle  # noqa: E402

DWARF_BYTES = 300 * 2**20

UNIT = """
#include <map>
#include <regex>
#include <string>
#include <vector>
namespace {
template <int N> struct Key {
    long value;
    bool operator<(const Key &other) const { return value < other.value; }
};
template <int N> long fill(long count) {
    std::map<Key<N>, std::vector<Key<N>>> groups;
    for (long i = 0; i < count; i++)
        groups[{i * 7919 % 1000}].push_back({i});
    if constexpr (N > 0)
        return groups.size() + fill<N - 1>(count);
    return std::regex_search(std::to_string(count), std::regex("[1-9]0+"));
}
}
extern "C" long entry(long count) { return fill<12>(count); }
"""


def beside_llvm() -> None:
    kit.need("llvm-symbolizer")
    folder, rest = re.findall(r"Build ID: (..)(\w+)", kit.output("readelf", "-n", kit.PYTHON))[0]
    debug = f"/usr/lib/debug/.build-id/{folder}/{rest}.debug"
    if not Path(debug).exists():
        raise kit.Skip("needs python3.11-dbg")
    addresses = oracle.pick_addresses(debug, 5000)
    offsets = oracle.to_offsets(kit.PYTHON, addresses, [])
    for name, numbers in ("addresses", addresses), ("offsets", offsets):
        (kit.WORK / name).write_text("".join(f"{number:#x}\n" for number in numbers))
    # Both get the debug file alone. Our time includes hashing it, as storing it would.
    ours = kit.measure("sh", "-c", '"$@" <offsets', "sh",
                       kit.BUILD / "tests/symbols/name_offsets", f"debuginfo={debug}")
    theirs = kit.measure("sh", "-c", f"llvm-symbolizer --obj {debug} <addresses")
    kit.compare("5,000 addresses with inlines", ours.seconds, "llvm-symbolizer", theirs.seconds,
                "s", times=1.5)


def build_large_program() -> None:
    """Links one heavily templated unit many times over, each copy with an entry of its own."""
    (kit.WORK / "unit.cpp").write_text(UNIT)
    kit.output("g++", "-std=c++17", "-O2", "-g", "-c", "unit.cpp")
    sizes = re.findall(r"^\.debug_(?!str)\w+ +(\d+)", kit.output("size", "-A", "unit.o"), re.M)
    entries = [f"entry{i}" for i in range(DWARF_BYTES // sum(map(int, sizes)) + 1)]
    for entry in entries:
        kit.output("objcopy", f"--redefine-sym=entry={entry}", "unit.o", f"{entry}.o")
    calls = "".join(f"long {entry}(long); {entry}(3000);\n" for entry in entries)
    (kit.WORK / "large.c").write_text(f"int main(void) {{\n{calls}}}\n")
    objects = [f"{entry}.o" for entry in entries]
    kit.output("gcc", "-fuse-ld=lld", "-Wl,--build-id", "-o", "large", "large.c", *objects,
               "-lstdc++")
    kit.output("rm", *objects)
    kit.output("objcopy", "--only-keep-debug", "large", "large.debug")
    kit.output("objcopy", "--strip-all", "--add-gnu-debuglink=large.debug", "large")


def large_program() -> None:
    kit.need("g++")
    build_large_program()
    size = (kit.WORK / "large.debug").stat().st_size / 2**20
    kit.show("Generated C++ program: debug file", size, "MB", at_least=300)
    recorded = kit.measure(kit.OPAR, "record", "-o", "cpp.opar", "--", "./large", runs=1)
    kit.show("Generated C++ program: recorder's memory", recorded.megabytes, "MB", at_most=100)
    reported = kit.measure(kit.OPAR, "report", "cpp.opar", runs=1)
    kit.show("Generated C++ program: report", reported.seconds, "s")
    kit.show("Generated C++ program: report's memory over debug file", reported.megabytes / size,
             "times", at_most=1.5)
    kit.output("rm", "large", "large.debug")


def run() -> None:
    beside_llvm()
    large_program()
