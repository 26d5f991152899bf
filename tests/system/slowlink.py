"""A ProxyCommand to a loopback port, which delays what it carries and can count and cut it.

slowlink.py PORT MILLISECONDS [FOLDER]

In FOLDER, the file `carried` says how many bytes have passed both ways. While there is a file `cut`, the link ends;
if that holds a number, only once so many bytes have come from the server. While there is a file `mute`, it ends
when the server next sends something, which is lost.
"""

import os
import queue
import socket
import sys
import threading
import time
from pathlib import Path

ONE_WAY = float(sys.argv[2]) / 2000
FOLDER = Path(sys.argv[3]) if len(sys.argv) > 3 else None
passed = {"up": 0, "down": 0}


def is_cut():
    try:
        return FOLDER is not None and passed["down"] >= int((FOLDER / "cut").read_text() or 0)
    except FileNotFoundError:
        return False


def take(read, waiting):
    try:
        while data := read():
            waiting.put((time.monotonic() + ONE_WAY, data))
    except OSError:
        pass
    waiting.put(None)


def give(write, waiting, way):
    try:
        for due, data in iter(waiting.get, None):
            time.sleep(max(0, due - time.monotonic()))
            passed[way] += len(data)
            is_muted = way == "down" and FOLDER is not None and (FOLDER / "mute").exists()
            if is_cut() or is_muted:
                break
            write(data)
    finally:
        os._exit(0)


def write_out(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def main():
    server = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    ways = {"up": (lambda: os.read(0, 1 << 18), server.sendall), "down": (lambda: server.recv(1 << 18), write_out)}
    for way, (read, write) in ways.items():
        waiting = queue.SimpleQueue()
        threading.Thread(target=take, args=(read, waiting), daemon=True).start()
        threading.Thread(target=give, args=(write, waiting, way), daemon=True).start()
    reported = None
    while not is_cut():
        if FOLDER and reported != (reported := sum(passed.values())):
            draft = FOLDER / f"carried.{os.getpid()}"
            draft.write_text(str(reported))
            draft.replace(FOLDER / "carried")
        time.sleep(0.01)
    os._exit(0)


main()
