"""The game host: opens or restores the game, carries out calls at most once, and keeps checkpoints."""

import asyncio
import contextlib
import itertools
import logging
import shutil
import sqlite3
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

import msgspec

from longplay.broker.blobs import name_of
from longplay.broker.connection import DeniedError, StoreFullError
from longplay.broker.log import Log, RoleTakenError
from longplay.broker.system.tasks import first
from longplay.producers.game import (
    Game,
    GameExitedError,
    InputBlockedError,
    Launch,
    Reading,
    Session,
    UnreadableError,
)
from longplay.producers.host import unread
from longplay.producers.host.clock import Signals
from longplay.producers.host.footage import Recorder
from longplay.producers.host.guard import Guard
from longplay.producers.host.outbox import Outbox
from longplay.producers.host.posts import BadPostError, check_post
from longplay.producers.host.sampler import SAMPLE_SECONDS, Sampler, standing_of
from longplay.producers.host.tool_runner import ToolRunner
from longplay.producers.role_follower import RoleFollower
from longplay.projections.host_state import HostState, fingerprint
from longplay.schemas import events
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import Body, Decider, ToolCalled, ToolFinished
from longplay.schemas.game import Input
from longplay.schemas.text import one_line

logger = logging.getLogger("longplay")
_VERDICT_SECONDS = 2
_CLOCK_GRAIN = 0.05  # Game seconds.
_UNREAD = "unread-messages.json"
_LOOK_AGAIN = "It will not be run again. Check the new observation for what it did."


@dataclass(frozen=True)
class HostPaths:
    """What the host's machine decides, not the run."""

    folder: Path  # For this run alone.
    stop_file: Path  # While it exists, no input is sent.
    display: str | None = None


async def run_host(log: Log, run: str, game: Game, machine: HostPaths) -> bool:
    """Hosts one session of the game. Returns False if the game was lost before the run's end."""
    if await log.presence.alive(run, "host"):
        raise RoleTakenError(f"Run {run} already has a host. Stop that one first.")
    machine.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with contextlib.closing(Outbox(log, run, machine.folder / "outbox.db")) as outbox:
        async with log.presence.announce(run, "host"):
            await outbox.claim()
            try:
                return await _host_session(log, run, outbox, game, machine)
            except DeniedError as error:  # Starting again would only be denied again.
                logger.warning("%s", reason := _denial(run, error.subject))
                await outbox.skip_queue(events.GameClosed(reason, ending="host_failed"))
                return True


async def _host_session(log: Log, run: str, outbox: Outbox, game: Game, machine: HostPaths) -> bool:
    await outbox.flush()
    async with RoleFollower(log, run, HostState).following() as story:
        if not (kept := await Host(story, outbox, game, machine).run()):
            await _await_verdict(story)
        return kept


def _denial(run: str, subject: str) -> str:
    pattern = subject.replace(f"longplay.{run}.", "longplay.*.", 1)
    return (
        f'The broker does not let the host publish "{pattern}". Give its user the permissions of `host` in '
        "a current broker/server.conf, which `longplay broker` writes, and restart the server. "
        f"Then `longplay resume {run}` delivers the events that wait on the host's disk."
    )


async def _await_verdict(story: RoleFollower[HostState]) -> None:
    """The watchdog says whether a lost game is opened again. If it is away, the game is."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_VERDICT_SECONDS):
            await story.catch_up()
            await story.until(lambda: story.view.stop or not story.view.unjudged_loss)


class Host:
    def __init__(
        self, story: RoleFollower[HostState], outbox: Outbox, game: Game, machine: HostPaths
    ) -> None:
        self._story, self._outbox, self._game, self._machine = story, outbox, game, machine
        self._ledger, self._start = story.view, story.view.run
        self._loop = asyncio.get_running_loop()
        self._fault: Exception | None = None
        self._faulted = asyncio.Event()
        self._signals = Signals()
        self._recorder = Recorder(outbox)
        self._own_calls = itertools.count(1)
        self._session: Session | None = None
        self._saved_at = time.monotonic()
        self._blocked = False

    async def run(self) -> bool:
        if self._ledger.finished or self._ledger.stop:
            return True
        try:
            try:
                await first(self._open(), self._outbox.deliver())
            except (RoleTakenError, StoreFullError, DeniedError):
                raise
            except (GameExitedError, UnreadableError) as error:  # Worth another try.
                self._outbox.post(events.GameClosed(f"The game did not open. {error}"))
                return False
            except LongplayError as error:
                self._outbox.post(events.GameClosed(f"The game did not open. {error}", ending="host_failed"))
                return True
            return await self._play()
        finally:
            # The supervisor sees the run's end too, and its request to leave may come in the middle of this.
            closing = asyncio.create_task(self._close())
            try:
                await asyncio.shield(closing)
            finally:
                await closing

    async def _play(self) -> bool:
        guard = Guard(self._outbox, self._ledger, self._senses, self._hands.clock, self._signals)
        filmed = self._start.rules.run.footage and self._start.game.pictures
        try:
            await first(
                self._serve(),
                self._watch(),
                guard.keep(),
                self._recorder.keep(self._hands.session.capture if filmed else None),
                self._outbox.deliver(),
                self._await_fault(),
            )
        except GameExitedError as error:
            reason = str(error)
        except BadPostError as error:
            self._outbox.post(events.GameClosed(str(error), ending="host_failed"))
            return True
        else:
            if self._ledger.finished:
                return True
            reason = f"A watchdog had it closed. {self._ledger.restart}"
        last = self._senses.last_valid
        self._outbox.post(events.GameClosed(reason, standing_of(last) if last else None))
        return False

    async def _close(self) -> None:
        self._signals.stopping = self._signals.closed = True
        if self._session:
            self._senses.close()
            await self._recorder.close()
            await asyncio.to_thread(self._session.close)
            unread.keep(self._session.inbox, self._machine.folder / _UNREAD)
        shutil.rmtree(self._machine.folder / "game", ignore_errors=True)
        with contextlib.suppress(TimeoutError):  # What is left stays on disk for the next host.
            await asyncio.wait_for(self._outbox.flush(), 5)

    # Opening

    async def _open(self) -> None:
        ledger, spec = self._ledger, self._start.game
        if ledger.opened and spec.restores == "never" and ledger.would_lose_play:
            raise LongplayError(f"{spec.title} cannot be restored.")
        if (here := self._game.describe()).build != spec.build:
            raise LongplayError(f"This machine has {here.build}, and the run needs {spec.build}.")
        if differing := sorted(set(here.assists) ^ set(spec.assists)):
            raise LongplayError(
                f"This host and the run differ in their assists: {'; '.join(differing)}. "
                "Give the host the game options that the run started with."
            )
        writer = self._outbox.writer
        save = await writer.log.blobs.get(writer.run, ledger.save.save) if ledger.save else None
        await asyncio.to_thread(self._launch, save)
        if (reading := await asyncio.to_thread(self._senses.sample_until_valid, 30)) is None:
            raise UnreadableError("unavailable", "Its reader gave no valid sample.")
        self._check_restored(reading)
        saved_at = ledger.save.standing.clock if ledger.save else None
        unread.recover(self._hands.session.inbox, self._machine.folder / _UNREAD, saved_at)
        is_another_game = not (spec.seeded or ledger.save)  # Than the one that the player has seen.
        rolled_back = ledger.opened and (ledger.would_lose_play or is_another_game)
        owed = {call.call_id for call in ledger.owed if call.call_id not in ledger.started}
        cut = [call_id for call_id in ledger.calls if rolled_back or call_id not in owed]
        when = f"at {reading.clock:g} game seconds" if spec.clock else "before the interrupted input"
        notice = f"The game crashed and was restored as it stood {when}. All that came after is undone."
        self._outbox.post(
            events.GameOpened(standing_of(reading), ledger.opened, rolled_back, notice * rolled_back)
        )
        for call_id in cut:  # After the opening, so that the agent knows of a rollback before it goes on.
            text = "The game stopped during this call."
            self._outbox.post(ToolFinished(call_id, "interrupted", text, _LOOK_AGAIN))
        # A turn-based game changes only in a call, and each call is followed by a sample.
        self._senses.start(SAMPLE_SECONDS if spec.clock else 1.0)
        await self._story.until(
            lambda: (ledger.game_open and ledger.calls.keys().isdisjoint(cut)) or self._story.fenced(writer)
        )

    def _check_restored(self, reading: Reading) -> None:
        """A game that cannot pause at once may run on a little from its save."""
        save = self._ledger.save
        if save is None or save.standing.clock is None or reading.clock is None:
            return
        late = reading.clock - save.standing.clock
        if late < -_CLOCK_GRAIN or (late > _CLOCK_GRAIN and not self._game.clock_tolerance):
            raise LongplayError(
                f"It was saved at {save.standing.clock:g} game seconds, and came back at {reading.clock:g}. "
                "Run `longplay game check` on it."
            )

    def _launch(self, save: bytes | None) -> None:
        folder = self._machine.folder / "game"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        start = self._start
        launch = Launch(
            start.scenario,
            start.seed,
            folder,
            self._machine.display,
            save,
            self._announce,
            start.rules.pace.real_time,
            self._post_for_game,
        )
        session = self._game.open(launch)
        self._senses = Sampler(session, self.post, self._report_fault, self._local_stop)
        self._hands = ToolRunner(self._game, session, start, self._senses, self._signals, self)
        self._session = session
        if self._signals.closed:  # The host gave up while the game was starting.
            return session.close()
        for number, (tool, arguments, expected) in enumerate(self._ledger.inputs, 1):
            if fingerprint(self._hands.use(tool, arguments).text) != expected:
                raise LongplayError(f"Fed the same inputs, it showed another screen after input {number}.")
        return None

    # Calls

    async def _serve(self) -> None:
        ledger = self._ledger
        while True:
            await self._await_call()
            call = ledger.owed[0]
            if call.by == "model":
                await self._story.until(lambda: self._signals.stopping or not self._senses.blocked())
            await self._carry_out(call)

    async def _await_call(self) -> None:
        """In real time, reflexes act while the model thinks."""
        ledger, hands = self._ledger, self._hands
        while hands.reflexes and self._start.rules.pace.real_time and not ledger.owed:
            now = self._senses.fresh
            if ledger.live and now and not now.paused and (reflex := hands.reflexes.due(now)):
                async with self._signals.busy:
                    await asyncio.to_thread(hands.react, reflex, now)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._story.until(lambda: ledger.owed), SAMPLE_SECONDS)
        await self._story.until(lambda: ledger.owed)

    async def _confirm_start(self, call: ToolCalled) -> ToolCalled:
        if call.is_hosts:
            self._outbox.post(call)
        started = await self._outbox.confirm(events.ToolStarted(call.call_id))
        await self._story.confirm(started, self._outbox.writer)  # Raises if another host came first.
        return call

    async def _carry_out(self, call: ToolCalled) -> None:
        await self._confirm_start(call)
        if call.by == "harness" and msgspec.json.decode(call.arguments, type=events.Settle).save:
            await self._checkpoint(forced=True)
        self._recorder.stir()
        async with self._signals.busy:  # Not while the broker is awaited above, when the guard must act.
            self._signals.call = call
            result, picture = await asyncio.to_thread(self._hands.carry_out, call)
            self._signals.call = None
        self._outbox.post(result, picture)
        await self._story.until(lambda: call.call_id not in self._ledger.calls)
        at_rest = result.standing and (result.standing.paused or self._start.rules.pace.real_time)
        if at_rest and not self._signals.stopping:
            await self._checkpoint(forced=False)

    async def _checkpoint(self, forced: bool) -> None:
        """Saves a paused game that has changed, if it is time."""
        every = self._start.rules.run.checkpoint_seconds
        due = forced or (every and time.monotonic() - self._saved_at >= every)
        if not (due and self._session and self._start.game.restores == "save" and self._ledger.unsaved):
            return
        self._saved_at = time.monotonic()
        try:
            async with self._signals.busy:
                await asyncio.to_thread(self._hands.clock.pause)
                save = await asyncio.to_thread(self._session.save)
                reading = await asyncio.to_thread(self._senses.sample_until_valid)
        except GameExitedError:
            raise
        except LongplayError as error:
            logger.warning("No checkpoint was made: %s", error)
            return
        if reading:
            self._outbox.post(events.GameSaved(name_of(save), standing_of(reading)), save)

    # Watching

    async def _watch(self) -> None:
        """Returns when this game should close."""
        ledger = self._ledger

        def should_close() -> object:
            self._signals.stopping = ledger.stop is not None
            return ledger.finished or ledger.restart or self._story.fenced(self._outbox.writer)

        await self._story.until(should_close)
        await self._story.confirm(0, self._outbox.writer)

    # Called from other threads

    def start_call(self, by: Decider, name: str, arguments: str, reason: str) -> Future[ToolCalled]:
        call_id = f"{by}.{self._outbox.writer.epoch}.{next(self._own_calls)}"
        call = ToolCalled(call_id, self._ledger.turn, name, arguments, by, reason=reason)
        return asyncio.run_coroutine_threadsafe(self._confirm_start(call), self._loop)

    def post(self, body: Body) -> None:
        self._loop.call_soon_threadsafe(self._post_or_fail, body, time.time_ns() // 10**6)

    def is_offered(self, tool: str) -> bool:
        return self._ledger.tool(tool) is not None

    def _post_for_game(self, body: Body) -> None:
        try:
            check_post(body)
        except BadPostError as error:
            self._report_fault(error)
        else:
            self.post(body)

    def _post_or_fail(self, body: Body, at: int) -> None:
        if self._signals.closed:
            return None
        try:
            self._outbox.post(body, at=at)
        except LongplayError as error:
            if not isinstance(body, events.ReaderSampled):
                return self._set_fault(error)
            self._outbox.post(events.ReaderSampled("unavailable", reason=str(error)), at=at)
        except sqlite3.Error as error:
            self._set_fault(LongplayError(f"The host cannot buffer events: {error}. Free disk space."))
        return None

    def _report_fault(self, error: Exception) -> None:
        self._loop.call_soon_threadsafe(self._set_fault, error)

    def _set_fault(self, error: Exception) -> None:
        self._fault = self._fault or error
        self._faulted.set()

    async def _await_fault(self) -> None:
        await self._faulted.wait()
        raise self._fault or AssertionError

    def _local_stop(self) -> str | None:
        try:
            reason = one_line(self._machine.stop_file.read_text("utf-8", "replace"), 300)
        except FileNotFoundError:
            self._blocked = False
            return None
        if not self._blocked:
            self._blocked = True
            self.post(events.PersonIntervened(f"Input was blocked on the game's machine. {reason}".strip()))
        return "Input is stopped on the game's machine."

    def _announce(self, gesture: Input) -> None:
        timing, call = self._signals.timing == threading.get_ident(), self._signals.call
        if not timing and (why := self._local_stop() or (call and self._signals.barred)):
            raise InputBlockedError(why)
        self._recorder.stir(by_input=True)
        self.post(events.InputSent(gesture, call.call_id if call else None))
