"""A plan whose steps undo each other, in a real game that builds while it is paused."""

import pytest

from longplay.ops.config.plugins import find_game
from support.runs import calls

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]

X, Y = 71, 71  # Bare land in Dullsville.


def step(tool, when=(), **arguments):
    conditions = [dict(zip(("path", "op", "value"), condition, strict=True)) for condition in when]
    return {"tool": tool, "arguments": arguments, "when": conditions}


def test_micropolis_is_not_built_and_bulldozed_for_ever(play):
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
