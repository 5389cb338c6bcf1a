"""`longplay worker`: plays the queue's entries one at a time, and frees those of workers that are gone."""

import asyncio
import contextlib
import copy
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from longplay.broker.log import Log, RoleTakenError
from longplay.broker.system.tasks import first
from longplay.consumers.catalog import is_running
from longplay.ops.config.home import Home
from longplay.ops.process.supervisor import keep_server
from longplay.ops.queue import config, job
from longplay.ops.queue.client import Submission, now_ms, order_for
from longplay.ops.queue.queue_log import SCOPE, QueueLog
from longplay.ops.run.start import Prepared
from longplay.projections.queue import Entry, QueueState, WorkerState
from longplay.schemas import events
from longplay.schemas.errors import LongplayError, UsageError

_LOOK_SECONDS = 0.5
logger = logging.getLogger("longplay")

Bid = tuple[events.QueueTaken | events.RotationTaken, Prepared]
Won = tuple[Entry, Prepared]


class Worker:
    """`patience` is how long another worker may be silent, and how long this one leaves what failed here."""

    def __init__(self, home: Home, log: Log, own: config.QueueConfig, name: str, patience: float) -> None:
        self._home, self._log, self._name, self._patience = home, log, name, patience
        self._line = QueueLog(log, home.derived, "worker")
        self._menu, self._file_problem = own, ""
        self._file_stamp = own.path.stat().st_mtime_ns
        self._declined: dict[str, str] = {}
        self._left_until: dict[str, float] = {}

    async def work(self, closing: asyncio.Event, until_idle: bool = False) -> None:
        """Once `closing` is set, it hands its run back and returns."""
        async with self._log.presence.announce(SCOPE, self._line.role):
            await self._report()
            logger.info("The worker %s is online.", self._name)
            await first(
                self._serve(closing, until_idle),
                self._reap(),
                self._give_up(closing),
                keep_server(self._home, self._log),
            )

    async def _serve(self, closing: asyncio.Event, until_idle: bool) -> None:
        while not closing.is_set():
            self._reload()
            before = copy.deepcopy(await self._line.state()) if until_idle else None
            won = await self._bid()
            await self._report()
            if won:
                await self._play(*won, closing)
            elif before and before == await self._line.state():  # So no bid was lost to a rival.
                return
            else:
                await asyncio.sleep(_LOOK_SECONDS)

    async def _give_up(self, closing: asyncio.Event) -> None:
        """All else waits out any outage of the broker."""
        await closing.wait()
        silent = 0
        while silent < 10:
            await asyncio.sleep(1)
            silent = 0 if self._log.connected else silent + 1
        raise LongplayError("The broker does not answer. If this worker had a run, another will resume it.")

    def _reload(self) -> None:
        """A file with a mistake leaves the last good one in force."""
        try:
            if (stamp := self._menu.path.stat().st_mtime_ns) != self._file_stamp:
                self._file_stamp = stamp
                self._menu = config.load(self._menu.path)
                self._left_until, self._file_problem = {}, ""
        except (UsageError, OSError) as error:
            if self._file_problem != str(error):
                logger.warning("%s The worker goes on with the file as it was.", error)
            self._file_problem = str(error)

    async def _report(self) -> None:
        board, offer = await self._line.state(), self._menu.offer
        wanted = {str(entry.number) for entry in board.waiting} | {seat.pair.label for seat in board.rotation}
        self._declined = {key: reason for key, reason in self._declined.items() if key in wanted}
        report = events.WorkerReported(self._name, offer.games, offer.models, dict(self._declined))
        if board.workers.get(self._line.role) != report:
            await self._line.append(report)

    async def _bid(self) -> Won | None:
        """For the first thing that this machine can play. The bid is for the entry as it was checked."""
        board = await self._line.state()
        choices = [
            *((str(e.number), partial(self._for_entry, board, copy.copy(e))) for e in board.waiting),
            *((seat.pair.label, partial(self._for_round, board, seat)) for seat in board.rotation),
        ]
        for key, consider in choices:
            if bid := await self._unless_declined(key, consider):
                return await self._take(*bid)
        return None

    async def _unless_declined(self, key: str, consider: Callable[[], Awaitable[Bid | None]]) -> Bid | None:
        if time.monotonic() < self._left_until.get(key, 0):
            return None
        try:
            bid = await consider()
        except Exception as error:  # noqa: BLE001 - A game's own code may raise anything.
            reason = job.explain(error)
            if self._declined.get(key) != job.public(reason):
                logger.warning("Leaving %s to others: %s", f"entry {key}" if key.isdecimal() else key, reason)
            self._declined[key], self._left_until[key] = job.public(reason), time.monotonic() + self._patience
            return None
        self._declined.pop(key, None)
        self._left_until.pop(key, None)
        return bid

    async def _for_entry(self, board: QueueState, entry: Entry) -> Bid | None:
        if board.refusal(entry.order):
            return None
        if entry.run is None:
            prepared = await job.prepare(self._home, self._log, self._menu, entry.order)
        else:
            fate = await job.fate_of(self._log, entry.run)
            if (release := fate.release(entry, "")).result in ("finished", "stopped"):
                await self._line.append(release)  # A person saw to it while it waited.
                return None
            prepared = await job.prepare(self._home, self._log, self._menu, entry.order, fate)
            await job.check_resumable(self._log, entry.run, fate, prepared)
        return events.QueueTaken(entry.number, entry.take + 1), prepared

    async def _for_round(self, board: QueueState, seat: WorkerState) -> Bid | None:
        pair, offer, rounds = seat.pair, board.offer, seat.rounds
        if offer is None or board.pause(seat, offer.caps.max_cost, offer.caps, now_ms()):
            return None
        seeds = game.seeds if (game := self._menu.games.get(pair.game)) else ()
        seed = seeds[rounds % len(seeds)] if seeds else None
        order = await order_for(self._log, Submission(pair.game, pair.model, pair.prompt, seed), offer)
        if problem := board.refusal(order):
            raise UsageError(problem)
        if problem := board.pause(seat, order.max_cost, self._menu.caps, now_ms()):
            raise UsageError(f"Its own file does not allow that. {problem}")
        prepared = await job.prepare(self._home, self._log, self._menu, order)
        return events.RotationTaken(pair, rounds + 1, order), prepared

    async def _take(self, bid: events.Body, prepared: Prepared) -> Won | None:
        board = await self._line.append(bid)
        for entry in board.entries.values():
            if entry.state == "playing" and entry.worker == self._line.role:
                return copy.copy(entry), prepared
        return None

    async def _play(self, entry: Entry, prepared: Prepared, closing: asyncio.Event) -> None:
        assert entry.run
        cancelled, cause = asyncio.Event(), "Its processes ended before the run did."

        async def stop_reason() -> str:
            await first(closing.wait(), cancelled.wait())
            return "It was cancelled in the queue." if cancelled.is_set() else "Its worker is shutting down."

        async def while_held() -> None:
            while _same_take(held := (await self._line.state()).entries.get(entry.number), entry):
                if held and held.cancelled:
                    cancelled.set()
                await asyncio.sleep(_LOOK_SECONDS)

        verb = "Starting" if entry.spent is None else "Resuming"
        logger.info("Entry %d: %s run %s.", entry.number, verb, entry.run)
        try:
            await first(job.play(self._home, self._log, entry, prepared, stop_reason), while_held())
        except Exception as error:  # noqa: BLE001 - It costs the entry a try, and the worker goes on.
            logger.warning("Entry %d: %s", entry.number, cause := job.explain(error))
        if not _same_take((await self._line.state()).entries.get(entry.number), entry):
            logger.warning("Entry %d was taken from this worker while it was silent.", entry.number)
        elif await self._release(entry, cause) == "failed":
            self._left_until[str(entry.number)] = time.monotonic() + self._patience

    async def _release(self, entry: Entry, cause: str) -> str:
        assert entry.run
        if (fate := await job.fate_of(self._log, entry.run)).start is None and entry.spent is None:
            with contextlib.suppress(RoleTakenError):  # So that a holder who wakes up cannot start it.
                await self._log.claim(entry.run, "supervisor")
            fate = await job.fate_of(self._log, entry.run)
        release = fate.release(entry, job.public(cause))
        if release.result in ("handed_back", "failed") and (why := await job.obstacle(self._log, entry.run)):
            release = replace(release, result="failed", detail=f"{release.detail} {why}")
        if release.spent is not None and not fate.spending.known:  # Only its cap bounds what it cost.
            release = replace(release, spent=max(release.spent, entry.order.max_cost))
        await self._line.append(release)
        said = "a try failed" if release.result == "failed" else release.result.replace("_", " ")
        logger.info("Entry %d: %s. %s", entry.number, said, release.detail)
        return release.result

    async def _reap(self) -> None:
        """A frozen worker's roles may play on, so its run must be silent too."""
        since: dict[tuple[int, int], float] = {}
        while True:
            await asyncio.sleep(min(2, self._patience / 2))
            board, looked = await self._line.state(), time.monotonic()
            held = [copy.copy(entry) for entry in board.entries.values() if entry.state == "playing"]
            answers = await asyncio.gather(*map(self._answers, held))
            silent = [entry for entry, answered in zip(held, answers, strict=True) if not answered]
            if not self._log.connected:  # The broker's absence is not a worker's.
                silent = []
            since = {(e.number, e.take): since.get((e.number, e.take), looked) for e in silent}
            for entry in silent:
                if looked >= since[entry.number, entry.take] + self._patience:
                    await self._release(entry, "Its worker stopped answering.")

    async def _answers(self, entry: Entry) -> bool:
        assert entry.run
        return await self._line.online(entry.worker) or await is_running(self._log, entry.run)


def _same_take(now: Entry | None, taken: Entry) -> bool:
    return now is not None and now.state == "playing" and now.take == taken.take
