"""Games whose episodes last, each with a player that makes as many steps in a call as it may."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from longplay.producers.backends.gym.actions import MOST_REPEATS
from longplay.producers.backends.gym.episode import Episode
from longplay.producers.backends.gym.registered.game import GymGame
from longplay.producers.game import Move, Seen
from longplay.producers.games.atari.game import Atari
from longplay.producers.games.crafter.game import Crafter
from longplay.schemas.game import Scenario

GRID, GRID_STEPS = "minigrid:MiniGrid-Empty-8x8-v0", 100_000


def _repeat(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    return Move("Doing nothing.", [("repeat", {"times": MOST_REPEATS})])


def _watch(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    """The costliest kind of wait, which reads a stat at every frame."""
    return Move("Doing nothing.", [("wait", {"seconds": 10**6, "stat": "points", "at_least": 1})])


class _WatchedAtari(Atari):
    players = {"script": _watch}


class _Grid(GymGame):
    players = {"script": _repeat}


class _SafeCrafter(Crafter):
    """An idle player would die within 200 steps, so this one is healed after each."""

    players = {"script": _repeat}

    def begin(self, scenario: Scenario, seed: int) -> Episode:
        episode: Any = super().begin(scenario, seed)
        episode.after_step = lambda: setattr(episode.env._player, "health", 9)
        episode.interruption = lambda: ""
        return episode  # type: ignore[no-any-return]


ATARI = _WatchedAtari()
MINIGRID = _Grid(f"gym:{GRID}", Path())
CRAFTER = _SafeCrafter()
