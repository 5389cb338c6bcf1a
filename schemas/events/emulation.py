"""An emulator's inputs and frames. Frames count from the scenario's start, across restores."""

from longplay.schemas.base import Blob, Stats
from longplay.schemas.events.body import Body


class EmulatorStarted(Body, frozen=True):
    """A fresh emulator started.

    It goes on from the checkpoint `save`, or else from the scenario's start.
    """

    kind = "emulator.started"
    writers = ("host",)
    save: Blob | None
    frame: int
    screen: str
    ram: str


class ControlsHeld(Body, frozen=True):
    """An emulator's controls changed.

    They took hold once `frame` frames had passed, and stay until the next such event.
    """

    kind = "controls.held"
    writers = ("host",)
    frame: int
    controls: dict[str, str | bool]


class FrameShown(Body, frozen=True):
    """The hashes and named values of an emulator's frame.

    `screen` and `ram` are hashes, taken once `frame` frames had passed.
    """

    kind = "frame.shown"
    writers = ("host",)
    lane = "feed"
    frame: int
    screen: str
    ram: str
    values: Stats
