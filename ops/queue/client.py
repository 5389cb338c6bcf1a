"""What people do to the queue, from the command line and from the dashboard."""

import asyncio
import contextlib
import secrets
import time
from pathlib import Path
from typing import Any

from msgspec import Struct

from longplay.broker.log import Log
from longplay.consumers.catalog import is_running
from longplay.ops.queue.queue_log import QueueLog
from longplay.ops.run import prompt_store, stop
from longplay.producers.agent.prompts import DEFAULT_PROMPT
from longplay.projections.queue_overview import EntryRow, QueueOverview, overview
from longplay.schemas import events, tomlfile
from longplay.schemas.base import Count, Positive
from longplay.schemas.errors import UsageError
from longplay.schemas.text import one_line

_LOOK_SECONDS = 0.2


class Submission(Struct, frozen=True):
    """All that a person can ask for in an entry. Any other key is refused."""

    game: str
    model: str
    prompt: str = DEFAULT_PROMPT.name
    seed: events.SeedNumber | None = None
    max_turns: Count | None = None
    max_cost: Positive | None = None
    by: events.Signature = ""
    nonce: events.Signature = ""


def now_ms() -> int:
    return time.time_ns() // 10**6


async def order_for(log: Log, asked: Submission, offer: events.Offer | None) -> events.Order:
    """The order for a submission, with the caps for what it left open and the prompt's version as of now."""
    prompt = (await prompt_store.read(log)).find(asked.prompt)
    caps = offer.caps if offer else events.Caps(1)
    max_cost, max_turns = asked.max_cost or caps.max_cost, asked.max_turns or caps.max_turns
    return events.Order(asked.game, asked.model, prompt.reference, max_cost, max_turns, asked.seed)


class QueueClient:
    """Reads and changes the queue for a person. What it cannot do raises UsageError."""

    def __init__(self, log: Log, derived: Path) -> None:
        self._log = log
        self._queue_log = QueueLog(log, derived, "desk")  # What the log calls a client's role.

    async def overview(self) -> QueueOverview:
        roles = list((await self._queue_log.state()).workers)
        answers = await asyncio.gather(*map(self._queue_log.online, roles))
        online = {role for role, answered in zip(roles, answers, strict=True) if answered}
        return overview(await self._queue_log.state(), online, now_ms())

    async def prompts(self) -> list[str]:
        return (await prompt_store.read(self._log)).names

    async def offer(self, offer: events.Offer) -> None:
        await self._queue_log.append(events.QueueOffered(offer))

    async def submit(self, fields: Any) -> EntryRow:
        """Adds an entry. A submission that is sent again with its `nonce` gets the one that it has made."""
        asked = tomlfile.convert(fields, Submission, "The submission")
        nonce, queue = asked.nonce or secrets.token_hex(16), await self._queue_log.state()
        order = await order_for(self._log, asked, queue.offer)
        if not (queue.submitted(nonce) or queue.submission_refusal(order)):
            queue = await self._queue_log.append(events.QueueSubmitted(order, one_line(asked.by), nonce))
        if entry := queue.submitted(nonce):
            return await self._row(entry.number)
        raise UsageError(queue.submission_refusal(order) or "The queue changed just then. Submit it again.")

    async def cancel(self, number: int) -> EntryRow:
        """Takes an entry out, and returns once its run, if it has one, has ended."""
        entry = (await self._queue_log.state()).entries.get(number)
        if entry is None:
            raise UsageError(f"The queue has no entry {number}. `longplay queue list` shows them.")
        if entry.closed_at is not None:
            raise UsageError(f"Entry {number} is over already ({entry.state}). There is nothing to cancel.")
        await self._queue_log.append(events.QueueCancelled(number))
        while await self._is_held(number):  # Its worker stops the run.
            await asyncio.sleep(_LOOK_SECONDS)
        if entry.run and await is_running(self._log, entry.run):
            with contextlib.suppress(UsageError):  # It has not started.
                await stop.stop_run(self._log, entry.run, "It was cancelled in the queue.")
        return await self._row(number)

    async def _is_held(self, number: int) -> bool:
        """Whether a worker that answers is playing the entry."""
        entry = (await self._queue_log.state()).entries[number]
        return entry.state == "playing" and await self._queue_log.online(entry.worker)

    async def _row(self, number: int) -> EntryRow:
        return next(row for row in (await self.overview()).entries if row.entry == number)

    async def add(self, pair: events.Pair) -> None:
        """Adds a pair to the rotation. For one that is listed already, this ends its rest."""
        queue = await self._queue_log.state()
        order = await order_for(self._log, Submission(pair.game, pair.model, pair.prompt), queue.offer)
        if problem := queue.refusal(order):
            raise UsageError(problem)
        if queue.offer and queue.offer.caps.rotation_daily_cost < order.max_cost:
            raise UsageError(
                "The rotation needs a cap of its own. In the queue's file, set `rotation_daily_cost` in "
                f"[caps] to {order.max_cost:g} or more, and run `longplay queue offer` again."
            )
        await self._queue_log.append(events.RotationChanged(pair, listed=True))

    async def remove(self, pair: events.Pair) -> None:
        if pair not in [slot.pair for slot in (await self._queue_log.state()).rotation]:
            raise UsageError(f"The rotation has no pair {pair.label!r}. `longplay queue list` shows them.")
        await self._queue_log.append(events.RotationChanged(pair, listed=False))
