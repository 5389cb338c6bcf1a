"""The log: read it, follow it, and append to it."""

import asyncio
import contextlib
import logging
import random
import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator
from pathlib import Path

import msgspec
from msgspec import Raw

from longplay.broker.blobs import CHUNK_BYTES, Blobs, MissingBlobError
from longplay.broker.connection import BLOBS, EVENTS, Address, ApiError, Connection, NotStoredError
from longplay.broker.cursor import Cursor
from longplay.broker.reader import Delivery, deliveries, stored
from longplay.broker.transient import OverlayChannel, Presence
from longplay.schemas import envelope
from longplay.schemas.envelope import Event, MalformedError, Record
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import Body, EpochClaimed, Lane

_WRONG_LAST = (10071, 10164)
logger = logging.getLogger("longplay")


class RoleTakenError(LongplayError):
    """Another process holds the role."""


def subjects(run: str = "*", lane: Lane | None = None, role: str = "*", kind: str = "*.*") -> str:
    """A filter for reading the log. What is not given matches everything."""
    return f"longplay.{run}.{lane or '*'}.{role}.{kind}"


@contextlib.asynccontextmanager
async def connect(
    address: Address, patience: float = 30, derived: Path | None = None
) -> AsyncIterator["Log"]:
    """The log at an address. Each request keeps trying for `patience` seconds."""
    connection = Connection(address, min(patience, 30))
    await connection.open()
    connection.patience = patience
    try:
        yield Log(connection, derived)
    finally:
        await connection.close()


class Log:
    """The events and blobs on one broker. `derived` is a folder for snapshots of views of them."""

    def __init__(self, connection: Connection, derived: Path | None = None) -> None:
        self._connection, self.derived = connection, derived
        self.blobs = Blobs(connection)
        self.presence = Presence(connection)
        self.overlay = OverlayChannel(connection)

    @property
    def connected(self) -> bool:
        return self._connection.client.is_connected

    @property
    def reconnected_at(self) -> float:
        """When a lost link last came back, by `time.monotonic`."""
        return self._connection.reconnected_at

    @property
    def server_version(self) -> str:
        version = self._connection.client.connected_server_version
        return f"{version.major}.{version.minor}.{version.patch}"

    async def raw_batches(
        self, select: str, after: int = 0, follow: bool = False, pace: float = 0, states: bool = True
    ) -> AsyncGenerator[list[Event]]:
        """All that is stored past the sequence `after`, repeated and fenced events too.

        Use `events` or a `Follower`, which drop those, unless the log itself is to be copied or checked.
        With `follow`, an empty batch says that it has caught up.
        """
        async with contextlib.aclosing(deliveries(self._connection, select, after, follow, pace)) as source:
            async for batch in source:
                events = [event for one in batch if (event := await self._decoded(one, states))]
                if events or (follow and not batch):
                    yield events

    async def events(self, select: str, cursor: Cursor | None = None) -> AsyncGenerator[Event]:
        """The events that count, from a cursor to the log's present end. The cursor moves with them."""
        cursor = cursor or Cursor()
        async with contextlib.aclosing(self.raw_batches(select, cursor.seq)) as batches:
            async for batch in batches:
                for event in filter(cursor.advance, batch):
                    yield event

    async def read(self, select: str, after: int = 0) -> list[Event]:
        """The events that count as one list, for filters that match few."""
        return [event async for event in self.events(select, Cursor(after))]

    async def last(self, select: str) -> Event | None:
        """The newest event that matches."""
        return await self._decoded(await stored(self._connection, last_by_subj=select))

    async def at(self, seq: int) -> Event | None:
        """The event at a sequence, unless it has been removed."""
        return await self._decoded(await stored(self._connection, seq=seq))

    async def _decoded(self, delivery: Delivery | None, states: bool = True) -> Event | None:
        """A message's event. One that is no event is reported and skipped."""
        if delivery is None:
            return None
        seq, subject, payload = delivery
        try:
            record, lane = envelope.decode_message(subject, payload)
            if record.spill:  # Its data was too large for a message.
                if record.spill.size > envelope.MAX_EVENT_BYTES:
                    raise MalformedError(f"its data is over {envelope.MAX_EVENT_BYTES} bytes")
                data = await self.blobs.get(record.run, record.spill)
                record = msgspec.structs.replace(record, data=Raw(data))
            return envelope.decode(record, seq, lane, states)
        except (MalformedError, MissingBlobError) as error:
            logger.warning("Skipped message %d on %a: %s", seq, subject, error)
            return None

    async def last_seq(self) -> int:
        seq: int = (await self._connection.api(f"STREAM.INFO.{EVENTS}"))["state"]["last_seq"]
        return seq

    async def usage(self) -> tuple[int, int | None]:
        """Bytes used and allowed, for whichever limit is nearest. The server's own limit cannot be asked."""
        account = await self._connection.api("INFO")
        limits = [(account["storage"], account["limits"]["max_storage"])]
        for stream in (EVENTS, BLOBS):
            info = await self._connection.api(f"STREAM.INFO.{stream}")
            limits.append((info["state"]["bytes"], info["config"]["max_bytes"]))
        known = [(used, limit) for used, limit in limits if limit > 0]
        return min(known, key=lambda pair: pair[1] - pair[0]) if known else (account["storage"], None)

    async def miscounted_bytes(self) -> int:
        """What a single server counts against its limit, beyond what its streams hold.

        Before 2.9.15, NATS goes on counting the messages of a removed run until it is restarted.
        """
        counted: int = (await self._connection.api("INFO"))["storage"]
        streams = (await self._connection.api("STREAM.LIST"))["streams"]
        held: int = sum(stream["state"]["bytes"] for stream in streams)
        return counted - held

    async def publish(
        self,
        record: Record,
        lane: str,
        headers: dict[str, str] | None = None,
        patience: float | None = None,
    ) -> int:
        """Stores one record and returns its sequence. Sending it again within two minutes stores nothing."""
        if len(record.data) > CHUNK_BYTES:
            spill = await self.blobs.put(record.run, bytes(record.data), patience)
            record = msgspec.structs.replace(record, data=Raw(b"{}"), spill=spill)
        ack = await self._connection.ask(
            envelope.subject(record, lane),
            msgspec.json.encode(record),
            {"Nats-Msg-Id": record.id} | (headers or {}),
            patience,
        )
        seq: int = ack["seq"]
        return seq

    async def claim(self, run: str, role: str, *, after: int | None = None) -> "Writer":
        """Takes the role's next epoch, which fences out its last holder. Of rivals, exactly one wins.

        With `after`, the role's last claim must be the one at that sequence; 0 stands for none.
        """
        select = subjects(run, "story", role, EpochClaimed.kind)
        previous = await self.last_claim(run, role)
        taken = RoleTakenError(f"Another process has just become the {role} of {run}.")
        if after not in (None, previous):
            raise taken
        claims = await self.read(select) if previous else []
        writer = Writer(self, run, role, 1 + max((claim.place[0] for claim in claims), default=0))
        claim = EpochClaimed(secrets.token_hex(8))
        headers = {
            "Nats-Msg-Id": claim.token,  # Rivals share the event's id, so it cannot tell them apart.
            "Nats-Expected-Last-Subject-Sequence": str(previous),
        }
        try:
            await self.publish(writer.stamp(claim), "story", headers)
        except ApiError as error:
            if error.code not in _WRONG_LAST:
                raise
            # Newer servers also say this to a retry of a claim that they stored.
            latest = await self.last(select)
            if latest is None or latest.data != claim:
                raise taken from None
        return writer

    async def last_claim(self, run: str, role: str) -> int:
        """The sequence of the role's newest claim, or 0."""
        claim = await stored(self._connection, last_by_subj=subjects(run, "story", role, EpochClaimed.kind))
        return claim[0] if claim else 0

    @contextlib.asynccontextmanager
    async def holding(self, run: str, role: str) -> AsyncIterator["Writer"]:
        """Holds a role as a lock: it waits while another process has the role and is alive."""
        while True:
            seen = await self.last_claim(run, role)
            if not await self.presence.alive(run, role):
                async with self.presence.announce(run, role):
                    try:
                        writer = await self.claim(run, role, after=seen)
                    except RoleTakenError:
                        pass  # A rival was quicker.
                    else:
                        yield writer
                        return
            await asyncio.sleep(random.uniform(0.02, 0.2))

    async def holds(self, run: str) -> bool:
        """Whether any message is stored under the run's name."""
        return await stored(self._connection, last_by_subj=f"longplay.{run}.>") is not None

    async def remove(self, run: str) -> None:
        """Deletes a run's events and blobs."""
        await self.remove_events(run, await self.last_seq())
        await self.remove_blobs(run)

    async def remove_events(self, run: str, through: int) -> None:
        """Deletes a run's events up to and with that sequence."""
        if through:
            await self._connection.api(f"STREAM.PURGE.{EVENTS}", filter=f"longplay.{run}.>", seq=through + 1)

    async def remove_blobs(self, run: str) -> None:
        await self._connection.api(f"STREAM.PURGE.{BLOBS}", filter=f"longplay-blob.{run}.>")


class Writer:
    """One epoch of one role, which appends one event at a time with no gap in its counter."""

    def __init__(self, log: Log, run: str, role: str, epoch: int) -> None:
        self.log, self.run, self.role, self.epoch = log, run, role, epoch
        self._counter = self._seq = 0
        self._lock = asyncio.Lock()
        self._unsure: tuple[Record, Lane] | None = None

    @property
    def settled(self) -> bool:
        """Whether every append so far is known to be stored, or known not to be."""
        return self._unsure is None

    def next_id(self) -> str:
        """The id of the next event. The caller must store an event with it, before any later one."""
        self._counter += 1
        return f"{self.run}:{self.role}:{self.epoch}:{self._counter - 1}"

    def give_back_id(self) -> None:
        """Frees the last id, whose event is certainly not stored."""
        self._counter -= 1

    def stamp(self, body: Body) -> Record:
        """The body as a record, with the next id and the time."""
        data = envelope.encode_data(body)
        return Record(self.next_id(), self.run, self.role, body.kind, body.v, time.time_ns() // 10**6, data)

    async def append(self, body: Body) -> tuple[str, int]:
        """Appends an event. Returns its id and sequence once the server has acknowledged it."""
        async with self._lock:
            await self.settle()
            record = self.stamp(body)
            self._unsure = (record, body.lane)
            try:
                return record.id, await self.settle()
            except NotStoredError:
                self._unsure = None
                self.give_back_id()
                raise

    async def settle(self) -> int:
        """Finishes an append that was cancelled or timed out. Returns the last append's sequence."""
        if self._unsure:
            self._seq = await self.log.publish(*self._unsure)
            self._unsure = None
        return self._seq
