import json
import random
from pathlib import Path

import pytest

from longplay.producers.game import InputBlockedError
from longplay.producers.games.openttd import roads, sites, windows
from longplay.producers.games.openttd.maps import SCORE
from longplay.producers.games.openttd.terrain import FREE, around, distance


def first(game, wanted):
    terrain = game.world.terrain()
    return next(tile for tile in around((64, 64), 62) if wanted(terrain, tile))


def test_a_line_between_two_towns_carries_passengers_and_raises_the_score(game, openttd_build):
    game.build_line()
    assert "[1, 2, 3] (MPS Regal Bus)" in game.do("buy_bus", stops=[0, 1], count=3)
    assert game.session.read().clock == 0
    game.wait({"debian-12": 550, "debian-13": 1100}[openttd_build])  # Until the line has paid for itself.
    seen = game.look()
    assert [(route["stops"], route["buses"]) for route in seen["routes"]] == [([0, 1], [1, 2, 3])]
    assert seen["stats"]["yearly_passengers"] > 0
    assert SCORE.of(seen["stats"]) == seen["stats"]["net_worth"] > 0
    assert any(f"First bus arrives at {seen['stations'][0]['name']}!" in line for line in seen["messages"])
    assert "messages" not in game.look()
    assert "bus 3: running" in game.do("list_buses")


@pytest.mark.heavy
def test_borrowing_buying_and_idling_do_not_raise_the_score(game):
    game.do("set_loan", amount=150_000)
    assert (game.stats["cash"], SCORE.of(game.stats)) == (150_000, 0)
    game.build_line()
    built = SCORE.of(game.stats)
    assert built < 0
    game.do("buy_bus", stops=[0, 1], count=2)
    assert SCORE.of(game.stats) == built


def test_idling_loses_even_with_the_loan_repaid(game):
    game.do("set_loan", amount=0)
    game.wait(100)
    assert (game.stats["loan"], SCORE.of(game.stats) < 0) == (0, True)


@pytest.mark.heavy
def test_a_bus_is_rerouted_recalled_and_sold(game):
    game.build_line()
    game.build("stop", game.sites(0)["stops"][0]["at"])
    game.do("buy_bus", stops=[0, 1], count=2, model=116)
    stop = tuple(game.look()["stations"][0]["at"])
    game.wait_until(lambda: game.world.tile(game.world.vehicles()[0].tile) == stop)

    result = game.call("demolish", x=stop[0], y=stop[1])
    assert (result.status, "Road vehicle in the way" in result.text) == ("failed", True)

    assert "is not sold yet" in game.do("sell_bus", bus=2)  # It is `ok`, so the reply goes on.
    assert game.look()["not_running"] == {"bus 2": "going to park"}
    game.do("set_route", bus=2, stops=[2, 0, 1])
    assert [route["stops"] for route in game.look()["routes"]] == [[0, 1], [2, 0, 1]]
    assert "not_running" not in game.look()

    assert "is not sold yet" in game.do("sell_bus", bus=1)
    game.wait_until(lambda: game.look()["not_running"] == {"bus 1": "parked in a depot"})
    before = game.stats
    assert "is sold for £4," in game.do("sell_bus", bus=1)
    assert (game.stats["vehicles"], game.stats["net_worth"]) == (1, before["net_worth"])


def test_what_cannot_work_is_refused_before_any_input(game):
    house = first(game, lambda terrain, tile: terrain[tile].use == "house")
    land = first(game, lambda terrain, tile: terrain[tile].use == "land")
    assert "from 1 to 126" in game.refusal("look_map", x=500, y=1)
    assert "off the map" in game.refusal("move_view", x=0, y=5)
    assert "no town 99" in game.refusal("find_sites", town=99)
    assert "(house)" in game.refusal("build_stop", x=house[0], y=house[1])
    assert "no road beside it" in game.refusal("build_depot", x=land[0], y=land[1])
    assert "cannot end" in game.refusal("build_road", x1=land[0], y1=land[1], x2=house[0], y2=house[1])
    assert "same tile" in game.refusal("plan_road", x1=9, y1=9, x2=9, y2=9)
    assert "Nothing is built" in game.refusal("demolish", x=land[0], y=land[1])
    assert "at most £300,000" in game.refusal("set_loan", amount=310_000)
    assert "no bus 1" in game.refusal("sell_bus", bus=1)
    assert "no bus stop with id 0" in game.refusal("buy_bus", stops=[0, 1])

    ends = [game.sites(rank)["stops"][0]["at"] for rank in (0, 1)]
    for end in ends:
        game.build("stop", end)
    assert "Ask for 10000 or more" in game.refusal("set_loan", amount=0)
    assert "follows itself" in game.refusal("buy_bus", stops=[0, 1, 0])
    assert "No road leads" in game.refusal("buy_bus", stops=[0, 1])
    game.connect(*ends)
    assert "already connected" in game.connect(*ends)
    assert "No depot" in game.refusal("buy_bus", stops=[0, 1])
    game.build("depot", depot := game.sites(0)["depots"][0])
    assert "not on sale" in game.refusal("buy_bus", stops=[0, 1], model=3)
    game.do("set_loan", amount=40_000)
    assert "That costs £49,210" in game.refusal("buy_bus", stops=[0, 1], count=10)

    assert game.look()["depots"] == [depot]
    game.do("demolish", x=depot[0], y=depot[1])
    assert "depots" not in game.look()


def test_a_road_climbs_hills_and_bridges_water(start):
    game = start("hills", seed=2)
    a, b = (16, 73), (54, 80)
    plan = json.loads(game.do("plan_road", x1=a[0], y1=a[1], x2=b[0], y2=b[1]))
    assert plan["bridges"] == 1
    game.connect(a, b)
    terrain = game.world.terrain()
    built = roads.reachable(terrain, a)
    assert b in built
    assert len({min(terrain.corners(tile)) for tile in built}) > 2
    assert 100_000 - game.stats["cash"] == pytest.approx(plan["cost"], rel=0.25)

    slope = next(
        tile
        for road in built
        for tile in around(road, 1)
        if not terrain.is_flat(tile) and sites.facing(terrain, tile) is not None
    )
    game.build("stop", slope)
    assert slope in roads.reachable(game.world.terrain(), a)
    drawn = game.do("look_map", x=slope[0], y=slope[1], radius=1).splitlines()
    assert drawn[3].split()[::2] == [str(slope[1]), "S"]


def test_tools_work_whatever_windows_are_open_and_wherever_the_view_is(game):
    game.do("move_view", x=5, y=120, zoom_out=2)
    assert distance(game.look()["view"], (5, 120)) <= 1
    for key in ("f4", "f8", "shift+f7", "f5"):
        game.do("key", key=key)
    game.build("stop", game.sites(0)["stops"][0]["at"])
    assert game.stats["stations"] == 1


def test_raw_gestures_reach_the_game(game):
    game.do("key", key="f8")
    x, y = game.session.screen.centre(windows.BORROW)
    game.do("click", x=x, y=y)
    assert game.stats["loan"] == 110_000
    view = game.look()["view"]
    game.do("drag", x1=900, y1=600, x2=900, y2=440, button="right")
    assert game.look()["view"] == [view[0] + 5, view[1] + 5]


def test_raw_gestures_cannot_leave_fair_play(game):
    screen = game.session.screen
    for button, name in windows.FORBIDDEN_BUTTONS.items():
        x, y = screen.centre(button)
        assert name in game.refusal("click", x=x, y=y)
        assert name in game.refusal("drag", x1=x, y1=y, x2=x, y2=y + 40)
    for key in ("`", "f1", "pause", "f2", "f3", "tab", "ctrl+alt+c", "ctrl+q", "ctrl+w", "alt+enter"):
        with pytest.raises(InputBlockedError):
            game.call("key", key=key)

    x, y = screen.centre(windows.LEAGUE)  # The league's menu ends with the high scores.
    result = game.call("drag", x1=x, y1=y, x2=x + 10, y2=y + 42)
    assert (result.status, "not allowed" in result.text) == ("failed", True)

    for _ in range(3):  # Even the pause button itself cannot lift the pause.
        screen.press(windows.PAUSE)
        screen.frames(5)
    assert (game.session.read().clock, game.session.read().paused) == (0, True)
    game.wait(8)
    assert game.session.read().clock == 8


def connect_at_random(game, chance):
    while True:
        terrain = game.world.terrain()
        tiles = [tile for tile in around((64, 64), 62) if terrain[tile].use in (*FREE, "road")]
        a = chance.choice(tiles)
        b = chance.choice([tile for tile in tiles if 15 < distance(a, tile) < 50])
        if game.call("plan_road", x1=a[0], y1=a[1], x2=b[0], y2=b[1]).status == "ok":
            game.connect(a, b)
            return a, b


@pytest.mark.heavy
@pytest.mark.parametrize(("scenario", "seed"), [*(("hills", seed) for seed in range(1, 9)), ("decade", 1)])
def test_every_planned_road_can_be_built_and_driven(start, scenario, seed):
    """Between tiles picked at random, so that the planner's rules for slopes meet the game's."""
    game, chance = start(scenario, seed), random.Random(seed)
    game.do("set_loan", amount=300_000)
    a, b = connect_at_random(game, chance)
    for what, end in (("stop", a), ("stop", b), ("depot", a)):
        terrain = game.world.terrain()
        game.build(what, next(sites.depot_sites(terrain, roads.reachable(terrain, end))))
    for _ in range(5):
        connect_at_random(game, chance)
    game.do("buy_bus", stops=[0, 1])
    game.wait(500)
    assert sum("First bus arrives" in line for line in game.look()["messages"]) == 2


@pytest.mark.heavy
@pytest.mark.build("debian-12")
def test_the_bus_calls_of_the_first_release_give_what_they_gave(game):
    """So that its logs can still be played again. Each line has the clock, the call, and what came of it."""
    calls = json.loads((Path(__file__).parents[4] / "stored" / "openttd-calls.json").read_text())
    for clock, name, arguments, status, worth in calls:
        game.session.advance(clock, lambda: False)
        assert (game.call(name, **arguments).status, game.stats["net_worth"]) == (status, worth)
    game.session.advance(2190, lambda: False)
    assert game.stats["net_worth"] == 137_861
