"""The file of the game in counter_program.py."""

import json
import sys
from pathlib import Path

from longplay.producers.backends.tomlgame.game import TomlGame

SCRIPT = str(Path(__file__).with_name("counter_program.py"))
FILE = """\
format = 1
name = "counter"
guide = "Click."
stats = ["points", "lit"]
state = ["titled", "logged", "saved", "bar", "lamps"]
seed = 1
repeats = true
start = [{ expect = "known(bar) and known(points)" }]
#TOP
[program]
path = PYTHON
arguments = [SCRIPT, "{seed}"]
window = [300, 200]
[fields]
points = { title = true, pattern = 'Points: (\\d+)' }
titled = { title = true, type = "string" }
logged = { file = "log.txt", pattern = '^points=(\\d+)' }
saved = { file = "{folder}/save.json", json = "players.0.points" }
bar = { region = [10, 60, 109, 69], share = "full", colours = { full = "#ff0000", empty = "#0000ff" } }
lamps = { region = [10, 100, 129, 139], cells = [3, 1], colours = { on = "#00ff00", off = "#404040" } }
lit = { python = "counting.py:lit" }
#FIELDS
[screen]
settle = 0.1
seconds = 20
[input]
raw = ["click", "key"]
keys = ["b", "c", "h", "q", "s"]
seconds = 0
[score]
description = "Points."
weights = { points = 1 }
[[scenarios]]
name = "one"
goal = "Click."
max_turns = 9
"""


def write(folder, *changes):
    """The game's file in a folder, with (old, new) replacements."""
    text = FILE.replace("PYTHON", json.dumps(sys.executable)).replace("SCRIPT", json.dumps(SCRIPT))
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    (folder / "counting.py").write_text("def lit(look):\n    return look['lamps'][0].count('on')\n")
    (folder / "counter.toml").write_text(text, encoding="utf-8")
    return TomlGame(folder / "counter.toml")
