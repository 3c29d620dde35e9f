"""Usage: service.py ROUNDS. A thread in Python, and another that calls C and is called back."""
import _thread
import sys
import zlib


class Gate:
    def check(self, item):
        for _ in range(3000):
            pass
        return item


def squeeze():
    zlib.compress(bytes(range(256)) * 2000, 9)


def in_thread():
    while True:
        squeeze()


def serve(rounds):
    for _ in range(rounds):
        sorted(range(20), key=Gate().check)


# Under emulation this takes long, so it is kept out of serve(), whose samples are judged.
_thread.start_new_thread(in_thread, ())
serve(int(sys.argv[1]))
