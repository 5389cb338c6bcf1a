"""The host's way into the log: a queue on disk, delivered in order, that outlasts outages and the host."""

import asyncio
import logging
import sqlite3
import time
from pathlib import Path
from typing import NoReturn

from msgspec import Raw

from longplay.broker.connection import DeniedError
from longplay.broker.log import Log, Writer
from longplay.schemas import envelope, events
from longplay.schemas.envelope import Record
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import Body

MODEL_FACING = False
_FORMAT = 1
_ROW_BYTES = 100  # What a row takes beside its data and its blob.
logger = logging.getLogger("longplay")


class Outbox:
    """The queue of the host's events. Use it from the event loop only.

    Past `max_bytes`, or `max_rate` events a second, feed events are counted and dropped. Story events never
    are. An event gets its id only when its turn comes, so what is dropped leaves no gap in the counter.
    Once the broker denies an event, it and all behind it stay on disk for the next host.
    """

    writer: Writer

    def __init__(
        self, log: Log, run: str, path: Path, max_bytes: int = 256 * 2**20, max_rate: int = 2000
    ) -> None:
        self._log, self._run, self._path = log, run, path
        self._max_bytes, self._max_rate = max_bytes, max_rate
        self._db = sqlite3.connect(path, isolation_level=None)
        if self._db.execute("PRAGMA user_version").fetchone()[0] > _FORMAT:
            raise LongplayError(f"{path} was written by a newer Longplay. Upgrade Longplay.")
        self._db.executescript(
            f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA user_version = {_FORMAT};
            CREATE TABLE IF NOT EXISTS queue
                (n INTEGER PRIMARY KEY, epoch, id, lane, kind, v, at, data, blob)"""
        )
        self._waiting: int = self._db.execute("SELECT count(*) FROM queue").fetchone()[0]
        self._bytes = self._dropped = 0
        self._second = self._posts_this_second = 0
        self._posted = asyncio.Event()
        self._sending = asyncio.Lock()
        self._denied: DeniedError | None = None

    async def claim(self) -> None:
        """Becomes the run's host, and takes over what the last host on this machine left undelivered."""
        if self._db.execute("SELECT 1 FROM queue WHERE id IS NOT NULL").fetchone():
            # It may be stored already, so it keeps its id, and goes while that id's epoch is current.
            try:
                await self._publish_next()
            except DeniedError:  # The next try raises it, once there is an epoch in which to report it.
                self._forget_id()
        self.writer = await self._log.claim(self._run, "host")
        epoch = self.writer.epoch
        overtaken = self._db.execute("DELETE FROM queue WHERE epoch != ?", (epoch - 1,)).rowcount
        if overtaken:
            logger.warning("Discarded %d undelivered events: another host has run the game since.", overtaken)
            self._dropped, self._waiting = overtaken, self._waiting - overtaken
        self._db.execute("UPDATE queue SET epoch = ?", (epoch,))
        self._bytes = self._db.execute(
            "SELECT total(length(data) + length(blob) + ?) FROM queue", (_ROW_BYTES,)
        ).fetchone()[0]

    def post(self, body: Body, blob: bytes = b"", at: int | None = None) -> None:
        """Queues an event, and the bytes of the blob that it names."""
        data = bytes(envelope.encode_data(body))
        size = len(data) + len(blob) + _ROW_BYTES
        if body.lane == "feed" and (self._too_fast() or self._bytes + size > self._max_bytes):
            self._dropped += 1
            return
        if dropped := self._dropped:
            self._dropped = 0
            self.post(events.FeedDropped(dropped))
        is_next = self.writer.settled and not (self._waiting or self._sending.locked())
        name = self.writer.next_id() if is_next else None  # Naming it now saves a write.
        at = at or time.time_ns() // 10**6
        try:
            self._db.execute(
                "INSERT INTO queue VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                (self.writer.epoch, name, body.lane, body.kind, body.v, at, data, blob),
            )
        except sqlite3.Error:
            if name:
                self.writer.give_back_id()
            raise
        self._bytes += size
        self._waiting += 1
        self._posted.set()

    async def confirm(self, body: Body) -> int:
        """Appends an event after all that is queued, without queueing it. Returns its sequence."""
        async with self._sending:
            await self._send(self._waiting)
            _, seq = await self.writer.append(body)
            return seq

    async def skip_queue(self, body: Body) -> None:
        """Appends an event ahead of a queue that the broker has denied."""
        async with self._sending:
            await self.writer.append(body)

    async def deliver(self) -> NoReturn:
        """Delivers events as they are queued, until it is cancelled."""
        while True:
            self._posted.clear()
            while self._waiting:
                async with self._sending:  # One at a time, so that a `confirm` need not wait for later ones.
                    await self._send(min(1, self._waiting))
            await self._posted.wait()

    async def flush(self) -> None:
        """Delivers what is queued now."""
        async with self._sending:
            await self._send(self._waiting)

    def close(self) -> None:
        self._db.close()
        if not self._waiting:
            self._path.unlink()

    def _too_fast(self) -> bool:
        second = int(time.monotonic())
        if second != self._second:
            self._second, self._posts_this_second = second, 0
        self._posts_this_second += 1
        return self._posts_this_second > self._max_rate

    async def _send(self, count: int) -> None:
        """Publishes the first `count` events of the queue."""
        for _ in range(count):
            if self._denied:
                raise self._denied
            try:
                await self._publish_next()
            except DeniedError as error:
                self._denied = error
                if self._forget_id():
                    self.writer.give_back_id()
                raise

    def _forget_id(self) -> bool:
        """Takes its id from the first event, which was not stored. Returns whether it had one."""
        return self._db.execute("UPDATE queue SET id = NULL WHERE id IS NOT NULL").rowcount > 0

    async def _publish_next(self) -> None:
        row = self._db.execute("SELECT * FROM queue ORDER BY n LIMIT 1").fetchone()
        if row is None:
            self._waiting = 0  # A frozen host has thawed, or been taken over, on this machine.
            return
        number, _, name, lane, kind, v, at, data, blob = row
        if blob:
            await self._log.blobs.put(self._run, blob)
        if name is None:
            await self.writer.settle()
            name = self.writer.next_id()
            self._db.execute("UPDATE queue SET id = ? WHERE n = ?", (name, number))
        await self._log.publish(Record(name, self._run, "host", kind, v, at, Raw(data)), lane)
        self._db.execute("DELETE FROM queue WHERE n = ?", (number,))
        self._bytes -= len(data) + len(blob) + _ROW_BYTES
        self._waiting -= 1


class BadPostError(LongplayError):
    """A game posted an event that its host cannot publish."""


def check_post(body: Body) -> None:
    """Raises BadPostError unless a game may post this event, whichever user the host signs in as."""
    if type(body) not in events.written_by("host"):
        kind = getattr(body, "kind", type(body).__name__)
        raise BadPostError(
            f"The game posted {kind}, which a host may not write. "
            "Post game.noted, game.faulted or game.recovered in its place."
        )
    try:
        envelope.encode_data(body)
    except (LongplayError, TypeError) as error:
        raise BadPostError(f"The game posted an event that cannot be stored. {error}") from None


class Poster:
    """The way into the outbox from any thread. Once it is `closed`, what comes is dropped."""

    def __init__(self, outbox: Outbox) -> None:
        self.loop, self.closed = asyncio.get_running_loop(), False
        self._outbox = outbox
        self._errors = asyncio.Queue[Exception]()

    def post(self, body: Body) -> None:
        self.loop.call_soon_threadsafe(self._queue, body, time.time_ns() // 10**6)

    def post_for_game(self, body: Body) -> None:
        """What a game gets as `Launch.post`."""
        try:
            check_post(body)
        except BadPostError as error:
            self.fail(error)
        else:
            self.post(body)

    def fail(self, error: Exception) -> None:
        """Reports an error that ends this game."""
        self.loop.call_soon_threadsafe(self._errors.put_nowait, error)

    async def raise_first_error(self) -> None:
        raise await self._errors.get()

    def _queue(self, body: Body, at: int) -> None:
        if self.closed:
            return
        try:
            self._outbox.post(body, at=at)
        except LongplayError as error:
            if isinstance(body, events.ReaderSampled):
                self._outbox.post(events.ReaderSampled("unavailable", reason=str(error)), at=at)
            else:
                self.fail(error)
        except sqlite3.Error as error:
            self.fail(LongplayError(f"The host cannot buffer events: {error}. Free disk space."))
