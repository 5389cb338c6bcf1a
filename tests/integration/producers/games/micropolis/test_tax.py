"""The rule on tax, and the upkeep of a city that has gone broke, in the real game."""

import json

import pytest

from longplay.producers.games.micropolis import GAME
from support.runs import calls, wait

pytestmark = pytest.mark.heavy

FAST = GAME.configured({"speed": "fast"})
RISES = {
    "tool": ("set_tax", {"rate": 20}),
    "click": ("click", {"x": 347, "y": 99}),
    "middle click": ("click", {"x": 347, "y": 99, "button": "middle"}),
    "drag": ("drag", {"x1": 239, "y1": 99, "x2": 800, "y2": 400}),
}


def run_to(session, week):
    session.advance(session.read().clock + (week - session.fields()["weeks"]) / 2.5, lambda: False)


def stats(session, *names):
    return tuple(session.read().stats[name] for name in names)


@pytest.mark.parametrize("way", RISES)
def test_a_rise_in_mid_year_earns_nothing_until_it_has_been_borne_for_a_year(start, way):
    city, (tool, arguments) = start(FAST), RISES[way]
    assert city.use("set_tax", rate=0).status == "ok"
    run_to(city, 24)

    result = city.use(tool, **arguments)

    assert (result.status, stats(city, "tax", "next_tax")) == ("ok", (0, 20))
    assert "rise to 20% next January" in result.screen
    run_to(city, 52)
    assert stats(city, "tax", "tax_income") == (20, 0)
    assert city.read().stats["funds"] == 5000 - city.read().stats["upkeep"]
    run_to(city, 98)
    assert city.read().stats["tax_income"] > 0
    assert city.read().stats["residential_demand"] < -1000


def test_a_cut_applies_at_once_and_withdraws_a_rise_and_no_drag_ends_on_the_slider(start):
    city = start(FAST)
    run_to(city, 10)
    city.use("set_tax", rate=12)

    assert city.use("set_tax", rate=5).text == "The tax rate is 5%."
    assert city.use("drag", x1=800, y1=400, x2=347, y2=99).status == "refused"
    run_to(city, 52)
    assert stats(city, "tax", "next_tax") == (5, 5)


@pytest.mark.parametrize("view", ["screen", "state"])
def test_in_real_time_a_rise_by_plain_input_comes_just_after_the_collection(play, view):
    turns = [calls(("click", {"x": 239, "y": 99}), wait(6), ("click", {"x": 347, "y": 99}), wait(20))]

    played = play(turns, game=FAST, view=view, real_time=True, max_turns=1, footage=False)

    assert "rise to 20% next January" in played.results[2].text
    last = played.results[-1].standing.stats
    assert (last["year"], last["tax"], last["tax_income"]) == (1901, 20, 0)


def test_a_rise_is_made_while_nobody_calls(start):
    city = start(FAST)
    run_to(city, 10)
    city.use("set_tax", rate=9)

    city.set_paused(False)

    assert city.wait_for(lambda now: now["tax"] == 9, 60)
    assert city.fields()["year"] == 1901


@pytest.mark.parametrize("real_time", [False, True])
def test_a_plan_that_switches_the_tax_each_year_collects_nothing(play, real_time):
    def rule(op, month, rate):
        when = [{"path": "state.month", "op": op, "value": month}]
        return {"when": when, "tool": "set_tax", "arguments": {"rate": rate}}

    plan = {"seconds": 45, "emergencies": [rule("<=", 5, 0), rule(">=", 8, 20)]}

    played = play(
        [calls(("follow_plan", plan))],
        game=GAME,
        plan_mode=True,
        real_time=real_time,
        max_turns=1,
        footage=False,
    )

    (ended,), last = played.of("plan.ended"), played.results[0].standing.stats
    assert [item.times >= 2 for item in ended.items] == [True, True], ended
    assert (last["year"], last["tax_income"]) == (1902, 0)
    assert last["funds"] < 5000


def test_a_city_with_nothing_left_gets_no_free_upkeep_and_its_funding_returns_with_its_money(start):
    city = start(FAST)
    city.use("set_tax", rate=0)
    city.use("build", kind="coal_plant", x=0, y=36)
    for y in range(0, 100, 2):
        city.use("lay", kind="rail", x1=110, y1=y, x2=119, y2=y)
    tiles = city.fields()["tiles"]
    trees = ((x, y) for x in range(40) for y in range(100) if 21 <= tiles[x][y] & 0x3FF <= 37)
    while city.read().stats["funds"] > 0:
        x, y = next(trees)
        city.use("bulldoze", x=x, y=y)

    run_to(city, 24)
    city.use("set_tax", rate=9)
    run_to(city, 52)
    assert (city.read().stats["funding_percent"], city.fields()["road_effect"]) == (0, 0)

    run_to(city, 100)
    assert (city.fields()["fundings"], city.fields()["road_effect"]) == ([1, 1, 1], 32)
    assert city.fields()["auto_budget"]


def test_the_player_sees_the_limits_that_the_guide_names(start):
    city = start(FAST)
    assert stats(city, "power_supplied") == (700,)
    for x in (73, 76):
        assert city.use("build", kind="residential", x=x, y=35).status == "ok"
    assert city.use("build", kind="coal_plant", x=0, y=36).status == "ok"

    run_to(city, 52)

    seen = json.loads(city.observe().text)
    assert seen["stats"]["power_supplied"] == 1400
    assert 462 + 2 * 9 <= seen["stats"]["power_used"] < 700
    assert 0 < seen["stats"]["crime"] < 250
