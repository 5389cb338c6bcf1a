"""Debriefing a finished run: research, the playbook and the interview."""

import math

from msgspec import Struct

from longplay.broker.log import Log
from longplay.broker.source import LoggedRun
from longplay.ops import launch, roles
from longplay.ops.home import Home
from longplay.producers.agent.debrief import answer, owed, run_debrief
from longplay.producers.models import registry
from longplay.projections.facts import Facts
from longplay.projections.progress import Progress
from longplay.replay.folding import fold
from longplay.schemas.endings import counts
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import UsageError


class Debriefing(Struct):
    report: str
    research: str | None
    playbook: str  # For the next episode. An unusable rewrite leaves the old one.
    interview: str | None


async def check(home: Home, log: Log, run: str, max_cost: float | None, interview: bool) -> None:
    """Refuses a run that has no result, and a request whose address somebody else chose."""
    start = await roles.definition(log, check_run_id(run))
    progress, facts = await fold(LoggedRun(log, run), Progress()), await fold(LoggedRun(log, run), Facts())
    if not (progress.finished and counts(progress.finished.ending)):
        raise UsageError(f"Run {run} has no result yet. Let it finish, or resume it.")
    start.refuse_if_imported(run, "debriefed")
    if interview and not start.model.writes:
        raise UsageError(f"{start.model.name} cannot be interviewed. Remove --interview.")
    if max_cost is not None and not 0 < max_cost < math.inf:
        raise UsageError("--max-cost must be a sum above 0.")
    if owed(progress, facts, interview) and not launch.is_saved(home.run_folder(run)):
        raise UsageError(f"Run {run} was not started from this home. Debrief it where it was.")


async def debriefing(
    log: Log, run: str, max_cost: float | None = None, interview: bool = False
) -> Debriefing:
    """Asks for what is still owed. Raises LongplayError if the provider or the cost cap prevents that."""
    source = LoggedRun(log, run)
    progress, facts = await fold(source, Progress()), await fold(source, Facts())
    if owed(progress, facts, interview):
        await run_debrief(log, run, registry.provider_for, facts, interview, max_cost)
        progress = await fold(source, Progress())
    playbook = answer(progress, "reflection") or progress.run.playbook
    return Debriefing(facts.report(), answer(progress, "research"), playbook, answer(progress, "interview"))


async def debrief(log: Log, run: str, max_cost: float | None = None) -> str:
    return (await debriefing(log, run, max_cost)).playbook
