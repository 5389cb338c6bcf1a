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
from longplay.ops.queue.overview import Overview, Row, overview
from longplay.ops.queue.queue_log import QueueLog
from longplay.ops.run import prompt_store, stop
from longplay.producers.agent.prompts import DEFAULT_PROMPT
from longplay.schemas import events, tomlfile
from longplay.schemas.base import Count, Positive
from longplay.schemas.errors import UsageError
from longplay.schemas.text import one_line

_LOOK_SECONDS = 0.2


class Submission(Struct, frozen=True):
    """All that can be asked for. Any other key is refused."""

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
    """With the caps for what was left open, and with the prompt's version as of now."""
    prompt = (await prompt_store.read(log)).find(asked.prompt)
    caps = offer.caps if offer else events.Caps(1)
    return events.Order(
        asked.game,
        asked.model,
        f"{prompt.name}@{prompt.version}" if prompt.version else prompt.name,
        asked.max_cost or caps.max_cost,
        asked.max_turns or caps.max_turns,
        asked.seed,
    )


class QueueClient:
    def __init__(self, log: Log, derived: Path) -> None:
        self._log, self._line = log, QueueLog(log, derived, "desk")

    async def overview(self) -> Overview:
        roles = list((await self._line.state()).workers)
        answers = await asyncio.gather(*map(self._line.online, roles))
        online = {role for role, answered in zip(roles, answers, strict=True) if answered}
        return overview(await self._line.state(), online, now_ms())

    async def prompts(self) -> list[str]:
        shelf = await prompt_store.read(self._log)
        return [DEFAULT_PROMPT.name, *sorted(shelf.versions.keys() - shelf.archived)]

    async def offer(self, offer: events.Offer) -> None:
        await self._line.append(events.QueueOffered(offer))

    async def submit(self, fields: Any) -> Row:
        """A submission that is sent again with its `nonce` gets the entry that it has made."""
        asked = tomlfile.convert(fields, Submission, "The submission")
        nonce, board = asked.nonce or secrets.token_hex(16), await self._line.state()
        order = await order_for(self._log, asked, board.offer)
        if not (board.submitted(nonce) or board.submission_refusal(order)):
            board = await self._line.append(events.QueueSubmitted(order, one_line(asked.by), nonce))
        if entry := board.submitted(nonce):
            return await self._row(entry.number)
        raise UsageError(board.submission_refusal(order) or "The queue changed just then. Submit it again.")

    async def cancel(self, number: int) -> Row:
        """Returns once its run, if it has one, has ended."""
        if (entry := (await self._line.state()).entries.get(number)) is None:
            raise UsageError(f"The queue has no entry {number}. `longplay queue list` shows them.")
        if entry.closed_at is not None:
            raise UsageError(f"Entry {number} is over already ({entry.state}). There is nothing to cancel.")
        await self._line.append(events.QueueCancelled(number))
        while await self._is_held(number):  # Its worker stops the run.
            await asyncio.sleep(_LOOK_SECONDS)
        if entry.run and await is_running(self._log, entry.run):
            with contextlib.suppress(UsageError):  # It has not started.
                await stop.stop_run(self._log, entry.run, "It was cancelled in the queue.")
        return await self._row(number)

    async def _is_held(self, number: int) -> bool:
        """Whether a worker that answers is playing the entry."""
        entry = (await self._line.state()).entries[number]
        return entry.state == "playing" and await self._line.online(entry.worker)

    async def _row(self, number: int) -> Row:
        return next(row for row in (await self.overview()).entries if row.entry == number)

    async def add(self, pair: events.Pair) -> None:
        """For a pair that is listed already, this ends its rest."""
        board = await self._line.state()
        order = await order_for(self._log, Submission(pair.game, pair.model, pair.prompt), board.offer)
        if problem := board.refusal(order):
            raise UsageError(problem)
        if board.offer and board.offer.caps.rotation_daily_cost < order.max_cost:
            raise UsageError(
                "The rotation needs a cap of its own. In the queue's file, set `rotation_daily_cost` in "
                f"[caps] to {order.max_cost:g} or more, and run `longplay queue offer` again."
            )
        await self._line.append(events.RotationChanged(pair, listed=True))

    async def remove(self, pair: events.Pair) -> None:
        if pair not in [seat.pair for seat in (await self._line.state()).rotation]:
            raise UsageError(f"The rotation has no pair {pair.label!r}. `longplay queue list` shows them.")
        await self._line.append(events.RotationChanged(pair, listed=False))
