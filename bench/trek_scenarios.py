"""`python -m bench.trek_scenarios [--seeds N] [SCENARIO...]` shows which of Trek's scenarios reward skill.

The script and a slower copy play the same seeds. A scenario can separate strong players if the better script
scores more on most seeds, and still leaves much to gain.
"""

import argparse
import statistics
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from longplay.producers.game import Launch, Move, Player, Seen
from longplay.producers.games.trek import GAME, players
from longplay.schemas.game import Scenario


def _line(move: Move) -> str:
    return str(move.calls[0][1]["text"])


def slow(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    """`baseline:script` at warp 4 in place of 6, so that each flight takes over twice as long."""
    shown = [
        Seen(one.tool, one.ok, one.text.replace("warp factor   4.0", "warp factor   6.0")) for one in seen
    ]
    move = players.script(shown, memory)
    return Move(move.reason, [("interact", {"text": _line(move).replace("warp 6", "warp 4")})])


LADDER: dict[str, Player] = {"slow": slow, "script": players.script}


@dataclass(frozen=True)
class Outcome:
    score: float
    commands: int
    killed: float  # The share of the Klingons at the start that is gone at the end.


def play(scenario: Scenario, player: Player, seed: int) -> Outcome:
    """One game to its end, at one command a turn."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(GAME.open(Launch(scenario, seed, Path(folder)))) as game,
    ):
        memory: dict[str, Any] = {}
        result, at_start, commands = game.observe(), game.read().stats["klingons"], 0
        while not game.read().game_over:
            result = game.interact(_line(player([Seen("interact", True, result.text)], memory)))
            commands += 1
        stats = game.read().stats
    return Outcome(stats["score"], commands, 1 - stats["klingons"] / at_start)


def measure(scenario: Scenario, seeds: int) -> None:
    outcomes = {
        name: [play(scenario, one, seed) for seed in range(1, seeds + 1)] for name, one in LADDER.items()
    }
    for name, games in outcomes.items():
        scores = [game.score for game in games]
        print(
            f"{scenario.name}, {name}: won {sum(game.killed == 1 for game in games)} of {seeds}, "
            f"score {statistics.fmean(scores):.0f} (sd {statistics.stdev(scores):.0f}), "
            f"killed {statistics.fmean(game.killed for game in games):.0%}, "
            f"median {statistics.median(game.commands for game in games):.0f} commands"
        )
    for worse, better in pairwise(outcomes):
        ahead = sum(b.score > a.score for a, b in zip(outcomes[worse], outcomes[better], strict=True))
        print(f"{scenario.name}: {better} scores more than {worse} on {ahead} of {seeds} seeds", flush=True)


def main() -> None:
    scenarios = {scenario.name: scenario for scenario in GAME.describe().scenarios}
    parser = argparse.ArgumentParser("python -m bench.trek_scenarios", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SCENARIO")
    parser.add_argument("--seeds", type=int, default=20, help="play the seeds from 1 to this")
    options = parser.parse_args()
    if wrong := set(options.names) - set(scenarios):
        parser.error(f"Trek has no scenario {min(wrong)}. Choose from {', '.join(scenarios)}.")
    for name in options.names or scenarios:
        measure(scenarios[name], options.seeds)


if __name__ == "__main__":
    main()
