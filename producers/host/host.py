"""The host role: it opens or restores a game, has it played, and closes it.

`call_server` takes the agent's calls and keeps checkpoints, `call_log` starts each call at most once,
`tool_runner` carries it out, and `clock` decides when the game runs.
"""

import asyncio
import contextlib
import logging
import shutil
from dataclasses import dataclass
from pathlib import Path

from longplay.broker.connection import DeniedError, NotStoredError
from longplay.broker.log import Log, RoleTakenError
from longplay.broker.system.silence import SilenceTimer
from longplay.broker.system.tasks import first
from longplay.producers import milestones
from longplay.producers.game import Game, GameExitedError, Launch, UnreadableError
from longplay.producers.host import opening
from longplay.producers.host.call_log import CallLog
from longplay.producers.host.call_server import CallServer
from longplay.producers.host.catch_up import CatchUp, noting_progress
from longplay.producers.host.clock import GameClock, Hold
from longplay.producers.host.footage import Recorder
from longplay.producers.host.hosted_game import HostedGame
from longplay.producers.host.inputs import InputGuard
from longplay.producers.host.outbox import BadPostError, Outbox, Poster
from longplay.producers.host.sampler import SAMPLE_SECONDS, Sampler, standing_of
from longplay.producers.host.tool_runner import ToolRunner
from longplay.producers.role_follower import RoleFollower
from longplay.projections.host_state import HostState
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import GameClosed, GameOpened, ToolCalled, ToolFinished

logger = logging.getLogger("longplay")
_VERDICT_SECONDS = 2
_ASK_AGENT_SECONDS = 0.5
_KEPT = "kept"
_UNREAD = "unread-messages.json"


@dataclass(frozen=True)
class HostPaths:
    """The places that the host's machine decides on, not the run."""

    folder: Path  # For this run alone.
    stop_file: Path  # While it exists, no input is sent.
    display: str | None = None


async def run_host(log: Log, run: str, game: Game, paths: HostPaths) -> bool:
    """Hosts one session of the game. Returns False if the game was lost before the run's end."""
    if await log.presence.alive(run, "host"):
        raise RoleTakenError(f"Run {run} already has a host. Stop that one first.")
    paths.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with contextlib.closing(Outbox(log, run, paths.folder / "outbox.db")) as outbox:
        async with log.presence.announce(run, "host"):
            await outbox.claim()
            try:
                await outbox.flush()
                async with RoleFollower(log, run, HostState).following() as follower:
                    is_done = await Host(follower, outbox, game, paths).run()
                    if not is_done:
                        await _await_verdict(follower)
                    return is_done
            except DeniedError as error:  # Starting again would only be denied again.
                reason = _denial(run, error.subject)
                logger.warning("%s", reason)
                await outbox.skip_queue(GameClosed(reason, ending="host_failed"))
                return True


def _denial(run: str, subject: str) -> str:
    pattern = subject.replace(f"longplay.{run}.", "longplay.*.", 1)
    return (
        f'The broker does not let the host publish "{pattern}". Give its user the permissions of `host` in '
        "a current broker/server.conf, which `longplay broker` writes, and restart the server. "
        f"Then `longplay resume {run}` delivers the events that wait on the host's disk."
    )


async def _await_verdict(follower: RoleFollower[HostState]) -> None:
    """Waits for the watchdog to say whether a lost game is opened again. If it is away, the game is."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_VERDICT_SECONDS):
            state = await follower.catch_up()
            await follower.until(lambda: state.stop or not state.unjudged_loss)


def _result_if_it_ends_the_game(runner: ToolRunner, call: ToolCalled) -> ToolFinished | None:
    """Makes a call that was cut short in the restored game, since no crash may undo the player's ending."""
    try:
        result, _ = runner.carry_out(call)
    except GameExitedError:  # It may be what crashed the last game.
        return None
    return result if result.standing and result.standing.game_over else None


class Host:
    """The life of one session of the game."""

    def __init__(
        self, follower: RoleFollower[HostState], outbox: Outbox, game: Game, paths: HostPaths
    ) -> None:
        self._follower, self._outbox, self._game, self._paths = follower, outbox, game, paths
        self._state, self._start = follower.view, follower.view.run
        self._poster, self._recorder = Poster(outbox), Recorder(outbox)
        self._hosted: HostedGame | None = None
        self._runner: ToolRunner | None = None  # The one whose tools are playing.

    async def run(self) -> bool:
        """Returns False if the game was lost, and is worth opening again."""
        if self._state.finished or self._state.stop:
            return True
        try:
            closed = await self._open_and_play()
            if closed:
                self._outbox.post(closed)
            return closed is None or closed.ending is not None
        finally:
            # The supervisor sees the run's end too, and its request to leave may come in the middle of this.
            closing = asyncio.create_task(self._close())
            try:
                await asyncio.shield(closing)
            finally:
                await closing

    async def _open_and_play(self) -> GameClosed | None:
        """Returns why the game closes, unless that is because the run has finished."""
        try:
            runner = await first(self._open(), self._outbox.deliver(), self._wait_until_finished())
        except (RoleTakenError, NotStoredError):
            raise
        except LongplayError as error:
            may_pass = isinstance(error, GameExitedError | UnreadableError)
            return GameClosed(f"The game did not open. {error}", ending=None if may_pass else "host_failed")
        if runner is None:
            return None
        try:
            await self._play(runner)
        except BadPostError as error:
            return GameClosed(str(error), ending="host_failed")
        except GameExitedError as error:
            reason = str(error)
        else:
            if self._state.finished:
                return None
            reason = f"A watchdog had it closed. {self._state.restart}"
        last = runner.hosted.sampler.last_valid
        return GameClosed(reason, standing_of(last) if last else None)

    async def _wait_until_finished(self) -> None:
        """A run may be stopped while past play is made again, which can take long."""
        await self._follower.until(lambda: self._state.finished)

    async def _open(self) -> ToolRunner:
        state, writer = self._state, self._outbox.writer
        # Describing a game may take minutes, in which the host must still answer the broker.
        await asyncio.to_thread(opening.check_can_open, state, self._game)
        if not state.opened:  # What is there belongs to another run of this name.
            shutil.rmtree(self._paths.folder / _KEPT, ignore_errors=True)
        save = await writer.log.blobs.get(writer.run, state.save.save) if state.save else None
        runner = await asyncio.to_thread(self._launch, save)
        last_move = None
        if call := opening.cut_short_line(state):
            last_move = await asyncio.to_thread(_result_if_it_ends_the_game, runner, call)
            if last_move is None:
                runner.hosted.sampler.close()
                await asyncio.to_thread(runner.hosted.session.close)
                runner = await asyncio.to_thread(self._launch, save)
        sampler, inbox = runner.hosted.sampler, runner.hosted.session.inbox
        reading = await asyncio.to_thread(sampler.sample_until_valid, 30)
        if reading is None:
            raise UnreadableError("unavailable", "Its reader gave no valid sample.")
        if writer.epoch == 1 and not self._start.parent:  # A resumed run cannot change its milestones.
            milestones.check_stats(self._game, self._start.scenario, opening=reading.stats)
        saved_at = state.save.standing.clock if state.save else None
        if not state.catch_up:  # Each of its steps was checked.
            opening.check_restored(saved_at, reading.clock, may_run_on=bool(self._game.clock_tolerance))
        if state.is_told:
            inbox.clear()
        opening.recover_unread(inbox, self._paths.folder / _UNREAD, saved_at)
        if last_move:
            opened, results = GameOpened(standing_of(reading), restored=True), [last_move]
        else:
            opened = opening.opened_event(state, reading)
            results = opening.interrupted_results(state, opened.rolled_back)
        for body in (opened, *results):  # So that the agent knows of a rollback before it goes on.
            self._outbox.post(body)
        # A turn-based game changes only in a call, and each call is followed by a sample.
        sampler.start(SAMPLE_SECONDS if self._start.game.clock else 1.0)

        def is_read_back() -> bool:
            return state.game_open and not any(result.call_id in state.calls for result in results)

        await self._follower.until(lambda: is_read_back() or self._follower.fenced(writer))
        return runner

    def _launch(self, save: bytes | None) -> ToolRunner:
        """Starts the game, and wires the host's parts to it. It runs on a thread."""
        start, rules, poster = self._start, self._start.rules, self._poster
        folder = self._paths.folder / "game"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        inputs = InputGuard(self._paths.stop_file, poster.post, self._recorder)
        launch = Launch(
            start.scenario,
            start.seed,
            folder,
            self._paths.display,
            save,
            inputs.announce,
            rules.pace.real_time,
            poster.post_for_game,
            rules.assists.view,
            self._pass_time,
            start.game.revision,
            self._paths.folder / _KEPT,
            clips=self._recorder,
        )
        session = self._game.open(launch)
        sampler = Sampler(session, poster.post, poster.fail, inputs.local_stop)
        clock = inputs.clock = GameClock(session, sampler, poster.post, start.game, rules.budget, rules.pace)
        calls = CallLog(self._follower, self._outbox, sampler, clock, poster.loop)
        width, view = rules.context.picture_width, rules.assists.view
        self._hosted = HostedGame(
            start.game, session, sampler, clock, inputs, calls, poster.post, width, view
        )
        runner = self._runner = ToolRunner(self._game, self._hosted, rules)
        if poster.closed:  # The host gave up while the game was starting.
            session.close()
        else:
            sampler.look()  # Clicks are scaled by the size of the window.
            self._make_past_play(runner)
        return runner

    def _make_past_play(self, runner: ToolRunner) -> None:
        """Makes the calls that restore a game without saves, and those that a fork has from its parent."""
        state = self._state
        if state.inputs:
            with noting_progress(runner.hosted, len(state.inputs)) as count:
                opening.repeat_inputs(state, runner.hosted.session, runner.use, count)
        if state.catch_up:
            catch_up = CatchUp(self._game, runner, self._start.rules)
            self._runner = catch_up.runner
            catch_up.make(state.catch_up)
            self._runner = runner

    def _pass_time(self, to: float) -> None:
        """What a game gets as `Launch.pass_time`."""
        assert self._runner
        self._runner.builtin.pass_time(to)

    async def _play(self, runner: ToolRunner) -> None:
        """Returns, or raises, when this game should close."""
        hosted = runner.hosted
        self._set_holds(hosted.clock)
        self._follower.listen = lambda event: self._set_holds(hosted.clock)
        server = CallServer(self._follower, self._outbox, runner, self._recorder)
        parts = [
            server.serve(),
            self._wait_for_the_end(),
            self._outbox.deliver(),
            self._poster.raise_first_error(),
        ]
        if self._start.rules.run.footage and hosted.spec.pictures:
            parts.append(self._recorder.record(hosted.session.capture))
        if hosted.spec.clock:
            hosted.sampler.repeat(hosted.clock.tend, SAMPLE_SECONDS)
            parts.append(self._hold_while_the_agent_is_away(hosted.clock))
        try:
            await first(*parts)
        except asyncio.CancelledError:
            # The supervisor has gone. If that was the agent's own process, its crash must undo no play.
            if self._start.model.connects and not self._state.finished:
                with contextlib.suppress(GameExitedError):  # The next host reports the loss.
                    await server.save_between_calls()
            raise

    def _set_holds(self, clock: GameClock) -> None:
        clock.hold_if(Hold.STOPPING, self._state.stop is not None)
        clock.hold_if(Hold.NOT_LIVE, self._start.rules.pace.real_time and not self._state.live)

    async def _hold_while_the_agent_is_away(self, clock: GameClock) -> None:
        writer = self._outbox.writer
        silence = SilenceTimer[str](limit=_ASK_AGENT_SECONDS / 2)  # The second miss in a row counts.
        while True:
            has_answered = await writer.log.presence.alive(writer.run, "agent", timeout=1.5)
            gone = silence.note([] if has_answered else ["agent"])
            clock.hold_if(Hold.AGENT_AWAY, bool(gone))
            await asyncio.sleep(_ASK_AGENT_SECONDS)

    async def _wait_for_the_end(self) -> None:
        state, writer = self._state, self._outbox.writer
        await self._follower.until(lambda: state.finished or state.restart or self._follower.fenced(writer))
        await self._follower.confirm(0, writer)  # Raises if another host has come.

    async def _close(self) -> None:
        self._poster.closed = True
        if hosted := self._hosted:
            hosted.clock.hold(Hold.CLOSED)
            hosted.sampler.close()
            await self._recorder.close()
            await asyncio.to_thread(hosted.session.close)
            opening.keep_unread(hosted.session.inbox, self._paths.folder / _UNREAD)
        shutil.rmtree(self._paths.folder / "game", ignore_errors=True)
        if self._state.complete:  # It cannot be resumed.
            shutil.rmtree(self._paths.folder / _KEPT, ignore_errors=True)
        with contextlib.suppress(TimeoutError):  # What is left stays on disk for the next host.
            await asyncio.wait_for(self._outbox.flush(), 5)
