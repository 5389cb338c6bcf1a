"""The rule `action_delay_seconds`: a reply that acts reaches the game late, as a slow player's would.

The delay is a settle before the reply's first move, so it passes once for each reply. The referee judges the
move only after it, and so refuses one that comes after the game's end.
"""

from longplay.producers.agent import turn_rules
from longplay.projections.agent_state import AgentState
from longplay.projections.baseline import PlayerHistory
from longplay.projections.turn import plays
from longplay.schemas.events import Settle

MODEL_FACING = False


def due(state: AgentState, baseline: PlayerHistory) -> Settle | None:
    """The settle that must come before the reply's next call, if any."""
    pace, turn = state.run.rules.pace, state.turn
    if not pace.action_delay_seconds or turn.delayed or turn.actions:
        return None
    names = [call.name for call in turn.calls[turn.answered :]]
    if not plays(state.tool(names[0])) or turn_rules.refusal(state, baseline, names[0]):
        return None
    if not any(_sends_input(state, name) for name in names):
        return None
    if pace.real_time:  # Only the host knows where the clock is now.
        return Settle(seconds=pace.action_delay_seconds, run_on=True)
    # A mark, so that a delay that a stop or a crash has cut short ends where it would have.
    return Settle(turn.began + pace.action_delay_seconds)


def _sends_input(state: AgentState, name: str) -> bool:
    tool = state.tool(name)
    return tool is not None and (tool.effect == "acts" or name == "follow_plan")
