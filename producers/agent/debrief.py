"""What a model is asked once its run is scored. None of it can change the result."""

from collections.abc import Callable

from longplay.broker.log import Log
from longplay.producers.agent import prompts
from longplay.producers.agent.agent import asking
from longplay.producers.agent.model_caller import Limits, ModelCaller
from longplay.producers.agent.model_client import Question
from longplay.producers.agent.state import AgentLog
from longplay.producers.models.provider import Provider
from longplay.projections.agent_state import AgentState
from longplay.projections.debrief_report import DebriefReport
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import Purpose
from longplay.schemas.model import ModelSettings, Reply

_TRIES = 2


def answer(progress: AgentState, purpose: Purpose) -> str | None:
    return next(filter(None, progress.debriefed.get(purpose, ())), None)


def owed(progress: AgentState, facts: DebriefReport, interview: bool = False) -> list[Purpose]:
    """What the run's rules ask for and its log lacks."""
    rules, card = progress.run.rules, facts.scorecard.result()
    if not (card and card.valid and progress.run.model.writes):
        return []
    wanted: dict[Purpose, bool] = {
        "research": rules.assists.research and card.won is False,
        "reflection": rules.assists.playbook_chars > 0,
        "interview": rules.run.interview or interview,
    }
    return [purpose for purpose, asked in wanted.items() if asked and _is_open(progress, purpose)]


def _is_open(progress: AgentState, purpose: Purpose) -> bool:
    return not answer(progress, purpose) and len(progress.debriefed.get(purpose, ())) < _TRIES


async def run_debrief(
    log: Log,
    run: str,
    provider_for: Callable[[ModelSettings], Provider],
    facts: DebriefReport,
    interview: bool,
    limits: Limits,
) -> None:
    async with asking(log, run, provider_for, limits) as (mind, asker):
        try:
            for purpose in owed(mind.progress, facts, interview):
                await _ask(mind, asker, purpose, facts.report())
        finally:
            await mind.catch_up()
            await asker.disown_open_request()


async def _ask(mind: AgentLog, asker: ModelCaller, purpose: Purpose, report: str) -> None:
    """The tools stay on offer, which keeps the cache warm. A reply that calls one is asked for again."""
    progress, start = mind.progress, mind.progress.run
    await asker.disown_open_request()
    ask = {
        "research": prompts.research_request(start, report),
        "reflection": prompts.reflection_request(start.rules, report, answer(progress, "research")),
        "interview": f"{report}\n\n{prompts.INTERVIEW}",
    }[purpose]

    def accepts(reply: Reply) -> bool:
        too_long = purpose == "reflection" and len(reply.text) > start.rules.assists.playbook_chars
        return bool(reply.text.strip()) and not (reply.calls or too_long)

    while _is_open(progress, purpose):
        bare = purpose in progress.debriefed or bool(mind.context.unanswered)
        if end := await asker.ask(Question(purpose, ask, bare, accepts)):
            raise LongplayError(
                f"The {purpose} of run {mind.run} is missing ({end.ending}: {end.detail}) "
                f"Ask again with `longplay debrief {mind.run}`."
            )
