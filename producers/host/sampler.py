"""The sampler: a game's reader and health check, each on its own thread, so that no tool holds them up."""

import math
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import psutil

from longplay.broker.system.polling import poll
from longplay.producers.game import GameExitedError, Reading, Session, UnreadableError
from longplay.producers.host import pictures
from longplay.schemas.events import Body, Frame, HostChecked, ReaderSampled
from longplay.schemas.game import Standing
from longplay.schemas.text import encodable, storable

if TYPE_CHECKING:
    from PIL.Image import Image

SAMPLE_SECONDS = 0.1
EXPIRY_SECONDS = 1.5
_SLOWEST_READ_SECONDS = 1.0
_PHASE_SAMPLES = 3


def standing_of(reading: Reading) -> Standing:
    """A reading as the log stores it. A stat that is not a finite number is unknown."""
    stats: dict[str, float] = {}
    for name, value in reading.stats.items():
        if isinstance(value, int):
            stats[encodable(name)] = int(value)  # It may be a bool.
        elif isinstance(value, float) and math.isfinite(value):
            stats[encodable(name)] = value
    return Standing(reading.clock, bool(reading.paused), stats, bool(reading.game_over), reading.fault)


class Sampler:
    """Reads one open game, and logs each sample and each check of its window and its machine.

    `post` gets each event, and `fail` the error that ends the game. Both are called from any thread.
    """

    def __init__(
        self,
        session: Session,
        post: Callable[[Body], None],
        fail: Callable[[Exception], None],
        local_stop: Callable[[], str | None],
    ) -> None:
        self._session, self._post, self._fail, self.stopped_locally = session, post, fail, local_stop
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._latest: tuple[float, Reading] | None = None
        self.last_valid: Reading | None = None  # However old: only for scoring a game that has gone.
        self._in_phase = 0  # Valid samples in a row.
        self.size: tuple[int, int] | None = None  # Of the window, when it was first seen.

    def start(self, sample_seconds: float) -> None:
        self.repeat(self.sample, sample_seconds)
        self.repeat(self._check, 1.0)

    def repeat(self, work: Callable[[], object], period: float) -> None:
        """Calls `work` every `period` seconds, on a thread of its own, until the sampler is closed."""
        threading.Thread(target=self._loop, args=(work, period), daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _loop(self, work: Callable[[], object], period: float) -> None:
        due = time.monotonic()
        try:
            while not self._closed.wait(max(0, due - time.monotonic())):
                work()
                due = max(due + period, time.monotonic())
        except Exception as error:  # noqa: BLE001 - The host's main task raises it.
            if not self._closed.is_set():
                self._fail(error)

    @property
    def fresh(self) -> Reading | None:
        """The newest sample, if it was valid and has not expired."""
        latest = self._latest
        return latest[1] if latest and time.monotonic() - latest[0] < EXPIRY_SECONDS else None

    @property
    def phase(self) -> str | None:
        """The game's phase, once several samples in a row have shown it."""
        now = self.fresh
        return now.phase if now and self._in_phase >= _PHASE_SAMPLES else None

    def sample(self) -> Reading | None:
        """Reads the game and logs what came of it."""
        with self._lock:
            began = time.monotonic()
            try:
                reading = self._session.read()
                took = time.monotonic() - began
                if took > _SLOWEST_READ_SECONDS:
                    raise UnreadableError("stale", f"The read took {took:.1f} s.")
            except UnreadableError as error:
                self._latest = None
                self._log(ReaderSampled(error.status, reason=str(error)))
                return None
            except GameExitedError as error:
                self._latest = None
                self._log(ReaderSampled("exited", reason=str(error)))
                raise
            same = self.last_valid is not None and self.last_valid.phase == reading.phase
            self._in_phase = self._in_phase + 1 if same else 1
            self._latest, self.last_valid = (began, reading), reading
            now, state = standing_of(reading), storable(reading.state)
            self._log(ReaderSampled("ok", now.clock, now.paused, now.stats, state, now.game_over))
            return reading

    def sample_until_valid(self, seconds: float = 3) -> Reading | None:
        return poll(self.sample, seconds, SAMPLE_SECONDS)

    def look(self) -> "tuple[Image | None, Frame | None, str | None]":
        """The window's picture, its summary, and what is wrong with it."""
        try:
            image = self._session.capture()
        except UnreadableError as error:
            return None, None, str(error)
        if image is None:
            return None, None, None
        frame = pictures.summary(image)
        self.size = self.size or image.size
        return image, frame, pictures.flaw(frame, self.size, self._session.can_be_black)

    def blocked(self) -> str | None:
        """Why no input could be sent just now."""
        return self.stopped_locally() or self._session.blocked()

    def _check(self) -> None:
        _, frame, flaw = self.look()
        free_mb = round(psutil.virtual_memory().available / 2**20)
        self._log(HostChecked(frame, flaw, self._game_mb(), free_mb, self.blocked()))

    def _game_mb(self) -> int | None:
        """The memory of the game and its children. A game with no process of its own lives in the host's."""
        try:
            game = psutil.Process(self._session.pid)
            return round(sum(one.memory_info().rss for one in (game, *game.children(recursive=True))) / 2**20)
        except psutil.Error:
            return None

    def _log(self, body: Body) -> None:
        if not self._closed.is_set():
            self._post(body)
