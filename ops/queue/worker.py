"""The worker, which plays the queue's entries in turn, and frees those of workers that are gone."""

import asyncio
import contextlib
import copy
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from longplay.broker.log import Log, RoleTakenError
from longplay.broker.system.silence import SilenceTimer
from longplay.broker.system.tasks import first
from longplay.consumers.catalog import is_running
from longplay.ops.config.home import Home
from longplay.ops.queue import config, job
from longplay.ops.queue.client import Submission, now_ms, order_for
from longplay.ops.queue.queue_log import SCOPE, QueueLog
from longplay.ops.run import resume
from longplay.ops.run.start import PreparedRun
from longplay.projections.queue import QueueEntry, QueueState, RotationSlot
from longplay.schemas import events
from longplay.schemas.errors import LongplayError, UsageError

_LOOK_SECONDS = 0.5
_CLOSING_SECONDS = 10  # For which a worker that is closing waits for a broker that is away.
logger = logging.getLogger("longplay")

Bid = tuple[events.QueueTaken | events.RotationTaken, PreparedRun]


class Worker:
    """One machine's worker, which plays what its `own` file allows.

    `patience` is how long another worker may be silent, and how long this one leaves what failed here.
    """

    def __init__(self, home: Home, log: Log, own: config.QueueConfig, name: str, patience: float) -> None:
        self._home, self._log, self._name, self._patience = home, log, name, patience
        self._queue_log = QueueLog(log, home.derived, "worker")
        self._config, self._file_problem = own, ""
        self._file_stamp = own.path.stat().st_mtime_ns
        # By an entry's number or a pair's label: why it is left to others, and until when.
        self._declined: dict[str, str] = {}
        self._left_until: dict[str, float] = {}

    async def work(self, closing: asyncio.Event, until_idle: bool = False) -> None:
        """Plays entries. Once `closing` is set, it hands its run back and returns."""
        async with self._log.presence.announce(SCOPE, self._queue_log.role):
            await self._report()
            logger.info("The worker %s is online.", self._name)
            await first(
                self._serve(closing, until_idle),
                self._release_silent_workers(),
                self._give_up_on_broker(closing),
                self._home.keep_server(self._log),
            )

    async def _serve(self, closing: asyncio.Event, until_idle: bool) -> None:
        while not closing.is_set():
            self._reload()
            before = copy.deepcopy(await self._queue_log.state()) if until_idle else None
            won = await self._bid()
            await self._report()
            if won:
                await self._play(*won, closing)
            elif before and before == await self._queue_log.state():  # So no bid was lost to a rival.
                return
            else:
                await asyncio.sleep(_LOOK_SECONDS)

    async def _give_up_on_broker(self, closing: asyncio.Event) -> None:
        """Raises if the broker stays away while the worker is closing. All else waits out any outage."""
        await closing.wait()
        silence: SilenceTimer[str] = SilenceTimer(_CLOSING_SECONDS)
        while not silence.note([] if self._log.connected else ["broker"]):
            await asyncio.sleep(1)
        raise LongplayError("The broker does not answer. If this worker had a run, another will resume it.")

    def _reload(self) -> None:
        """Reads the file again if it has changed. One with a mistake leaves the last good one in force."""
        try:
            stamp = self._config.path.stat().st_mtime_ns
            if stamp != self._file_stamp:
                self._file_stamp = stamp
                self._config = config.load(self._config.path)
                self._left_until, self._file_problem = {}, ""
        except (UsageError, OSError) as error:
            if self._file_problem != str(error):
                logger.warning("%s The worker goes on with the file as it was.", error)
            self._file_problem = str(error)

    async def _report(self) -> None:
        """Logs what this worker has and what it declines, if that has changed."""
        queue, offer = await self._queue_log.state(), self._config.offer
        wanted = {str(entry.number) for entry in queue.waiting} | {slot.pair.label for slot in queue.rotation}
        self._declined = {key: reason for key, reason in self._declined.items() if key in wanted}
        report = events.WorkerReported(self._name, offer.games, offer.models, dict(self._declined))
        if queue.workers.get(self._queue_log.role) != report:
            await self._queue_log.append(report)

    async def _bid(self) -> tuple[QueueEntry, PreparedRun] | None:
        """Bids for the first thing that this machine can play, as it was checked. Returns it if it won."""
        queue = await self._queue_log.state()
        choices = [
            *((str(e.number), partial(self._for_entry, queue, copy.copy(e))) for e in queue.waiting),
            *((slot.pair.label, partial(self._for_round, queue, slot)) for slot in queue.rotation),
        ]
        for key, consider in choices:
            if found := await self._unless_declined(key, consider):
                bid, prepared = found
                playing = (await self._queue_log.append(bid)).playing
                won = [entry for entry in playing if entry.worker == self._queue_log.role]
                return (copy.copy(won[0]), prepared) if won else None
        return None

    async def _unless_declined(self, key: str, consider: Callable[[], Awaitable[Bid | None]]) -> Bid | None:
        """The bid that `consider` makes. If that raises, the entry or pair is left to others for a while."""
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

    async def _for_entry(self, queue: QueueState, entry: QueueEntry) -> Bid | None:
        if queue.refusal(entry.order):
            return None
        if entry.run is None:
            prepared = await job.prepare_order(self._home, self._log, self._config, entry.order)
        else:
            outcome = await job.outcome_of(self._log, entry.run)
            release = outcome.release(entry, "")
            if release.result in ("finished", "stopped"):
                await self._queue_log.append(release)  # A person saw to it while it waited.
                return None
            prepared = await job.prepare_order(self._home, self._log, self._config, entry.order, outcome)
            await job.check_resumable(self._log, entry.run, outcome, prepared)
        return events.QueueTaken(entry.number, entry.take + 1), prepared

    async def _for_round(self, queue: QueueState, slot: RotationSlot) -> Bid | None:
        pair, offer, rounds = slot.pair, queue.offer, slot.rounds
        if offer is None or queue.why_paused(slot, offer.caps.max_cost, offer.caps, now_ms()):
            return None
        game = self._config.games.get(pair.game)
        seed = game.seeds[rounds % len(game.seeds)] if game and game.seeds else None
        order = await order_for(self._log, Submission(pair.game, pair.model, pair.prompt, seed), offer)
        if problem := queue.refusal(order):
            raise UsageError(problem)
        if problem := queue.why_paused(slot, order.max_cost, self._config.caps, now_ms()):
            raise UsageError(f"Its own file does not allow that. {problem}")
        prepared = await job.prepare_order(self._home, self._log, self._config, order)
        return events.RotationTaken(pair, rounds + 1, order), prepared

    async def _play(self, entry: QueueEntry, prepared: PreparedRun, closing: asyncio.Event) -> None:
        assert entry.run
        cancelled, cause = asyncio.Event(), "Its processes ended before the run did."

        async def stop_reason() -> str:
            await first(closing.wait(), cancelled.wait())
            return "It was cancelled in the queue." if cancelled.is_set() else "Its worker is shutting down."

        async def while_held() -> None:
            while held := await self._still_held(entry):
                if held.cancelled:
                    cancelled.set()
                await asyncio.sleep(_LOOK_SECONDS)

        verb = "Starting" if entry.spent is None else "Resuming"
        logger.info("Entry %d: %s run %s.", entry.number, verb, entry.run)
        try:
            await first(job.play(self._home, self._log, entry, prepared, stop_reason), while_held())
        except Exception as error:  # noqa: BLE001 - It costs the entry a try, and the worker goes on.
            cause = job.explain(error)
            logger.warning("Entry %d: %s", entry.number, cause)
        if not await self._still_held(entry):
            logger.warning("Entry %d was taken from this worker while it was silent.", entry.number)
        elif await self._release(entry, cause) == "failed":
            self._left_until[str(entry.number)] = time.monotonic() + self._patience

    async def _still_held(self, taken: QueueEntry) -> QueueEntry | None:
        """An entry as it stands now, unless it has left the worker that took it."""
        now = (await self._queue_log.state()).entries.get(taken.number)
        return now if now and now.state == "playing" and now.take == taken.take else None

    async def _release(self, entry: QueueEntry, cause: str) -> str:
        """Ends a take of an entry, as its run's log calls for. Returns the release's result."""
        assert entry.run
        outcome = await job.outcome_of(self._log, entry.run)
        if outcome.start is None and entry.spent is None:
            with contextlib.suppress(RoleTakenError):  # So that a holder who wakes up cannot start it.
                await self._log.claim(entry.run, "supervisor")
            outcome = await job.outcome_of(self._log, entry.run)
        release = outcome.release(entry, job.public(cause))
        goes_on = release.result in ("handed_back", "failed")
        if goes_on and (why := await resume.obstacle(self._log, entry.run)):
            release = replace(release, result="failed", detail=f"{release.detail} {why}")
        if release.spent is not None and not outcome.spending.known:  # Only its cap bounds what it cost.
            release = replace(release, spent=max(release.spent, entry.order.max_cost))
        await self._queue_log.append(release)
        said = "a try failed" if release.result == "failed" else release.result.replace("_", " ")
        logger.info("Entry %d: %s. %s", entry.number, said, release.detail)
        return release.result

    async def _release_silent_workers(self) -> None:
        """Frees the entries of workers that are gone. A frozen one's run may play on, and keeps its entry."""
        silence: SilenceTimer[tuple[int, int]] = SilenceTimer(self._patience)
        while True:
            await asyncio.sleep(min(2, self._patience / 2))
            held = list(map(copy.copy, (await self._queue_log.state()).playing))
            answers = await asyncio.gather(*map(self._answers, held))
            missed = (one for one, alive in zip(held, answers, strict=True) if not alive)
            silent = {(one.number, one.take): one for one in missed}
            # The broker's absence is not a worker's.
            for take in sorted(silence.note(silent if self._log.connected else [])):
                await self._release(silent[take], "Its worker stopped answering.")

    async def _answers(self, entry: QueueEntry) -> bool:
        assert entry.run
        return await self._queue_log.online(entry.worker) or await is_running(self._log, entry.run)
