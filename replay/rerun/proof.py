"""A whole rerun: each part in turn on one thread, and then the scorecard against what was proven."""

import asyncio
import contextlib
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from longplay.broker.source import Source
from longplay.producers.game import Game
from longplay.projections.inherited_achievements import InheritedAchievements
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.standings import Figure
from longplay.replay.rerun.calls import StoryReplay
from longplay.replay.rerun.findings import (
    Difference,
    DifferenceError,
    MismatchError,
    Rerun,
    UncheckedError,
    compare,
    milestone_figures,
    moment_figures,
)
from longplay.replay.rerun.fresh_game import FreshGame
from longplay.replay.rerun.lineage import FindRun, Part, parts_of
from longplay.schemas.envelope import Event
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import RunStarted
from longplay.schemas.game import GameSpec, Scenario

_RESULTS = ("score", "won", "game_seconds")


@dataclass(frozen=True)
class Installed:
    """A run's game as this machine has it. `spec` has only what the run's view and rules offer."""

    game: Game
    spec: GameSpec
    scenario: Scenario
    warnings: list[str] = field(default_factory=list)
    other_claims: list[str] = field(default_factory=list)  # What the run declares, and this game does not.


# Raises UncheckedError for another game than the run's, and MismatchError if `run.started` misstates it.
InstalledFor = Callable[[RunStarted], Installed]
ShowProgress = Callable[[float, float], None]


async def rerun(
    source: Source, installed_for: InstalledFor, find_run: FindRun, show: ShowProgress | None = None
) -> Rerun:
    """Plays a run's calls again in a fresh game. Cancelling it ends that game."""
    report = Rerun()
    try:
        parts = await parts_of(source, find_run)
        games = [await asyncio.to_thread(_installed, part, installed_for) for part in reversed(parts)][::-1]
        report.warnings += games[-1].warnings
        # What an environment prints is no part of the report.
        with contextlib.redirect_stdout(sys.stderr):
            replay = await _play(parts, games, report, show or (lambda done, total: None))
        _conclude(replay, report, games[-1].other_claims)
    except DifferenceError as error:
        report.outcome, report.reason, report.difference = "differs", str(error), error.difference
    except LongplayError as error:  # The game's own trouble too, which may pass.
        report.reason = str(error)
    return report


def _installed(part: Part, installed_for: InstalledFor) -> Installed:
    try:
        return installed_for(part.start)
    except MismatchError as error:
        place = part.source.run, RunStarted.kind, 0, None, None
        raise DifferenceError(Difference(*place, str(error), *error.figures)) from None


async def _play(parts: list[Part], games: list[Installed], report: Rerun, show: ShowProgress) -> StoryReplay:
    game = FreshGame(games[-1].game, games[-1].spec, games[-1].scenario, parts[0].start)
    done, total = 0, sum(part.results for part in parts)

    def count_result() -> None:
        nonlocal done
        show(done, total)
        done += 1

    def take_all(replay: StoryReplay, batch: list[Event]) -> None:
        for event in batch:
            replay.take(event)

    inherited, replays = None, []
    with ThreadPoolExecutor(1, "rerun") as thread:
        try:
            for part, installed, fork in zip(parts, games, [*parts[1:], None], strict=True):
                replay = StoryReplay(game, part, installed.spec, report, count_result)
                replays.append(replay)
                replay.inherited = inherited
                replay.for_fork = inherited = InheritedAchievements(fork.start) if fork else None
                async for batch in part.batches(frames=game.spec.is_emulated):
                    await asyncio.wrap_future(thread.submit(take_all, replay, batch))
                replay.finish()
                report.rollbacks += replay.logged.rollbacks
        except DifferenceError as error:
            if scrubbed := [call for one in replays for call in one.scrubbed]:
                raise UncheckedError(
                    f"The call at {scrubbed[-1]} was scrubbed for publishing, which may be why the game "
                    f"differs. Ask for the run's own export. {error}"
                ) from None
            raise
        finally:
            thread.submit(game.close)
            game.stop()
    return replay


def _conclude(replay: StoryReplay, report: Rerun, other_claims: list[str]) -> None:
    """Raises unless the scorecard of the log is the one that the fresh game gave."""
    logged, proven = _results(replay.logged), _results(replay.proven)
    if logged["score"] is None and not report.calls:
        raise UncheckedError("No call was played in it.")
    try:
        compare(logged, proven)
    except MismatchError as error:
        samples = f", such as {replay.unproven[-1]}" if replay.unproven else ""
        raise UncheckedError(
            f"Its scorecard rests on stats that are those of no finished call{samples}: {error}."
        ) from None
    if replay.unproven:
        report.warnings.append(
            f"The last sample at {replay.unproven[0]} is of no finished call. No result rests on it."
        )
    if report.rollbacks:
        report.warnings.append(
            f"Nothing proves that a crash caused its {report.rollbacks} rollback(s), "
            f"which undid {report.undone_calls} call(s)."
        )
    if replay.unread:
        report.warnings.append(
            f"Nothing proves that the game could not be read after {len(replay.unread)} call(s), "
            f"such as {replay.unread[0]}. That may have shortened their turns."
        )
    if (card := replay.logged.result()) and replay.logged.finished and not card.valid:
        report.warnings.append(
            f"It is not valid, so its score is no result. {' '.join(card.invalid_reasons)}"
        )
    report.score = replay.proven.score
    if other_claims:
        raise UncheckedError(f"Its stats and score are the game's, but {'; '.join(other_claims)}.")
    report.outcome = "same"


def _results(fold: ScorecardFold) -> dict[str, Figure]:
    """All of a scorecard that comes from the game."""
    card = fold.result()
    assert card
    stats = {f"the stat {name}": value for name, value in card.stats.items()}
    results = {name: getattr(card, name) for name in _RESULTS}
    return results | stats | milestone_figures(card.milestones) | moment_figures("the win", card.won_at)
