"""Past runs as data for the odds: their positions, their results, and which of them are not independent."""

import hashlib
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec import field

from longplay.broker.source import Source
from longplay.consumers.report.rows import IDLE
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.projections.win_probability import Position, Positions
from longplay.schemas.endings import counts
from longplay.schemas.envelope import Event
from longplay.schemas.events import RunStarted


class Observation(NamedTuple):
    """A position, and what the run had used on getting there."""

    position: Position
    real_seconds: float
    cost_usd: float


class History(NamedTuple):
    start: RunStarted
    card: Scorecard
    steps: list[Observation]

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


async def read(source: Source, card: Scorecard) -> History | str:
    """Or why the run has no true result to learn from."""
    if not (card.ending and counts(card.ending)):
        return "unfinished or invalid"
    if card.model == IDLE:
        return "idle baselines"
    if card.won is None:
        return "with no win or loss"
    steps = _Steps()
    async for event in source.events("story" if card.game_seconds is None else None):
        steps.apply(event)
    # Not only the abandoned ones: without them, those that the rule spared would look too lucky.
    if steps.tally.run.rules.assists.abandon_below or card.ending == "abandoned":
        return "played under an abandon rule"
    return History(steps.tally.run, card, steps.steps)


class _Steps(msgspec.Struct):
    tally: ScorecardFold = field(default_factory=ScorecardFold)
    positions: Positions = field(default_factory=Positions)
    steps: list[Observation] = []

    def apply(self, event: Event) -> None:
        tally = self.tally
        if event.lane == "story":
            tally.apply(event)
        if tally.start and not tally.finished and (position := self.positions.take(event, tally.start)):
            while self.steps and self.steps[-1].position.time > position.time:
                self.steps.pop()  # A rollback undid it, so the result is not its own.
            self.steps.append(Observation(position, tally.real_time.total_ms / 1000, tally.requests.cost))


def families(histories: Sequence[History]) -> list[list[History]]:
    """Runs that share a seed, a parent or every position belong together, as do a fork and its parent."""
    heads: dict[Hashable, Hashable] = {}

    def head(key: Hashable) -> Hashable:
        while (above := heads.setdefault(key, key)) != key:
            key = above
        return key

    for history in histories:
        for tie in _ties(history):
            heads[head(history.card.run)] = head(tie)
    found: dict[Hashable, list[History]] = {}
    for history in sorted(histories, key=lambda history: history.card.run):
        found.setdefault(head(history.card.run), []).append(history)
    return list(found.values())


def _ties(history: History) -> Iterator[Hashable]:
    card = history.card
    if card.seeded and card.seed is not None:
        yield "seed", str(card.seed)
    if card.parent:
        yield card.parent.run
    positions = msgspec.json.encode([step.position for step in history.steps], order="sorted")
    yield hashlib.sha256(positions).digest()  # Two seeds can make one game.
