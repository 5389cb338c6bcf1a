"""A small Windows program that stands in for a game, or for a window in its way, and records its input.

Run as a script, it takes one JSON order a line, and answers each with the events since the last.
"""

import json
import queue
import subprocess
import sys
import threading
import time

from longplay.broker.system import children


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} never came true"
        time.sleep(0.02)
    return value


class Stage:
    def __init__(self, geometry="200x150+100+100", colour="#0000ff"):
        command = [sys.executable, __file__, geometry, colour]
        self.process = children.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid, self.seen = self.process.pid, []
        self.order("update")

    def order(self, name, *arguments):
        self.process.stdin.write(json.dumps([name, arguments]).encode() + b"\n")
        self.process.stdin.flush()
        self.seen += map(tuple, json.loads(self.process.stdout.readline()))

    def events(self, count):
        wait_for(lambda: self.order("update") or len(self.seen) >= count)
        return self.seen

    def close(self):
        children.end(self.process)


def main(geometry, colour):
    import tkinter

    root, events, orders = tkinter.Tk(), [], queue.SimpleQueue()
    root.geometry(geometry)
    root.configure(background=colour)
    root.bind("<ButtonPress>", lambda event: events.append(("down", event.num, event.x, event.y)))
    root.bind("<ButtonRelease>", lambda event: events.append(("up", event.num, event.x, event.y)))
    root.bind("<MouseWheel>", lambda event: events.append(("wheel", event.delta)))
    root.bind("<KeyPress>", lambda event: events.append(("key", event.keysym)))
    root.update()
    threading.Thread(target=lambda: [orders.put(json.loads(line)) for line in sys.stdin], daemon=True).start()
    while True:
        root.update()
        time.sleep(0.005)
        if not orders.empty():
            name, arguments = orders.get()
            getattr(root, name)(*arguments)
            root.update()
            print(json.dumps(events), flush=True)
            events.clear()


if __name__ == "__main__":
    main(*sys.argv[1:])
