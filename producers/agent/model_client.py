"""One request to one model: its deadlines, its events in the log, and whether its reply can be played."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from longplay.producers.agent import context_budget, prompts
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
class Question:
    """What a request is for, and what it adds to the context."""

    purpose: Purpose
    ask: str = ""  # A last message, which does not stay in the context.
    bare: bool = False  # The request has no tools and no pictures.
    accepts: Callable[[Reply], bool] = lambda reply: True  # Whether an `ok` reply is kept.


@dataclass
class ModelClient:
    """A run's model or its fallback. Each request and its outcome is logged, and nothing is retried."""

    log: AgentLog
    settings: ModelSettings
    provider: Provider
    is_fallback: bool
    request_timeout: float | None  # It replaces the run's own.
    _images: dict[str, bytes] = field(default_factory=dict)  # Those of the last request.

    def deadlines(self) -> tuple[float, float]:
        """The seconds for which a response may be silent, and those for all of it."""
        rules = self.log.state.run.rules.retry
        if whole := self.request_timeout or rules.request_timeout:
            return whole, whole
        writing = self.settings.longest_reply / _SLOWEST_TOKENS_A_SECOND
        return rules.silence_timeout, rules.silence_timeout + writing

    def context_for(self, question: Question) -> Context:
        """The context as this model gets it."""
        return self.log.context.shortened(self._shortening(question))

    def _shortening(self, question: Question) -> Shortening | None:
        """The cuts for a fallback alone, if it needs any. Passing trouble must cost the model no history."""
        if not self.is_fallback:
            return None
        context, memory = self.log.context, self.log.state.memory
        note = prompts.after_eviction(memory)
        cuts = context_budget.planned_cuts(context, memory, question.ask, context.room(fallback=True), note)
        return Shortening(cuts, note) if cuts else None

    async def ask(
        self, question: Question, probe: Probe | None = None, believe: bool = False
    ) -> Reply | ProviderError:
        """Sends the question, or in its place a probe, whose reply is never played.

        With `believe`, a count that hints at a cut prompt is let pass.
        """
        log, name, turn = self.log, self.settings.name, self.log.state.turn.number
        if probe is None:
            size = self.context_for(question).size(question.ask)
        elif probe.filler is None:
            size = log.context.after(probe.cuts).size(question.ask)
            question = Question("probe", question.ask, question.bare)
        else:
            size, question = int(probe.filler * 1.1) + log.context.fixed_tokens, Question("probe")
        # In real time the game runs from the request on. A failure comes again below, and is logged there.
        with contextlib.suppress(ProviderError):
            await self.provider.warm_up()
        shortening = None if probe else self._shortening(question)
        asked = ModelRequested(turn, question.purpose, name, "", size, self.is_fallback, wire=WIRE)
        asked = replace(asked, ask=question.ask, bare=question.bare, probe=probe, shortening=shortening)
        request = log.context.request_of(asked)
        body = self.provider.render(request, await self._load_images(request))
        event_id = await log.record(replace(asked, hash=request.digest()))
        reply = None
        try:
            await self.provider.warm_up()
            began = time.monotonic()
            reply = await self._send(body)
            self._require_whole(asked, reply, believe or probe is not None)
        except ProviderError as error:
            cost = 0.0 if error.free else self._cost(error.usage, error.billed_usd)
            failed = events.ModelFailed(
                event_id, turn, name, error.kind, str(error), cost, error.usage, reply
            )
            await log.record(failed)
            return error
        latency_ms, as_written = round((time.monotonic() - began) * 1000), None
        if question.purpose == "play" and log.state.run.rules.turn.recover_calls:
            reply, as_written = mend(reply, request.tools, f"found_{turn}")
        kept = reply.status == "ok" and probe is None and question.accepts(reply)
        cost = self._cost(reply.usage, reply.billed_usd)
        replied = events.ModelReplied(event_id, turn, question.purpose, name, reply, kept, cost, latency_ms)
        await log.record(replace(replied, recovered_from=as_written))
        return reply

    def _cost(self, usage: Usage | None, billed_usd: float | None) -> float | None:
        if billed_usd is not None:
            return billed_usd
        return self.settings.prices.cost(usage) if usage and self.settings.prices else None

    async def _send(self, body: Body) -> Reply:
        silence, whole = self.deadlines()
        now = asyncio.get_running_loop().time
        end = now() + whole
        deadline = asyncio.timeout(silence)

        def heartbeat() -> None:
            if not deadline.expired():
                deadline.reschedule(min(end, now() + silence))

        try:
            async with deadline:
                return await self.provider.send(body, self.log.run, heartbeat)
        except TimeoutError:
            message = f"No whole reply came within {whole:g} s."
            if silence < whole and deadline.when() != end:
                message = f"The server sent nothing for {silence:g} s."
            raise ProviderError("transient", message, timed_out=True) from None

    def _require_whole(self, asked: ModelRequested, reply: Reply, believe: bool) -> None:
        """Raises ProviderError if the server's window, and not the model, may have decided the reply."""
        if asked.purpose in events.DEBRIEFING or (asked.probe and asked.probe.filler is not None):
            return
        usage, limit = reply.usage, self.settings.longest_reply
        if usage and not believe and self.log.context.may_be_cut(asked, usage.prompt):
            message = f"The server counted only {usage.prompt:,} tokens of about {asked.estimated_tokens:,}."
            raise ProviderError("truncated", message, usage=usage, billed_usd=reply.billed_usd)
        if reply.status != "cut_off":
            return
        texts = (reply.reasoning, reply.text, *(call.name + call.arguments for call in reply.calls))
        written = usage.output if usage else self.log.context.tokens("".join(texts))
        if written < limit * _NEARLY_THE_LIMIT:
            length = f"after {written:,} tokens" if usage else f"after about {written:,} tokens"
            message = (
                f"The server cut the reply off {length}, although it may have {limit:,}. "
                "Its window is full, or it allows less than --max-output-tokens."
            )
            raise ProviderError("overflow", message, usage=usage, billed_usd=reply.billed_usd)

    async def _load_images(self, request: Request) -> dict[str, bytes]:
        blobs = {picture.blob.sha256: picture.blob for picture in request.pictures()}
        self._images = {
            name: self._images.get(name) or await self.log.blobs.get(self.log.run, blob)
            for name, blob in blobs.items()
        }
        return self._images
