"""The host's events: the life of the game, its samples, and the input that it is sent."""

from typing import Any, Literal

from longplay.schemas.base import Blob, Stats, Value
from longplay.schemas.endings import Ending
from longplay.schemas.events.body import Body
from longplay.schemas.game import GameSpec, Input, SampleStatus, Standing


class HostOffered(Body, frozen=True):
    """A host waits for a run of its game.

    It is written in the scope `_host-NAME`.
    """

    kind = "host.offered"
    writers = ("host",)
    game: GameSpec


class GameOpened(Body, frozen=True):
    """The game is ready and paused.

    After a rollback, all play since the last checkpoint is gone.
    """

    kind = "game.opened"
    writers = ("host",)
    standing: Standing
    restored: bool = False
    rolled_back: bool = False
    notice: str = ""  # The model is told this with its next observation.


class GameSaved(Body, frozen=True):
    """A checkpoint was saved."""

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
    """The game is gone.

    `ending` is set if that ends the run, and `last` is the last valid sample.
    """

    kind = "game.closed"
    writers = ("host",)
    reason: str
    last: Standing | None = None
    ending: Ending | None = None


class GameFaulted(Body, frozen=True):
    """A game's own code found trouble.

    A watchdog then trips under this `name`.
    """

    kind = "game.faulted"
    writers = ("host",)
    name: str
    reason: str
    action: Literal["alert", "restart", "end"] = "end"


class GameRecovered(Body, frozen=True):
    """A game's fault is over.

    Opening the game again also ends every fault.
    """

    kind = "game.recovered"
    writers = ("host",)
    name: str


class GameNoted(Body, frozen=True):
    """A game's own code kept a record.

    The model is not told.
    """

    kind = "game.noted"
    writers = ("host",)
    topic: str
    details: dict[str, Any] = {}


class ReaderSampled(Body, frozen=True):
    """A sample of the game's state.

    It expires 1.5 s after `at`, and holds values only if its status is `ok`.
    """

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
    """A summary of the window's picture. `brightness` is that of its brightest part, from 0 to 255."""

    width: int
    height: int
    brightness: int
    digest: str


class HostChecked(Body, frozen=True):
    """The health of the game's machine, once a second."""

    kind = "host.checked"
    writers = ("host",)
    lane = "feed"
    frame: Frame | None = None
    bad_frame: str | None = None  # Why no model should be shown the window.
    game_mb: float | None = None
    free_mb: float | None = None
    blocked: str | None = None  # Why no input can be sent.


class InputSent(Body, frozen=True):
    """A click, drag or key is about to be sent.

    One without a `call_id` pauses or saves the game.
    """

    kind = "input.sent"
    writers = ("host",)
    lane = "feed"
    input: Input
    call_id: str | None = None


CLIP_FRAME_RATE = 15  # At which a clip is meant to be played.


class FootageRecorded(Body, frozen=True):
    """A few seconds of video.

    The blob is H.264 in an MP4 that plays by itself. `width` and `height` are the window's size, in
    which `input.sent` gives its points.

    A piece with `clocks` is a clip: a part of a wait that the game staged for the video, to be played
    at 15 frames a second. It may show only a part of the window, and then has that part's size.
    """

    kind = "footage.recorded"
    writers = ("host",)
    lane = "feed"
    blob: Blob
    width: int
    height: int
    times: tuple[int, ...]  # When each frame was captured, on the clock of the host's `at`.
    clocks: tuple[float, ...] = ()  # In a clip, the game seconds at each frame.


class FootageOmitted(Body, frozen=True):
    """A slim export left out a piece of footage.

    It has the id of the `footage.recorded` that it replaces, and that blob's hash and size.
    """

    kind = "footage.omitted"
    writers = ("host",)
    lane = "feed"
    digest: str
    size: int


class FeedDropped(Body, frozen=True):
    """Some feed events were never written.

    The host's buffer was full, or they came too fast.
    """

    kind = "feed.dropped"
    writers = ("host",)
    count: int
