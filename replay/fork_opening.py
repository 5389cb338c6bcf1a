"""A fork's first events: what it takes over from its parent, and the checks that it may."""

import msgspec

from longplay.broker.log import Log
from longplay.broker.source import Source
from longplay.consumers.run_location import Archive, locate
from longplay.projections.lifecycle import Lifecycle
from longplay.projections.scorecard import ScorecardFold
from longplay.replay import fork
from longplay.schemas import envelope, events
from longplay.schemas.base import Blob
from longplay.schemas.errors import UsageError
from longplay.schemas.rules import BudgetRules


async def parent_in(source: Source) -> events.RunStarted:
    """The definition of a run that is to be forked. Raises if its log has lost events."""
    if problem := (await source.fold(ScorecardFold())).integrity.problem:
        raise UsageError(f"Run {source.run} cannot be forked. {problem} Fork an export that is whole.")
    return (await source.fold(Lifecycle())).run  # The scorecard's copy lacks the long texts.


def require_budget(own: BudgetRules, parents: BudgetRules, point: fork.Checkpoint) -> None:
    """Raises if a fork's budget would be spent before it begins."""
    if own.max_turns and own.max_turns < point.turn:
        raise UsageError(
            f"The fork begins at turn {point.turn}, and its turns go on from its parent's. "
            f"Give --max-turns {point.turn} or more."
        )
    seconds = own.game_seconds
    if seconds and seconds != parents.game_seconds and seconds <= (point.clock or 0):
        raise UsageError(
            f"The fork begins after {point.clock:,.1f} game seconds of its parent's. "
            "Give --game-seconds more than that."
        )


def blobs_in(*bodies: events.Body) -> set[Blob]:
    """The blobs that these events name."""
    return {blob for body in bodies for blob in envelope.blobs_in(msgspec.json.encode(body))}


async def rest_of_opening(
    log: Log, archive: Archive, run: str, start: events.RunStarted
) -> list[events.Body]:
    """What a fork that was killed as it opened has yet to inherit. Its blobs are stored on the way."""
    if not start.parent or await fork.has_inherited(log, run):
        return []
    name, turn = start.parent.run, start.parent.turn
    cause = f"Run {run} was killed before it had taken over from {name}"
    source = await locate(log, archive, name)
    if source is None:
        raise UsageError(f"{cause}, which is not here. Import {name}, or fork it again.")
    parent, point = await parent_in(source), await fork.checkpoint_for(source, turn)
    if _task(start) != _task(parent) or point.turn != turn:
        raise UsageError(f"{cause}, and the run of that name here is another. Fork it again.")
    inherited = await fork.inheritance(source, point, start)
    for blob in blobs_in(*inherited):
        await log.blobs.put(run, await source.blob(blob))
    return inherited


def _task(start: events.RunStarted) -> tuple[object, ...]:
    return start.game.build, start.scenario.name, start.seed
