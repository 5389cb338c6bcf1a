"""How the host's threads, and a game's own code, hand events and errors to the host's event loop."""

import asyncio
import sqlite3
import time

from longplay.producers.host.outbox import Outbox
from longplay.schemas import envelope, events
from longplay.schemas.errors import LongplayError

MODEL_FACING = False


class BadPostError(LongplayError):
    """A game posted an event that its host cannot publish."""


def check_post(body: events.Body) -> None:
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

    def post(self, body: events.Body) -> None:
        self.loop.call_soon_threadsafe(self._queue, body, time.time_ns() // 10**6)

    def post_for_game(self, body: events.Body) -> None:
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

    def _queue(self, body: events.Body, at: int) -> None:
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
