"""The turn loop, which holds any player to a run's rules.

Every step first asks the log whether it is done, so a new agent goes on in the middle of a turn.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Protocol

import msgspec

from longplay.broker.system.tasks import first
from longplay.producers.agent import action_delay, turn_rules
from longplay.producers.agent.briefing import briefing
from longplay.producers.agent.memory import remember
from longplay.producers.agent.state import AgentLog
from longplay.projections.turn import LAST_PAUSE
from longplay.schemas import events
from longplay.schemas.endings import counts
from longplay.schemas.events import RunFinished, Settle

_PAUSE_TRIES = 3
_SLOW_SAVE_SECONDS = 40
logger = logging.getLogger("longplay")


class TurnPlayer(Protocol):
    """Whoever chooses a turn's calls. A method returns the run's ending if the player cannot go on.

    The referee cancels any of them when the run is stopped, and then calls `abandon`.
    """

    async def prepare(self) -> RunFinished | None:
        """Does what comes before play. It is called whenever the loop starts, on a resume too."""

    async def get_ready(self) -> RunFinished | None:
        """Does what comes before a reply. If that leaves `must_look` set, the referee shows the game."""

    async def reply(self) -> RunFinished | None:
        """Records a `model.replied` with the turn's calls. It is asked again until one is kept."""

    async def explain_no_calls(self) -> RunFinished | None:
        """For a run that ends before any call was made: another ending, if that is not the player's fault."""

    async def abandon(self) -> None:
        """Closes in the log whatever a cancelled method, or an agent that died, has left open."""


class Referee:
    """Carries out a player's calls, lets game time pass, keeps the budgets, and ends the run.

    A run that is stopped waits `stop_seconds` for its last pause and save, and longer if its host answers.
    `review` may add to an ending that the rules give after a turn.
    """

    def __init__(
        self,
        log: AgentLog,
        player: TurnPlayer,
        stop_seconds: float = 20,
        review: Callable[[RunFinished], RunFinished] = lambda end: end,
    ) -> None:
        self._log, self._state, self._player = log, log.state, player
        self._stop_seconds, self._review = stop_seconds, review

    async def run(self) -> None:
        """Plays until the log has `run.finished`."""
        while not self._state.finished:
            await self._player.abandon()
            end = self._state.stop or await first(self._play(), self._interruption())
            await self._log.catch_up()
            await self._player.abandon()
            if not self._state.finished and (confirmed := await self._pause_for_good(end)):
                await self._log.record(confirmed)

    async def _play(self) -> RunFinished:
        await self._log.until(lambda: self._state.game_open)
        if end := await self._player.prepare():
            return end
        while True:
            if end := await self._carry_out_calls() or await self._end_turn():
                return end
            await self._start_turn()
            if end := await self._get_reply():
                return end

    # The steps of a turn

    async def _carry_out_calls(self) -> RunFinished | None:
        turn = self._state.turn
        await self._finish_open_call()
        while turn.answered < len(turn.calls):
            if delay := action_delay.due(self._state, self._log.baseline):
                if end := await self._try_settle(delay):
                    return end
            else:
                await self._call(turn_rules.next_call(self._state, self._log.baseline))
        return None

    async def _end_turn(self) -> RunFinished | None:
        state = self._state
        if end := await self._settle():
            return end
        if state.turn.stage == "acting":
            await self._log.record(events.TurnEnded(state.turn.number))
        end = turn_rules.ending(state) if state.turn.stage == "ended" else None
        if end and not state.called:
            return await self._player.explain_no_calls() or end
        return end and self._review(end)

    async def _start_turn(self) -> None:
        state = self._state
        if state.turn.stage == "ended":
            only, nudged = turn_rules.narrowed_tools(state), state.streaks.silent > 0
            text = briefing(state, only)
            await self._log.record(events.TurnStarted(state.turn.number + 1, text, only, nudged))

    async def _get_reply(self) -> RunFinished | None:
        state = self._state
        while state.turn.stage == "asking":
            if end := turn_rules.bad_replies_ending(state) or await self._player.get_ready():
                return end
            if end := await self._settle() or turn_rules.cost_ending(state, state.max_cost):
                return end
            await self._log.until_released()
            if end := await self._player.reply():
                return end
        return None

    # Calls

    async def _call(self, call: events.ToolCalled) -> None:
        await self._log.record(call)
        await self._finish_open_call()

    async def _finish_open_call(self) -> None:
        """Answers the open call if it is not for the host, and waits for its result."""
        call = self._state.call
        if call and call.to == "agent":
            if refusal := turn_rules.refusal(self._state, self._log.baseline, call.name):
                await self._log.record(events.ToolFinished(call.call_id, *refusal))
            else:
                await self._log.record(remember(self._state, call))
        await self._log.until(lambda: self._state.call is None)

    async def _settle(self) -> RunFinished | None:
        """Has the host let the turn's time pass, pause, and show the game, as far as the rules ask."""
        await self._log.until(lambda: self._state.game_open)
        while settle := await self._next_settle():
            if end := await self._try_settle(settle):
                return end
        return None

    async def _try_settle(self, settle: Settle) -> RunFinished | None:
        """Has the host try a settle, or returns the run's ending if too many have failed."""
        turn = self._state.turn
        if len(turn.failed_settles) >= _PAUSE_TRIES:
            return RunFinished("host_failed", turn.failed_settles[-1])
        await self._send_settle(f"{turn.number}.settle{turn.settles + 1}", settle)
        return None

    async def _next_settle(self) -> Settle | None:
        """What the host must still do. A baseline is first put back in step with its game."""
        state, baseline = self._state, self._log.baseline
        while baseline.disturbed and not state.must_look:
            await self._log.record(events.BaselineRestored(baseline.now))
        return turn_rules.settle(state) or turn_rules.settle_after_restore(state, baseline.now)

    async def _send_settle(self, call_id: str, settle: Settle) -> None:
        arguments = msgspec.json.encode(settle).decode()
        await self._call(events.ToolCalled(call_id, self._state.turn.number, "settle", arguments, "harness"))

    # The end of a run

    async def _interruption(self) -> RunFinished:
        """Waits for a stop, a watchdog's verdict, another agent, or the cap on real time."""
        state = self._state

        def overdue() -> bool:
            return turn_rules.is_out_of_real_time(state, time.time() * 1000)

        await self._log.until(lambda: state.stop or state.finished or self._log.fenced or overdue())
        if not state.stop and overdue():  # The host cuts its wait short when it sees this.
            reason = f"{state.run.rules.run.real_seconds:g} real seconds have passed."
            await self._log.record(events.StopRequested(reason, "time_limit"))
        return state.stop or RunFinished("killed", "Another agent took over.")

    async def _pause_for_good(self, end: RunFinished) -> RunFinished | None:
        """Confirms the last pause, without which no run counts, and saves a run that can be resumed.

        Returns the ending, or None if the game was lost meanwhile, so that the ending may no longer hold.
        """
        state = self._state

        async def pause() -> None:
            await self._finish_open_call()
            for _ in range(_PAUSE_TRIES):
                call_id = f"{LAST_PAUSE}.{state.turn.number}.{state.turn.settles + 1}"
                await self._send_settle(call_id, Settle(save=not counts(end.ending)))
                if state.paused_for_good:
                    return

        if end.ending not in ("watchdog", "game_died"):
            waits = [pause(), self._log.until(lambda: state.stop and not state.game_open)]
            if not counts(end.ending):
                waits.append(self._give_up_on_the_save())
            await first(*waits)
        if counts(end.ending) and state.must_look:
            return state.stop
        if counts(end.ending) and not state.paused_for_good:
            return state.stop or RunFinished("host_failed", "The game's last pause was not confirmed.")
        return end

    async def _give_up_on_the_save(self) -> None:
        """Returns once a stopped run has waited long enough for its last save."""
        await asyncio.sleep(self._stop_seconds)
        if await self._log.host_answers():
            await asyncio.sleep(_SLOW_SAVE_SECONDS)
        logger.warning(
            "The game's last save was not confirmed. A resume goes on from the checkpoint before it."
        )
