"""One request to one model: its deadlines, its events in the log, and whether its reply can be played."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from longplay.producers.agent import context_budget
from longplay.producers.agent.state import AgentLog
from longplay.producers.agent.text_tool_calls import mend
from longplay.producers.models.provider import Body, Provider, ProviderError
from longplay.projections.context import Context
from longplay.schemas import events
from longplay.schemas.events import ModelRequested, Probe, Purpose, Shortening
from longplay.schemas.model import ModelSettings, Reply, Usage
from longplay.schemas.request import WIRE, Request

_SLOWEST_TOKENS_A_SECOND = 2
_NEARLY_THE_LIMIT = 0.9  # Servers differ in which tokens of a reply they count.


@dataclass(frozen=True)
class Model:
    settings: ModelSettings
    provider: Provider
    is_fallback: bool = False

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


class Sender:
    """`request_timeout` replaces the run's own."""

    def __init__(self, mind: AgentLog, request_timeout: float | None) -> None:
        self._mind, self._request_timeout = mind, request_timeout
        self._images: dict[str, bytes] = {}

    def deadlines(self, model: Model) -> tuple[float, float]:
        """The seconds for which a response may be silent, and those for all of it."""
        rules = self._mind.progress.run.rules
        if whole := self._request_timeout or rules.retry.request_timeout:
            return whole, whole
        writing = model.settings.longest_reply / _SLOWEST_TOKENS_A_SECOND
        return rules.retry.silence_timeout, rules.retry.silence_timeout + writing

    async def ask(self, model: Model, question: Question, believe: bool = False) -> Reply | ProviderError:
        """With `believe`, a count that hints at a cut prompt is let pass."""
        size = self.context_for(model, question).size(question.ask)
        return await self._attempt(model, question, size, None, believe)

    def context_for(self, model: Model, question: Question) -> Context:
        """The context as this model gets it."""
        return self._mind.context.shortened(self._shortening(model, question))

    def _shortening(self, model: Model, question: Question) -> Shortening | None:
        """A fallback answers during passing trouble, which must cost the main model no history."""
        if not model.is_fallback:
            return None
        return context_budget.shortening_for_fallback(
            self._mind.context, self._mind.progress.memory, question.ask
        )

    async def probe(self, model: Model, question: Question, probe: Probe) -> Reply | ProviderError:
        """Sends a request whose reply is never played."""
        context = self._mind.context
        if probe.filler is None:
            size = context.after(probe.cuts).size(question.ask)
            question = Question("probe", question.ask, question.bare)
        else:
            size, question = int(probe.filler * 1.1) + context.fixed_tokens, Question("probe")
        return await self._attempt(model, question, size, probe, believe=True)

    async def _attempt(
        self, model: Model, question: Question, size: int, probe: Probe | None, believe: bool
    ) -> Reply | ProviderError:
        mind, name, turn = self._mind, model.settings.name, self._mind.progress.turn.number
        # In real time the game runs from the request on. A failure comes again below, and is logged there.
        with contextlib.suppress(ProviderError):
            await model.provider.warm_up()
        asked = ModelRequested(turn, question.purpose, name, "", size, model.is_fallback)
        asked = replace(asked, ask=question.ask, bare=question.bare, wire=WIRE, probe=probe)
        asked = asked if probe else replace(asked, shortening=self._shortening(model, question))
        request = mind.context.request_of(asked)
        body = model.provider.render(request, await self._load_images(request))
        event_id = await mind.record(replace(asked, hash=request.digest()))
        reply = None
        try:
            await model.provider.warm_up()
            began = time.monotonic()
            reply = await self._send(model, body)
            self._require_whole(model, asked, reply, believe)
        except ProviderError as error:
            cost = 0.0 if error.free else model.cost(error.usage, error.billed_usd)
            await mind.record(
                events.ModelFailed(event_id, turn, name, error.kind, str(error), cost, error.usage, reply)
            )
            return error
        latency_ms, as_written = round((time.monotonic() - began) * 1000), None
        if question.purpose == "play" and mind.progress.run.rules.turn.recover_calls:
            reply, as_written = mend(reply, request.tools, f"found_{turn}")
        await mind.record(
            events.ModelReplied(
                request=event_id,
                turn=turn,
                purpose=question.purpose,
                model=name,
                reply=reply,
                kept=reply.status == "ok" and probe is None and question.accepts(reply),
                cost_usd=model.cost(reply.usage, reply.billed_usd),
                latency_ms=latency_ms,
                recovered_from=as_written,
            )
        )
        return reply

    async def _send(self, model: Model, body: Body) -> Reply:
        silence, whole = self.deadlines(model)
        now = asyncio.get_running_loop().time
        end = now() + whole
        deadline = asyncio.timeout(silence)

        def heartbeat() -> None:
            if not deadline.expired():
                deadline.reschedule(min(end, now() + silence))

        try:
            async with deadline:
                return await model.provider.send(body, self._mind.run, heartbeat)
        except TimeoutError:
            message = f"No whole reply came within {whole:g} s."
            if silence < whole and deadline.when() != end:
                message = f"The server sent nothing for {silence:g} s."
            raise ProviderError("transient", message, timed_out=True) from None

    def _require_whole(self, model: Model, asked: ModelRequested, reply: Reply, believe: bool) -> None:
        """Raises ProviderError if the server's window, and not the model, may have decided the reply."""
        if asked.purpose in events.DEBRIEFING or (asked.probe and asked.probe.filler is not None):
            return
        usage, limit = reply.usage, model.settings.longest_reply
        if usage and not believe and self._mind.context.may_be_cut(asked, usage.prompt):
            message = f"The server counted only {usage.prompt:,} tokens of about {asked.estimated_tokens:,}."
            raise ProviderError("truncated", message, usage=usage, billed_usd=reply.billed_usd)
        if reply.status == "cut_off" and (written := self._tokens_of(reply)) < limit * _NEARLY_THE_LIMIT:
            length = f"after {written:,} tokens" if usage else f"after about {written:,} tokens"
            message = (
                f"The server cut the reply off {length}, although it may have {limit:,}. "
                "Its window is full, or it allows less than --max-output-tokens."
            )
            raise ProviderError("overflow", message, usage=usage, billed_usd=reply.billed_usd)

    def _tokens_of(self, reply: Reply) -> int:
        """By the server's count, or else by the high estimate."""
        if reply.usage:
            return reply.usage.output
        parts = (reply.reasoning, reply.text, *(call.name + call.arguments for call in reply.calls))
        return self._mind.context.tokens("".join(parts))

    async def _load_images(self, request: Request) -> dict[str, bytes]:
        blobs = {picture.blob.sha256: picture.blob for picture in request.pictures()}
        self._images = {
            name: self._images.get(name) or await self._mind.log.blobs.get(self._mind.run, blob)
            for name, blob in blobs.items()
        }
        return self._images
