"""The meter: the way of each request from the agent to the provider and into the log."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator

from msgspec.structs import replace

from longplay.broker.system.tasks import first
from longplay.producers.agent.outside.meter import apis, bodies
from longplay.producers.agent.outside.meter.apis import RefusedError
from longplay.producers.agent.outside.meter.exchange import Exchange, refuses_usage, whole_response
from longplay.producers.agent.outside.meter.outages import Outages
from longplay.producers.agent.outside.meter.relay import Relay
from longplay.producers.agent.outside.meter.request import BilledRequest, Incoming
from longplay.producers.agent.outside.meter.request_log import RequestLog
from longplay.producers.agent.state import AgentLog
from longplay.producers.models import registry
from longplay.producers.models.api import stream
from longplay.producers.models.api.provider import ApiProvider
from longplay.producers.models.provider import ProviderError
from longplay.schemas import events
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.model import Reply
from longplay.schemas.text import encodable

MOST_OPEN = 64  # Requests at once.
GRACE_SECONDS = 5.0  # For a reply that nobody waits for any more, so that its bill is still seen.
_UNANSWERED = "The provider had not answered when the agent gave up."
logger = logging.getLogger("longplay")


class Meter:
    """Forwards an agent's requests to the provider of the run's model, which alone is sent the real key."""

    def __init__(self, log: AgentLog, provider: ApiProvider) -> None:
        self.provider_name = provider.settings.provider
        self._log, self._provider = log, provider
        self._requests, self._outages = RequestLog(log), Outages(log)
        self._tasks: set[asyncio.Task[None]] = set()
        self._sending: dict[asyncio.Future[None], asyncio.Event] = {}  # Each one's end, and what cuts it.
        self._may_ask_usage = True
        self._connecting = asyncio.Lock()

    def forward(self, incoming: Incoming) -> Relay:
        """Starts a request on its way. It is logged to its end, whatever becomes of the caller."""
        if len(self._tasks) >= MOST_OPEN:
            raise RefusedError(f"Longplay's meter takes {MOST_OPEN} requests at once. Wait for one.", 429)
        relay = Relay()
        task = asyncio.create_task(self._answer(incoming, relay))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return relay

    def begin_play(self) -> None:
        """Lets requests go on. The referee calls this whenever it takes up play."""
        self._requests.begin_play()

    async def close_requests(self) -> None:
        """Forwards no more, gives open requests a few seconds, and logs the rest as cut."""
        await self._requests.end_play()
        if self._sending:
            await asyncio.wait(self._sending, timeout=GRACE_SECONDS)
        for cut in self._sending.values():
            cut.set()
        if self._sending:
            await asyncio.wait(self._sending)
        await self._requests.close_abandoned()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator["Meter"]:
        """Leaving the block is as sudden as a kill: the next process closes what is open."""
        background = [asyncio.create_task(self._outages.watch()), asyncio.create_task(self._warm_up())]
        try:
            yield self
        finally:
            for task in (tasks := [*background, *self._tasks]):
                task.cancel()
            await asyncio.wait(tasks)
            await self._provider.close()

    async def _warm_up(self) -> None:
        with contextlib.suppress(ProviderError):  # It comes again with a request, and is logged there.
            async with self._connecting:
                await self._provider.warm_up()

    async def _answer(self, incoming: Incoming, relay: Relay) -> None:
        try:
            self._requests.refuse_if_ended()
            await self._warm_up()
            if incoming.route.api is None:
                await first(self._pass_free(incoming, relay), relay.hung_up.wait())
            elif not await self._pass_billed(incoming, relay):
                await self._pass_billed(incoming, relay)
        except RefusedError as error:
            _refuse(incoming, relay, error.status, str(error))
        except LongplayError as error:
            _refuse(incoming, relay, 502, f"Longplay's meter: {error}")
        except Exception:
            logger.exception("The meter failed on a request.")
        finally:
            _refuse(incoming, relay, 503, "Longplay's meter could not finish this request.")
            relay.end()

    async def _pass_free(self, incoming: Incoming, relay: Relay) -> None:
        endpoint, content = self._provider.endpoint, None
        if incoming.content is not None:
            content = await asyncio.to_thread(lambda: encodable(bodies.written(incoming.body())).encode())
        connection, headers = await endpoint.connection(), apis.request_headers(incoming.headers)
        try:
            async with asyncio.timeout(self._log.state.run.rules.retry.silence_timeout):
                async with connection.opened(self._target(incoming), content, headers) as http:
                    answer = await stream.read(http.aiter_bytes())
        except TimeoutError:
            raise RefusedError("Longplay's meter: The provider did not answer in time.", 504) from None
        status, headers, answer = whole_response(http, answer, endpoint.key)
        relay.begin(status, headers)
        relay.send(answer)

    async def _pass_billed(self, incoming: Incoming, relay: Relay) -> bool:
        """False if the server refused to be asked for usage, so that the request must go again as it came."""
        run, headers = self._log.state.run, apis.request_headers(incoming.headers)
        request = await asyncio.to_thread(BilledRequest, incoming, self._provider, run, self._may_ask_usage)
        if self._log.state.max_cost and request.tariff.unpriced and not self._provider.sends_bills:
            raise RefusedError(
                f"This run has a cost cap, and the meter knows no price for {request.tariff.unpriced}. "
                "Leave that out of the request, or play without --max-cost."
            )
        event_id, turn = await self._requests.open(request, relay.hung_up)
        ended, cut = asyncio.Future[None](), asyncio.Event()
        self._sending[ended] = cut
        try:
            exchange = Exchange(request, self._provider.endpoint, relay, run.rules.retry)
            began = time.monotonic()
            sent = exchange.run(self._target(incoming), headers)
            outcome = await first(sent, _until_given_up(relay), _until_cut(cut))
            latency_ms = round((time.monotonic() - began) * 1000)
            await self._requests.close(self._event_of(request, exchange, outcome, event_id, turn, latency_ms))
            if not isinstance(outcome, str):
                await self._outages.note(outcome)
            elif not (relay.begun.is_set() or cut.is_set()):  # The agent's own timeout came before ours.
                await self._outages.note(ProviderError("transient", _UNANSWERED))
        finally:
            self._requests.release(event_id)
            del self._sending[ended]
            ended.set_result(None)
        if request.hides_usage and isinstance(outcome, ProviderError) and refuses_usage(outcome):
            self._may_ask_usage = False
            return False
        is_late = isinstance(outcome, ProviderError) and outcome.timed_out
        exchange.finish(None if isinstance(outcome, Reply) else str(outcome), 504 if is_late else 502)
        return True

    def _event_of(
        self,
        request: BilledRequest,
        exchange: Exchange,
        outcome: Reply | ProviderError | str,
        event_id: str,
        turn: int,
        latency_ms: int,
    ) -> events.ModelReplied | events.ModelFailed:
        """The event for an outcome. A text says why the request was cut."""
        response, model = exchange.response, request.model
        usage, billed_usd = request.tariff.usage(response), self._provider.bill_of(response)
        cost = request.tariff.cost(response) if billed_usd is None else billed_usd
        if isinstance(outcome, Reply):  # What a provider wants back is stored with the next request.
            reply = replace(outcome, native=None, usage=usage, billed_usd=billed_usd)
            return events.ModelReplied(event_id, turn, "metered", model, reply, False, cost, latency_ms)
        if isinstance(outcome, str):
            return events.ModelFailed(event_id, turn, model, "cut", outcome, cost, usage)
        cost = 0.0 if outcome.free and not billed_usd else cost
        return events.ModelFailed(event_id, turn, model, outcome.kind, str(outcome), cost, usage)

    def _target(self, incoming: Incoming) -> str:
        return apis.target(self.provider_name, incoming.route, incoming.query)


@contextlib.asynccontextmanager
async def metering(log: AgentLog) -> AsyncIterator[Meter | None]:
    """The run's meter, or None if its agent's model is only a label."""
    if (model := log.state.run.model.metered) is None:
        yield None
        return
    provider = registry.provider_for(model)
    assert isinstance(provider, ApiProvider)
    with contextlib.suppress(UsageError):  # It comes again with a request, and then ends the run.
        provider.check()  # This reads the key now: an agent in this process may put the meter's in its place.
    async with Meter(log, provider).running() as meter:
        yield meter


async def _until_given_up(relay: Relay) -> str:
    await relay.hung_up.wait()
    await asyncio.sleep(GRACE_SECONDS)
    return "The agent hung up before the reply had ended."


async def _until_cut(cut: asyncio.Event) -> str:
    await cut.wait()
    return "Play ended before the reply did."


def _refuse(incoming: Incoming, relay: Relay, status: int, message: str) -> None:
    """Answers with an error of the meter's own, unless a response has begun."""
    if not relay.begun.is_set():
        relay.begin(status, {"content-type": "application/json"})
        relay.send(
            apis.error_body(apis.is_anthropics(incoming.route.path, incoming.headers), status, message)
        )
