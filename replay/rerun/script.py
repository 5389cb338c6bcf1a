"""A run's calls as a script for the player `rerun:RUN`, without the play that crashes and stops undid."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from longplay.projections.agent_state import AgentState
from longplay.projections.baseline import PlayerHistory
from longplay.projections.context import WAIT_STOPPED
from longplay.projections.turn import plays
from longplay.replay.rerun.lineage import Part
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.game import Standing
from longplay.schemas.script import ScriptTurn


class _Call(NamedTuple):
    name: str
    arguments: str
    was_rejected: bool


@dataclass
class _Turn:
    calls: list[_Call] = field(default_factory=list)
    after: Standing | None = None
    is_whole: bool = True  # None of it was lost or cut short.
    has_played: bool = False  # One of the player's calls reached the game for good.
    waits_on: bool = False  # Its last wait was cut short, and a baseline's next call is the rest of that.
    is_cut: bool = False  # A rollback went back to before its end.
    timed: tuple[int, Standing | None] = (
        0,
        None,
    )  # How many calls it had made when time last passed, and where.
    acted_since: bool = False

    def note_time(self) -> None:
        self.timed, self.acted_since = (len(self.calls), self.after), False

    def hand_on(self, later: "_Turn") -> None:
        """Moves its last actions, which took no time, to the next turn.

        The rollback ended it with them. A rerun's referee would let game time pass at that end,
        and so at the end of a next turn that was free. Rejected calls are dropped, as the referee would skip
        the actions after them.
        """
        kept, self.after = self.timed
        moved = [call for call in self.calls[kept:] if not call.was_rejected]
        del self.calls[kept:]
        later.calls[:0] = moved
        made, standing = later.timed
        later.is_cut = later.is_cut or not (standing or later.acted_since)
        later.timed = (made + len(moved), standing) if standing else (0, None)
        later.acted_since = later.acted_since or not standing


async def script_of(parts: Sequence[Part]) -> bytes:
    """The lines of a script, each a `ScriptTurn`."""
    writer = _ScriptWriter()
    for part in parts:
        writer.begin(part)
        async for batch in part.batches():
            for event in batch:
                writer.take(event)
    return writer.finish()


class _ScriptWriter:
    """Keeps the last turn that stands open, since a baseline finishes it in a later one after a restore."""

    def __init__(self) -> None:
        self._lines = bytearray()
        self._last = _Turn()  # At first, the opening.
        self._turn = self._last

    def begin(self, part: Part) -> None:
        self._undone, self._state, self._baseline = part.undone, AgentState(), PlayerHistory()

    def take(self, event: Event) -> None:
        state = self._state
        call, before, stage, restored = state.call, state.clock, state.turn.stage, state.restored
        was_astray = state.turn.rolled_back or self._baseline.disturbed
        state.apply(event)
        self._baseline.apply(event.data, state)
        match event.data:
            case events.GameOpened(standing=standing) if not self._lines and not self._last.after:
                self._last.after = standing
            case events.ToolFinished() as result if call and call.call_id == result.call_id:
                self._take_result(call, result, before, was_astray)
            case _ if (stage, state.turn.stage) == ("asking", "acting"):
                self._close_turn()
                takes_up = restored and restored.calls and not self._last.is_whole
                self._turn = self._last if takes_up else _Turn(after=self._last.after)
                self._turn.is_whole, self._turn.is_cut = not state.turn.rolled_back, False

    def finish(self) -> bytes:
        self._close_turn()
        self._write_last()
        return bytes(self._lines)

    def _take_result(
        self, call: events.ToolCalled, result: events.ToolFinished, before: float, was_astray: bool
    ) -> None:
        turn = self._turn
        if self._is_lost(call, result, was_astray):
            turn.is_whole = turn.is_whole and call.by == "harness" and turn.has_played
            turn.is_cut = turn.is_cut or call.to == "host"
            return
        took_time = self._state.clock > before
        if call.by == "harness":  # After a restore it may end the last turn that stands.
            turn = turn if turn.is_whole or turn.has_played else self._last
            turn.after = result.standing
            if took_time:
                turn.note_time()
            return
        turn.after = result.standing or turn.after
        turn.has_played = turn.has_played or call.to == "host"
        arguments, is_the_rest = call.arguments, turn.waits_on
        was_stopped = call.name == "wait" and result.remedy == WAIT_STOPPED
        turn.waits_on = was_stopped and self._baseline.disturbed
        if turn.waits_on:
            turn.is_whole = False
        elif was_stopped and took_time:
            arguments = json.dumps({"seconds": self._state.clock - before})
        if not is_the_rest:
            turn.calls.append(_Call(call.name, arguments, result.status in ("invalid", "refused")))
        if took_time:
            turn.note_time()
        elif call.to == "host" and plays(self._state.tool(call.name)):
            turn.acted_since = True

    def _is_lost(self, call: events.ToolCalled, result: events.ToolFinished, was_astray: bool) -> bool:
        """Whether a call is no part of the game as it ended, and would be if it were made again."""
        if call.to == "host":
            return call.call_id in self._undone or result.status == "interrupted"
        is_of_the_game = any(tool.name == call.name for tool in self._state.run.game.tools)
        if is_of_the_game and not self._state.tool(call.name):  # The model lacked the vision for it.
            return True
        return result.status == "refused" and was_astray

    def _close_turn(self) -> None:
        """Keeps the turn under way, unless all that it played was lost."""
        turn, last = self._turn, self._last
        if turn is last or not (turn.is_whole or turn.has_played):
            return
        hands_on = last.is_cut and last.acted_since and self._state.run.game.clock
        if hands_on:
            last.hand_on(turn)
        if last.calls or not hands_on:
            self._write_last()
        self._last = turn

    def _write_last(self) -> None:
        last = self._last
        calls = tuple((call.name, call.arguments) for call in last.calls)
        turn = ScriptTurn(calls, None if last.waits_on else last.after)
        self._lines += msgspec.json.encode(turn) + b"\n"
