"""Past runs as data for the odds: their positions, their results, and which of them are not independent."""

import hashlib
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from longplay.broker.source import Source
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.projections.win_probability import Position, Positions
from longplay.schemas.endings import counts
from longplay.schemas.events import RunStarted
from longplay.schemas.model import IDLE


class HistoryStep(NamedTuple):
    """A position, and what the run had used on getting there."""

    position: Position
    real_seconds: float
    cost_usd: float


class RunHistory(NamedTuple):
    """A run that was won or lost, with each position on its way."""

    start: RunStarted
    card: Scorecard
    steps: list[HistoryStep]

    @property
    def won(self) -> bool:
        return bool(self.card.won)

    @property
    def span(self) -> tuple[float, float]:
        """The times of its beginning and its end. A fork's go on from its parent's."""
        if self.start.game.clock:
            return self.steps[0].position.time if self.steps else 0, self.card.game_seconds or 0
        before = self.card.parent.turn - 1 if self.card.parent else 0
        return before, before + self.card.turns


async def read(source: Source, card: Scorecard) -> RunHistory | str:
    """A run's history, or why it has no true result to learn from."""
    if not (card.ending and counts(card.ending)):
        return "unfinished or invalid"
    if card.model == IDLE:
        return "idle baselines"
    if card.won is None:
        return "with no win or loss"
    fold, positions, steps = ScorecardFold(), Positions(), list[HistoryStep]()
    async for event in source.events("story" if card.game_seconds is None else None):
        if event.lane == "story":
            fold.apply(event)
        if not fold.start or fold.finished:
            continue
        if position := positions.take(event, fold.start):
            while steps and steps[-1].position.time > position.time:
                steps.pop()  # A rollback undid it, so the result is not its own.
            steps.append(HistoryStep(position, fold.real_time.total_ms / 1000, fold.requests.cost))
    # Not only the abandoned ones: without them, those that the rule spared would look too lucky.
    if fold.run.rules.assists.abandon_below or card.ending == "abandoned":
        return "played under an abandon rule"
    return RunHistory(fold.run, card, steps)


def families(histories: Sequence[RunHistory]) -> list[list[RunHistory]]:
    """The runs in groups that are independent of each other.

    Runs that share a seed, a parent or every position belong together, as do a fork and its parent.
    """
    joined_to: dict[Hashable, Hashable] = {}  # A union-find forest of runs and their ties.

    def root(key: Hashable) -> Hashable:
        while joined_to.get(key, key) != key:
            key = joined_to[key]
        return key

    for history in histories:
        for tie in _ties(history):
            joined_to[root(history.card.run)] = root(tie)
    found: dict[Hashable, list[RunHistory]] = {}
    for history in sorted(histories, key=lambda history: history.card.run):
        found.setdefault(root(history.card.run), []).append(history)
    return list(found.values())


def _ties(history: RunHistory) -> Iterator[Hashable]:
    """What a run may have in common with others of its family."""
    card = history.card
    if card.seeded and card.seed is not None:
        yield "seed", str(card.seed)
    if card.parent:
        yield card.parent.run
    positions = msgspec.json.encode([step.position for step in history.steps], order="sorted")
    yield hashlib.sha256(positions).digest()  # Two seeds can make one game.
