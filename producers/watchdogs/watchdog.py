"""The watchdog role: it follows a run, logs what the rules say, and ends a run that would fill the store.

The rules are in `projections/watchdog_rules.py`, which shows how to add one.
"""

import asyncio
import time
from collections.abc import Callable

from msgspec import Struct, field

from longplay.broker.follower import UNHURRIED, Follower
from longplay.broker.log import Log, Writer, subjects
from longplay.broker.system.tasks import first
from longplay.projections.watchdog_rules import changes
from longplay.projections.watchdog_state import WatchdogState
from longplay.schemas.envelope import Event
from longplay.schemas.events import Body, OddsEstimated, WatchdogTripped

# A follower hears from the broker every second. A longer gap is the watchdog's own absence, not the game's.
_LONGEST_STEP_SECONDS = 1.5
_RESERVE_BYTES = 256 * 2**20
_REPEAT_ODDS_SECONDS = 4  # An estimate expires after 10 s, and a paused game's still holds.


async def run_watchdog(log: Log, run: str, free_disk: Callable[[], int] | None = None) -> None:
    """Watches until the run has finished. `free_disk` is for a store on this machine."""
    async with log.presence.announce(run, "watchdog"):
        writer = await log.claim(run, "watchdog")
        await first(_watch_run(log, writer), _watch_store(log, writer, free_disk))


async def store_problem(log: Log, free_disk: Callable[[], int] | None) -> str | None:
    """Why the store is too full for play, if it is. It leaves room to log that, to pause and to save."""
    used, limit = await log.usage()
    remedy = "Free space with `longplay archive RUN`"
    if limit and limit - used < min(_RESERVE_BYTES, limit // 4):
        share = f"{used / 2**20:.0f} of {limit / 2**20:.0f} MB"
        return f"The store is nearly full: {share}. {remedy}, or raise its limit."
    free = free_disk() if free_disk else None
    if free is not None and free < _RESERVE_BYTES:
        return f"The store's disk has only {free / 2**20:.0f} MB free. {remedy}."
    return None


async def _watch_store(log: Log, writer: Writer, free_disk: Callable[[], int] | None) -> None:
    while (problem := await store_problem(log, free_disk)) is None:
        await asyncio.sleep(0.5)
    await writer.append(WatchdogTripped("store", "end", problem, "store_full"))
    await asyncio.Future()  # The role goes on until the run has finished.


class _LiveState(Struct):
    """A run's state on this process's clock, and the estimates of its chance that are yet to be logged."""

    state: WatchdogState = field(default_factory=WatchdogState)
    chances: list[float] = []
    told_at: float = 0  # When an estimate was last logged, on the state's timeline.
    moved_at: float | None = None  # By `time.monotonic`. None while the run's past is read.

    def apply(self, event: Event) -> None:
        if self.moved_at is not None:
            self.move_time()
        odds = self.state.odds
        before = odds.estimates
        self.state.apply(event)
        if odds.estimates > before and odds.chance is not None:
            self.chances.append(odds.chance)

    def move_time(self) -> None:
        now = time.monotonic()
        if self.moved_at is not None:
            self.state.now += min(_LONGEST_STEP_SECONDS, now - self.moved_at)
        self.moved_at = now

    def due_chances(self) -> list[float]:
        """The new estimates, or the last one again if it would soon expire."""
        odds = self.state.odds
        is_due = self.state.valid_at - self.told_at >= _REPEAT_ODDS_SECONDS  # Only while samples come.
        if not self.chances and is_due and odds.chance is not None and not odds.positions.over:
            return [odds.chance]
        return self.chances

    def take_chances(self) -> list[float]:
        chances, self.chances = self.due_chances(), []
        if chances:
            self.told_at = self.state.now
        return chances

    def due_changes(self) -> list[Body]:
        return list(changes(self.state, self.state.run.rules))


async def _watch_run(log: Log, writer: Writer) -> None:
    run = writer.run
    follower = Follower(log, _LiveState, subjects(run), pace=UNHURRIED, states=False)
    await follower.restore()
    await follower.read_new(subjects(run, "story"))  # Past samples say nothing of the game now.
    if follower.view.chances and await log.last(subjects(run, "feed", kind=OddsEstimated.kind)):
        follower.view.take_chances()  # An earlier watchdog logged those.
    # It judges after every batch, so that a backlog of samples does not hold up a verdict.
    await first(follower.follow(), _log_verdicts(follower, writer))


async def _log_verdicts(follower: Follower[_LiveState], writer: Writer) -> None:
    def has_news() -> object:
        live = follower.view
        live.move_time()
        return live.state.finished or follower.fenced(writer) or live.due_chances() or live.due_changes()

    while True:
        await follower.until(has_news)
        for chance in follower.view.take_chances():
            await writer.append(OddsEstimated(chance))
        if follower.view.state.finished:
            return
        await follower.confirm(0, writer)  # Raises if another watchdog has come.
        written = 0
        for change in follower.view.due_changes():
            _, written = await writer.append(change)
        await follower.reach(written)  # Or it would log the same changes again.
