"""Stands in for CrusaderArena's run-proton.py: `reader.py FOLDER HASTE watch|tiles|map ...`."""

import json
import socket
import sys
import time

if __name__ == "__main__":
    folder, haste, *words = sys.argv[1:]
    if words[0] != "watch":
        time.sleep(2 / float(haste) ** 2)
    with open(f"{folder}/port", encoding="utf-8") as port:  # noqa: PTH123 - Importing pathlib doubles the cost.
        link = socket.create_connection(("127.0.0.1", int(port.read())))
    link.sendall(json.dumps(words).encode() + b"\n")
    for line in link.makefile(encoding="utf-8"):
        print(line.removeprefix("!"), end="", file=sys.stderr if line[0] == "!" else sys.stdout, flush=True)
    if words[0] == "watch":
        print(json.dumps({"status": "game_exited", "generation": 0, "observation": None, "events": []}))
