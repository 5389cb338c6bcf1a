"""The one path by which every call starts, whoever decided on it."""

import asyncio
import itertools
from concurrent import futures

from longplay.producers.host.clock import GameClock
from longplay.producers.host.outbox import Outbox
from longplay.producers.host.sampler import SAMPLE_SECONDS, Sampler
from longplay.producers.role_follower import RoleFollower
from longplay.projections.host_state import HostState
from longplay.schemas.events import Decider, ToolCalled, ToolStarted


class CallLog:
    """Logs `tool.started` before a call's first input, which is what keeps an input from being sent twice."""

    def __init__(
        self,
        follower: RoleFollower[HostState],
        outbox: Outbox,
        sampler: Sampler,
        clock: GameClock,
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        self._follower, self._outbox, self._loop = follower, outbox, loop
        self._sampler, self._clock = sampler, clock
        self._numbers = itertools.count(1)

    async def start(self, call: ToolCalled) -> None:
        """Returns once the call may send input. Raises RoleTakenError if another host has come."""
        await self._wait_for_input(call)
        if call.is_hosts:
            self._outbox.post(call)
        is_logged = call.call_id in self._follower.view.started  # In a game that `restores_mid_call`.
        seq = 0 if is_logged else await self._outbox.confirm(ToolStarted(call.call_id))
        await self._follower.confirm(seq, self._outbox.writer)
        await self._wait_for_input(call)  # The broker may have taken long.

    def start_own(self, by: Decider, name: str, arguments: str, reason: str) -> ToolCalled:
        """Starts a call of the executor or a reflex, from the thread that has the game's controls."""
        call_id = f"{by}.{self._outbox.writer.epoch}.{next(self._numbers)}"
        call = ToolCalled(call_id, self._follower.view.turn, name, arguments, by, reason=reason)
        started = asyncio.run_coroutine_threadsafe(self.start(call), self._loop)
        while not futures.wait([started], SAMPLE_SECONDS).done:
            self._clock.check_open()
            self._clock.pause_if_unplayable()
        started.result()
        return call

    def is_offered(self, tool: str) -> bool:
        """Whether the model has this tool. One without vision lacks some."""
        return self._follower.view.tool(tool) is not None

    async def _wait_for_input(self, call: ToolCalled) -> None:
        """Waits until the game can take input. The harness's call need not, as it only works the clock."""
        while call.by != "harness" and not self._clock.stopping and self._sampler.blocked():
            await asyncio.sleep(SAMPLE_SECONDS)
        self._clock.check_open()
