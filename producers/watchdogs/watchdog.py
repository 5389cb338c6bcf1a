"""The watchdog role: follows a run, and appends what the rules in `projections.verdicts` say."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from longplay.broker.follower import UNHURRIED
from longplay.broker.log import Log, RoleTakenError, Writer, subjects
from longplay.broker.system.tasks import first
from longplay.projections.fold import Fold
from longplay.projections.watchdog_rules import changes
from longplay.projections.watchdog_state import WatchdogState
from longplay.schemas.envelope import Event
from longplay.schemas.events import OddsEstimated, WatchdogTripped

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
    """Why play must stop while there is still room to log that, to pause and to save."""
    used, limit = await log.usage()
    remedy = "Free space with `longplay archive RUN`"
    if limit and limit - used < min(_RESERVE_BYTES, limit // 4):
        share = f"{used / 2**20:.0f} of {limit / 2**20:.0f} MB"
        return f"The store is nearly full: {share}. {remedy}, or raise its limit."
    if free_disk and (free := free_disk()) < _RESERVE_BYTES:
        return f"The store's disk has only {free / 2**20:.0f} MB free. {remedy}."
    return None


async def _watch_store(log: Log, writer: Writer, free_disk: Callable[[], int] | None) -> None:
    while (problem := await store_problem(log, free_disk)) is None:
        await asyncio.sleep(0.5)
    await writer.append(WatchdogTripped("store", "end", problem, "store_full"))
    await asyncio.Future()


class _Watch:
    """A run's vitals, and the estimates of its chance that are yet to be appended."""

    def __init__(self, run: str) -> None:
        self.vitals = WatchdogState()
        self.fold = Fold({run: self.vitals})
        self._chances: list[float] = []
        self._told_at = 0.0

    def feed(self, batch: list[Event]) -> None:
        outlook = self.vitals.odds
        for event in batch:
            before = outlook.estimates
            self.fold.feed(event, WatchdogState)
            if outlook.estimates > before and outlook.chance is not None:
                self._chances.append(outlook.chance)

    def take_chances(self) -> list[float]:
        vitals = self.vitals
        chances, self._chances = self._chances, []
        due = vitals.valid_at - self._told_at >= _REPEAT_ODDS_SECONDS  # Only while samples come.
        if not chances and due and vitals.odds.chance is not None and not vitals.odds.positions.over:
            chances = [vitals.odds.chance]
        if chances:
            self._told_at = vitals.now
        return chances


async def _watch_run(log: Log, writer: Writer) -> None:
    run, watch = writer.run, _Watch(writer.run)
    vitals, fold = watch.vitals, watch.fold
    async for batch in log.raw_batches(subjects(run, "story")):
        watch.feed(batch)
    if vitals.start and vitals.start.odds and await log.last(subjects(run, "feed", kind=OddsEstimated.kind)):
        watch.take_chances()  # An earlier watchdog told of those.
    before, written = time.monotonic(), 0
    async with contextlib.aclosing(
        log.raw_batches(subjects(run), fold.seq, True, UNHURRIED, states=False)
    ) as batches:
        async for batch in batches:
            now = time.monotonic()
            vitals.now, before = vitals.now + min(_LONGEST_STEP_SECONDS, now - before), now
            watch.feed(batch)
            for chance in watch.take_chances():
                await writer.append(OddsEstimated(chance))
            if vitals.finished:
                return
            if fold.gate.places[f"{run}:watchdog"][0] > writer.epoch:
                raise RoleTakenError(f"Another watchdog has taken over run {run}.")
            if fold.seq >= written:  # Its own last words are in the vitals.
                for change in changes(vitals, vitals.run.rules):
                    _, written = await writer.append(change)
