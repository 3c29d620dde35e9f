"""Usage: ask.py lines|names PROGRAM FILE...

Asks PROGRAM about the code in each file, and compares its answers with this Python's own.
"""
import dis
import subprocess
import sys
import types


def walk(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from walk(constant)


def lines(code, path):
    table = code.co_linetable if sys.version_info >= (3, 10) else code.co_lnotab
    starts = [start for start in dis.findlinestarts(code) if start[1]]
    if hasattr(code, "co_lines"):
        starts += [(end - 2, line) for _, end, line in code.co_lines() if line]
    for offset, line in starts[::1 + len(starts) // 20]:
        yield f"line {sys.version_info[1]} {code.co_firstlineno} {offset} {table.hex()}", str(line)


def names(code, path):
    # An outline does not know which lambda or comprehension another is inside.
    if not any(part[0] == "<" and part != "<locals>" for part in code.co_qualname.split(".")[:-1]):
        yield f"name {code.co_firstlineno} {code.co_name} {path}", code.co_qualname


ask = {"lines": lines, "names": names}[sys.argv[1]]
pairs = [pair for path in sys.argv[3:]
         for code in walk(compile(open(path, "rb").read(), path, "exec"))
         for pair in ask(code, path)]
answers = subprocess.run(sys.argv[2], input="".join(question + "\n" for question, _ in pairs),
                         stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
wrong = [(pair, answer) for pair, answer in zip(pairs, answers) if pair[1] != answer]
print(f"{len(answers)} answers", *wrong[:20], sep="\n")
sys.exit(bool(wrong) or not 0 < len(answers) == len(pairs))
