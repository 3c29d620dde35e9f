"""Usage: damage_dwarf.py PROGRAM COUNT. Writes damaged-N, each with noise in one DWARF section."""
import random
import re
import subprocess
import sys
from pathlib import Path

program, count = sys.argv[1], int(sys.argv[2])
headers = subprocess.check_output(["readelf", "-SW", program], text=True)
sections = re.findall(r"\.debug_(?:info|abbrev|line|r\w+) +PROGBITS +\w+ (\w+) (\w+)", headers)
for seed in range(count):
    chance = random.Random(seed)
    start, size = (int(field, 16) for field in sections[seed % len(sections)])
    data = bytearray(Path(program).read_bytes())
    for _ in range(chance.choice([1, 4, 40])):
        data[start + chance.randrange(size)] = chance.choice([0, 0x80, 0xff, chance.randrange(256)])
    Path(f"damaged-{seed}").write_bytes(data)
