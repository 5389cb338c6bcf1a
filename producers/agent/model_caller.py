"""Getting one reply: retries, outages, the fallback model and the cost cap."""

import math
from asyncio import sleep, timeout
from dataclasses import dataclass

from longplay.producers.agent import context_budget
from longplay.producers.agent.model_client import Model, Question, Sender
from longplay.producers.agent.probes import MORE_ROOM, Experiment, Finding
from longplay.producers.agent.retries import Record, Retries
from longplay.producers.agent.state import AgentLog
from longplay.producers.models.provider import ProviderError, Served
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunFinished
from longplay.schemas.model import Reply, is_model

_CHECK_SECONDS = 30
_OUTAGE_SHARE = 0.1  # Of the cap: what failures that may be billed can use while an outage is waited out.
_MORE_TIME = "The model needs a longer --request-timeout."


@dataclass(frozen=True)
class Limits:
    """Each one that is set replaces the run's own."""

    max_cost: float | None = None
    request_timeout: float | None = None

    def check(self) -> None:
        if self.max_cost is not None and not 0 < self.max_cost < math.inf:
            raise UsageError("--max-cost must be a sum above 0.")
        if self.request_timeout is not None and not 0 < self.request_timeout <= 1e12:
            raise UsageError("--request-timeout must be a number of seconds above 0, and up to 1e12.")


class ModelCaller:
    def __init__(self, mind: AgentLog, model: Model, fallback: Model | None, limits: Limits) -> None:
        self._mind, self._model, self._fallback, self._limits = mind, model, fallback, limits
        self._sender = Sender(mind, limits.request_timeout)

    @property
    def _cap(self) -> float | None:
        return self._limits.max_cost or self._mind.progress.max_cost

    async def ask(self, question: Question) -> RunFinished | None:
        """Asks until a reply is in the log, or the run must end. The game is paused all the while."""
        mind, rules, spent_before = self._mind, self._mind.progress.run.rules, self._mind.progress.spent
        retries = Retries(rules, self._fallback is not None)
        while True:
            record = retries.next
            model = self._fallback if self._fallback and record is retries.spare else self._model
            if end := self._over_cap(retries.last) or await self._get_ready(model, question):
                return end
            if question.purpose == "play" and mind.progress.must_look:
                return None  # The game was restored meanwhile. The model is asked once it has seen that.
            match await self._try(model, record, question):
                case Reply():
                    if mind.progress.real_time.in_outage:
                        await mind.record(events.OutageEnded())
                    return None
                case RunFinished() as end:
                    return end
                case events.ContextLimited() | events.UsageDismissed() as learned:
                    await mind.record(learned)
                    retries = Retries(rules, self._fallback is not None)
                case ProviderError() as error:
                    retries.fail(error)
                    wasted = mind.progress.spent - spent_before
                    if end := self._refused(model, record, error) or self._give_up(retries, error, wasted):
                        return end
                    if retries.spent and not mind.progress.real_time.in_outage:
                        await mind.record(events.OutageBegan(str(error)))
                    if (pause := retries.pause) is not None:
                        await sleep(pause)

    async def _try(self, model: Model, record: Record, question: Question) -> Finding:
        """After a request that got no answer, a free check waits for the server in place of more of them."""
        if not (record.unanswered and self._mind.progress.replied and await self._is_away(model)):
            record.checks = 0
        elif record.holds_back():
            message = f"The server of {model.settings.name} does not answer."
            return ProviderError("transient", message, free=True, reached=False)
        outcome = await self._sender.ask(model, question)
        if isinstance(outcome, Reply):
            return outcome
        record.note(outcome)
        if not self._wants_experiment(model, record, question, outcome):
            return outcome
        finding = await self._experiment(model, question).explain(outcome)
        if isinstance(finding, ProviderError) and finding.kind == "transient":
            record.refusals = 0  # Other trouble came between, so the round proves nothing.
        return finding

    async def find_hidden_tools(self) -> RunFinished | None:
        """For a model that has never called a tool: the run's end, if that is its server's doing."""
        capacity = self._mind.context.capacity()
        if capacity.last is None or capacity.doubted or capacity.counts_dismissed:
            return None
        return await self._experiment(self._model, Question("probe")).find_hidden_tools()

    def _experiment(self, model: Model, question: Question) -> Experiment:
        return Experiment(self._mind, self._sender, model, question, lambda: not self._over_cap(None))

    def _wants_experiment(
        self, model: Model, record: Record, question: Question, error: ProviderError
    ) -> bool:
        """After each round of retries. If the server did reply, and so is not just busy, also at once."""
        if error.kind == "truncated":
            return True
        if not error.may_be_size or question.purpose == "research" or not model.settings.writes:
            return False
        at_once = error.kind == "overflow" and error.usage is not None and record.refusals == 1
        return at_once or record.refusals % self._tries(model, error) == 0

    def _tries(self, model: Model, error: ProviderError) -> int:
        """In a round. A server that refuses, and has never answered, shows a mistake in the set-up."""
        answered = self._mind.context.capacity(model.is_fallback).answered
        if not answered and (error.kind == "rejected" or (error.kind == "overflow" and error.free)):
            return 1
        return len(self._mind.progress.run.rules.retry.retry_delays) + 1

    async def _is_away(self, model: Model) -> bool:
        if not isinstance(model.provider, Served):
            return False
        try:
            async with timeout(min(*self._sender.deadlines(model), _CHECK_SECONDS)):
                return not await model.provider.is_there()
        except TimeoutError:
            return True

    def _refused(self, model: Model, record: Record, error: ProviderError) -> RunFinished | None:
        """The ending for a refusal that neither retries nor a smaller request have got past."""
        lasting = error.kind in ("rejected", "overflow") and record.refusals >= self._tries(model, error)
        if error.kind == "overflow" and lasting:
            return RunFinished(
                "context_full", f"{error} No request that leaves room to play fits. {MORE_ROOM}"
            )
        return RunFinished("provider_refused", str(error)) if lasting or error.kind == "fatal" else None

    def _give_up(self, retries: Retries, error: ProviderError, wasted: float) -> RunFinished | None:
        """`wasted` is what this question's failures count for."""
        too_slow = RunFinished("timed_out", f"Requests timed out again and again. {error} {_MORE_TIME}")
        if retries.next.too_slow:
            return too_slow
        if not retries.spent:
            return None
        if not self._is_outage(error) or retries.overdue:
            slow = retries.own.too_slow or (error.timed_out and not self._mind.progress.real_time.in_outage)
            return too_slow if slow else RunFinished("provider_unreachable", str(error))
        if self._cap and wasted > self._cap * _OUTAGE_SHARE and not (error.free or error.timed_out):
            detail = f"{error} Such failures may be billed, and have used up to ${wasted:.4f} of the cap."
            return RunFinished("provider_unreachable", detail)
        return None

    def _is_outage(self, error: ProviderError) -> bool:
        """Not if the failures cost money, nor if they look like a mistake in the set-up."""
        if self._mind.progress.finished:  # A debriefing can be asked for again later.
            return False
        turned_away = error.free and error.reached
        return not (error.usage or error.billed_usd) and (self._mind.progress.replied or turned_away)

    async def disown_open_request(self) -> None:
        """Notes a request whose reply will never be read. The provider may have charged for it."""
        if open_request := self._mind.progress.request:
            name, request = open_request
            message = "The agent stopped before the reply came."
            free = None if is_model(request.model) else 0.0
            await self._mind.record(
                events.ModelFailed(name, request.turn, request.model, "cut", message, free)
            )

    def _over_cap(self, failure: ProviderError | None) -> RunFinished | None:
        spending, cap = self._mind.progress.spending, self._cap
        if cap and spending.total >= cap:
            detail = f"Up to ${spending.total:.4f} is spent, and the cap is ${cap:g}."
        elif cap and spending.blind:
            detail = "A request brought no bill and no price is known, so the cap cannot be kept."
        else:
            return None
        if self._mind.progress.has_unreadable_client:
            detail += f" {self._mind.progress.last_flaw}"
        if failure and not failure.free:
            detail += f" The last request failed, and may have been billed: {failure}"
        if failure and failure.timed_out:
            detail += f" {_MORE_TIME}"
        return RunFinished("cost_cap", detail)

    async def _get_ready(self, model: Model, question: Question) -> RunFinished | None:
        mind, progress, context = self._mind, self._mind.progress, self._mind.context
        await mind.until(lambda: not progress.held)
        for cut in context_budget.cuts(context, progress.memory, question.ask, context.room()):
            await mind.record(cut)
        limit = context.room(model.is_fallback)
        if (size := self._sender.context_for(model, question).size(question.ask)) <= limit.tokens:
            return None
        detail = f"The shortest request has about {size} tokens, and {limit.tokens} fit."
        if found := context.capacity(model.is_fallback).tokens:
            detail += f" {found.reason}"
        return RunFinished("context_full", f"{detail} {MORE_ROOM}")
