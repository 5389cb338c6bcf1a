"""A game with no pause key, described by symbols alone."""

import json

import pytest

from longplay.producers.backends.tomlgame.game import TomlGame
from support import openttd_builds
from support.contract import keeps_the_contract

OPENTTD = """
format = 1
name = "tycoon"
guide = "Wait."
stats = ["money", "people"]
state = ["towns"]
seed = 42
start = [
    { expect = "mode == 1 and not generating and money > 0 and held" },
    { key = "f1", until = "not held" },
]

[program]
path = "openttd"
window = [1280, 720]
arguments = [
    "-c", "{here}/openttd.cfg", "-x", "-v", "sdl", "-s", "null", "-m", "null",
    "-r", "1280x720", "-g", "-G", "{seed}",
]

[fields]
mode = { symbol = "_game_mode" }
generating = { symbol = "_generating_world", type = "bool" }
held = { symbol = "_pause_mode", type = "u8" }
ticks = { symbol = "_tick_counter", type = "u64" }
money = { symbol = "_company_pool", offset = 0x48, chain = [0, 0x58], type = "i64" }
slots = { symbol = "_town_pool", offset = 0x28, type = "u64" }
people = { value = "sum(town.population for town in towns)" }

[fields.towns]
symbol = "_town_pool"
offset = 0x48
chain = [0]
count = "slots"
size = 8
keep = "known(population)"
record.population = { offset = 0, chain = [0xc], type = "u32" }

[clock]
ticks = "ticks"
per_second = 33

[pause]
suspend = true

[score]
description = "Money."
weights = { money = 1 }

[[scenarios]]
name = "wait"
goal = "Wait."
game_seconds = 5
"""


@pytest.mark.heavy
def test_a_second_openttd_from_symbols_a_seed_and_suspension(start, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", openttd_builds.path_with("debian-12"))  # The file has its offsets.
    (tmp_path / "tycoon.toml").write_text(OPENTTD)
    (tmp_path / "openttd.cfg").write_text(
        "[gui]\npause_on_newgame = true\n[game_creation]\nmap_x = 6\nmap_y = 6\n"
        "[difficulty]\nnumber_towns = 2\n"
    )
    game = TomlGame(tmp_path / "tycoon.toml")

    first, again, other = (json.loads(start(game, seed=seed).observe().text) for seed in (42, 42, 43))

    assert first["stats"]["money"] == 100_000
    assert first["towns"] == again["towns"] != other["towns"]
    assert keeps_the_contract(game) == {
        "tells each message once",
        "obeys a stop of input",
        "plays",
        "baseline repeats its moves",
        "restores its save",
        "baseline survives a restore",
    }
