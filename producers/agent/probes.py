"""Finding out why a server refuses or miscounts a request, by sending it others. No wording is relied on.

A probe leaves the context as it is, so a passing error costs no history.
"""

from asyncio import sleep
from collections.abc import Callable, Iterator

from longplay.producers.agent import context_budget
from longplay.producers.agent.model_client import ModelClient, Question
from longplay.producers.agent.retries import pause_after
from longplay.producers.models.provider import ProviderError
from longplay.projections.capacity import ContextLimit, is_a_usual_window
from longplay.schemas.events import MOST_FILLER, ContextLimited, Memory, Probe, RunFinished, UsageDismissed
from longplay.schemas.model import Reply

MODEL_FACING = False

_FIRST_STEP, _NEXT_STEP = 0.8, 0.6  # From one size that is tried to the next.
_FILLER_OVERHEAD = 1.2  # Its messages take tokens beside its words.
_LEAST_OUTPUT_LIMIT = 64  # No server is set to allow less.
_FIRST_LIMIT_REPLIES = 25  # A limit that is found again holds four times as long.
MORE_ROOM = "Give the model a larger window, or lower --max-output-tokens, and set --context-tokens to match."
_UNTESTED = "The model made no call, and whether its server shows it the tools could not be tested."

# A reply to the question itself, a failure that is still unexplained, something learned, or the run's end.
Explanation = Reply | ProviderError | ContextLimited | UsageDismissed | RunFinished


class _UnaffordableError(Exception):
    """The cost cap allows no further request."""


class Experiment:
    """The search for the cause of one failure. `affordable` is asked before each request."""

    def __init__(self, model: ModelClient, question: Question, affordable: Callable[[], bool]) -> None:
        self._model, self._question, self._affordable = model, question, affordable
        self._context = model.log.context
        self._capacity = self._context.capacity(model.is_fallback)
        sent = model.context_for(question)
        self._size, self._pictures = sent.size(question.ask), sent.history.pictures()

    async def explain(self, error: ProviderError) -> Explanation:
        """What the probes show of a refusal, or of a count that is too small."""
        try:
            return await (self._find_cut(error) if error.kind == "truncated" else self._find_limit(error))
        except _UnaffordableError:
            return error

    # A refusal

    async def _find_limit(self, error: ProviderError) -> Explanation:
        """Finds what fits. Size is to blame only if a small request passes between two failed whole ones."""
        probes = self._smaller_requests()
        if not probes:
            return error
        *larger, (smallest_limit, smallest) = probes
        first = await self._ask(smallest)
        if isinstance(first, ProviderError):
            return first if first.kind in ("transient", "fatal") else error
        again = await self._ask()
        if isinstance(again, Reply) or not again.may_be_size:
            return again
        if end := await self._find_output_limit(again):
            return end
        for limit, probe in larger:
            outcome = await self._ask(probe)
            if isinstance(outcome, Reply):
                return self._limited(limit, again)
            if not outcome.may_be_size:
                return outcome
        return self._limited(smallest_limit, again)

    async def _find_output_limit(self, error: ProviderError) -> RunFinished | None:
        """The run's end, if a reply was cut off although the server can hold more than it and its prompt."""
        if error.usage is None or error.usage.output < _LEAST_OUTPUT_LIMIT:
            return None
        held = error.usage.prompt + error.usage.output
        larger = await self._probe_patiently(Probe(filler=min(int(held * 1.1), MOST_FILLER)))
        if isinstance(larger, ProviderError) or not larger.usage or larger.usage.prompt <= held:
            return None
        remedy = f"Raise the server's limit, or give --max-output-tokens {error.usage.output}."
        return RunFinished("provider_refused", f"{error} Its window has room to spare. {remedy}")

    def _smaller_requests(self) -> list[tuple[ContextLimit, Probe]]:
        """Smaller requests, each with the limits that give it, from the largest to the smallest."""
        found: dict[Probe, ContextLimit] = {}
        for limit in self._smaller_limits():
            if cuts := context_budget.planned_cuts(self._context, Memory(), self._question.ask, limit):
                found.setdefault(Probe(cuts), limit)
        return [(limit, probe) for probe, limit in found.items()]

    def _smaller_limits(self) -> Iterator[ContextLimit]:
        """Limits to try: fewer pictures, down to what the server has taken, and then fewer tokens."""
        pictures, taken = self._pictures, self._capacity.most_pictures
        if self._model.settings.vision:
            while pictures > taken:
                pictures = max(taken, pictures * 2 // 3)
                yield ContextLimit(self._size, pictures)
        least, tokens = context_budget.least_playable(self._context), int(self._size * _FIRST_STEP)
        while tokens > least:
            yield ContextLimit(tokens, pictures)
            tokens = int(tokens * _NEXT_STEP)
        if least < self._size:
            yield ContextLimit(least, pictures)

    def _limited(self, limit: ContextLimit, error: ProviderError) -> ContextLimited | RunFinished:
        """What follows from the largest limit under which a request passed."""
        fallback, replies = self._model.is_fallback, _FIRST_LIMIT_REPLIES * 4**self._capacity.lifted
        if limit.tokens < self._size:
            return ContextLimited(fallback, str(error), tokens=limit.tokens, replies=replies)
        if limit.pictures:
            return ContextLimited(fallback, str(error), pictures=limit.pictures, replies=replies)
        remedy = "Run this model with --no-vision, or a larger window."
        return RunFinished("provider_refused", f"{error} It answers only without the screenshot. {remedy}")

    # A count that is too small

    async def _find_cut(self, error: ProviderError) -> Explanation:
        """Sends more tokens than the request had, to see whether the server can count that far."""
        most = int(self._context.room(self._model.is_fallback).tokens / _FILLER_OVERHEAD)
        twice = max(self._size, min(2 * self._size, most))
        for filler in dict.fromkeys((twice, self._size)):
            large = await self._probe_patiently(Probe(filler=min(filler, MOST_FILLER)))
            if isinstance(large, Reply):
                break
        if isinstance(large, ProviderError) and (large.kind == "transient" or not large.may_be_size):
            return _unexplained(error, large)
        if isinstance(large, Reply) and (not large.usage or large.usage.prompt >= self._size):
            return await self._ask(believe=True)
        tiny = await self._probe_patiently(Probe(filler=0))
        if isinstance(tiny, ProviderError):
            return _unexplained(error, tiny)
        if isinstance(large, ProviderError):  # It refuses what it cannot read, so it cuts nothing.
            if error.usage and is_a_usual_window(error.usage.prompt):
                return await self._ask(believe=True)
            reason = f"{error} Yet it refuses a prompt that is too long."
            return UsageDismissed(self._model.is_fallback, reason)
        assert large.usage
        window = large.usage.prompt
        if not tiny.usage or tiny.usage.prompt * 2 > window:
            reason = f"It gave much the same count, {window:,} tokens, for a long prompt and for one line."
            return UsageDismissed(self._model.is_fallback, reason)
        reason = f"{error} Of {filler:,} tokens it counted {window:,}, so it cuts prompts without saying so."
        tokens = window - min(self._model.settings.longest_reply, window // 4)
        if tokens < context_budget.least_playable(self._context):
            return RunFinished("context_full", f"{reason} {MORE_ROOM}")
        return ContextLimited(self._model.is_fallback, reason, tokens=tokens)

    # Silence

    async def find_hidden_tools(self) -> RunFinished | None:
        """The run's end, if the server counts a prompt the same with the tools and without them."""
        capacity, counts = self._capacity, []
        if capacity.last is None or capacity.doubted or capacity.counts_dismissed:
            return None
        for probe in (Probe(filler=0), Probe(filler=0, tools=True)):
            try:
                reply = await self._probe_patiently(probe)
            except _UnaffordableError:
                return RunFinished("cost_cap", f"{_UNTESTED} The cap allows no further request.")
            if isinstance(reply, ProviderError):
                return RunFinished("provider_unreachable", f"{_UNTESTED} {reply}")
            if reply.usage is None:
                return None
            counts.append(reply.usage.prompt)
        without_tools, with_tools = counts
        if without_tools != with_tools or capacity.last[1] == with_tools:
            return None  # The tools take tokens, or else the count is always the same.
        return RunFinished(
            "provider_refused",
            f"The server counts {with_tools} tokens with the tools and without, so the model never saw them. "
            "Give it a chat template that shows tools, and start llama.cpp with --jinja.",
        )

    # Requests

    async def _probe_patiently(self, probe: Probe) -> Reply | ProviderError:
        """Sends a probe, with a round of retries for passing trouble. A timeout would only come again."""
        rules = self._context.rules.retry
        for delay in rules.retry_delays:
            outcome = await self._ask(probe)
            if isinstance(outcome, Reply) or outcome.kind != "transient" or outcome.timed_out:
                return outcome
            await sleep(pause_after(outcome, delay, rules))
        return await self._ask(probe)

    async def _ask(self, probe: Probe | None = None, believe: bool = False) -> Reply | ProviderError:
        await self._model.log.until_released()
        if not self._affordable():
            raise _UnaffordableError
        return await self._model.ask(self._question, probe, believe)


def _unexplained(error: ProviderError, failure: ProviderError) -> ProviderError:
    """The first error, with its bill, so that a failed test is not waited out as an outage would be."""
    message = f"{error} A test of its window failed: {failure}"
    return ProviderError(error.kind, message, usage=error.usage, billed_usd=error.billed_usd)
