"""Keeps a run's roles alive as processes, and sees that the log says how the run ended."""

import asyncio
import contextlib
import logging
import os
import sys
import time
from collections.abc import Awaitable, Callable

from longplay.broker.log import Log, Writer
from longplay.broker.system.tasks import first
from longplay.broker.system.win32 import APART
from longplay.ops.config.home import Home
from longplay.ops.process import roles
from longplay.ops.process.roles import Role
from longplay.ops.run.define import secret_variables
from longplay.producers.role_follower import RoleFollower
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import RoleRestarted, RunFinished, StopRequested
from longplay.schemas.rules import Rules

_LONGEST_BACK_OFF = 30
_PARTING_SECONDS = 10
_START_SECONDS = 120
_STOP_SECONDS = 45  # Twice what an agent gives its last pause.
# On Windows a role has a console of its own, and cannot write to ours.
_FORWARDED = asyncio.subprocess.PIPE if sys.platform == "win32" else None
logger = logging.getLogger("longplay")


class RoleProcess:
    """One role's process, started again with back-off whenever it fails."""

    def __init__(self, role: Role, home: Home, log: Log, run: str, rules: Rules) -> None:
        self.role, self._home, self._log, self._run, self._rules = role, home, log, run, rules
        self._process: asyncio.subprocess.Process | None = None

    async def keep(
        self, story: RoleFollower[ScorecardFold], note: Callable[[RoleRestarted], Awaitable[object]]
    ) -> RunFinished | None:
        """Returns None once the run has finished, or else the ending that this role's failure calls for."""
        life = story.view
        failures: list[float] = []
        while True:
            code = await self._run_once()
            await story.catch_up()  # The role may have seen the run's end before we did.
            if life.finished or (code == 0 and life.stop):
                return None
            now = time.monotonic()
            failures = [
                *(at for at in failures if at > now - self._rules.watchdogs.restart_window_seconds),
                now,
            ]
            how = f"The {self.role} " + (
                f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            )
            if code == roles.STORE_FULL:
                return RunFinished("store_full", f"The {self.role} found the store full.")
            if code == roles.REFUSED:
                return RunFinished("killed", f"{how}: it cannot start with these settings.")
            # The watchdog counts lost games, and ends the run with the game's own last words.
            if len(failures) > self._rules.watchdogs.max_restarts + (code == roles.GAME_LOST) * 3:
                if len(failures) == 1:
                    return RunFinished("killed", f"{how}.")
                return RunFinished(
                    "crash_loop", f"{how}, and has failed {len(failures)} times in short order."
                )
            await asyncio.sleep(min(_LONGEST_BACK_OFF, 0.25 * 2 ** (len(failures) - 1)))
            if life.finished or (life.stop and self.role == "host"):
                return None
            await note(RoleRestarted(self.role, code))

    async def _run_once(self) -> int:
        while self.role != "tables" and await self._log.presence.alive(self._run, self.role):
            await asyncio.sleep(0.2)  # One that was started apart, or is still closing, has the role.
        hidden = {} if self.role == "agent" else secret_variables()
        variables = {k: v for k, v in os.environ.items() if k not in hidden} | {"PYTHONIOENCODING": "utf-8"}
        self._process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", roles.__name__, self.role, self._run),
            stdin=asyncio.subprocess.PIPE,
            stdout=_FORWARDED or sys.stderr,
            stderr=_FORWARDED and asyncio.subprocess.STDOUT,
            env=variables | self._home.environment(),
            start_new_session=True,  # Ctrl-C reaches the supervisor alone, which ends the run in order.
            creationflags=APART,
        )
        return await first(_wait(process), self._kill_if_frozen(process))

    async def _kill_if_frozen(self, process: asyncio.subprocess.Process) -> int:
        misses, limit = 0, max(10, self._rules.watchdogs.reader_silent_seconds * 1.5)
        if self.role == "tables":  # It works in long stretches, and play does not wait for it.
            return await process.wait()
        patience = _START_SECONDS  # A first start on Windows has every library scanned for viruses.
        while misses < max(limit, patience):
            alive, _ = await asyncio.gather(
                self._log.presence.alive(self._run, self.role, 1), asyncio.sleep(1)
            )
            misses = 0 if alive or not self._log.connected else misses + 1
            patience *= not alive
        logger.warning("The %s has not answered for %d s, and is killed.", self.role, misses)
        process.kill()
        return await process.wait()

    async def close(self, seconds: float = _PARTING_SECONDS) -> None:
        """Lets the process clean up, which closing its input tells it to do."""
        if (process := self._process) is None or process.returncode is not None:
            return
        assert process.stdin
        process.stdin.close()
        try:
            await asyncio.wait_for(process.wait(), seconds)
        except (TimeoutError, asyncio.CancelledError):
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()


async def _wait(process: asyncio.subprocess.Process) -> int:
    while process.stdout and (output := await process.stdout.read(1 << 16)):
        sys.stderr.buffer.write(output)
        sys.stderr.flush()
    return await process.wait()


async def supervise(
    home: Home,
    writer: Writer,
    story: RoleFollower[ScorecardFold],
    names: list[Role],
    interrupted: asyncio.Event,
) -> None:
    """Returns when the run has finished and its processes are gone."""
    log, run = writer.log, writer.run
    life = story.view
    keepers = [RoleProcess(role, home, log, run, life.run.rules) for role in names]

    async def keep(keeper: RoleProcess) -> RunFinished | None:
        if end := await keeper.keep(story, writer.append):
            if keeper.role == "agent":
                return life.stop or end
            if keeper.role == "tables":
                logger.warning("%s Play goes on, and `longplay sql` will catch up.", end.detail)
            else:
                await writer.append(StopRequested(end.detail, end.ending))
        return await asyncio.Future()

    async def record(body: StopRequested | RunFinished) -> None:
        """Unless the log says as much already."""
        try:
            async with asyncio.timeout(_STOP_SECONDS):
                await story.catch_up()
                if not (life.finished or (life.stop and isinstance(body, StopRequested))):
                    await story.record(writer, body)
        except TimeoutError:
            raise LongplayError(f"The broker does not answer, so run {run} is left interrupted.") from None

    async def stop_when_told() -> RunFinished | None:
        await first(interrupted.wait(), story.until(lambda: life.stop))
        if not life.stop:
            await record(StopRequested("Interrupted from the terminal."))
        await asyncio.sleep(_STOP_SECONDS)
        return life.stop

    async def finished() -> RunFinished | None:
        await story.until(lambda: life.finished or story.fenced(writer))
        return None

    try:
        if end := await first(finished(), stop_when_told(), keep_server(home, log), *map(keep, keepers)):
            await asyncio.gather(*(keeper.close(0) for keeper in keepers if keeper.role == "agent"))
            await record(end)
    finally:
        await asyncio.gather(*(keeper.close() for keeper in keepers))


async def keep_server(home: Home, log: Log) -> None:
    """The server's own keeper restarts it. This is for the day that the keeper is killed too."""
    while True:
        await asyncio.sleep(1)
        if home.server and not log.connected:
            await asyncio.to_thread(home.server.ensure)
