"""Reading the stream: a throwaway pull consumer from our own cursor, rebuilt on any gap or silence.

The client's ordered consumer can restart at sequence 1 or drop messages, and durable consumers
redeliver out of order, so neither is used.
"""

import asyncio
import base64
import contextlib
import math
import uuid
from collections.abc import AsyncGenerator
from typing import Any

from msgspec import json
from nats import errors

from longplay.broker.connection import EVENTS, ApiError, Connection
from longplay.broker.wire import status_of

_NO_MESSAGE = 10037
_CREATE = f"$JS.API.CONSUMER.CREATE.{EVENTS}"
_BATCH = 500
_BATCH_BYTES = 8 * 2**20
_PULL_SECONDS = 1.0
_GRACE_SECONDS = 0.05
_SILENCE_SECONDS = 3.0

Delivery = tuple[int, str, bytes]  # Sequence, subject, payload.


async def deliveries(
    connection: Connection, subjects: str, after: int, follow: bool, pace: float = 0
) -> AsyncGenerator[list[Delivery]]:
    """Batches of the messages past `after`, each once and in order.

    An empty batch says that the reader has caught up: it ends a plain read, and comes about once a second
    to a follower with nothing to read. With `pace`, a follower that has caught up lets so many seconds'
    messages gather: waking for each costs several times what reading it does.
    """
    end = 0 if follow else (await connection.api(f"STREAM.INFO.{EVENTS}"))["state"]["last_seq"]
    # A consumer may call itself caught up too early: on a replica that is behind, or as 2.9 miscounts.
    doubtful, newest = True, math.inf
    while follow or after < end:
        async with contextlib.aclosing(_consume(connection, subjects, after, pace)) as batches:
            async for batch in batches:
                if doubtful and not batch:
                    if after < newest:  # Asked again only if that one has not come: it may have been removed.
                        last = await stored(connection, last_by_subj=subjects)
                        newest = last[0] if last else 0
                    doubtful = after < newest
                    if doubtful:
                        continue
                new = [delivery for delivery in batch if delivery[0] > after]
                if batch and not new:
                    continue  # Such a replica may also start before our cursor.
                if not follow and (not new or new[-1][0] >= end):
                    yield [delivery for delivery in new if delivery[0] <= end]
                    return
                if new:
                    after = new[-1][0]
                yield new


async def stored(connection: Connection, stream: str = EVENTS, **which: Any) -> Delivery | None:
    """One message, from the stream's leader."""
    try:
        message = (await connection.api(f"STREAM.MSG.GET.{stream}", **which))["message"]
    except ApiError as error:
        if error.code != _NO_MESSAGE:
            raise
        return None
    return message["seq"], message["subject"], base64.b64decode(message.get("data", ""))


async def _consume(
    connection: Connection, subjects: str, after: int, pace: float
) -> AsyncGenerator[list[Delivery]]:
    """Reads through one consumer, and ends when that one can no longer be trusted."""
    created = await connection.retry(_CREATE, lambda: _create(connection, subjects, after))
    reconnects = connection.reconnects
    caught_up, busy = created["num_pending"] == 0, False
    try:
        async with _Pull(connection, created["name"], gathers=pace > 0) as pull:
            while connection.reconnects == reconnects:
                if caught_up:
                    yield []
                resting = caught_up and busy and pace > 0
                if resting:
                    await asyncio.sleep(pace)
                batch = await pull.next(wait=caught_up and not resting)
                # Judged before the yield, during which more may arrive.
                caught_up = not batch or pull.pending == 0
                broken, busy = pull.broken, bool(batch)
                if batch:
                    yield batch
                if broken:
                    return
    except (errors.Error, OSError):
        return  # The link is down. The next consumer's creation waits for it, or reports it.


async def _create(connection: Connection, subjects: str, after: int) -> dict[str, Any]:
    """Creates a consumer. Each try has a new name, as the last may be on a server that has just died."""
    name = uuid.uuid4().hex
    config = {
        "name": name,
        "filter_subject": subjects,
        "deliver_policy": "by_start_sequence",
        "opt_start_seq": after + 1,
        "ack_policy": "none",
        "inactive_threshold": 30 * 10**9,
        "mem_storage": True,
        "num_replicas": 1,
    }
    request = json.encode({"stream_name": EVENTS, "config": config})
    return await connection.ask_once(f"{_CREATE}.{name}", request, timeout=5)


class _Pull:
    """Raw pull requests into a callback: a tenth of the CPU that the client's `fetch` takes.

    With `gathers`, a request that waits asks for one message only, so that nothing arrives between requests.
    """

    def __init__(self, connection: Connection, consumer: str, gathers: bool) -> None:
        self._client, self._consumer, self._gathers = connection.client, consumer, gathers
        self._loop = asyncio.get_running_loop()
        self._inbox = self._client.new_inbox()
        self._arrived: list[Delivery] = []
        self._signal: asyncio.Future[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._delivered = self._asked = 0
        self._owed = 0  # How many messages the open request may still bring.
        self._bytes = 0  # That it has brought.
        self._overcount = 0  # NATS 2.9 may count messages as pending that it will never deliver.
        self._heard = self._overdue = False
        self.pending = 1  # How many messages the server still has for this consumer.
        self.broken = False  # A message was missed, or the consumer has gone.

    async def __aenter__(self) -> "_Pull":
        self._subscription = await self._client.handle(self._inbox, self._receive)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._set_timer(None)
        with contextlib.suppress(errors.Error, OSError):  # The server drops an idle consumer anyway.
            await self._client.stop_handling(self._subscription)
            delete = f"$JS.API.CONSUMER.DELETE.{EVENTS}.{self._consumer}"
            await self._client.publish(delete, reply=self._inbox)

    def _receive(self, subject: bytes, reply: bytes, headers: bytes, payload: bytes) -> None:
        if reply:  # A message, whose reply subject has its numbers. Newer servers put two more names first.
            tokens = reply.split(b".")
            sequence, delivered, _, pending = tokens[5:9] if len(tokens) == 9 else tokens[7:11]
            self._delivered += 1
            if self.broken or int(delivered) != self._delivered:
                self.broken = True
            else:
                self._arrived.append((int(sequence), subject.decode(errors="replace"), payload))
                self.pending = max(0, int(pending) - self._overcount)
                self._owed -= 1
                self._bytes += len(payload)
        else:
            self._end_request(status_of(headers))
        self._heard = True
        self._wake()

    def _end_request(self, status: bytes) -> None:
        full = b"MaxBytes" in status or b"Completed" in status
        if not (full or status.startswith((b"404", b"408"))):
            self.broken = True
        if self._owed >= self._asked:
            self.pending = 1 if full else 0
        elif not full and self._bytes < _BATCH_BYTES / 2:  # Else the byte limit may have ended it, unsaid.
            self._overcount += self.pending
            self.pending = 0
        self._owed = 0

    def _wake(self, overdue: bool = False) -> None:
        if overdue:
            self._overdue = True
        if self._signal and not self._signal.done():
            self._signal.set_result(None)

    def _set_timer(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None if seconds is None else self._loop.call_later(seconds, self._wake, True)
        self._heard = self._overdue = False

    async def _ask(self, wait: bool) -> None:
        self._owed = self._asked = 1 if wait and self._gathers else _BATCH
        self._bytes = 0
        limit = {"expires": int(_PULL_SECONDS * 1e9)} if wait else {"no_wait": True}
        request = json.encode({"batch": self._asked, "max_bytes": _BATCH_BYTES} | limit)
        self._set_timer(_PULL_SECONDS + _GRACE_SECONDS if wait else _SILENCE_SECONDS)
        next_ = f"$JS.API.CONSUMER.MSG.NEXT.{EVENTS}.{self._consumer}"
        await self._client.publish(next_, request, reply=self._inbox)

    async def next(self, wait: bool) -> list[Delivery]:
        """What has arrived. Empty when the server says that it has nothing more."""
        silent_at = self._loop.time() + _SILENCE_SECONDS
        while not self._arrived and not self.broken:
            if self._owed > 0 and self._overdue:
                if self._heard and not wait:  # A slow link is still bringing it.
                    self._set_timer(_SILENCE_SECONDS)
                else:
                    # 2.9 drops a request without a word if a message comes just as it expires. And there,
                    # a consumer that vanished looks like an empty stream.
                    self._owed = 0
                    self.broken = self._loop.time() >= silent_at
                continue
            if self._owed <= 0:
                await self._ask(wait)
            self._signal = self._loop.create_future()
            await self._signal
            if self._owed <= 0 and self.pending == 0:
                break
        batch, self._arrived = self._arrived, []
        return batch
