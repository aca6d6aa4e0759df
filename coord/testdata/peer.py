"""Meets the Go tests with unmodified kazoo. Arguments: address, root, folder of counters, increments."""

import pathlib
import sys
import time

from kazoo.client import KazooClient

address, root, folder, increments = sys.argv[1:]
client = KazooClient(address, timeout=120)
client.start(timeout=60)

counter = pathlib.Path(folder, "mutex")
for _ in range(int(increments)):
    with client.Lock(root + "/mutex"):
        count = int(counter.read_text())
        time.sleep(0.002)
        counter.write_text(str(count + 1))

queue = client.LockingQueue(root + "/coord/queues/jobs")
task = queue.get()
queue.put(task + b" and back")
queue.consume()
client.stop()
print("finished", flush=True)
