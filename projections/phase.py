"""The phase of a run: what it is doing, in one word."""

from typing import Literal

from longplay.projections.agent_activity import AgentActivity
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
    "absent",
    "outage",
    "held",
    "restoring",
    "stopping",
    "finished",
    "interrupted",
]
_ASKING: dict[events.Purpose, Phase] = {"prepare": "preparing", "play": "thinking", "handoff": "summarising"}


def phase_of(agent: AgentState, scorecard: ScorecardFold, activity: AgentActivity) -> Phase:
    """The phase of a run that is running."""
    if agent.stop:
        return "stopping"
    if not agent.game_open:
        return "restoring" if scorecard.count(events.GameOpened) else "starting"
    if agent.held:
        return "held"
    if agent.real_time.in_outage:
        return "outage"
    if agent.request:
        _, asked = agent.request
        return _ASKING.get(asked.purpose, "thinking")
    if call := agent.call:
        tool = agent.tool(call.name)
        waits = call.by == "harness" or (tool is not None and tool.effect == "waits")
        return "waiting" if waits else "acting"
    if agent.turn.stage != "asking":
        return "acting"
    return "absent" if activity.is_absent else "thinking"
