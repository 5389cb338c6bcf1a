"""What a run is doing, in one word."""

from typing import Literal

from longplay.projections.agent_state import AgentState
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events

Phase = Literal[
    "starting",
    "preparing",
    "thinking",
    "summarising",
    "acting",
    "waiting",
    "outage",
    "held",
    "restoring",
    "stopping",
    "finished",
    "interrupted",
]
_ASKING: dict[events.Purpose, Phase] = {"prepare": "preparing", "play": "thinking", "handoff": "summarising"}


def phase_of(progress: AgentState, tally: ScorecardFold) -> Phase:
    """Of a run that is running."""
    if progress.stop:
        return "stopping"
    if not progress.game_open:
        return "restoring" if tally.count(events.GameOpened) else "starting"
    if progress.held:
        return "held"
    if progress.real_time.in_outage:
        return "outage"
    if progress.request:
        return _ASKING.get(progress.request[1].purpose, "thinking")
    if call := progress.call:
        tool = progress.tool(call.name)
        return "waiting" if call.by == "harness" or (tool and tool.effect == "waits") else "acting"
    return "thinking" if progress.turn.stage == "asking" else "acting"
