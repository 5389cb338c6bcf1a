"""What an emulator was fed, and what it showed. Frames count from the scenario's start, across restores."""

from longplay.schemas.base import Blob, Stats
from longplay.schemas.events.body import Body


class EmulatorStarted(Body, frozen=True):
    """A fresh emulator took over, from this checkpoint or else from the scenario's start."""

    kind = "emulator.started"
    writers = ("host",)
    save: Blob | None
    frame: int
    screen: str
    ram: str


class ControlsHeld(Body, frozen=True):
    """Once `frame` frames had passed, the controls were set so, until the next such event."""

    kind = "controls.held"
    writers = ("host",)
    frame: int
    controls: dict[str, str | bool]


class FrameShown(Body, frozen=True):
    """Hashes of the framebuffer and of the RAM once `frame` frames had passed, and the named values."""

    kind = "frame.shown"
    writers = ("host",)
    lane = "feed"
    frame: int
    screen: str
    ram: str
    values: Stats
