#!/usr/bin/env python3
"""Follows one config file with kazoo alone, and prints it after each change.

    python3 reader.py zk1:2181 /configcenter/apps/prod/kafka/cfg_node/server.properties 7

If the app has a key, pass it in CONFIGCENTER_APP_KEY.
"""

import os
import sys
import threading

from kazoo.client import KazooClient
from kazoo.exceptions import ConnectionLoss, NoNodeError, SessionExpiredError


def read(zk, node, server_id, watch):
    """Returns the server's file, or None while there is nothing for it."""
    for path in (f"{node}/{server_id}", node):
        if zk.exists(path, watch=watch):
            data = zk.get(path)[0] or b""
            return None if data.startswith(b"\0cfg") else data
    return None


def main(hosts, node, server_id):
    key = os.environ.get("CONFIGCENTER_APP_KEY")
    zk = KazooClient(hosts, auth_data=[("digest", f"app:{key}")] if key else None)
    changed = threading.Event()

    def wake(_event):
        changed.set()

    zk.add_listener(wake)  # watches do not outlive a connection, so each new one reads again
    zk.start()
    current = None
    while True:
        changed.clear()
        try:
            content = read(zk, node, server_id, wake)
        except (NoNodeError, ConnectionLoss, SessionExpiredError):
            content = None  # the watch or the listener says when to try again
        if content is not None and content != current:
            current = content
            sys.stdout.buffer.write(content + b"\n")
            sys.stdout.buffer.flush()
        changed.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
