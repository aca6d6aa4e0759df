"""kazoo's side of the benchmark. Arguments: the address, and how many sessions to keep.

Each worker is a process, so that they do not share an interpreter lock.
"""

import multiprocessing
import sys
import time

from kazoo.client import KazooClient

QUEUE_BATCH = 25
client = None


def connect(address):
    global client
    client = KazooClient(address, timeout=40, command_retry={"max_tries": -1, "delay": 0.001, "backoff": 1})
    client.start()


def steps(workload, path):
    """Does some operations for each number that it yields."""
    lock, counter = client.Lock(path), client.Counter(path)
    queue = client.LockingQueue(path) if workload == "queue" else client.Queue(path)
    while True:
        if workload == "lock":
            with lock:
                pass
            yield 1
        elif workload == "sequence":
            client.delete(client.create(path + "/id-", ephemeral=True, sequence=True, makepath=True))
            yield 1
        elif workload in ("counter", "blocks"):
            counter += 1
            yield 1
        else:
            for _ in range(QUEUE_BATCH):
                queue.put(bytes(100))
            for _ in range(QUEUE_BATCH):
                while not take(queue, workload):
                    pass
            yield QUEUE_BATCH


def take(queue, workload):
    if workload != "queue":
        return queue.get() is not None
    # A worker that loses a race tries again after the timeout at the latest.
    return queue.get(timeout=0.01) is not None and queue.consume()


def work(workload, path, deadline):
    done = 0
    for count in steps(workload, path):
        done += count
        if time.monotonic() > deadline:
            return done


if __name__ == "__main__":
    with multiprocessing.Pool(int(sys.argv[2]), connect, [sys.argv[1]]) as pool:
        for request in sys.stdin:
            workload, path, workers, seconds = request.split()
            started = time.monotonic()
            done = pool.starmap(work, [(workload, path, started + float(seconds))] * int(workers), chunksize=1)
            print(sum(done) / (time.monotonic() - started), flush=True)
