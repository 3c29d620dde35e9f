"""One thread holds a lock for long, one wants it, and one waits for jobs that never come."""
import os
import queue
import threading
import time

ledger_lock = threading.Lock()


def flush_to_disk():
    with ledger_lock:
        time.sleep(0.05)


def serve():
    while True:
        with ledger_lock:
            pass
        time.sleep(0.001)


for target in queue.Queue().get, serve:
    threading.Thread(target=target, daemon=True).start()
for _ in range(10):
    flush_to_disk()
    time.sleep(0.005)
os._exit(0)
