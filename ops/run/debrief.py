"""Debriefing a finished run: research, the playbook and the interview."""

from dataclasses import replace

from msgspec import Struct

from longplay.broker.log import Log
from longplay.broker.source import LoggedRun
from longplay.ops.config import launch
from longplay.ops.config.home import Home
from longplay.ops.process import roles
from longplay.ops.series.manual_runs import within_series
from longplay.producers.agent.debrief import answer, owed, run_debrief
from longplay.producers.agent.model_caller import Limits
from longplay.producers.models import registry
from longplay.projections.agent_state import AgentState
from longplay.projections.debrief_report import DebriefReport
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import UsageError


class Debriefing(Struct):
    report: str
    research: str | None
    playbook: str  # For the next episode. An unusable rewrite leaves the old one.
    interview: str | None


async def on_request(home: Home, log: Log, run: str, limits: Limits, interview: bool) -> Debriefing:
    """For a person. Refuses a run that has no result, and a request whose address somebody else chose."""
    start = await roles.definition(log, check_run_id(run))
    progress, facts = (
        await LoggedRun(log, run).fold(AgentState()),
        await LoggedRun(log, run).fold(DebriefReport()),
    )
    if not progress.complete:
        raise UsageError(f"Run {run} has no result yet. `longplay score {run}` says how it stands.")
    start.refuse_if_imported(run, "debriefed")
    if interview and not start.model.writes:
        raise UsageError(f"{start.model.name} cannot be interviewed. Remove --interview.")
    limits.check()
    if not owed(progress, facts, interview):
        return await debriefing(log, run)
    if not launch.is_saved(home.run_folder(run)):
        raise UsageError(f"Run {run} was not started from this home. Debrief it where it was.")
    async with within_series(home, log, run, progress, limits.max_cost) as cap:
        return await debriefing(log, run, replace(limits, max_cost=cap), interview)


async def debriefing(log: Log, run: str, limits: Limits | None = None, interview: bool = False) -> Debriefing:
    """Asks for what is still owed. Raises LongplayError if the provider or the cost cap prevents that."""
    source = LoggedRun(log, run)
    progress, facts = await source.fold(AgentState()), await source.fold(DebriefReport())
    if owed(progress, facts, interview):
        await run_debrief(log, run, registry.provider_for, facts, interview, limits or Limits())
        progress = await source.fold(AgentState())
    playbook = answer(progress, "reflection") or progress.run.playbook
    return Debriefing(facts.report(), answer(progress, "research"), playbook, answer(progress, "interview"))


async def debrief(log: Log, run: str, limits: Limits | None = None) -> str:
    return (await debriefing(log, run, limits)).playbook
