"""Debriefing a finished run: research, the playbook and the interview."""

from dataclasses import replace

from msgspec import Struct

from longplay.broker.log import Log
from longplay.broker.source import LoggedRun
from longplay.ops.config.home import Home
from longplay.ops.config.launch import started_here
from longplay.ops.process import roles
from longplay.ops.series.series_log import within_series
from longplay.producers.agent.debrief import answer, owed, run_debrief
from longplay.producers.agent.model_caller import Limits
from longplay.producers.models import registry
from longplay.projections.agent_state import AgentState
from longplay.projections.debrief_report import DebriefReport
from longplay.schemas.errors import UsageError


class Debriefing(Struct):
    """The texts of a debrief. One that was not asked for is None."""

    report: str
    research: str | None
    playbook: str  # For the next episode. An unusable rewrite leaves the old one.
    interview: str | None


async def debrief_on_request(home: Home, log: Log, run: str, limits: Limits, interview: bool) -> Debriefing:
    """Debriefs a run for a person. It refuses one with no result, and an address that somebody else chose."""
    start, source = await roles.definition(log, run), LoggedRun(log, run)
    state, report = await source.fold(AgentState()), await source.fold(DebriefReport())
    if not state.complete:
        raise UsageError(f"Run {run} has no result yet. `longplay score {run}` says how it stands.")
    start.refuse_if_imported(run, "debriefed")
    if interview and not start.model.writes:
        raise UsageError(f"{start.model.name} cannot be interviewed. Remove --interview.")
    limits.check()
    if not owed(state, report, interview):
        return await debriefing(log, run)
    if not started_here(home.run_folder(run)):
        raise UsageError(f"Run {run} was not started from this home. Debrief it where it was.")
    async with within_series(home, log, run, state, limits.max_cost) as cap:
        return await debriefing(log, run, replace(limits, max_cost=cap), interview)


async def debriefing(log: Log, run: str, limits: Limits | None = None, interview: bool = False) -> Debriefing:
    """Asks for what is still owed. Raises LongplayError if the provider or the cost cap prevents that."""
    source = LoggedRun(log, run)
    state, report = await source.fold(AgentState()), await source.fold(DebriefReport())
    if owed(state, report, interview):
        await run_debrief(log, run, registry.provider_for, report, interview, limits or Limits())
        state = await source.fold(AgentState())
    playbook = answer(state, "reflection") or state.run.playbook
    return Debriefing(report.report(), answer(state, "research"), playbook, answer(state, "interview"))
