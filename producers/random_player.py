"""The player of `baseline:random`, for a game with a closed set of moves."""

import random
from collections.abc import Sequence
from typing import Any, TypeVar

from longplay.producers.game import Move, Player, Seen
from longplay.schemas.game import PlainMove, Seed

MODEL_FACING = False
T = TypeVar("T")


def choose(chance: random.Random, options: Sequence[T]) -> T:
    """One of the options, by `random`: the one method whose results every Python keeps the same."""
    return options[int(chance.random() * len(options))]


def random_player(moves: Sequence[PlainMove], seed: Seed | None) -> Player:
    """A player that makes one of the moves in each turn. Only the seed and the move's number decide which."""

    def play(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
        memory["moves"] = memory.get("moves", 0) + 1
        chance = random.Random(f"move {memory['moves']} of seed {seed}")
        return Move("A random move.", [choose(chance, moves)])

    return play
