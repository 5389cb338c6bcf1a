"""What the game host sees and does."""

from typing import Any, Literal

from longplay.schemas.base import Blob, Stats, Value
from longplay.schemas.endings import Ending
from longplay.schemas.events.body import Body
from longplay.schemas.game import (
    GameSpec,
    Input,
    SampleStatus,
    Standing,
)


class HostOffered(Body, frozen=True):
    """A host waits for a run of its game. In the scope `_host-NAME`."""

    kind = "host.offered"
    writers = ("host",)
    game: GameSpec


class GameOpened(Body, frozen=True):
    """The game is ready and paused. After a rollback, play since the last checkpoint is gone."""

    kind = "game.opened"
    writers = ("host",)
    standing: Standing
    restored: bool = False
    rolled_back: bool = False
    notice: str = ""  # The model is told this with its next observation.


class GameSaved(Body, frozen=True):
    """A checkpoint: the game's own save."""

    kind = "game.saved"
    writers = ("host",)
    save: Blob
    standing: Standing


class GamePaused(Body, frozen=True):
    """The host paused the game by itself."""

    kind = "game.paused"
    writers = ("host",)
    reason: str


class GameClosed(Body, frozen=True):
    """The game is gone. `ending` is set if that ends the run; `last` is the last valid sample."""

    kind = "game.closed"
    writers = ("host",)
    reason: str
    last: Standing | None = None
    ending: Ending | None = None


class GameFaulted(Body, frozen=True):
    """A game's own code found trouble that only it can know. A watchdog then trips, under this `name`."""

    kind = "game.faulted"
    writers = ("host",)
    name: str
    reason: str
    action: Literal["alert", "restart", "end"] = "end"


class GameRecovered(Body, frozen=True):
    """The fault of this name is over. Opening the game again ends all of them."""

    kind = "game.recovered"
    writers = ("host",)
    name: str


class GameNoted(Body, frozen=True):
    """Something that a game's own code saw and that is worth keeping. The model is not told."""

    kind = "game.noted"
    writers = ("host",)
    topic: str
    details: dict[str, Any] = {}


class ReaderSampled(Body, frozen=True):
    """One look at the game. It expires 1.5 s after `at`. Unless `ok`, it holds no values."""

    kind = "reader.sampled"
    writers = ("host",)
    lane = "feed"
    status: SampleStatus
    clock: float | None = None
    paused: bool | None = None
    stats: Stats = {}
    state: dict[str, Any] = {}
    game_over: bool = False
    reason: str = ""


class Frame(Value, frozen=True):
    """A window's picture in brief. `brightness` is that of its brightest part, from 0 to 255."""

    width: int
    height: int
    brightness: int
    digest: str


class HostChecked(Body, frozen=True):
    """The game machine's health, once a second."""

    kind = "host.checked"
    writers = ("host",)
    lane = "feed"
    frame: Frame | None = None
    bad_frame: str | None = None  # Why no model should be shown the window.
    game_mb: float | None = None
    free_mb: float | None = None
    blocked: str | None = None  # Why no input can be sent.


class InputSent(Body, frozen=True):
    """The host is about to send a gesture, for a call or, without one, to pause or save."""

    kind = "input.sent"
    writers = ("host",)
    lane = "feed"
    input: Input
    call_id: str | None = None


class FootageRecorded(Body, frozen=True):
    """A few seconds of the window, whose size this gives, as H.264 in an MP4 that plays by itself."""

    kind = "footage.recorded"
    writers = ("host",)
    lane = "feed"
    blob: Blob
    width: int
    height: int
    times: tuple[int, ...]  # When each frame was captured, on the clock of the host's `at`.


class FeedDropped(Body, frozen=True):
    """This many feed events were never written: the host's buffer was full, or they came too fast."""

    kind = "feed.dropped"
    writers = ("host",)
    count: int
