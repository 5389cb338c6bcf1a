"""Getting one reply: the deadline, retries, outages, the fallback model and the bill."""

import contextlib
import time
from asyncio import sleep, timeout
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from longplay.producers.agent import room
from longplay.producers.agent.mind import Mind
from longplay.producers.agent.recovery import recover
from longplay.producers.models.provider import Provider, ProviderError
from longplay.schemas import events
from longplay.schemas.events import Purpose, RunFinished
from longplay.schemas.model import Call, ModelSettings, Reply, Usage
from longplay.schemas.request import Request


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


class Asker:
    def __init__(self, mind: Mind, model: Model, fallback: Model | None, max_cost: float | None) -> None:
        self._mind, self._model, self._fallback, self._max_cost = mind, model, fallback, max_cost
        self._images: dict[str, bytes] = {}

    async def ask(self, question: Question) -> RunFinished | None:
        """Asks until a reply is in the log, or the run must end. The game is paused all the while."""
        mind, rules = self._mind, self._mind.progress.run.rules
        delays, failures, began = rules.retry_delays, 0, time.monotonic()
        while True:
            # Once the model's own retries are spent, it and the fallback take turns.
            spare = self._fallback if failures > len(delays) and (failures - len(delays)) % 2 else None
            if end := await self._get_ready(question):
                return end
            if question.purpose == "play" and mind.progress.must_look:
                return None  # The game was restored meanwhile. The model is asked once it has seen that.
            if (error := await self._attempt(spare or self._model, question)) is None:
                if mind.progress.outage:
                    await mind.record(events.OutageEnded())
                return None
            if error.kind == "fatal":
                return RunFinished("provider_refused", str(error))
            if error.kind == "overflow":
                continue  # The context has lowered its own budget.
            failures += 1
            if failures > len(delays) + (self._fallback is not None):
                if not self._is_outage(error) or time.monotonic() - began >= rules.outage_seconds:
                    return RunFinished("provider_unreachable", str(error))
                if not mind.progress.outage:
                    await mind.record(events.OutageBegan(str(error)))
            if self._fallback is None or failures != len(delays) + 1:
                delay = delays[min(failures, len(delays)) - 1]
                await sleep(max(delay, min(error.retry_after or 0, rules.max_retry_after)))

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
            free = None if self._model.settings.is_model else 0.0
            await self._mind.record(
                events.ModelFailed(name, request.turn, request.model, "cut", message, free)
            )

    async def _get_ready(self, question: Question) -> RunFinished | None:
        mind, progress, context = self._mind, self._mind.progress, self._mind.context
        if cap := self._max_cost or progress.max_cost:
            if progress.spent >= cap:
                return RunFinished(
                    "cost_cap", f"Up to ${progress.spent:.4f} is spent, and the cap is ${cap:g}."
                )
            if progress.spending.blind:
                return RunFinished(
                    "cost_cap", "A request brought no bill and no price is known, so the cap cannot be kept."
                )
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
        request = mind.context.request_of(question.purpose, question.ask, question.bare)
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
        reply = self._recovered(written, request) if question.purpose == "play" else written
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
                recovered_from=None if reply is written else written.text,
            )
        )
        return None

    async def _send(self, model: Model, body: dict[str, object]) -> Reply:
        seconds = self._mind.progress.run.rules.request_timeout
        try:
            async with timeout(seconds):
                return await model.provider.send(body, self._mind.run)
        except TimeoutError:
            raise ProviderError("transient", f"No whole reply came within {seconds:g} s.") from None

    def _recovered(self, reply: Reply, request: Request) -> Reply:
        """The reply with the calls that it wrote as text made real, if it has no others."""
        progress = self._mind.progress
        if reply.calls or reply.status != "ok" or not progress.run.rules.recover_calls:
            return reply
        text, found = recover(reply.text, request.tools)
        calls = tuple(Call(f"found_{progress.turn.number}_{n}", *call) for n, call in enumerate(found))
        return replace(reply, text=text, calls=calls, native=None) if calls else reply

    async def _load_images(self, request: Request) -> dict[str, bytes]:
        blobs = {picture.blob.sha256: picture.blob for picture in request.pictures()}
        self._images = {
            name: self._images.get(name) or await self._mind.log.blobs.get(self._mind.run, blob)
            for name, blob in blobs.items()
        }
        return self._images
