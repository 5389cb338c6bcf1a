"""What the user asks of `longplay credit`, with the checks and the defaults that follow from the game."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from longplay.broker.source import Source
from longplay.consumers.credit.stretches import USUAL_REPEATS
from longplay.consumers.report.scoring import Scoring
from longplay.consumers.usual_address import USUAL_DASHBOARD
from longplay.ops.config import plugins
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig, saved_launch
from longplay.replay.export import Export
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted

USUAL_POINTS = 10
_MOST = {"points": 200, "repeats": 100, "parallel": 64}
_MOST_USUAL_PARALLEL = 4
_RANDOM = "baseline:random"


@dataclass(frozen=True)
class CreditRequest:
    """The flags of `longplay credit`. None stands for the default."""

    points: int | None = None
    turns: Sequence[int] | None = None
    baseline: str = "idle"
    repeats: int | None = None
    parallel: int | None = None
    scoring: Scoring | None = None
    game: str | None = None
    game_options: Mapping[str, Any] = field(default_factory=dict)
    display: str | None = None
    dashboard: str = USUAL_DASHBOARD
    quiet: bool = False

    def __post_init__(self) -> None:
        for name, most in _MOST.items():
            if (count := getattr(self, name)) is not None and not 1 <= count <= most:
                raise UsageError(f"--{name} is {count}. Give a number from 1 to {most}.")
        if self.turns is not None and self.points is not None:
            raise UsageError("--points and --turns both choose the points. Remove one.")
        if self.turns is not None and not 1 <= len(self.turns) <= _MOST["points"]:
            raise UsageError(f"--turns names {len(self.turns)} turns. Name from 1 to {_MOST['points']}.")
        if self.scoring and not self.scoring.score:
            raise UsageError("Credit is a share of the score, and --score names none. Add a [score] table.")

    @property
    def player(self) -> str:
        """The baseline as a model's name. Whatever was given, it is never another kind of player."""
        return f"baseline:{self.baseline.removeprefix('baseline:')}"

    def is_noisy(self, fork: RunStarted) -> bool:
        """Whether forks like this one, from one point, may end differently."""
        game_repeats = fork.game.repeats and fork.game.seeded and not fork.rules.pace.real_time
        return self.player.startswith(_RANDOM) or not game_repeats

    def players(self, fork: RunStarted) -> list[str]:
        """The baseline of each repeat. A random one makes other moves in each."""
        repeats = range(1, (self.repeats or (USUAL_REPEATS if self.is_noisy(fork) else 1)) + 1)
        has_draws = self.player == _RANDOM and fork.game.moves
        return [f"{_RANDOM}:{repeat}" if has_draws else self.player for repeat in repeats]

    def forks_at_once(self, fork: RunStarted, is_live: bool) -> int:
        """How many forks are played side by side. By default, play that load could change is left alone.

        Raises where they would share a screen or a game with each other, or with a run that `is_live`.
        """
        game = fork.game
        has_window = game.pictures and not (game.is_emulated or game.stepped)
        is_shared = game.in_order or self.display or (has_window and sys.platform == "win32")
        if is_shared and (self.parallel or 1) > 1:
            raise UsageError(f"Here {game.title} plays one run at a time. Remove --parallel.")
        if is_shared and is_live:
            raise UsageError(
                f"Here {game.title} plays one run at a time. Wait for the run to end, or stop it."
            )
        if is_shared or has_window or fork.rules.pace.real_time:
            return self.parallel or 1
        return self.parallel or max(1, min(_MOST_USUAL_PARALLEL, (os.cpu_count() or 1) // 2))

    def launch(self, home: Home, source: Source, name: str) -> LaunchConfig:
        """The forks' game: the user's, or that with which this home began the run, or the installed one.

        A log never chooses a file or a module.
        """
        options = dict(self.game_options)
        if self.game:
            return LaunchConfig(self.game, options, self.display)
        is_of_home = not isinstance(source, Export) or source.path.parent == home.archive
        saved = saved_launch(home.run_folder(source.run)) if is_of_home else None
        if saved and not options:
            return replace(saved, display=self.display)
        if saved:
            raise UsageError(
                "--game-option replaces all the settings that the game was started with. Add --game."
            )
        if not plugins.is_installed(name):
            raise UsageError(
                f"Run {source.run} was not started from this home, and its game, {name!r}, is not installed. "
                "Name the game's file, ROM or module with --game."
            )
        return LaunchConfig(name, options, self.display)
