"""The cost of one run of `opar metrics`, and whether it depends on the size of the store."""
import shutil
import time

import kit

STORE = kit.WORK / "metrics-store"
PIECE_SECONDS, PIECES_A_DAY, SAMPLES_A_PIECE = 600, 144, 19 * 600


def generate(start: int, pieces: int, samples: int) -> None:
    kit.output(kit.BUILD / "tests/store/generate_store", STORE, kit.large_recording(), start,
               pieces, samples)


def run_seconds() -> float:
    """Without a state it reads the newest piece whole, which is the most that a run has to do."""
    return min(kit.measure("sh", "-c", 'rm -f m.prom.state; exec "$0" metrics -o m.prom "$1"',
                           kit.OPAR, STORE, cached=True).seconds for _ in range(3))


def run() -> None:
    shutil.rmtree(STORE, ignore_errors=True)
    start = int(time.time()) - PIECE_SECONDS // 2
    generate(start, 1, SAMPLES_A_PIECE)
    alone = run_seconds()
    generate(start - (30 * PIECES_A_DAY + 1) * PIECE_SECONDS, 30 * PIECES_A_DAY, 10)
    among = run_seconds()
    kit.show("opar metrics on a store of 30 days", among, "s")
    kit.show("the same, to a store of its newest piece", among / alone, "times", at_most=2)
    shutil.rmtree(STORE)
