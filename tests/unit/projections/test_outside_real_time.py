"""When a game in real time runs for an outside agent."""

import pytest
from msgspec.structs import replace

from longplay.projections.host_state import HostState
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.rules import Rules
from support.written import started

JOINED, BRIEFED = events.AgentJoined("command", "none"), events.AgentBriefed()
CALLED, LEFT = events.AgentCalled(1, "agent:a", (), "", "key", 0), events.AgentLeft("Bye.", True)
CLAIMED = events.EpochClaimed("token")
ASKED = events.ModelRequested(1, "metered", "chat:m", "hash", 1)


def failed(request):
    return events.ModelFailed(f"r:agent:1:{request}", 1, "chat:m", "transient", "Busy.", 0)


@pytest.mark.parametrize(
    ("story", "runs"),
    [
        ([JOINED, BRIEFED, LEFT, JOINED, BRIEFED], False),
        ([CALLED, LEFT], False),
        ([CALLED, LEFT, JOINED], True),
        ([CALLED, CLAIMED, JOINED], False),
        ([CALLED, CLAIMED, JOINED, BRIEFED], True),
        ([CALLED, ASKED, failed(2)], False),
        ([CALLED, ASKED, ASKED, failed(2)], True),
        ([CALLED, ASKED, ASKED, failed(2), failed(3)], False),
    ],
)
def test_it_runs_from_the_first_call_on_whenever_the_agent_can_think(story, runs):
    state = HostState(start=replace(started("agent:mine"), rules=Rules(real_time=True)), game_open=True)

    for number, body in enumerate(story, 1):
        state.apply(Event(number, f"r:agent:1:{number}", "r", "agent", body.kind, 1, 0, body, b"", "story"))

    assert state.live == runs
