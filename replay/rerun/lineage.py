"""The play that led to a run: its own log, after the part of each parent that came before a fork."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass

from longplay.broker.source import Source
from longplay.projections.standings import unequal
from longplay.projections.undone import UndonePlay
from longplay.replay.rerun.findings import UncheckedError
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.errors import UsageError

FindRun = Callable[[str], Awaitable[Source]]  # By its id alone. Raises UsageError for one that is not here.


@dataclass(frozen=True)
class Part:
    """One run's share of the play."""

    source: Source
    start: events.RunStarted
    until: str | None  # The id of the last event that counts. None for all of them.
    undone: frozenset[str]  # The calls that its rollbacks undid.
    results: int  # How many calls have a result.

    async def batches(self, frames: bool = False) -> AsyncIterator[list[Event]]:
        """The story as the scorecard reads it. With `frames`, the feed's `frame.shown` lie in between."""
        story, whole = EpochFilter(), EpochFilter()
        async with contextlib.aclosing(self.source.raw_batches(None if frames else "story")) as batches:
            async for batch in batches:
                kept = []
                for event in batch:
                    is_frame = frames and whole.admits(event) and isinstance(event.data, events.FrameShown)
                    if is_frame if event.lane == "feed" else story.admits(event):
                        kept.append(event)
                        if event.id == self.until:
                            yield kept
                            return
                yield kept


async def parts_of(source: Source, find_run: FindRun) -> list[Part]:
    """The parts in the order of play. Raises UncheckedError if a parent is not here."""
    parts = [await _part(source, None)]
    while parent := (fork := parts[0]).start.parent:
        cause = f"Run {fork.source.run} is a fork of {parent.run[:100]!r}"
        if any(part.source.run == parent.run for part in parts):
            raise UncheckedError(f"{cause}, which is in turn a fork of it.")
        try:
            source = await find_run(parent.run)
        except UsageError:
            raise UncheckedError(
                f"{cause}, whose calls before turn {parent.turn} are needed too. Import that run."
            ) from None
        until = await _branch(source, fork)
        earlier = await _part(source, until)
        if until is None or _game_of(earlier.start) != _game_of(fork.start):
            raise UncheckedError(f"{cause}, and the run of that name here is another.")
        parts.insert(0, earlier)
    return parts


def _game_of(start: events.RunStarted) -> tuple[object, ...]:
    game = start.game
    return game.name, game.build, game.revision, start.scenario.name, start.seed, start.rules.assists.view


async def _part(source: Source, until: str | None) -> Part:
    start, undone, results = None, UndonePlay(), 0
    async with contextlib.aclosing(source.events("story")) as story:
        async for event in story:
            undone.apply(event)
            if isinstance(event.data, events.RunStarted):
                start = start or event.data
            elif isinstance(event.data, events.ToolFinished):
                results += 1
            if event.id == until:
                break
    if start is None:
        raise UncheckedError(f"Run {source.run} has no run.started event.")
    if start.imported:
        raise UncheckedError(f"Run {source.run} was imported from {start.imported}, and not played here.")
    return Part(source, start, until, frozenset(undone.calls), results)


async def _branch(parent: Source, fork: Part) -> str | None:
    """The parent's last event before a fork: the save that the fork opened with, or else its turn's eve."""
    assert fork.start.parent
    wanted, save = fork.start.parent.asked_turn, await _opening_save(fork.source)
    at_save = at_turn = before = None
    async with contextlib.aclosing(parent.events("story")) as story:
        async for event in story:
            match event.data:
                case events.TurnStarted(turn=turn) if turn > wanted:
                    break
                case events.TurnStarted(turn=turn) if turn == wanted:
                    at_turn = before
                case events.ToolStarted() if at_turn:  # A save may be logged just after its turn has begun.
                    break
                case events.GameSaved() as saved if save and not unequal(saved.standing, save.standing):
                    at_save = event.id if saved.save == save.save else at_save
            before = event.id
    return at_save or at_turn


async def _opening_save(fork: Source) -> events.GameSaved | None:
    """The save that a fork inherited, unless its game opened at a later point than that."""
    save = None
    async with contextlib.aclosing(fork.events("story")) as story:
        async for event in story:
            if isinstance(event.data, events.GameSaved):
                save = event.data
            elif isinstance(event.data, events.RunForked) and event.data.catch_up:
                return None
            elif isinstance(event.data, events.GameOpened):
                return save if save and not unequal(save.standing, event.data.standing) else None
    return save
