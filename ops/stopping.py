"""Acting on a run from outside: stopping it, and recording what a person did to it."""

import asyncio
import contextlib

from longplay.broker.log import Log, RoleTakenError
from longplay.consumers.catalog import is_running
from longplay.ops import roles
from longplay.producers.story import Story
from longplay.projections.scorecard import Tally
from longplay.schemas import events
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import UsageError
from longplay.schemas.text import one_line


async def stop_run(log: Log, run: str, reason: str) -> events.RunFinished:
    """Asks the run to end, and waits. If nobody is left to end it, it is ended here."""
    await roles.definition(log, check_run_id(run))
    async with Story(log, run, Tally).following() as story:
        life = story.view
        while not life.finished:
            with contextlib.suppress(RoleTakenError):  # Another `stop` is at it too.
                if not life.stop:
                    await story.record(await log.claim(run, "operator"), events.StopRequested(reason))
                elif not await is_running(log, run):
                    writer = await log.claim(run, "operator")
                    await story.record(writer, events.StopRequested(reason))  # Brings the view up to date.
                    if not life.finished:
                        await story.record(writer, life.stop)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(story.until(lambda: life.finished), 0.5)
        return life.finished


async def note_intervention(log: Log, run: str, reason: str) -> None:
    await roles.definition(log, check_run_id(run))
    if not reason.strip():
        raise UsageError("The reason is empty. Say what was done, and why.")
    await (await log.claim(run, "operator")).append(events.PersonIntervened(one_line(reason, 1000)))
