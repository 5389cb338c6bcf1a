"""Plan mode on the real game. The plan comes from the stand-in model."""

import json

import pytest

from longplay.producers.games.micropolis import GAME
from support.runs import calls


def build(kind, x, y, reason="", **more):
    return {"tool": "build", "arguments": {"kind": kind, "x": x, "y": y}, "reason": reason, **more}


def lay(kind, x1, y1, x2, y2, reason):
    return {
        "tool": "lay",
        "arguments": {"kind": kind, "x1": x1, "y1": y1, "x2": x2, "y2": y2},
        "reason": reason,
    }


def below(path, value):
    return [{"path": path, "op": "<", "value": value}]


PLAN = {
    "seconds": 150,
    "steps": [
        build("coal_plant", 69, 35, "The old plant."),
        build("residential", 26, 45, "A view of the river."),
        build("coal_plant", 73, 35, "Power for a new quarter."),
        lay("road", 76, 39, 76, 53, "Its street."),
        *(build("industrial", 73, y, "Work.") for y in (39, 42)),
        *(build("commercial", 73, y, "Shops.") for y in (45, 48)),
        lay("wire", 76, 50, 77, 50, "Power across the street."),
        *(build("residential", 77, y, "Homes.") for y in (47, 44, 41)),
        *(build("industrial", x, 35, "More work.") for x in (77, 80)),
        build("fire_station", 73, 51, "Safety."),
        build("police_station", 77, 38, "Order."),
        build("residential", 77, 51, "More homes.", when=[{"path": "year", "op": ">=", "value": 1902}]),
        build("airport", 0, 36, "One day."),
        build("residential", 0, 0, "After that."),
    ],
    "emergencies": [
        {
            "when": below("funds", 700),
            "tool": "set_tax",
            "arguments": {"rate": 9},
            "reason": "Money is short.",
        }
    ],
}


@pytest.mark.heavy
@pytest.mark.parametrize("real_time", [False, True])
def test_the_executor_builds_saves_up_reacts_and_hands_back(play, real_time):
    played = play(
        [calls(("follow_plan", PLAN))],
        game=GAME.configured({"speed": "fast"}),
        plan_mode=True,
        real_time=real_time,
        plan_patience_seconds=45,
        max_turns=1,
        footage=False,
    )

    (ended,), (result,) = played.of("plan.ended"), played.results
    old_plant, on_water, *built, police, homes, airport, last, tax = ended.items
    assert ended.reason == "It could do nothing for 45 game seconds."
    assert (old_plant.times, old_plant.managed) == (0, True)
    assert "There is water on that site" in on_water.problem
    assert all(item.managed for item in (*built, police, homes))
    assert police.waited["funds"] > 0
    assert (airport.managed, last.managed, list(airport.waited)) == (False, False, ["funds"])
    assert (tax.emergency, tax.times, result.standing.stats["tax"]) == (True, 1, 9)
    assert result.status == "partial"
    assert "not reached" in result.text

    made = [call for call in played.of("tool.called") if call.by == "executor"]
    finished = {one.call_id: one for one in played.of("tool.finished")}
    (late,) = (call for call in made if json.loads(call.arguments) == PLAN["steps"][-3]["arguments"])
    assert finished[late.call_id].standing.stats["year"] >= 1902
    assert not any("Not enough" in one.text for one in finished.values())
    assert played.card.assisted_calls == {"executor": len(made)}
    assert {"plan mode", "game speed: fast"} <= set(played.card.assists)
    assert played.card.valid
