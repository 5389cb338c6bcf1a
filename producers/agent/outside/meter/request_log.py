"""The metered requests in the log: which may be opened, and how each is closed."""

import asyncio

import msgspec
from msgspec.structs import replace

from longplay.broker.system.tasks import first
from longplay.producers.agent import turn_rules
from longplay.producers.agent.outside.meter.apis import RefusedError
from longplay.producers.agent.outside.meter.outages import ask_to_end
from longplay.producers.agent.outside.meter.parts import PartNumbers
from longplay.producers.agent.outside.meter.request import BilledRequest
from longplay.producers.agent.state import AgentLog
from longplay.producers.role_follower import RoleFollower
from longplay.schemas import events
from longplay.schemas.envelope import MAX_EVENT_BYTES

_ABANDONED = "The meter stopped before the reply came."


class RequestLog:
    """Opens requests one at a time, while the run is being played and its cap allows."""

    def __init__(self, log: AgentLog) -> None:
        self._log, self._state = log, log.state
        self._one_at_a_time = asyncio.Lock()
        self._in_play = asyncio.Event()
        self._numbers: PartNumbers | None = None
        self._own: set[str] = set()  # The open requests whose outcome this process will log.

    def begin_play(self) -> None:
        self._in_play.set()

    async def end_play(self) -> None:
        """Opens no more requests. They wait until play begins again or the run has ended."""
        self._in_play.clear()
        async with self._one_at_a_time:
            pass  # One may be on its way into the log.

    async def open(self, request: BilledRequest, hung_up: asyncio.Event) -> tuple[str, int]:
        """Logs a request that may now be forwarded, and returns its id and its turn. Raises RefusedError."""
        while True:
            self.refuse_if_ended()
            if hung_up.is_set():
                raise RefusedError("The agent has hung up.")
            async with self._one_at_a_time:
                if self._in_play.is_set() and await self._is_affordable():
                    return await self._record(request)
            await first(hung_up.wait(), self._until_changed())

    async def close(self, outcome: events.ModelReplied | events.ModelFailed) -> None:
        await self._log.record(outcome)

    def release(self, request: str) -> None:
        """Notes that this process will log no more of a request."""
        self._own.discard(request)

    async def close_abandoned(self) -> None:
        """Logs as cut the open requests that nobody waits for, such as those of a killed process."""
        async with self._one_at_a_time:
            await self._close_abandoned()

    def refuse_if_ended(self) -> None:
        if end := self._state.finished or self._state.stop:
            message = f"The run has ended ({end.ending}), so Longplay's meter forwards no more. {end.detail}"
            raise RefusedError(message.strip())

    async def _close_abandoned(self) -> None:
        for request, asked in list(self._state.spending.open.items()):
            if request not in self._own and request in self._state.spending.open:
                await self.close(
                    events.ModelFailed(request, asked.turn, asked.model, "cut", _ABANDONED, None)
                )

    async def _is_affordable(self) -> bool:
        """False while open requests may use up the cap. Ends the run, and raises, once it is used up."""
        await self._close_abandoned()
        if end := turn_rules.cost_ending(self._state, self._state.max_cost):
            await ask_to_end(self._log, end)
        self.refuse_if_ended()
        return self._state.spending.has_room

    async def _until_changed(self) -> None:
        """Waits until a request that could not be opened has a new chance, or must be refused."""
        state = self._state

        def has_ended() -> object:
            return state.finished or state.stop

        def is_decided() -> object:
            is_spent = turn_rules.cost_ending(state, state.max_cost)
            return is_spent or state.spending.has_room or self._own.isdisjoint(state.spending.open)

        if self._in_play.is_set():
            await self._log.until(lambda: has_ended() or is_decided())
        else:
            await first(self._in_play.wait(), self._log.until(has_ended))

    async def _record(self, request: BilledRequest) -> tuple[str, int]:
        log = self._log
        if self._numbers is None:
            self._numbers = await RoleFollower(log.broker, log.run, PartNumbers).catch_up()
        stored = await asyncio.to_thread(self._numbers.request_of, request.cut.parts)
        stored = replace(
            stored, other_tools=request.other_tools, path=request.path, most_usd=request.most_usd
        )
        asked = events.ModelRequested(
            0, "metered", request.model, request.cut.hash, request.tokens, metered=stored
        )
        if len(msgspec.json.encode(asked)) > MAX_EVENT_BYTES - 100:  # The turn's number is still to come.
            limit = f"{MAX_EVENT_BYTES // 2**20} MiB"
            raise RefusedError(
                f"Longplay's meter takes up to {limit} of new text in a request. Send less.", 413
            )
        for part in stored.parts:
            if isinstance(part, events.Attachment):
                await log.blobs.put(log.run, request.cut.files[part.blob])
        turn, numbers, self._numbers = self._turn(), self._numbers, None  # A failure leaves them in doubt.
        event_id = await log.record(replace(asked, turn=turn))
        numbers.note_stored(stored)
        self._numbers = numbers
        self._own.add(event_id)
        return event_id, turn

    def _turn(self) -> int:
        """The turn that a request is for. Once a turn is over, that is the next."""
        turn = self._state.turn
        return turn.number + 1 if turn.stage == "ended" or turn.number == 0 else turn.number
