"""What no single look shows: the run's clock, the phase, the losses so far, and how the level ended."""

from collections import Counter
from typing import Literal

from longplay.producers.games.pvz.data import Timings
from longplay.producers.games.pvz.lawn import TICKS_A_SECOND, Cell, Lawn, Snapshot

Phase = Literal["intro", "choosing", "playing", "covered", "won", "lost", "left"]


class LevelState:
    """The state of one level. It is updated with every snapshot, by one thread at a time.

    The clock is the level's own while it is played. Before that, and while something such as the shop is in
    front of it, the game has no clock and no pause, so real time counts while `running`.
    """

    def __init__(self, look: Snapshot, number: int, seconds: Timings, now: float) -> None:
        self.look, self._number, self._seconds = look, number, seconds
        self.phase: Phase = "intro"
        self.running = False
        self.furthest = 0.0  # The share of the waves that has come.
        self.mowers_used: dict[int, float] = {}  # When, by row.
        self.plants_lost = Counter[str]()
        self.dug: Cell | None = None  # What goes from here was shovelled, not lost.
        self._ticks = 0
        self._outside = 0.0  # Seconds that have counted while the level was not played.
        self._updated_at = self._alive_at = now  # The second is the game's latest sign of life.
        self._is_stuck = False
        self._played: Lawn | None = None
        self.update(look, now)

    @property
    def clock(self) -> float:
        return round(self._ticks / TICKS_A_SECOND + self._outside, 3)

    @property
    def is_over(self) -> bool:
        return self.phase in ("won", "lost", "left")

    @property
    def paused(self) -> bool:
        if self.phase == "playing" and self.look.lawn:
            return self.look.lawn.paused
        return self.is_over or not self.running

    def skip_to(self, clock: float) -> None:
        self._outside += max(0, clock - self.clock)

    def give_up_on_pause(self) -> None:
        """Notes that the pause key does not close what is open, so the player must."""
        self._is_stuck = True

    def update(self, look: Snapshot, now: float) -> None:
        if self.is_over:
            return
        self._count_real_time(now)
        lawn, before = look.lawn, self.look.lawn
        if lawn and (not before or (lawn.ticks, lawn.paused) != (before.ticks, before.paused)):
            self._alive_at, self._is_stuck = now, False
        elif look.screen != self.look.screen or (lawn and lawn.paused and not self._is_stuck):
            self._alive_at = now
        self.phase = self._phase(look, now)
        if self.phase == "left" or (self.phase in ("won", "lost") and not lawn):
            return  # The game has moved on to another screen, so the level's last snapshot is kept.
        self.look = look
        if lawn and look.screen in ("playing", "lost"):
            self._follow(lawn)

    def _count_real_time(self, now: float) -> None:
        passed, self._updated_at = now - self._updated_at, now
        if self.phase == "playing":
            return
        has_hung = self.phase == "covered" and now - self._alive_at > self._seconds.covered_limit
        if not self.running:
            self._alive_at += passed  # The player's thinking is not the game's silence.
        elif not has_hung:
            self._outside += passed

    def _phase(self, look: Snapshot, now: float) -> Phase:
        lawn = look.lawn
        if (
            not look.is_adventure
            or look.screen in ("title", "menu")
            or (lawn and lawn.number != self._number)
        ):
            return "left"
        if lawn and self._played and lawn.ticks < self._played.ticks:
            return "left"  # It was started again.
        if look.screen == "lost":
            return "lost"
        if look.screen == "award" or (lawn and lawn.awarded):
            return "won"
        if look.screen in ("intro", "choosing"):
            return look.screen
        is_alive = now - self._alive_at <= self._seconds.covered and not self._is_stuck
        return "playing" if look.screen == "playing" and lawn and is_alive else "covered"

    def _follow(self, lawn: Lawn) -> None:
        """Counts what has happened on the lawn since it was last seen in play."""
        before, self._played = self._played or lawn, lawn
        self._ticks += lawn.ticks - before.ticks
        if lawn.waves:
            self.furthest = max(self.furthest, min(1, lawn.wave / lawn.waves))
        self.mowers_used |= dict.fromkeys(before.mowers - lawn.mowers, self.clock)
        standing = {(plant.slot, plant.name) for plant in lawn.plants}
        gone = [plant for plant in before.plants if (plant.slot, plant.name) not in standing]
        self.plants_lost.update(p.name for p in gone if p.species.role != "instant" and p.cell != self.dug)
