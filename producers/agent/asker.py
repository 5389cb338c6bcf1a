"""Getting one reply: the deadline, retries, outages, the fallback model and the bill."""

import contextlib
import math
import time
from asyncio import sleep, timeout
from collections.abc import Callable
from dataclasses import dataclass

from longplay.producers.agent import room
from longplay.producers.agent.mind import Mind
from longplay.producers.agent.recovery import mend
from longplay.producers.agent.retries import Retries
from longplay.producers.models.provider import Provider, ProviderError, Served
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from longplay.schemas.events import Purpose, RunFinished
from longplay.schemas.model import ModelSettings, Reply, Usage, is_model
from longplay.schemas.request import WIRE, Request

_CHECK_SECONDS = 30
_OUTAGE_SHARE = 0.1  # Of the cap: what failures that may be billed can use while an outage is waited out.
_MORE_TIME = "The model needs a longer --request-timeout."


@dataclass(frozen=True)
class Model:
    settings: ModelSettings
    provider: Provider

    def cost(self, usage: Usage | None, billed: float | None) -> float | None:
        if billed is not None:
            return billed
        return self.settings.prices.cost(usage) if usage and self.settings.prices else None


@dataclass(frozen=True)
class Question:
    purpose: Purpose
    ask: str = ""
    bare: bool = False
    accepts: Callable[[Reply], bool] = lambda reply: True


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


class Asker:
    def __init__(self, mind: Mind, model: Model, fallback: Model | None, limits: Limits) -> None:
        self._mind, self._model, self._fallback, self._limits = mind, model, fallback, limits
        self._images: dict[str, bytes] = {}

    @property
    def _cap(self) -> float | None:
        return self._limits.max_cost or self._mind.progress.max_cost

    @property
    def _timeout(self) -> float:
        return self._limits.request_timeout or self._mind.progress.request_timeout

    async def ask(self, question: Question) -> RunFinished | None:
        """Asks until a reply is in the log, or the run must end. The game is paused all the while."""
        mind, spent_before = self._mind, self._mind.progress.spent
        retries = Retries(mind.progress.run.rules, self._fallback is not None)
        while True:
            if end := self._over_cap(retries.last) or await self._get_ready(question):
                return end
            if question.purpose == "play" and mind.progress.must_look:
                return None  # The game was restored meanwhile. The model is asked once it has seen that.
            if (error := await self._try_next(retries, question)) is None:
                if mind.progress.outage:
                    await mind.record(events.OutageEnded())
                return None
            if error.kind == "overflow":
                continue  # The context has lowered its own budget.
            retries.fail(error)
            if end := self._give_up(retries, error, mind.progress.spent - spent_before):
                return end
            if retries.spent and not mind.progress.outage:
                await mind.record(events.OutageBegan(str(error)))
            if (pause := retries.pause) is not None:
                await sleep(pause)

    async def _try_next(self, retries: Retries, question: Question) -> ProviderError | None:
        """After a request that got no answer, a free check waits for the server in place of more of them."""
        record = retries.next
        model = self._fallback if self._fallback and record is retries.spare else self._model
        if not (record.unanswered and self._mind.progress.replied and await self._is_away(model)):
            record.checks = 0
        elif record.holds_back():
            message = f"The server of {model.settings.name} does not answer."
            return ProviderError("transient", message, free=True, reached=False)
        if error := await self._attempt(model, question):
            record.note(error)
        return error

    async def _is_away(self, model: Model) -> bool:
        if not isinstance(model.provider, Served):
            return False
        try:
            async with timeout(min(self._timeout, _CHECK_SECONDS)):
                return not await model.provider.is_there()
        except TimeoutError:
            return True

    def _give_up(self, retries: Retries, error: ProviderError, wasted: float) -> RunFinished | None:
        """`wasted` is what this question's failures count for."""
        if error.kind in ("fatal", "rejected"):
            return RunFinished("provider_refused", str(error))
        too_slow = RunFinished(
            "timed_out",
            f"Again and again, no whole reply came within {self._timeout:g} s. {_MORE_TIME}",
        )
        if retries.next.too_slow:
            return too_slow
        if not retries.spent:
            return None
        if not self._is_outage(error) or retries.overdue:
            slow = retries.own.too_slow or (error.timed_out and not self._mind.progress.outage)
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
        if failure and not failure.free:
            detail += f" The last request failed, and may have been billed: {failure}"
        if failure and failure.timed_out:
            detail += f" {_MORE_TIME}"
        return RunFinished("cost_cap", detail)

    async def _get_ready(self, question: Question) -> RunFinished | None:
        mind, progress, context = self._mind, self._mind.progress, self._mind.context
        await mind.until(lambda: not progress.held)
        for cut in room.cuts(context, progress.memory, question.ask):
            await mind.record(cut)
        if room.fits(context, question.ask):
            return None
        return RunFinished(
            "context_full",
            f"The shortest request has about {context.size(question.ask)} tokens, and {context.budget} fit. "
            "Give the model a larger window, and set --context-tokens to match.",
        )

    async def _attempt(self, model: Model, question: Question) -> ProviderError | None:
        mind, name, turn = self._mind, model.settings.name, self._mind.progress.turn.number
        # In real time the game runs from the request on. A failure comes again below, and is logged there.
        with contextlib.suppress(ProviderError):
            await model.provider.warm_up()
        request = mind.context.request_of(question.purpose, question.ask, question.bare, WIRE)
        size = mind.context.size(question.ask)
        body = model.provider.render(request, await self._load_images(request))
        asked = await mind.record(
            events.ModelRequested(
                turn,
                question.purpose,
                name,
                request.digest(),
                size,
                model is self._fallback,
                question.ask,
                question.bare,
                wire=WIRE,
            )
        )
        try:
            await model.provider.warm_up()
            began = time.monotonic()
            written = await self._send(model, body)
        except ProviderError as error:
            cost = 0.0 if error.free else model.cost(error.usage, error.billed_usd)
            await mind.record(
                events.ModelFailed(asked, turn, name, error.kind, str(error), cost, error.usage)
            )
            return error
        reply, as_written = written, None
        if question.purpose == "play" and mind.progress.run.rules.recover_calls:
            reply, as_written = mend(written, request.tools, f"found_{turn}")
        await mind.record(
            events.ModelReplied(
                request=asked,
                turn=turn,
                purpose=question.purpose,
                model=name,
                reply=reply,
                kept=reply.status == "ok" and question.accepts(reply),
                cost_usd=model.cost(reply.usage, reply.billed_usd),
                latency_ms=round((time.monotonic() - began) * 1000),
                recovered_from=as_written,
            )
        )
        return None

    async def _send(self, model: Model, body: dict[str, object]) -> Reply:
        try:
            async with timeout(self._timeout):
                return await model.provider.send(body, self._mind.run, lambda: None)
        except TimeoutError:
            message = f"No whole reply came within {self._timeout:g} s."
            raise ProviderError("transient", message, timed_out=True) from None

    async def _load_images(self, request: Request) -> dict[str, bytes]:
        blobs = {picture.blob.sha256: picture.blob for picture in request.pictures()}
        self._images = {
            name: self._images.get(name) or await self._mind.log.blobs.get(self._mind.run, blob)
            for name, blob in blobs.items()
        }
        return self._images
