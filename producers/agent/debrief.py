"""What a model is asked once its run is scored. None of it can change the result."""

from longplay.broker.log import Log
from longplay.producers.agent import prompts
from longplay.producers.agent.model_caller import Limits, ModelCaller, ProviderFor, calling_models
from longplay.producers.agent.model_client import Question
from longplay.producers.agent.state import AgentLog, agent_role
from longplay.projections.agent_state import AgentState
from longplay.projections.debrief_report import DebriefReport
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import Purpose
from longplay.schemas.model import Reply

_TRIES = 2


def answer(state: AgentState, purpose: Purpose) -> str | None:
    """The model's answer, if it has given one that was kept."""
    return next(filter(None, state.debriefed.get(purpose, ())), None)


def owed(state: AgentState, summary: DebriefReport, interview: bool = False) -> list[Purpose]:
    """The questions that the run's rules ask for, and its log lacks."""
    rules, card = state.run.rules, summary.scorecard.result()
    if not (card and card.valid and state.run.model.writes):
        return []
    wanted: dict[Purpose, bool] = {
        "research": rules.assists.research and card.won is False,
        "reflection": rules.assists.playbook_chars > 0,
        "interview": rules.run.interview or interview,
    }
    return [purpose for purpose, asked in wanted.items() if asked and _is_open(state, purpose)]


def _is_open(state: AgentState, purpose: Purpose) -> bool:
    return not answer(state, purpose) and len(state.debriefed.get(purpose, ())) < _TRIES


async def run_debrief(
    log: Log, run: str, provider_for: ProviderFor, summary: DebriefReport, interview: bool, limits: Limits
) -> None:
    """Asks each question that is `owed`. Raises LongplayError if the model cannot be asked."""
    async with agent_role(log, run) as agent, calling_models(agent, provider_for, limits) as caller:
        try:
            for purpose in owed(agent.state, summary, interview):
                await _ask(agent, caller, purpose, summary.report())
        finally:
            await agent.catch_up()
            await caller.abandon_open_request()


async def _ask(log: AgentLog, caller: ModelCaller, purpose: Purpose, report: str) -> None:
    """Asks one question. The tools stay on offer for the cache's sake, but not for a second try."""
    state, playbook_chars = log.state, log.state.run.rules.assists.playbook_chars
    await caller.abandon_open_request()
    ask = {
        "research": prompts.research_request(state.run, report),
        "reflection": prompts.reflection_request(playbook_chars, report, answer(state, "research")),
        "interview": f"{report}\n\n{prompts.INTERVIEW}",
    }[purpose]

    def accepts(reply: Reply) -> bool:
        too_long = purpose == "reflection" and len(reply.text) > playbook_chars
        return bool(reply.text.strip()) and not (reply.calls or too_long)

    while _is_open(state, purpose):
        bare = purpose in state.debriefed or bool(log.context.unanswered)
        if end := await caller.ask(Question(purpose, ask, bare, accepts)):
            raise LongplayError(
                f"The {purpose} of run {log.run} is missing ({end.ending}: {end.detail}) "
                f"Ask again with `longplay debrief {log.run}`."
            )
