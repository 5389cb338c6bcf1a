"""The host's main loop: it takes the agent's calls from the log, one at a time, and logs their results."""

import asyncio
import contextlib
import logging
import time
from dataclasses import dataclass, field

from longplay.broker.blobs import name_of
from longplay.producers.game import GameExitedError, Reading, Reflex
from longplay.producers.host.footage import Recorder
from longplay.producers.host.outbox import Outbox
from longplay.producers.host.sampler import SAMPLE_SECONDS
from longplay.producers.host.tool_runner import ToolRunner
from longplay.producers.role_follower import RoleFollower
from longplay.projections.host_state import HostState, settle_of
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import GameSaved, ToolCalled

logger = logging.getLogger("longplay")


@dataclass
class CallServer:
    """Serves the calls for one open game, and saves it between them."""

    follower: RoleFollower[HostState]
    outbox: Outbox
    runner: ToolRunner
    recorder: Recorder
    _saved_at: float = field(default_factory=time.monotonic)
    _saved_turn: int = 0

    async def serve(self) -> None:
        state = self.follower.view
        if state.catch_up:  # So that the next host need not make the parent's play again.
            await self._checkpoint(forced=True)
        game, rules = state.run.game, state.run.rules
        is_saved_each_turn = game.quick_saves and not (game.repeats or rules.pace.real_time)
        while True:
            if is_saved_each_turn and rules.run.checkpoint_seconds:
                await self._save_as_turns_begin()
            if self.runner.reflexes.enabled and state.run.rules.pace.real_time:
                await self._react_while_the_model_thinks()
            await self.follower.until(lambda: state.owed)
            await self._carry_out(state.owed[0])

    async def _carry_out(self, call: ToolCalled) -> None:
        state, hosted = self.follower.view, self.runner.hosted
        await hosted.calls.start(call)
        settle = settle_of(call)
        if settle and settle.save:
            await self._checkpoint(forced=True)
        self.recorder.expect_change()
        result, picture = await asyncio.to_thread(self.runner.carry_out, call)
        self.outbox.post(result, picture)
        await self.follower.until(lambda: call.call_id not in state.calls)
        may_be_saved = result.standing and (result.standing.paused or state.run.rules.pace.real_time)
        if may_be_saved and not hosted.clock.stopping:
            await self._checkpoint(forced=False)

    async def _save_as_turns_begin(self) -> None:
        """Waits for a call. A turn that begins meanwhile gets a save of its start, for a fork."""
        state = self.follower.view
        while True:
            await self.follower.until(lambda: state.owed or state.turn != self._saved_turn)
            if state.turn == self._saved_turn:
                return
            self._saved_turn = state.turn
            await self._checkpoint(forced=True)

    async def save_between_calls(self) -> None:
        """Saves a game that has changed, unless a call was cut short in it."""
        if not self.follower.view.started:
            await self._checkpoint(forced=True)

    async def _checkpoint(self, forced: bool) -> None:
        """Saves a game that has changed, if that is forced or it is time."""
        state = self.follower.view
        is_due = forced or 0 < state.run.rules.run.checkpoint_seconds <= time.monotonic() - self._saved_at
        if not (is_due and state.run.game.restores == "save" and (state.unsaved or state.catch_up)):
            return
        self._saved_at = time.monotonic()
        try:
            save, standing = await asyncio.to_thread(self.runner.hosted.save)
        except GameExitedError:
            raise
        except LongplayError as error:
            logger.warning("No checkpoint was made: %s", error)
            return
        if standing:
            self.outbox.post(GameSaved(name_of(save), standing), save)

    async def _react_while_the_model_thinks(self) -> None:
        state = self.follower.view
        while not state.owed:
            now = self.runner.hosted.sampler.fresh
            reflex = self.runner.reflexes.due(now) if now and not now.paused and state.live else None
            if now and reflex:
                await asyncio.to_thread(self._react, reflex, now)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.follower.until(lambda: state.owed), SAMPLE_SECONDS)

    def _react(self, reflex: Reflex, seen: Reading) -> None:
        with self.runner.hosted.clock.controls():
            self.runner.reflexes.react(reflex, seen)
