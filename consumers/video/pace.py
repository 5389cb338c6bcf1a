"""The pace of an edit: how fast waits play, and how much of the paused game is shown between them.

Both depend on the whole run, so a first pass over the log adds up a `Tally`, which gives the `Pace`.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from longplay.schemas.events import CLIP_FRAME_RATE

Pause = Literal["thought", "action", "result"]  # What the video shows while the game stands still.

_MOST_STRETCHED = 2  # Footage has few frames, so it plays at no less than half of its own speed.
_PAUSE_TO_RUNNING = 1 / 3
_LEAST_PAUSES_MS = 12_000  # So that a few turns are shown whole.


@dataclass(frozen=True)
class Clip:
    """Frames that a game staged for the video. `times` are on the host's timeline."""

    times: tuple[int, ...]
    game_seconds: float  # From its first frame to its last.

    def ms(self, frames: int | None = None) -> int:
        """How long it lasts in the video, or how long its first frames do."""
        return round((len(self.times) if frames is None else frames) * 1000 / CLIP_FRAME_RATE)

    @property
    def speed(self) -> float:
        return self.game_seconds * CLIP_FRAME_RATE / max(1, len(self.times) - 1)


@dataclass(frozen=True)
class Pace:
    """By default, every pause is shown, and each wait is sped up by its own length."""

    speed: float | None = None  # Of every wait, in game seconds a second.
    clips: tuple[Clip, ...] = ()  # If there are any, they stand for all waits.
    shares: dict[Pause, float] = field(default_factory=dict)  # How much of each kind is shown.
    first_turn: int = 0  # The shares hold from this turn on.


@dataclass
class Ration:
    """Picks the pauses to show. Each is shown whole or cut, and those that are shown are evenly spread."""

    pace: Pace
    _excess: dict[Pause, float] = field(default_factory=dict)  # The ms shown beyond the share.

    def allows(self, turn: int, kind: Pause, ms: int) -> bool:
        share, excess = self.pace.shares.get(kind, 1), self._excess.get(kind, 0)
        if turn < self.pace.first_turn:
            return True
        is_shown = share > 0 and excess <= 0
        self._excess[kind] = excess + (ms if is_shown else 0) - ms * share
        return is_shown


@dataclass
class Tally:
    """What some turns of a run have to show, in ms."""

    first_turn: int = 0
    last_turn: float = math.inf
    _pauses: Counter[Pause] = field(default_factory=Counter)
    _live: int = 0
    _game: float = 0
    _real: int = 0
    _clips: list[Clip] = field(default_factory=list)
    _span: tuple[int, int] | None = None  # Of the turns, on the host's timeline.
    _counts: bool = True

    def note_moment(self, turn: int, at: int) -> None:
        """Says which turn the next additions belong to."""
        self._counts = self.first_turn <= turn <= self.last_turn
        if self._counts:
            self._span = self._span[0] if self._span else at, at

    def add_pause(self, kind: Pause, ms: int) -> None:
        if self._counts:
            self._pauses[kind] += ms

    def add_live(self, ms: int) -> None:
        """Adds time in which the running game is shown at real speed."""
        if self._counts:
            self._live += ms

    def add_game_time(self, game_ms: float, real_ms: int) -> None:
        """Adds time in which the running game is shown at the speed of waits."""
        if self._counts and game_ms:
            self._game += game_ms
            self._real += real_ms

    def add_clip(self, clip: Clip) -> None:
        self._clips.append(clip)  # It may be logged in a later turn than its own.

    def pace(self) -> Pace:
        """The pace at which the running game is most of the video.

        Four times the game time makes a video twice as long. Results are the first pauses to be cut.
        """
        start, end = self._span or (0, 0)
        clips = tuple(clip for clip in self._clips if start <= clip.times[0] <= end)
        speed = max(1, math.sqrt(self._game / 1000) / 2, self._game / max(1, self._real * _MOST_STRETCHED))
        running = self._live + (sum(clip.ms() for clip in clips) if clips else self._game / speed)
        room = max(_LEAST_PAUSES_MS, running * _PAUSE_TO_RUNNING)
        needed = self._pauses["thought"] + self._pauses["action"]
        share = min(1, room / max(1, needed))
        results = min(1, max(0, room - needed) / max(1, self._pauses["result"]))
        return Pace(speed, clips, {"thought": share, "action": share, "result": results}, self.first_turn)
