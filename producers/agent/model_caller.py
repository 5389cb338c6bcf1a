"""Getting one reply from a run's models: retries, outages, the fallback and the cost cap."""

import contextlib
import math
from asyncio import sleep, timeout
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from longplay.producers.agent import context_budget, turn_rules
from longplay.producers.agent.model_client import ModelClient, Question
from longplay.producers.agent.probes import MORE_ROOM, Experiment, Explanation
from longplay.producers.agent.retries import ModelFailures, Retries
from longplay.producers.agent.state import AgentLog
from longplay.producers.models.baseline import Baseline
from longplay.producers.models.provider import Provider, ProviderError
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunFinished
from longplay.schemas.model import ModelSettings, Reply, is_model

ProviderFor = Callable[[ModelSettings], Provider]

_CHECK_SECONDS = 30
# A server may answer requests and not the free check, so a request is risked after this many checks.
_RISKED_AFTER = (16, 64, 256)
_OUTAGE_SHARE = 0.1  # Of the cap: what failures that may be billed can use while an outage is waited out.
_ABANDONED = "The agent stopped before the reply came."
_MORE_TIME = "The model needs a longer --request-timeout."


@dataclass(frozen=True)
class Limits:
    """Limits that a user gives for one command. Each one that is set replaces the run's own."""

    max_cost: float | None = None
    request_timeout: float | None = None

    def check(self) -> None:
        if self.max_cost is not None and not 0 < self.max_cost < math.inf:
            raise UsageError("--max-cost must be a sum above 0.")
        if self.request_timeout is not None and not 0 < self.request_timeout <= 1e12:
            raise UsageError("--request-timeout must be a number of seconds above 0, and up to 1e12.")


@contextlib.asynccontextmanager
async def calling_models(
    log: AgentLog, provider_for: ProviderFor, limits: Limits
) -> AsyncIterator["ModelCaller"]:
    """Opens the run's models. A finished run, which can only be debriefed, has no fallback."""
    async with contextlib.AsyncExitStack() as stack:

        def client(settings: ModelSettings, is_fallback: bool) -> ModelClient:
            provider = provider_for(settings)
            stack.push_async_callback(provider.close)
            provider.check()
            if isinstance(provider, Baseline):
                provider.follow(log.baseline)
            return ModelClient(log, settings, provider, is_fallback, limits.request_timeout)

        start = log.state.run
        fallback = client(start.fallback, True) if start.fallback and not log.state.finished else None
        yield ModelCaller(log, client(start.model, False), fallback, limits)


class ModelCaller:
    """Asks a question until some model has replied, and judges each failure by the run's history."""

    def __init__(
        self, log: AgentLog, model: ModelClient, fallback: ModelClient | None, limits: Limits
    ) -> None:
        self._log, self._state, self._rules = log, log.state, log.state.run.rules.retry
        self._model, self._fallback, self._limits = model, fallback, limits

    @property
    def _cap(self) -> float | None:
        return self._limits.max_cost or self._state.max_cost

    async def ask(self, question: Question) -> RunFinished | None:
        """Asks until a reply is in the log, or the run must end. The game is paused all the while."""
        log, state, spent_before = self._log, self._state, self._state.spent
        retries = Retries(self._rules, self._model, self._fallback)
        while True:
            failures = retries.next
            if end := self._over_cap(retries.last) or await self._make_room(failures.model, question):
                return end
            if question.purpose == "play" and state.must_look:
                return None  # The game was restored meanwhile. The model is asked once it has seen that.
            match await self._try(failures, question):
                case Reply():
                    if state.real_time.in_outage:
                        await log.record(events.OutageEnded())
                    return None
                case RunFinished() as end:
                    return end
                case events.ContextLimited() | events.UsageDismissed() as learned:
                    await log.record(learned)
                    retries = Retries(self._rules, self._model, self._fallback)
                case ProviderError() as error:
                    pause, wasted = retries.fail(error), state.spent - spent_before
                    if end := self._refused(failures, error) or self._give_up(retries, error, wasted):
                        return end
                    if retries.spent and not state.real_time.in_outage:
                        await log.record(events.OutageBegan(str(error)))
                    if pause is not None:
                        await sleep(pause)

    async def find_hidden_tools(self) -> RunFinished | None:
        """For a model that has never called a tool: the run's end, if that is its server's doing."""
        return await Experiment(self._model, Question("probe"), self._is_affordable).find_hidden_tools()

    async def abandon_open_request(self) -> None:
        """Logs the failure of a request whose reply will never be read. The provider may have charged."""
        if self._state.request:
            event_id, request = self._state.request
            cost = None if is_model(request.model) else 0.0
            failed = events.ModelFailed(event_id, request.turn, request.model, "cut", _ABANDONED, cost)
            await self._log.record(failed)

    async def _make_room(self, model: ModelClient, question: Question) -> RunFinished | None:
        """Waits out any hold, and cuts the context until the question fits."""
        context = self._log.context
        await self._log.until_released()
        for cut in context_budget.cuts(context, self._state.memory, question.ask, context.room()):
            await self._log.record(cut)
        size, room = model.context_for(question).size(question.ask), context.room(model.is_fallback)
        if size <= room.tokens:
            return None
        detail = f"The shortest request has about {size} tokens, and {room.tokens} fit."
        if found := context.capacity(model.is_fallback).tokens:
            detail += f" {found.reason}"
        return RunFinished("context_full", f"{detail} {MORE_ROOM}")

    async def _try(self, failures: ModelFailures, question: Question) -> Explanation:
        """One attempt. After a request that got no answer, a free check waits for the server instead."""
        model = failures.model
        is_away = failures.unanswered and self._state.replied and await _is_away(model)
        failures.checks = failures.checks + 1 if is_away else 0
        if is_away and failures.checks not in _RISKED_AFTER:
            message = f"The server of {model.settings.name} does not answer."
            return ProviderError("transient", message, free=True, reached=False)
        outcome = await model.ask(question)
        if isinstance(outcome, Reply):
            return outcome
        failures.note(outcome)
        if not self._wants_experiment(failures, question, outcome):
            return outcome
        finding = await Experiment(model, question, self._is_affordable).explain(outcome)
        if isinstance(finding, ProviderError) and finding.kind == "transient":
            failures.refusals = 0  # Other trouble came between, so the round proves nothing.
        return finding

    def _wants_experiment(self, failures: ModelFailures, question: Question, error: ProviderError) -> bool:
        """Whether to probe: after each round of retries, and at once if the server is seen not to be busy."""
        if error.kind == "truncated":
            return True
        if not error.may_be_size or question.purpose == "research" or not failures.model.settings.writes:
            return False
        at_once = error.kind == "overflow" and error.usage is not None and failures.refusals == 1
        return at_once or failures.refusals % self._tries_in_a_round(failures.model, error) == 0

    def _tries_in_a_round(self, model: ModelClient, error: ProviderError) -> int:
        """A server that refuses, and has never answered, shows a mistake in the set-up. It gets one try."""
        refuses = error.kind == "rejected" or (error.kind == "overflow" and error.free)
        if refuses and not self._log.context.capacity(model.is_fallback).answered:
            return 1
        return len(self._rules.retry_delays) + 1

    def _refused(self, failures: ModelFailures, error: ProviderError) -> RunFinished | None:
        """The ending for a refusal that neither retries nor a smaller request have got past."""
        lasting = failures.refusals >= self._tries_in_a_round(failures.model, error)
        if error.kind == "overflow" and lasting:
            detail = f"{error} No request that leaves room to play fits. {MORE_ROOM}"
            return RunFinished("context_full", detail)
        if error.kind == "fatal" or (error.kind == "rejected" and lasting):
            return RunFinished("provider_refused", str(error))
        return None

    def _give_up(self, retries: Retries, error: ProviderError, wasted: float) -> RunFinished | None:
        """The ending for trouble that is not worth waiting out. `wasted` is the USD of these failures."""
        too_slow = RunFinished("timed_out", f"Requests timed out again and again. {error} {_MORE_TIME}")
        if retries.next.too_slow:
            return too_slow
        if not retries.spent:
            return None
        if not self._is_outage(error) or retries.overdue:
            slow = retries.main.too_slow or (error.timed_out and not self._state.real_time.in_outage)
            return too_slow if slow else RunFinished("provider_unreachable", str(error))
        if self._cap and wasted > self._cap * _OUTAGE_SHARE and not (error.free or error.timed_out):
            detail = f"{error} Such failures may be billed, and have used up to ${wasted:.4f} of the cap."
            return RunFinished("provider_unreachable", detail)
        return None

    def _is_outage(self, error: ProviderError) -> bool:
        """Whether a failure can be waited out: it cost no money, and is no mistake in the set-up."""
        if self._state.finished:  # A debriefing can be asked for again later.
            return False
        turned_away = error.free and error.reached
        return not (error.usage or error.billed_usd) and (self._state.replied or turned_away)

    def _is_affordable(self) -> bool:
        return not turn_rules.cost_ending(self._state, self._cap)

    def _over_cap(self, failure: ProviderError | None) -> RunFinished | None:
        """The cost cap's ending, with what the last failure has to do with it."""
        end = turn_rules.cost_ending(self._state, self._cap)
        if not (end and failure):
            return end
        detail = end.detail
        if not failure.free:
            detail += f" The last request failed, and may have been billed: {failure}"
        if failure.timed_out:
            detail += f" {_MORE_TIME}"
        return RunFinished(end.ending, detail)


async def _is_away(model: ModelClient) -> bool:
    try:
        async with timeout(min(*model.deadlines(), _CHECK_SECONDS)):
            return not await model.provider.is_there()
    except TimeoutError:
        return True
