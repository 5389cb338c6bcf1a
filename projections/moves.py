"""What a player did to the game in each turn, in a form that two runs can be compared by."""

import zlib

import msgspec
from msgspec import Struct

from longplay.projections.agent_state import AgentState
from longplay.schemas import events
from longplay.schemas.envelope import Event


class Moves(Struct):
    """A checksum of each turn's moves. Looks, notes and refused calls are no moves."""

    ended: dict[int, int] = {}  # By turn.
    so_far: int = 0  # Of the turn under way.

    def extend(self, event: Event, agent: AgentState) -> None:
        match event.data:
            case events.TurnStarted():
                self.so_far = 0
            case events.ToolCalled(by="model", to="host") as call:
                tool = agent.tool(call.name)
                if tool is None or tool.effect in ("acts", "waits"):
                    self.so_far = zlib.crc32(_canonical(call), self.so_far)
            case events.TurnEnded(turn=turn) if turn:
                self.ended[turn] = self.so_far


def _canonical(call: events.ToolCalled) -> bytes:
    """A call as bytes that do not depend on the spacing or the order of its arguments."""
    try:
        return msgspec.json.encode([call.name, msgspec.json.decode(call.arguments)], order="sorted")
    except (ValueError, RecursionError):
        return msgspec.json.encode([call.name, call.arguments])


class Divergence(Struct, frozen=True):
    """How two runs' moves compare, over the turns that both have ended."""

    shared: tuple[int, int] | None  # The first and the last of those turns.
    turn: int | None  # The first in which the moves differ.


def divergence(one: Moves, other: Moves) -> Divergence:
    shared = sorted(one.ended.keys() & other.ended.keys())
    differing = (turn for turn in shared if one.ended[turn] != other.ended[turn])
    return Divergence((shared[0], shared[-1]) if shared else None, next(differing, None))
