"""The supervisor, which keeps the processes of a run alive and sees that the log says how it ended."""

import asyncio
import contextlib
import logging
import os
import sys
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from longplay.broker.log import Writer
from longplay.broker.system.silence import SilenceTimer
from longplay.broker.system.tasks import first
from longplay.broker.system.win32 import APART
from longplay.ops.config.home import Home
from longplay.ops.config.secrets import secret_variables
from longplay.ops.process import roles
from longplay.ops.process.output import child_output
from longplay.producers.role_follower import RoleFollower
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import RoleRestarted, RunFinished, StopRequested
from longplay.schemas.rules import WatchdogRules

_LONGEST_BACK_OFF = 30
_PARTING_SECONDS = 10
_BROKER_SECONDS = 45
_START_SECONDS = 120  # A first start on Windows has every library scanned for viruses.
_SPARE_RESTARTS = 3  # For lost games: the watchdog counts those, and ends the run with the game's words.
logger = logging.getLogger("longplay")


@dataclass
class RoleProcess:
    """The process of one role of a followed run. It is started again whenever it fails."""

    role: roles.Role
    home: Home
    follower: RoleFollower[ScorecardFold]
    _process: asyncio.subprocess.Process | None = None

    async def keep(self, on_restart: Callable[[RoleRestarted], Awaitable[object]]) -> RunFinished | None:
        """Keeps the role alive. Returns None once the run ends, or the ending that its failures call for."""
        run, limits = self.follower.view, self.follower.view.run.rules.watchdogs
        failed_at: list[float] = []
        while True:
            code = await self._run_once(limits)
            await self.follower.catch_up()  # The role may have seen the run's end before we did.
            if run.finished or (code == 0 and run.stop):
                return None
            now = time.monotonic()
            failed_at = [at for at in failed_at if at > now - limits.restart_window_seconds] + [now]
            if end := ending_after(self.role, code, len(failed_at), limits):
                return end
            await asyncio.sleep(min(_LONGEST_BACK_OFF, 0.25 * 2 ** (len(failed_at) - 1)))
            if run.finished or (run.stop and self.role == "host"):
                return None
            await on_restart(RoleRestarted(self.role, code))

    async def close(self, seconds: float = _PARTING_SECONDS) -> None:
        """Tells the process to clean up, by closing its input, and kills it after so many seconds."""
        process = self._process
        if process is None or process.returncode is not None:
            return
        assert process.stdin
        process.stdin.close()
        try:
            await asyncio.wait_for(process.wait(), seconds)
        except (TimeoutError, asyncio.CancelledError):
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def _run_once(self, limits: WatchdogRules) -> int:
        """Starts the process, and returns its exit code."""
        log, run = self.follower.log, self.follower.view.name
        if self.role != "tables":  # One that was started apart, or is still closing, may have the role.
            await log.presence.until_gone(run, self.role)
        hidden = {} if self.role == "agent" else secret_variables()
        variables = {name: value for name, value in os.environ.items() if name not in hidden}
        async with child_output() as output:
            self._process = process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", roles.__name__, self.role, run),
                stdin=asyncio.subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=variables | {"PYTHONIOENCODING": "utf-8"} | self.home.environment(),
                start_new_session=True,  # Ctrl-C reaches the supervisor alone, which ends the run in order.
                creationflags=APART,
            )
            if self.role == "tables":  # It works in long stretches, and play does not wait for it.
                return await process.wait()
            return await first(process.wait(), self._kill_if_frozen(process, limits))

    async def _kill_if_frozen(self, process: asyncio.subprocess.Process, limits: WatchdogRules) -> int:
        log, run = self.follower.log, self.follower.view.name
        once_started = max(10, limits.reader_silent_seconds * 1.5)
        silence: SilenceTimer[roles.Role] = SilenceTimer(max(once_started, _START_SECONDS))
        while not silence.gone:
            answered, _ = await asyncio.gather(log.presence.alive(run, self.role, 1), asyncio.sleep(1))
            if answered:
                silence.limit = once_started
            silence.note([self.role] if log.connected and not answered else [])
        logger.warning("The %s has not answered for %d s, and is killed.", self.role, silence.limit)
        process.kill()
        return await process.wait()


def ending_after(role: roles.Role, code: int, failures: int, limits: WatchdogRules) -> RunFinished | None:
    """How a run ends once a role has failed so often, the last time with `code`. None to start it again."""
    how = f"The {role} was killed by signal {-code}" if code < 0 else f"The {role} exited with code {code}"
    if code == roles.STORE_FULL:
        return RunFinished("store_full", f"The {role} found the store full.")
    if code == roles.REFUSED:
        return RunFinished("killed", f"{how}: it cannot start with these settings.")
    if failures <= limits.max_restarts + (_SPARE_RESTARTS if code == roles.GAME_LOST else 0):
        return None
    if failures == 1:
        return RunFinished("killed", f"{how}.")
    return RunFinished("crash_loop", f"{how}, and has failed {failures} times in short order.")


@dataclass
class Supervisor:
    """The supervisor of a followed run. Once `interrupted` is set, it stops the run."""

    home: Home
    writer: Writer
    follower: RoleFollower[ScorecardFold]
    interrupted: asyncio.Event
    stop_seconds: float = 75  # For a run to end when asked. Its agent waits up to 60 s for the last save.

    async def supervise(self, names: Iterable[roles.Role]) -> None:
        """Keeps these roles alive. Returns when the run has finished and their processes are gone."""
        processes = [RoleProcess(role, self.home, self.follower) for role in names]
        try:
            end = await first(
                self.follower.until(lambda: self.follower.view.finished or self.follower.fenced(self.writer)),
                self._stop_when_told(),
                self.home.keep_server(self.follower.log),
                *map(self._keep, processes),
            )
            if end:  # The agent did not record it, and must not write after it.
                await asyncio.gather(*(process.close(0) for process in processes if process.role == "agent"))
                await self._record(end)
        finally:
            await asyncio.gather(*(process.close() for process in processes))

    async def _keep(self, process: RoleProcess) -> RunFinished | None:
        """Keeps a role alive. It returns only if the agent is lost, since the agent records other endings."""
        if end := await process.keep(self.writer.append):
            if process.role == "agent":
                return self.follower.view.stop or end
            if process.role == "tables":
                logger.warning("%s Play goes on, and `longplay sql` will catch up.", end.detail)
            else:
                await self.writer.append(StopRequested(end.detail, end.ending))
        return await asyncio.Future()

    async def _stop_when_told(self) -> RunFinished | None:
        """Returns the ending that was asked for, once the agent has had its time to record it."""
        run = self.follower.view
        await first(self.interrupted.wait(), self.follower.until(lambda: run.stop))
        if not run.stop:
            await self._record(StopRequested("Interrupted from the terminal."))
        await asyncio.sleep(self.stop_seconds)
        return run.stop

    async def _record(self, body: StopRequested | RunFinished) -> None:
        """Appends an event, unless the log says as much already."""
        try:
            async with asyncio.timeout(_BROKER_SECONDS):
                run = await self.follower.catch_up()
                if not (run.finished or (run.stop and isinstance(body, StopRequested))):
                    await self.follower.record(self.writer, body)
        except TimeoutError:
            name = self.writer.run
            raise LongplayError(f"The broker does not answer, so run {name} is left interrupted.") from None
