"""A run's video. An emulated run is played again from its inputs, for every frame and for its sound."""

import asyncio
import bisect
import contextlib
import dataclasses
import logging
from pathlib import Path

from PIL import Image

from longplay.broker.blobs import MissingBlobError
from longplay.broker.source import Source
from longplay.consumers.video.render import Options, Progress, Video, render
from longplay.producers.backends.emulator.machine import Machine
from longplay.projections.lifecycle import Lifecycle
from longplay.replay.frames import FindGame, same_game
from longplay.schemas import events
from longplay.schemas.base import Blob
from longplay.schemas.errors import LongplayError, UsageError

_WORTH_A_LOAD = 600  # Frames that a checkpoint must save.
logger = logging.getLogger("longplay")


class _PlaybackError(LongplayError):
    """The run cannot be played again as it was logged."""


async def render_run(
    source: Source,
    path: Path,
    options: Options,
    find_game: FindGame,
    progress: Progress = lambda done, total: None,
    must_replay: bool = False,
) -> Video:
    """Writes a run's video.

    If an emulated run cannot be played again, it warns and uses the footage, or raises if it `must_replay`.
    """
    start = (await source.fold(Lifecycle())).start
    if start and start.game.is_emulated:
        try:
            with contextlib.closing(_Playback(source, start, find_game)) as playback:
                return await render(source, path, options, progress, playback)
        except _PlaybackError as error:
            if must_replay:
                raise UsageError(f"Run {source.run} cannot be played again for its video. {error}") from None
            lack = "has no sound, and only the few frames that were recorded"
            logger.warning("The video of %s %s. %s", source.run, lack, error)
    return await render(source, path, options, progress)


@dataclasses.dataclass
class _Session:
    """What the log holds of one emulator."""

    save: Blob | None
    inputs: list[events.ControlsHeld] = dataclasses.field(default_factory=list)
    hashes: dict[int, tuple[str, str]] = dataclasses.field(default_factory=dict)  # Of the screen and the RAM.
    checkpoints: list[tuple[int, Blob]] = dataclasses.field(default_factory=list)  # Each with its frame.


class _Playback:
    """A `Playback` that checks each logged frame on its way, so that a video never shows another game."""

    def __init__(self, source: Source, start: events.RunStarted, find_game: FindGame) -> None:
        try:
            self._game = same_game(start, find_game)
        except UsageError as error:
            raise _PlaybackError(str(error)) from None
        self._source, self._start = source, start
        self._sessions: list[_Session] = []
        self._session: _Session | None = None
        self._machine: Machine | None = None

    async def seek(self, session: int, frame: int) -> None:
        # Not read earlier: of a live run, this must hold all that the video's first pass has seen.
        self._sessions = self._sessions or await self._read_sessions()
        try:
            machine = await self._machine_near(self._sessions[session], frame)
        except LongplayError as error:
            raise _PlaybackError(str(error)) from None
        while machine.frame < frame:
            self._step()
            await asyncio.sleep(0)

    def step(self) -> bytes:
        sound = self._step().sound()
        return sound.samples if sound else b""

    def picture(self) -> Image.Image:
        assert self._machine
        return Image.frombytes("RGB", self._machine.size, self._machine.screen())

    def close(self) -> None:
        if self._machine:
            self._machine.close()

    async def _read_sessions(self) -> list[_Session]:
        sessions: list[_Session] = []
        async for event in self._source.events():
            match event.data:
                case events.EmulatorStarted() as started:
                    sessions.append(
                        _Session(started.save, hashes={started.frame: (started.screen, started.ram)})
                    )
                case events.ControlsHeld() as held if sessions:
                    sessions[-1].inputs.append(held)
                case events.FrameShown() as shown if sessions:
                    sessions[-1].hashes[shown.frame] = shown.screen, shown.ram
                case events.GameSaved(save=save, standing=standing) if sessions:
                    frame = round((standing.clock or 0) * (self._start.game.frame_rate or 0))
                    sessions[-1].checkpoints.append((frame, save))
        return sessions

    async def _machine_near(self, session: _Session, frame: int) -> Machine:
        """The session's emulator, at its start or at a checkpoint shortly before the frame."""
        if self._machine is None or session is not self._session:
            self.close()
            self._machine = await asyncio.to_thread(self._game.boot, self._start.scenario, self._start.seed)
            self._session = session
            if session.save:
                self._machine.load(await self._source.blob(session.save))
            self._check(self._machine, session)
        ahead = [
            save for at, save in session.checkpoints if self._machine.frame + _WORTH_A_LOAD < at <= frame
        ]
        if ahead:
            with contextlib.suppress(MissingBlobError):  # Then the frames before it are played.
                self._machine.load(await self._source.blob(ahead[-1]))
        return self._machine

    def _step(self) -> Machine:
        machine, session = self._machine, self._session
        assert machine and session
        if given := bisect.bisect_right(session.inputs, machine.frame, key=lambda held: held.frame):
            machine.held = session.inputs[given - 1].controls
        try:
            machine.step()
        except (KeyError, LongplayError):
            raise self._difference(machine.frame + 1) from None
        self._check(machine, session)
        return machine

    def _check(self, machine: Machine, session: _Session) -> None:
        if logged := session.hashes.get(machine.frame):
            shown = machine.shown()
            if (shown.screen, shown.ram) != logged:
                raise self._difference(machine.frame)

    def _difference(self, frame: int) -> _PlaybackError:
        return _PlaybackError(f"Frame {frame} does not play as it was logged. Run `longplay verify` on it.")
