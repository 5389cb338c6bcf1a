"""Acting on a run from outside: stopping it, and recording what a person did to it."""

import asyncio
import contextlib

from longplay.broker.log import Log, RoleTakenError
from longplay.consumers.catalog import is_running
from longplay.ops.process import roles
from longplay.producers.role_follower import RoleFollower
from longplay.projections.queue import EntryOutcome
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.endings import counts
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import UsageError
from longplay.schemas.text import one_line

_LOOK_SECONDS = 0.25
_SILENT_LOOKS = 5  # In a row. Roles take a moment to reconnect to a broker that has just restarted.


async def stop_run(log: Log, run: str, reason: str) -> events.RunFinished:
    """Asks the run to end, and waits. A run that has no process left is ended here, as killed."""
    await roles.definition(log, check_run_id(run))
    async with RoleFollower(log, run, ScorecardFold).following() as story:
        life, silent_looks, asked = story.view, 0, False
        while not life.finished:
            running = await is_running(log, run)
            silent_looks = 0 if running or not log.connected else silent_looks + 1
            with contextlib.suppress(RoleTakenError):  # Another `stop` is at it too.
                if running and not (asked and life.stop):  # A resume withdraws a request.
                    await _request_stop(log, run, story, reason)
                    asked = True
                elif silent_looks >= _SILENT_LOOKS:
                    await _record_death(log, run, story)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(story.until(lambda: life.finished), _LOOK_SECONDS)
        return life.finished


async def _request_stop(log: Log, run: str, story: RoleFollower[ScorecardFold], reason: str) -> None:
    if await _needs_request(log, run, story.view):
        writer = await log.claim(run, "operator")
        await story.catch_up()  # A rival's request counts only if it came before this claim.
        if await _needs_request(log, run, story.view):
            await story.record(writer, events.StopRequested(reason))


async def _needs_request(log: Log, run: str, life: ScorecardFold) -> bool:
    """A run that is ending already needs one only to keep the queue from resuming it."""
    if life.finished:
        return False
    if life.stop is None:
        return True
    if counts(life.stop.ending):
        return False
    return not (await RoleFollower(log, run, EntryOutcome).catch_up()).by_person


async def _record_death(log: Log, run: str, story: RoleFollower[ScorecardFold]) -> None:
    """With the ending that its scorecard has shown since, whatever ending had been asked for."""
    writer = await log.claim(run, "operator")
    if await is_running(log, run):  # It has just been resumed.
        return
    await story.catch_up()
    card = story.view.result(interrupted=True)
    if card and card.status == "interrupted":
        await story.record(writer, events.RunFinished("killed", card.detail))


async def note_intervention(log: Log, run: str, reason: str) -> None:
    await roles.definition(log, check_run_id(run))
    if not reason.strip():
        raise UsageError("The reason is empty. Say what was done, and why.")
    await (await log.claim(run, "operator")).append(events.PersonIntervened(one_line(reason, 1000)))
