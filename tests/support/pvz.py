"""Fixtures and helpers for the tests that play the stand-in for Plants vs. Zombies."""

import contextlib
import json

import pytest

from stand_ins.pvz import PATIENT, StandIn


@pytest.fixture(scope="module")
def pvz(tmp_path_factory):
    with contextlib.closing(StandIn(tmp_path_factory.mktemp("pvz"))) as stand_in:
        yield stand_in


@pytest.fixture
def level(pvz):
    """Opens a level in which nothing comes by itself, and leaves it running."""
    with contextlib.ExitStack() as stack:

        def opened(name, cards=(), sun=500, corrections=PATIENT, screen="PLAYING", **terms):
            area, number = map(int, name.split("-"))
            pvz.reset(10 * area - 10 + number, screen, start_sun=sun, first_wave=10**8, speed=0, **terms)
            pvz.do(f"board.next_sun = 10**8; board.cards = [*map(board.card, {cards})] or board.cards")
            session = stack.enter_context(contextlib.closing(pvz.open(name, corrections)))
            pvz.do("app.speed = 1")
            session.set_paused(False)
            return session

        yield opened


def step(plant, row, column):
    return {"tool": "plant", "arguments": {"plant": plant, "row": row, "column": column}}


def series_file(pvz, folder, keys, corrections=PATIENT):
    options = "".join(f"{name} = {json.dumps(value)}\n" for name, value in pvz.options(corrections).items())
    (path := folder / "adventure.toml").write_text(f'{keys}\n[game]\nname = "pvz"\n{options}')
    return path
