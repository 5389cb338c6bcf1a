"""Rendering a run's video from its log, in passes: one sets the pace, one plans the chapters, one draws."""

import asyncio
import contextlib
import math
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import av

from longplay.broker.source import Source
from longplay.consumers.video import mp4
from longplay.consumers.video.chapters import ChapterPlan, Reached, from_moment, merged
from longplay.consumers.video.compose import Composer, size_for
from longplay.consumers.video.edit import Editor
from longplay.consumers.video.frame_source import FrameSource
from longplay.consumers.video.game_time import GameTimeEditor
from longplay.consumers.video.mp4 import Chapter
from longplay.consumers.video.pace import Pace, Tally
from longplay.consumers.video.panels import player
from longplay.consumers.video.played_frames import Playback, PlayedFrames
from longplay.consumers.video.shot import Shot
from longplay.consumers.video.soundtrack import Soundtrack
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.events import RunStarted
from longplay.schemas.text import one_line

Progress = Callable[[float, float], None]  # The seconds of video that are done, and their total.

_MOST_KEPT_SHOTS = 4000
_PLAYED_BY = ", played by "  # In the title of every video made here, which tells it from a user's own.


@dataclass(frozen=True)
class Options:
    turns: tuple[int, int] | None = None  # The first and the last. The last may lie past the run's end.
    unedited: bool = False
    width: int = 1920
    max_seconds: float | None = None  # Of a longer video, only this much of the end.
    running: bool = False  # Whether an unfinished run is still being played, for the result card.

    def __post_init__(self) -> None:
        if not 320 <= self.width <= 3840:
            raise UsageError(f"A video cannot be {self.width} pixels wide. Choose from 320 to 3840.")
        if self.turns and not 1 <= self.turns[0] <= self.turns[1]:
            raise UsageError("Turns count from 1, and the first cannot follow the last. Try --turns 3-5.")
        if self.max_seconds is not None and not 1 <= self.max_seconds < 1e9:
            raise UsageError(f"A video cannot last {self.max_seconds:g} seconds. Allow it at least 1.")


@dataclass(frozen=True)
class Video:
    seconds: float
    width: int
    height: int
    frames: int
    chapters: int
    sound: bool


async def render(
    source: Source,
    path: Path,
    options: Options,
    progress: Progress = lambda done, total: None,
    playback: Playback | None = None,
) -> Video:
    """Writes a run's video to `path`, whole or not at all. It can be cancelled after any frame.

    With a `playback`, the pictures and the sound come from that, and not from the footage.
    """
    if path.suffix.lower() != ".mp4" or not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise UsageError(f"Cannot write {path}. Name an .mp4 file in a folder that exists.")
    if path.exists() and path.stat().st_size and _PLAYED_BY not in mp4.title_of(path):
        raise UsageError(f"{path} exists and is not a video of a run. Name another file, or delete it.")
    passes = _Passes(source, options, playback)
    start, chapters = await passes.plan()
    size, title = size_for(options.width), one_line(f"{start.game.title}{_PLAYED_BY}{player(start)}")
    try:
        async with mp4.writing(path, size, title, chapters, emulated=bool(playback)) as encoder:
            ticks = await passes.encode(start, encoder, progress)
    except av.FFmpegError as error:
        raise LongplayError(f"Cannot write {path}: {error.strerror}. Check the free space.") from None
    return Video(round(ticks / encoder.rate, 3), *size, encoder.frames, len(chapters), bool(playback))


@dataclass
class _Passes:
    """The passes over a run's log. `start` and `end` are ms of the whole run's video."""

    source: Source
    options: Options
    playback: Playback | None
    last_seq: int | None = None  # A live run goes on growing, and later passes must see no more of it.
    start: int = 0
    end: int = 0
    reached: Sequence[Reached] = ()
    pace: Pace = field(default_factory=Pace)
    kept: list[Shot] | None = None  # Every shot, if they are few enough to spare the last pass.

    def _editor(self) -> Editor:
        unedited = self.options.unedited
        return GameTimeEditor(unedited) if self.playback else Editor(unedited, self.pace)

    async def _shots(self, editor: Editor) -> AsyncGenerator[Shot]:
        """One pass over the log, as shots. The first sets `last_seq`."""
        seq = 0
        async with contextlib.aclosing(self.source.events()) as events:
            async for event in events:
                if self.last_seq is not None and event.seq > self.last_seq:
                    break
                seq = event.seq
                for shot in editor.feed(event):
                    yield shot
        self.last_seq = seq
        longest_result = round(self.options.max_seconds * 1000 / 3) if self.options.max_seconds else None
        for shot in editor.finish(self.options.running, longest_result):
            yield shot

    async def _planned_shots(self) -> AsyncGenerator[Shot]:
        if self.kept is None:
            async with contextlib.aclosing(self._shots(self._editor())) as shots:
                async for shot in shots:
                    yield shot
        for shot in self.kept or ():
            yield shot

    async def _find_pace(self) -> Pace:
        """The pass that only a game needs which is seen to run by itself."""
        editor = Editor(tally=Tally(*self.options.turns or ()))
        async with contextlib.aclosing(self._shots(editor)) as shots:
            async for _ in shots:
                start = editor.tracker.state.start
                if not (start and start.game.clock and start.game.pictures):
                    return Pace()
        return editor.tally.pace()

    async def plan(self) -> tuple[RunStarted, list[Chapter]]:
        """Finds the pace, the stretch to render and its chapters."""
        if not (self.playback or self.options.unedited):
            self.pace = await self._find_pace()
        run, editor = self.source.run, self._editor()
        plan, kept = ChapterPlan(), list[Shot]()
        async for shot in self._shots(editor):
            plan.add(shot)
            if len(kept) <= _MOST_KEPT_SHOTS:
                kept.append(shot)
        self.kept = kept if len(kept) <= _MOST_KEPT_SHOTS else None
        if (start := editor.tracker.state.start) is None:
            raise UsageError(f"Run {run} has no run.started event. Check it with `longplay verify`.")
        first, last = self.options.turns or (1, max(plan.turns))
        chosen = [chapter for number, chapter in plan.turns.items() if first <= number <= last]
        if not chosen:
            raise UsageError(f"Run {run} has no turn {first}. Its last is turn {editor.turn}.")
        self.start, self.end = chosen[0].start, chosen[-1].end
        if self.options.max_seconds:
            self.start = max(self.start, self.end - round(self.options.max_seconds * 1000))
        reached = plan.reached(editor.tracker.scorecard.achievements.results())
        self.reached = [one for one in reached if first <= max(1, one.turn) <= last]
        return start, from_moment(merged(chosen, self.reached), self.start) if editor.turn else []

    async def encode(self, start: RunStarted, encoder: mp4.Encoder, progress: Progress) -> int:
        """Encodes the frames and the sound, and returns the length in ticks."""
        lacks_cards = bool(self.playback) or self.pace.shares.get("thought", 1) < 1
        composer = Composer(start, self.options.width, self.reached, lacks_cards)
        if self.playback is None:
            async with contextlib.aclosing(FrameSource(self.source, start.game.stepped)) as footage:
                return await self._draw(footage, composer, encoder, progress)
        soundtrack = Soundtrack(encoder.write_sound)
        ticks = await self._draw(
            PlayedFrames(self.playback, soundtrack, self.start), composer, encoder, progress
        )
        soundtrack.silence_until(ticks * mp4.SAMPLE_RATE // encoder.rate)
        return ticks

    async def _draw(
        self, frames: FrameSource | PlayedFrames, composer: Composer, encoder: mp4.Encoder, progress: Progress
    ) -> int:
        """Encodes the frames, and returns the length in ticks. A still picture gets one frame a second."""
        rate = encoder.rate
        ticks = math.ceil((self.end - self.start) * rate / 1000)
        tick = written = 0
        async with contextlib.aclosing(self._planned_shots()) as shots:
            async for shot in shots:
                if shot.end <= self.start:
                    continue
                while tick < ticks and (now := self.start + tick * 1000 // rate) < shot.end:
                    frame = await frames.at(shot, now)
                    if composer.update(shot, now, frame) or tick in (written + rate, ticks - 1):
                        encoder.write(composer.image.frame(), tick)
                        written = tick
                        progress((tick + 1) / rate, ticks / rate)
                        await asyncio.sleep(0)
                    tick += 1
                await frames.leave(shot)
                if tick == ticks:
                    return ticks
        raise LongplayError(f"The log of run {self.source.run} shrank while it was rendered. Try again.")
