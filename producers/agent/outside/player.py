"""An outside agent as the referee's player: a turn is whatever the agent asks for next."""

import asyncio
import time
from collections.abc import Sequence
from typing import NamedTuple

from longplay.broker.system.tasks import first
from longplay.producers.agent.outside.meter.meter import Meter
from longplay.producers.agent.state import AgentLog
from longplay.schemas import events
from longplay.schemas.events import RunFinished
from longplay.schemas.model import Call

MODEL_FACING = False


class TurnRequest(NamedTuple):
    """What an agent asks for in one turn."""

    calls: Sequence[tuple[str, str]]  # Each tool's name, and its arguments as JSON.
    reason: str
    key: str


class OutsidePlayer:
    """A `referee.TurnPlayer` that waits for a `request`. The only ending that it gives is that for silence.

    The run's `meter`, if it has one, forwards requests only while the referee plays.
    """

    def __init__(self, log: AgentLog, meter: Meter | None = None) -> None:
        self._log, self._state, self._meter = log, log.state, meter
        self._request: TurnRequest | None = None
        self._has_request = asyncio.Event()
        self._is_idle = asyncio.Event()  # The referee waits for a request, or has stopped for good.
        self._is_closed = False
        self._asked_at: float | None = None  # When the wait for this turn's request began.
        self._silent_since = time.monotonic()

    # For the session

    async def until_idle(self) -> None:
        """Waits until no turn is under way, and the game has been looked at."""
        while not self._is_idle.is_set():
            await self._is_idle.wait()

    async def play(self, request: TurnRequest) -> None:
        """Hands in a request, and waits until its turn is over or the referee has stopped.

        If this is cancelled, a turn that has begun goes on, and one that has not is never played.
        """
        if self._is_closed:
            return
        self._request = request
        self._is_idle.clear()
        self._has_request.set()
        try:
            await self.until_idle()
        finally:
            self._request = None

    def restart_silence(self) -> None:
        self._silent_since = time.monotonic()

    def close(self) -> None:
        """Lets all go on who wait for the referee, which has stopped."""
        self._is_closed = True
        self._is_idle.set()

    # For the referee

    async def reply(self) -> RunFinished | None:
        if self._asked_at is None:
            self._asked_at = self._silent_since = time.monotonic()
        if self._request is None:
            await self._wait_for_request()
        request, self._request = self._request, None
        if request is None:
            return self._silence_ending()
        turn, waited = self._state.turn.number, time.monotonic() - self._asked_at
        self._asked_at = None
        calls = tuple(Call(f"call_{turn}_{at}", *call) for at, call in enumerate(request.calls, 1))
        player, latency_ms = self._state.run.model.label, round(waited * 1000)
        await self._log.record(
            events.AgentCalled(turn, player, calls, request.reason, request.key, latency_ms)
        )
        return None

    async def prepare(self) -> None:
        """An outside agent prepares in its own time."""
        if self._meter:
            self._meter.begin_play()

    async def get_ready(self) -> None:
        """An outside agent keeps its own context."""

    async def explain_no_calls(self) -> None:
        """Every turn of an outside agent has a call."""

    async def abandon(self) -> None:
        if self._meter:
            await self._meter.close_requests()

    async def _wait_for_request(self) -> None:
        """Returns with a request, after too long a silence, or when the referee must look at the game."""

        def is_over() -> object:
            return self._state.must_look or self._silence_ending()

        self._has_request.clear()
        self._is_idle.set()
        try:
            await first(self._has_request.wait(), self._log.until(is_over))
        finally:
            if not self._is_closed:
                self._is_idle.clear()

    def _silence_ending(self) -> RunFinished | None:
        """The ending for an agent that makes no call. An outage or a hold is not its silence."""
        state, rules = self._state, self._state.run.rules
        if state.held or state.real_time.in_outage:
            self.restart_silence()
        if time.monotonic() < self._silent_since + rules.run.agent_silence_seconds:
            return None
        detail = (
            f"The agent made no call for {rules.run.agent_silence_seconds:g} s. "
            "If it needs longer, set the rule agent_silence_seconds."
        )
        return RunFinished("agent_silent", detail)
