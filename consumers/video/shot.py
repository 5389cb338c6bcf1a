"""Shots, which an edit makes and the renderer draws."""

from typing import Literal

from msgspec import Struct

from longplay.consumers.video.scene import Scene
from longplay.projections.scorecard import Scorecard
from longplay.schemas.game import Input


class Card(Struct, frozen=True):
    """Text that is laid over the game."""

    kind: Literal["title", "thought", "notice"]
    heading: str
    text: str


class Frames(Struct, frozen=True):
    """What an emulator plays in a shot: the frames after `first`, up to `last`. If none, it shows `first`."""

    session: int  # The number of emulators that were started before this one.
    first: int
    last: int
    buttons: tuple[str, ...]  # Those that are down.


class Shot(Struct, frozen=True):
    """A stretch of the video, from `start` to `end`. It shows the game at `at` on the host's timeline."""

    start: int
    end: int
    turn: int
    at: int
    scene: Scene
    live: bool  # The game moves on from `at` at real speed, rather than standing still.
    gestures: tuple[tuple[int, Input], ...]  # The latest, with their times in the video.
    card: Card | Scorecard | None = None
    speed: float | None = None  # Of a fast-forward.
    frames: Frames | None = None  # In an edit by game time, they stand for `at`.
    span: int = 0  # In a fast-forward, how far it moves on from `at`.

    def moment(self, now: int) -> int:
        """The time on the host's timeline that it shows at that time in the video."""
        passed = now - self.start
        return self.at + (passed if self.live else passed * self.span // (self.end - self.start))
