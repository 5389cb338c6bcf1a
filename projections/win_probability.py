"""When the chance to win is estimated, and when a game is given up. Live runs and back-tests share both."""

import math

from msgspec import Struct, field

from longplay.schemas import events
from longplay.schemas.base import Stats
from longplay.schemas.envelope import Event
from longplay.schemas.game import BUDGET_SLACK, GameSpec, Standing
from longplay.schemas.rules import BudgetRules, Rules

_STEP_SECONDS = 2


def unit_of(game: GameSpec) -> str:
    """What a game's positions are timed in."""
    return "game seconds" if game.clock else "turns"


class Position(Struct, frozen=True):
    """The stats of a game that is not over, at a time in its unit. With no stats, it could not be read."""

    time: float
    stats: Stats


class Positions(Struct):
    """Picks a run's positions: one every 2 game seconds, or one a turn in a game with no clock."""

    last: Position | None = None
    standing: Standing | None = None
    over: bool = False

    def take(self, event: Event, start: events.RunStarted) -> Position | None:
        """Takes the run's next event, and returns the position that it brings, if any."""
        pick = self._by_clock if start.game.clock else self._by_turn
        position = pick(event, start.rules.budget)
        if position is None or self.over:
            return None
        self.last = position
        return position

    def _by_turn(self, event: Event, budget: BudgetRules) -> Position | None:
        match event.data:
            case events.GameOpened(standing=opening):
                self.standing, self.over = opening, opening.game_over
            case events.ToolFinished(standing=seen) if event.role == "host":
                self.standing = seen
                if seen and seen.game_over:
                    self.over = True
            case events.TurnEnded(turn=turn):
                if turn == budget.max_turns:
                    self.over = True
                return Position(turn, self.standing.stats if self.standing else {})
        return None

    def _by_clock(self, event: Event, budget: BudgetRules) -> Position | None:
        last = self.last
        match event.data:
            case events.GameOpened(standing=seen) | (events.ReaderSampled(status="ok") as seen):
                if seen.clock is None:
                    return None
                is_spent = seen.clock > (budget.game_seconds or math.inf) - BUDGET_SLACK
                self.over = seen.game_over or is_spent
                if not (last and last.stats and 0 <= seen.clock - last.time < _STEP_SECONDS):
                    return Position(seen.clock, seen.stats)
            # A watchdog that takes over does not read the samples that it missed.
            case events.ReaderSampled() | events.EpochClaimed() if event.role in ("host", "watchdog"):
                if last and last.stats:
                    return Position(last.time, {})
        return None


class Cutoff(Struct, frozen=True):
    """Give up once the chance has been `below` this for the time `after`, not counting the first `grace`."""

    below: float
    after: float
    grace: float

    @classmethod
    def of(cls, rules: Rules) -> "Cutoff":
        assists = rules.assists
        return cls(assists.abandon_below, assists.abandon_after, assists.abandon_grace)


class Slump(Struct):
    """How long the chance has been low. While it is unknown, that time neither grows nor starts again."""

    time: float = 0
    low: bool = False
    length: float = 0

    def calls_for(self, cutoff: Cutoff, time: float, chance: float | None) -> bool:
        """Takes the next estimate, and says whether to give up there."""
        if time < self.time or (chance is not None and chance >= cutoff.below):  # A rollback, or a recovery.
            self.length = 0
        elif self.low:
            self.length += time - self.time
        self.time = time
        self.low = chance is not None and chance < cutoff.below and time >= cutoff.grace
        return self.low and self.length >= cutoff.after


class WinProbability(Struct):
    """A run's chance to win, by the odds in its `run.started`."""

    positions: Positions = field(default_factory=Positions)
    slump: Slump = field(default_factory=Slump)
    chance: float | None = None
    estimates: int = 0  # How many chances there have been.
    hopeless: str | None = None  # Why the rules give the game up.

    def take(self, event: Event, start: events.RunStarted) -> None:
        if isinstance(event.data, events.GameOpened) and event.data.rolled_back:
            self.hopeless = None
        if start.odds is None:
            return
        position = self.positions.take(event, start)
        if position is None:
            return
        self.chance = start.odds.of(position.time, position.stats)
        if self.chance is not None:
            self.estimates += 1
        cutoff, unit = Cutoff.of(start.rules), unit_of(start.game)
        if self.slump.calls_for(cutoff, position.time, self.chance) and not self.hopeless:
            self.hopeless = (
                f"After {position.time:,.0f} {unit}, the chance to win was {self.chance:.1%}, "
                f"and had been under {cutoff.below * 100:g}% for {self.slump.length:,.0f}."
            )
