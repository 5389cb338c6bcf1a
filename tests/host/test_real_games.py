"""Plan mode and real time on real desktop games. The model is a stand-in with fixed replies."""

import itertools
import re

import pytest

from longplay.ops.plugins import find_game
from support.runs import calls

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]

X, Y = 71, 71  # Bare land in Dullsville.


def step(tool, when=(), **arguments):
    conditions = [dict(zip(("path", "op", "value"), condition, strict=True)) for condition in when]
    return {"tool": tool, "arguments": arguments, "when": conditions}


def test_a_plan_builds_in_micropolis_saves_up_and_reports(play):
    steps = [
        step("set_tax", rate=20),
        step("lay", kind="road", x1=X, y1=Y - 1, x2=X + 2, y2=Y - 1),
        step("bulldoze", x=X, y=Y - 1),
        step("set_tax", [("clock", ">=", 4)], rate=15),
        step("build", kind="airport", x=X + 4, y=Y),
    ]
    rule = step("build", [("clock", ">=", 2)], kind="residential", x=X, y=Y)
    plan = calls(("follow_plan", {"seconds": 12, "steps": steps, "emergencies": [rule]}))

    played = play([plan], game=find_game("micropolis"), plan_mode=True, max_turns=1, footage=False)

    (result,), (ended,) = played.results, played.of("plan.ended")
    made = [call.name for call in played.of("tool.called") if call.by == "executor"]
    assert made == ["set_tax", "lay", "bulldoze", "build", "set_tax"], result.text
    assert [item.times for item in ended.items] == [1, 1, 1, 1, 0, 1]
    assert ended.reason == "Its time is up." and ended.items[4].waited["funds"] > 0
    assert (result.status, result.standing.stats["tax"]) == ("partial", 15)
    assert played.card.valid and "plan mode" in played.card.assists
    assert played.card.assisted_calls == {"executor": 5}


def test_ltris_falls_while_the_model_thinks_and_a_late_call_is_refused(play):
    columns = itertools.cycle([0, 6, 3])

    def place(request):
        piece = int(re.findall(r'"piece": ?(\d+)', request.last_text)[-1])
        late = piece == 4 and not refused
        refused.extend([piece] * late)
        return calls(("place", {"rotation": 0, "column": next(columns), "number": piece - late}))

    refused = []
    played = play(place, game=find_game("ltris"), real_time=True, max_turns=7, footage=False)

    assert [result.status for result in played.results] == ["ok"] * 3 + ["refused"] + ["ok"] * 3
    assert "is not falling now" in played.results[3].text
    assert not any(result.standing.paused for result in played.results)
    # An age reaches back to the look before it, and no further.
    for older, _, result in zip(played.results, played.results[1:], played.results[2:], strict=False):
        assert result.age_ms <= (result.standing.clock - older.standing.clock) * 1000
    pauses = [sent for sent in played.of("input.sent") if sent.input.detail == "p"]
    assert len(pauses) == 3  # At the opening, for the first request, and at the end.
    assert played.card.valid and played.card.stats["piece"] == 7
