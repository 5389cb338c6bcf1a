"""Playing an emulator's logged inputs again, and comparing all that the log says it showed."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from longplay.broker.source import Source
from longplay.producers import game_files
from longplay.producers.backends.emulator.game import EmulatedGame
from longplay.producers.backends.emulator.machine import Machine
from longplay.producers.game import Game, GameExitedError
from longplay.schemas import events
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.game import Standing

FindGame = Callable[[str], Game]  # Raises UsageError for a game that is not installed.
_FRAMES_IN_A_ROW = 128  # Then the event loop gets its turn.


@dataclass(frozen=True)
class _Claim:
    """What one event says of one frame. None is for what it does not say."""

    frame: int
    event: str = field(compare=False)
    values: dict[str, Any] | None
    hashes: tuple[str, str] | None = None
    over: bool | None = None


@dataclass
class _Session:
    """One emulator, from its start to its end. After a rollback, the next has some of the same frames."""

    save: Blob | None
    is_accounted_for: bool  # It begins at the scenario's start, or at a checkpoint that the log had by then.
    inputs: list[events.ControlsHeld] = field(default_factory=list)
    claims: list[_Claim] = field(default_factory=list)


class EmulatorReplay:
    """The inputs and frames of an emulated run, gathered from its events in order to be played again."""

    def __init__(self, start: events.RunStarted) -> None:
        assert start.game.frame_rate
        self._start, self._rate = start, start.game.frame_rate
        self._sessions: list[_Session] = []
        self._savers: dict[Blob, _Session] = {}
        self._inherited: Blob | None = None  # A fork's first checkpoint, which is taken as given.
        self._opened = False
        self.compared = 0  # Frames.

    def take(self, event: Event) -> None:
        if isinstance(event.data, events.GameOpened):
            self._opened = True
        if isinstance(event.data, events.EmulatorStarted):
            started = event.data
            first = _Claim(started.frame, event.id, None, (started.screen, started.ram))
            if started.save in self._savers:  # A checkpoint must hold what play had led to.
                self._savers[started.save].claims.append(first)
            is_accounted_for = started.save in (None, self._inherited) or started.save in self._savers
            self._sessions.append(_Session(started.save, is_accounted_for, claims=[first]))
        elif self._sessions:
            self._add(self._sessions[-1], event)
        elif isinstance(event.data, events.GameSaved) and self._start.parent:
            self._inherited = event.data.save

    def _add(self, session: _Session, event: Event) -> None:
        standing: Standing | events.ReaderSampled | None = None
        match event.data:
            case events.ControlsHeld() as held:
                session.inputs.append(held)
            case events.FrameShown() as shown:
                session.claims.append(_Claim(shown.frame, event.id, shown.values, (shown.screen, shown.ram)))
            case events.ReaderSampled(status="ok") as sample:
                standing = sample
            case events.GameSaved(save=save, standing=standing):
                self._savers[save] = session
            case events.GameOpened(standing=standing) | events.ToolFinished(standing=standing):
                pass
            case events.GameClosed(last=last) | events.WatchdogTripped(action="end", last=last) if last:
                # It may repeat a sample of an earlier session.
                earlier = (claim for each in self._sessions for claim in each.claims)
                standing = None if self._claim(last, event) in earlier else last
        # A paused game is sampled again and again, for hours.
        if standing and (claim := self._claim(standing, event)) != session.claims[-1]:
            session.claims.append(claim)

    def _claim(self, standing: Standing | events.ReaderSampled, event: Event) -> _Claim:
        frame = round((standing.clock or 0) * self._rate)
        return _Claim(frame, event.id, standing.stats, over=standing.game_over)

    async def difference(self, source: Source, find_game: FindGame) -> str | None:
        """The first frame that is not as logged. Raises UsageError if this machine cannot tell."""
        game = await asyncio.to_thread(same_game, self._start, find_game)
        if self._opened and not self._sessions:
            return "The game opened, and no emulator.started event says from what."
        for session in self._sessions:
            try:
                machine = await asyncio.to_thread(game.boot, self._start.scenario, self._start.seed)
                with contextlib.closing(machine):
                    if found := await self._restore_and_play(machine, session, source):
                        return found
            except GameExitedError as error:
                return f"The play that begins at {session.claims[0].event} crashes the emulator. {error}"
        return None

    async def _restore_and_play(self, machine: Machine, session: _Session, source: Source) -> str | None:
        try:
            if session.save:
                machine.load(await source.blob(session.save))
        except LongplayError as error:
            return f"At {session.claims[0].event}: play cannot go on from its checkpoint. {error}"
        if not session.is_accounted_for:
            return f"At {session.claims[0].event}: no play in this log led to its checkpoint."
        return await self._play(machine, session)

    async def _play(self, machine: Machine, session: _Session) -> str | None:
        """The first claim that playing the session's inputs does not bear out, if any."""
        inputs, shown = session.inputs[::-1], None
        # A sample is logged a moment after it is read, so the log's order is not that of the frames.
        for claim in sorted(session.claims, key=lambda claim: claim.frame):
            while machine.frame < claim.frame and not machine.over:
                while inputs and inputs[-1].frame <= machine.frame:
                    machine.held = inputs.pop().controls
                try:
                    machine.step()
                except KeyError:
                    return f"Frame {machine.frame + 1} cannot be played: {machine.held} are not its controls."
                if machine.frame % _FRAMES_IN_A_ROW == 0:
                    await asyncio.sleep(0)
            if shown is None or shown.frame != machine.frame:
                shown = machine.shown()
                self.compared += 1
            if how := _mismatch(claim, shown, machine.over):
                return f"Frame {claim.frame} is the first that differs on replay, at {claim.event}: {how}."
        return None


def same_game(start: events.RunStarted, find_game: FindGame) -> EmulatedGame:
    """A run's game, if this machine has it just as the run had. Raises UsageError otherwise."""
    game, spec = find_game(start.game.name), start.game
    if not isinstance(game, EmulatedGame):
        raise UsageError(f"{game.name} is not an emulated game on this machine.")
    if (build := game.describe().build) != spec.build:
        raise UsageError(f"This machine has {build}. Install {spec.build}, which the run used.")
    if game.name != spec.name:
        raise UsageError(f"The run played {spec.name}, and not {game.name}.")
    if changed := spec.changed_files(replace(spec, files=game_files.of(game))):
        raise UsageError(changed)
    return game


def _mismatch(claim: _Claim, shown: events.FrameShown, over: bool) -> str:
    """How a frame differs from what was claimed of it. Empty if it does not."""
    if shown.frame != claim.frame:
        return f"the game {'ended' if shown.frame < claim.frame else 'started'} at frame {shown.frame}"
    logged = shown.values if claim.values is None else claim.values
    wrong = [
        f"{name} is {shown.values.get(name, 'absent')}, and was logged as {logged.get(name, 'absent')}"
        for name in sorted(logged.keys() | shown.values.keys())
        if logged.get(name) != shown.values.get(name)
    ]
    if claim.over not in (None, over):
        wrong.append(f"the game is {'over' if over else 'not over'}, and was logged otherwise")
    hashes = zip(("the picture", "the RAM"), claim.hashes or (), (shown.screen, shown.ram), strict=False)
    return "; ".join(wrong + [f"{what} has another hash" for what, then, now in hashes if then != now])
