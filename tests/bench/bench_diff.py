"""False alarms and misses of `opar diff`, over 100 pairs from a pool of 30 real recordings."""
import itertools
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
    def count(what, kinds, is_wrong):
        wrong = [is_wrong(kind, *rest) for kind, *rest in outcomes if kind in kinds]
        kit.show(f"{label}: {what}", sum(wrong), f"of {len(wrong)}")

    count("a steady function is marked", BUILDS, lambda kind, marked, _: bool(marked - CHANGED[kind]))
    count("the slower function is not marked", ["slower"], lambda _, marked, __: "render" not in marked)
    count("--fail-above 25, false alarms", ["same", "renamed", "asleep"], lambda _, __, said: "% of all" in said)
    count("--fail-above 25, misses", ["slower"], lambda _, __, said: "% of all" not in said)
    count("--fail-total 25 of CPU, false alarms", ["same", "renamed", "asleep"],
          lambda _, __, said: "cpu-clock grew" in said)
    count("--fail-total 25 of CPU, misses", ["slower"], lambda _, __, said: "cpu-clock grew" not in said)
    count("--fail-total 25 of wall, false alarms", ["same", "renamed"], lambda _, __, said: "wall time grew" in said)
    count("--fail-total 25 of wall, missed sleeps", ["asleep"], lambda _, __, said: "wall time grew" not in said)


def run():
    kit.need("gcc")
    pool = record_pool()
    chance = random.Random(1)
    pairs, sets = [], []
    for kind, count in PAIRS.items():
        possible = [pair for pair in itertools.product(pool["same"], pool[kind]) if pair[0] != pair[1]]
        pairs += [(kind, *compare(*pair)) for pair in chance.sample(possible, count)]
        for _ in range(count // 5):
            before = chance.sample(pool["same"], 3)
            after = chance.sample([path for path in pool[kind] if path not in before], 3)
            sets.append((kind, *compare(*before, "vs", *after)))
    show("one run a side", pairs)
    show("three a side", sets)
