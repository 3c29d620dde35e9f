"""Usage: jobs.py MILLISECONDS JOB... Gives each job so much CPU time, in a function of its name."""
import asyncio
import functools
import os
import sys
import threading
import time
import zlib

SECONDS = int(sys.argv[1]) / 1000


def repeat(function, *arguments):
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        function(*arguments)


def spin(turns=30000):
    for _ in range(turns): pass  # noqa: E701 the line of spin


class Gate:
    class Rule:
        @functools.lru_cache(maxsize=0)
        def größe(self):
            def 内側():
                spin()
            内側()

    def __init__(self):
        spin()


def methods():
    repeat(lambda: (Gate.Rule().größe(), Gate()))


def squeeze(data=repr(list(range(3000))).encode()):
    zlib.compress(data, 9)


def key(item):
    spin()
    return item


def extensions():
    repeat(lambda: (squeeze(), sorted(range(3), key=key)))


def inner():
    spin()
    yield


def outer():
    yield from inner()


def generators():
    repeat(lambda: list(outer()))


async def fetch():
    await asyncio.sleep(0)
    repeat(spin)


async def handle():
    await fetch()


def coroutines():
    asyncio.run(handle())


def in_thread():
    repeat(spin)


def threads():
    thread = threading.Thread(target=in_thread)
    thread.start()
    repeat(squeeze)
    thread.join()


def in_child():
    repeat(spin)
    os._exit(0)


def forks():
    os.waitpid(os.fork() or in_child(), 0)


def descend(depth):
    return descend(depth - 1) if depth else repeat(spin)


def deep():
    descend(299)


def bottomless():
    sys.setrecursionlimit(10000)
    descend(5000)


def define_and_run(turn=[0]):
    """The two take turns at the same addresses: those of the code, its name and its file's name."""
    turn[0] ^= 1
    word, work = (("even", "squeeze"), ("odds", "spin"))[turn[0]]
    names = {"squeeze": squeeze, "spin": spin}
    exec(compile(f"def is_{word}(): {work}()\nis_{word}()", f"<{word}>", "exec"), names)
    names.clear()


def reuse():
    repeat(define_and_run)


def doze():
    time.sleep(0.002)


def bursts():
    repeat(lambda: (spin(12000), doze()))


def crowd():
    """Three give enough samples of bursts in the time of one."""
    for _ in range(3):
        if not os.fork():
            bursts()
            os._exit(0)
    for _ in range(3):
        os.wait()


def allocate(kept=[]):
    kept.append(bytes(range(256)) * 4096)


def hoard():
    for _ in range(60):
        allocate()


def churn():
    open("running", "w").close()
    while True:
        squeeze()


def sleep_first():
    time.sleep(600)


def sleep_second():
    threading.Event().wait()


def sleep_main():
    open("asleep", "w").close()
    time.sleep(600)


def asleep():
    for sleeper in sleep_first, sleep_second:
        threading.Thread(target=sleeper).start()
    time.sleep(0.1)
    sleep_main()


def endless():
    open("running", "w").close()
    while True:
        methods()


for job in sys.argv[2:]:
    globals()[job]()
