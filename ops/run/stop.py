"""Acting on a run from outside: stopping it, and recording what a person did to it."""

import asyncio
import contextlib

from longplay.broker.log import Log, RoleTakenError
from longplay.broker.system.silence import SilenceTimer
from longplay.consumers.catalog import is_running
from longplay.ops.process import roles
from longplay.producers.role_follower import RoleFollower
from longplay.projections.queue import EntryOutcome
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.endings import counts
from longplay.schemas.errors import UsageError
from longplay.schemas.text import one_line

_LOOK_SECONDS = 0.25
_SILENT_SECONDS = 1  # Roles take a moment to reconnect to a broker that has just restarted.


async def stop_run(log: Log, run: str, reason: str) -> events.RunFinished:
    """Asks the run to end, and waits. A run that has no process left is ended here, as killed."""
    await roles.definition(log, run)
    silence: SilenceTimer[str] = SilenceTimer(_SILENT_SECONDS)
    async with RoleFollower(log, run, ScorecardFold).following() as follower:
        view, has_asked = follower.view, False
        while not view.finished:
            running = await is_running(log, run)
            is_dead = silence.note([run] if log.connected and not running else [])
            with contextlib.suppress(RoleTakenError):  # Another `stop` is at it too.
                if running and not (has_asked and view.stop):  # A resume withdraws a request.
                    await _request_stop(log, run, follower, reason)
                    has_asked = True
                elif is_dead:
                    await _record_death(log, run, follower)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(follower.until(lambda: view.finished), _LOOK_SECONDS)
        return view.finished


async def _request_stop(log: Log, run: str, follower: RoleFollower[ScorecardFold], reason: str) -> None:
    if await _needs_request(log, run, follower.view):
        writer = await log.claim(run, "operator")
        await follower.catch_up()  # A rival's request counts only if it came before this claim.
        if await _needs_request(log, run, follower.view):
            await follower.record(writer, events.StopRequested(reason))


async def _needs_request(log: Log, run: str, view: ScorecardFold) -> bool:
    """Whether to ask. A run that is ending already needs that only to keep the queue from resuming it."""
    if view.finished:
        return False
    if view.stop is None:
        return True
    if counts(view.stop.ending):
        return False
    return not (await RoleFollower(log, run, EntryOutcome).catch_up()).by_person


async def _record_death(log: Log, run: str, follower: RoleFollower[ScorecardFold]) -> None:
    """Ends a dead run as its scorecard has shown it since, whatever ending had been asked for."""
    writer = await log.claim(run, "operator")
    if await is_running(log, run):  # It has just been resumed.
        return
    card = (await follower.catch_up()).result(interrupted=True)
    if card and card.status == "interrupted":
        await follower.record(writer, events.RunFinished("killed", card.detail))


async def note_intervention(log: Log, run: str, reason: str) -> None:
    """Records that a person touched a run, for its scorecard."""
    await roles.definition(log, run)
    if not reason.strip():
        raise UsageError("The reason is empty. Say what was done, and why.")
    writer = await log.claim(run, "operator")
    await writer.append(events.PersonIntervened(one_line(reason, 1000)))
