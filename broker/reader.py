"""The one reader: a throwaway pull consumer from our own cursor, rebuilt on any gap or silence.

The client's ordered consumer can restart at sequence 1 or drop messages, and durable consumers
redeliver out of order, so neither is used.
"""

import asyncio
import base64
import contextlib
import json
import uuid
from collections.abc import AsyncGenerator
from typing import Any

from nats import errors
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

from longplay.broker.connection import EVENTS, ApiError, Connection

_NO_MESSAGE = 10037
_CREATE = f"$JS.API.CONSUMER.CREATE.{EVENTS}"
_BATCH = 500
_BATCH_BYTES = 8 * 2**20
_PULL_SECONDS = 1.0
_GRACE_SECONDS = 0.05
_SILENCE_SECONDS = 3.0

Delivery = tuple[int, str, bytes]  # Sequence, subject, payload.


async def deliveries(
    connection: Connection, subjects: str, after: int, follow: bool
) -> AsyncGenerator[list[Delivery]]:
    """Batches of the messages past `after`, each once and in order.

    An empty batch says that the reader has caught up: it ends a plain read, and comes about once a second
    to a follower with nothing to read.
    """
    end = 0 if follow else (await connection.api(f"STREAM.INFO.{EVENTS}"))["state"]["last_seq"]
    # A consumer may call itself caught up too early: on a replica that is behind, or as 2.9 miscounts.
    doubtful = True
    while follow or after < end:
        async with contextlib.aclosing(_consume(connection, subjects, after)) as batches:
            async for batch in batches:
                if doubtful and not batch:
                    last = await stored(connection, last_by_subj=subjects)
                    if doubtful := bool(last and last[0] > after):
                        continue
                if batch and not (batch := [delivery for delivery in batch if delivery[0] > after]):
                    continue  # Such a replica may also start before our cursor.
                if not follow and (not batch or batch[-1][0] >= end):
                    yield [delivery for delivery in batch if delivery[0] <= end]
                    return
                after = batch[-1][0] if batch else after
                yield batch


async def stored(connection: Connection, stream: str = EVENTS, **which: Any) -> Delivery | None:
    """One message, from the stream's leader."""
    try:
        message = (await connection.api(f"STREAM.MSG.GET.{stream}", **which))["message"]
    except ApiError as error:
        if error.code != _NO_MESSAGE:
            raise
        return None
    return message["seq"], message["subject"], base64.b64decode(message.get("data", ""))


async def _consume(connection: Connection, subjects: str, after: int) -> AsyncGenerator[list[Delivery]]:
    """Reads through one consumer, and ends when that one can no longer be trusted."""
    created = await connection.retry(_CREATE, lambda: _create(connection, subjects, after))
    reconnects = connection.reconnects
    pull = _Pull(connection, created["name"])
    try:
        await pull.open()
        caught_up = created["num_pending"] == 0
        while connection.reconnects == reconnects:
            if caught_up:
                yield []
            batch = await pull.next(wait=caught_up)
            # Judged before the yield, during which more may arrive.
            caught_up, broken = not batch or pull.pending == 0, pull.broken
            if batch:
                yield batch
            if broken:
                return
    except (errors.Error, OSError):
        return  # The link is down. The next consumer's creation waits for it, or reports it.
    finally:
        with contextlib.suppress(errors.Error, OSError):  # The server drops an idle consumer anyway.
            await pull.close()


async def _create(connection: Connection, subjects: str, after: int) -> dict[str, Any]:
    """Under a new name each time: a cluster may have put the last one on a server that has just died."""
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
    request = json.dumps({"stream_name": EVENTS, "config": config}).encode()
    return await connection.ask_once(f"{_CREATE}.{name}", request, timeout=5)


class _Pull:
    """Raw pull requests into a callback: a quarter of the CPU that the client's `fetch` takes."""

    def __init__(self, connection: Connection, consumer: str) -> None:
        self._client = connection.client
        self._consumer = consumer
        self._inbox = self._client.new_inbox()
        self._arrived: list[Delivery] = []
        self._signal = asyncio.Event()
        self._delivered = 0
        self._owed = 0  # How many messages the open request may still bring.
        self._overdue_at = 0.0
        self._subscription: Subscription | None = None
        self.pending = 1
        self.broken = False

    async def open(self) -> None:
        self._subscription = await self._client.subscribe(self._inbox, cb=self._receive)

    async def close(self) -> None:
        if self._subscription:
            await self._subscription.unsubscribe()
        await self._client.publish(f"$JS.API.CONSUMER.DELETE.{EVENTS}.{self._consumer}", reply=self._inbox)

    async def _receive(self, message: Msg) -> None:
        if message.reply.startswith("$JS.ACK."):
            tokens = message.reply.split(".")
            sequence, delivered, _, pending = tokens[5:9] if len(tokens) == 9 else tokens[7:11]
            self._delivered += 1
            if self.broken or int(delivered) != self._delivered:
                self.broken = True
            else:
                self._arrived.append((int(sequence), message.subject, message.data))
                self.pending = int(pending)
                self._owed -= 1
        else:
            status = message.headers or {}
            full = "MaxBytes" in status.get("Description", "") or "Completed" in status.get("Description", "")
            self.broken |= not full and status.get("Status") not in ("404", "408")
            # A request that brought messages may have ended on its byte limit, whatever its status says.
            self.pending = self.pending if self._owed < _BATCH else int(full)
            self._owed = 0
        self._signal.set()

    async def next(self, wait: bool) -> list[Delivery]:
        """What has arrived. Empty when the server says that it has nothing more."""
        loop = asyncio.get_running_loop()
        silent_at = loop.time() + _SILENCE_SECONDS
        while not self._arrived and not self.broken:
            if self._owed <= 0:
                limit = {"expires": int(_PULL_SECONDS * 1e9)} if wait else {"no_wait": True}
                request = json.dumps({"batch": _BATCH, "max_bytes": _BATCH_BYTES} | limit).encode()
                self._owed, self._overdue_at = _BATCH, loop.time() + _PULL_SECONDS + _GRACE_SECONDS
                await self._client.publish(
                    f"$JS.API.CONSUMER.MSG.NEXT.{EVENTS}.{self._consumer}", request, reply=self._inbox
                )
            self._signal.clear()
            try:
                async with asyncio.timeout_at(min(silent_at, self._overdue_at) if wait else silent_at):
                    await self._signal.wait()
            except TimeoutError:
                # 2.9 drops a request without a word if a message comes just as it expires. And there,
                # a consumer that vanished looks like an empty stream.
                self._owed, self.broken = 0, self.broken or loop.time() >= silent_at
                continue
            silent_at = loop.time() + _SILENCE_SECONDS
            if self._owed <= 0 and self.pending == 0:
                break
        batch, self._arrived = self._arrived, []
        return batch
