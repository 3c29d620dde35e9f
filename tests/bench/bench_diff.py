"""False alarms and misses of `opar diff`, over 100 pairs from a pool of 30 real recordings."""
import json
import random
import subprocess

import kit

# Counts rounds and not time, so that the machine's own noise is in the recordings.
PROGRAM = r"""
#include <unistd.h>
static volatile unsigned state;
#define STAGE(name, rounds) __attribute__((noipa)) static void name(void) \
    { unsigned x = state; for (int i = 0; i < (rounds) * 1000; i++) x = x * x + i; state = x; }
STAGE(load, 100) STAGE(parse, 200) STAGE(check, 50) STAGE(sort, 150) STAGE(store, 100)
STAGE(WORK, 400 + MORE)
int main(void)
{
    for (int i = 0; i < 250; i++) { load(); parse(); check(); sort(); WORK(); store(); }
    return usleep(SLEEP);
}
"""
# The function's name, its extra work in thousandths of the run, and microseconds of sleep.
BUILDS = {"same": ("render", 0, 0), "slower": ("render", 350, 0), "renamed": ("draw", 0, 0),
          "asleep": ("render", 0, 1_000_000)}
CHANGED = {"same": set(), "slower": {"render"}, "renamed": {"render", "draw"}, "asleep": set()}
PAIRS = {"same": 30, "slower": 30, "renamed": 20, "asleep": 20}


def record_pool():
    (kit.WORK / "stages.c").write_text(PROGRAM)
    for kind, (name, more, sleep) in BUILDS.items():
        kit.output("gcc", "-O2", "-static", f"-DWORK={name}", f"-DMORE={more}",
                   f"-DSLEEP={sleep}", "-o", kind, "stages.c")
    pool = {kind: [] for kind in BUILDS}
    for turn, kind in enumerate(["same", "slower", "renamed", "same", "asleep"] * 6):
        pool[kind].append(kit.recording(f"{kind}-{turn}.opar", "-e", "cpu-clock", "-F", 4000, "--",
                                        f"./{kind}"))
    return pool


def compare(*words):
    """The functions that are said to have changed, and what the gates said."""
    done = subprocess.run([kit.OPAR, "diff", "--no-cache", "-f", "json", "--fail-above", "25",
                           "--fail-total", "25", *words], capture_output=True, text=True)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr)
    rows = json.loads(done.stdout)["events"][0]["functions"]
    return {row["name"] for row in rows if row["verdict"] in ("grew", "shrank")}, done.stderr


def show(label, outcomes):
    def count(what, wrong):
        kit.show(f"{label}: {what}", sum(wrong), f"of {len(wrong)}")

    def count_gate(what, words, innocent, guilty):
        count(f"{what}, false alarms",
              [words in said for kind, _, said in outcomes if kind in innocent])
        count(f"{what}, misses",
              [words not in said for kind, _, said in outcomes if kind == guilty])

    count("a steady function is marked",
          [bool(marked - CHANGED[kind]) for kind, marked, _ in outcomes])
    count("the slower function is not marked",
          ["render" not in marked for kind, marked, _ in outcomes if kind == "slower"])
    count_gate("--fail-above 25", "% of all", ["same", "renamed", "asleep"], "slower")
    count_gate("--fail-total 25 of CPU", "cpu-clock grew", ["same", "renamed", "asleep"], "slower")
    count_gate("--fail-total 25 of wall", "wall time grew", ["same", "renamed"], "asleep")


def run():
    kit.need("gcc")
    pool = record_pool()
    chance = random.Random(1)
    pairs, sets = [], []
    for kind, count in PAIRS.items():
        possible = [(old, new) for old in pool["same"] for new in pool[kind] if old != new]
        pairs += [(kind, *compare(*pair)) for pair in chance.sample(possible, count)]
        for _ in range(count // 5):
            before = chance.sample(pool["same"], 3)
            after = chance.sample([path for path in pool[kind] if path not in before], 3)
            sets.append((kind, *compare(*before, "vs", *after)))
    show("one run a side", pairs)
    show("three a side", sets)
