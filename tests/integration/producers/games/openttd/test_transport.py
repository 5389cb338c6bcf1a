"""Lorries, trains and aircraft in the real game. The tests find their own sites, so they suit any map."""

import json
import random
import re
from itertools import islice, product

import pytest

from longplay.producers.games.openttd import fleet, rails, roads, windows
from longplay.producers.games.openttd.maps import SCORE
from longplay.producers.games.openttd.terrain import around, distance, step
from longplay.producers.games.openttd.tools import common, road_work


def rows(game, what, **arguments):
    table = json.loads(game.do(f"list_{what}", **arguments))
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]


def offers(game, kind, length=4, **place):
    return json.loads(game.do("find_sites", kind=kind, length=length, **place))["stops"]


def build(game, kind, site, **more):
    """The id of a new station on a site that was offered."""
    along = {"along": site["along"]} if "along" in site else {}
    said = game.do("build_station", kind=kind, x=site["at"][0], y=site["at"][1], **along, **more)
    return int(re.search(r"is station (\d+)", said)[1])


def freight_line(game, kind, cargo, nth=0):
    """Two connected stations, at a source of the cargo and at what takes it, some 40 tiles apart."""
    industries = rows(game, "industries", cargo=cargo)
    pairs = product(
        (one for one in industries if cargo in one["made_and_moved"]),
        (one for one in industries if cargo in one["takes"]),
    )
    ends = sorted(pairs, key=lambda pair: abs(distance(pair[0]["at"], pair[1]["at"]) - 40))[nth]
    stops = [build(game, kind, offers(game, kind, industry=end["id"])[0]) for end in ends]
    game.do("build_link", kind=kind, station1=stops[0], station2=stops[1])
    return stops, ends[0]["id"]


def airports(game, kind="small airport"):
    towns = [town for town in json.loads(game.do("list_towns")) if "displeased" not in town][:4]
    ends = max(product(towns, towns), key=lambda pair: distance(pair[0]["at"], pair[1]["at"]))
    return [build(game, kind, offers(game, kind, town=town["id"])[0]) for town in ends], ends


def company(game):
    """A route each of two lorries, a train and an aircraft. Returns their stops, and the coal mine's id."""
    game.do("set_loan", amount=300_000)
    air, _ = airports(game)
    rail, mine = freight_line(game, "train", "coal")
    road, _ = freight_line(game, "lorry", "wood")
    game.do("buy_vehicles", kind="lorry", cargo="wood", stops=road, count=2, full_load=road[:1])
    game.do("buy_vehicles", kind="train", cargo="coal", stops=rail, full_load=rail[:1], wagons=2)
    game.do("buy_vehicles", kind="aircraft", stops=air)
    return {"lorry": road, "train": rail, "aircraft": air}, mine


def test_lorries_trains_and_aircraft_earn_and_are_reported(game):
    stops, mine = company(game)
    assert (game.session.read().clock, game.stats["vehicles"]) == (0, 4)
    game.wait(700)

    routes = {route["kind"]: route for route in rows(game, "routes")}
    assert {kind: route["stops"] for kind, route in routes.items()} == stops
    assert all(route["profit_this_year"] > 0 for route in routes.values())
    assert routes["train"]["load"]["coal"].endswith("/60")
    assert game.session.read().state["route_profits"] == {
        f"{kind} {'-'.join(map(str, stops[kind]))}": [route["profit_this_year"], 0]
        for kind, route in routes.items()
    }
    assert [route.get("lorries") for route in game.look()["routes"]] == [None, [1, 2], None]

    vehicles = rows(game, "vehicles")
    assert sum(vehicle["value"] for vehicle in vehicles) == game.stats["fleet_value"]
    (train,) = rows(game, "vehicles", station=stops["train"][0])
    assert (train["vehicle"], train["full_load"], train["age"]) == ("train 1", stops["train"][:1], 0)

    source, power_station = (rows(game, "stations", station=stop)[0] for stop in stops["train"])
    (industry,) = (one for one in rows(game, "industries") if one["id"] == mine)
    _, rating, supply = source["waiting_rating_supply"]["coal"]
    made, moved = industry["made_and_moved"]["coal"]
    assert "coal" in power_station["accepts"]
    assert 0 < moved < made
    assert rating == pytest.approx(100 * moved / made, abs=20)
    assert supply == pytest.approx(moved, rel=0.5)


@pytest.mark.heavy
def test_each_kind_is_sold_for_what_the_score_counted(game):
    company(game)
    game.wait(60)
    wanted = {"lorry": [1, 2], "train": [1], "aircraft": [1]}
    for kind, numbers in wanted.items():
        assert "not sold yet" in game.do("sell_vehicles", kind=kind, numbers=numbers)
    game.wait_until(lambda: set(game.look()["not_running"].values()) == {"parked in a depot"})
    before = SCORE.of(game.stats)

    for kind, numbers in wanted.items():
        assert f"Sold: {numbers}" in game.do("sell_vehicles", kind=kind, numbers=numbers)

    assert (game.stats["vehicles"], game.stats["fleet_value"], SCORE.of(game.stats)) == (0, 0, before)


@pytest.mark.heavy
def test_each_kind_takes_new_orders(game):
    stops, _ = company(game)
    game.wait(30)
    for kind, (first, second) in stops.items():
        game.do("set_orders", kind=kind, numbers=[1], stops=[second, first], full_load=[second])
        vehicle = rows(game, "vehicles", kind=kind)[0]
        assert (vehicle["stops"], vehicle["full_load"]) == ([second, first], [second])
    assert len(rows(game, "routes")) == 3  # A round is the same route wherever it begins.


@pytest.mark.heavy
def test_each_kind_is_replaced_by_another_model(game):
    company(game)
    lorry = rows(game, "vehicles", kind="lorry")[0]["model"]
    assert "cannot replace itself" in game.refusal("replace_vehicles", old_model=lorry, new_model=lorry)
    wanted = {}
    for kind in ("train", "aircraft"):
        old = rows(game, "vehicles", kind=kind)[0]["model"]
        wanted[kind] = next(
            one["id"] for one in rows(game, "models") if one["kind"] == kind and one["id"] != old
        )
        game.do("replace_vehicles", old_model=old, new_model=wanted[kind], only_old=False)
    assert len(json.loads(game.do("list_routes"))["replacing"]) == 2

    game.wait(900)

    routes = {route["kind"]: route for route in rows(game, "routes")}
    assert {kind: route["models"][0] for kind, route in routes.items()} == wanted | {"lorry": lorry}
    assert routes["train"]["load"]["coal"].endswith("/60")


@pytest.mark.heavy
def test_each_kind_is_renewed_with_its_orders_and_wagons(game):
    company(game)
    game.wait(750)
    before = rows(game, "vehicles")
    wanted = {"lorry": [1, 2], "train": [1], "aircraft": [1]}
    for kind, numbers in wanted.items():
        game.do("sell_vehicles", kind=kind, numbers=numbers, renew=True)
    game.wait_until(lambda: all(route["parked"] == route["vehicles"] for route in rows(game, "routes")))
    worth = game.stats["net_worth"]

    for kind, numbers in wanted.items():
        assert f"Renewed: {numbers}" in game.do("sell_vehicles", kind=kind, numbers=numbers, renew=True)

    def lasting(vehicle):
        return (
            vehicle["model"],
            vehicle["stops"],
            vehicle["full_load"],
            [load.split("/")[1] for load in vehicle["load"].values()],
        )

    after = rows(game, "vehicles")
    assert list(map(lasting, after)) == list(map(lasting, before))
    assert ({one["age"] for one in before}, {one["age"] for one in after}) == ({1}, {0})
    assert (game.stats["net_worth"], game.look().get("not_running")) == (worth, None)


@pytest.mark.heavy
def test_a_vehicle_is_replaced_once_it_is_old_and_only_on_request(game):
    game.build_line()
    game.do("buy_bus", stops=[0, 1])
    (old,) = rows(game, "vehicles")
    game.wait((old["old_at"] + 1) * 735)
    assert rows(game, "vehicles")[0]["age"] > old["old_at"]
    game.wait_until(lambda: game.wait(120) or sum(one["kind"] == "bus" for one in rows(game, "models")) > 1)
    newest = max(one["id"] for one in rows(game, "models") if one["kind"] == "bus")
    game.do("buy_bus", stops=[0, 1], model=old["model"])

    game.do("replace_vehicles", old_model=old["model"], new_model=newest)
    game.wait(730)

    assert [one["model"] for one in rows(game, "vehicles")] == [newest, old["model"]]
    game.do("replace_vehicles", old_model=old["model"])
    assert json.loads(game.do("list_routes"))["replacing"] == {}


@pytest.mark.heavy
def test_a_city_airport_takes_large_aircraft_and_a_stop_in_town(start, openttd_build):
    game = start(seed={"debian-12": 1, "debian-13": 2}[openttd_build])  # Where both towns allow two airports.
    game.do("set_loan", amount=300_000)
    assert "cannot be built in 1950" in game.refusal("find_sites", town=0, kind="city airport")
    small, _ = airports(game)
    game.wait(9 * 731)
    city, towns = airports(game, "city airport")
    jet = next(one["id"] for one in rows(game, "models") if one["kind"] == "large aircraft")
    assert "would crash" in game.refusal("buy_vehicles", kind="aircraft", stops=small, model=jet)
    game.do("buy_vehicles", kind="aircraft", stops=city, model=jet)
    assert "would crash" in game.refusal("set_orders", kind="aircraft", numbers=[1], stops=small)
    little = next(one["id"] for one in rows(game, "models") if one["kind"] == "aircraft")
    game.do("buy_vehicles", kind="aircraft", stops=city, model=little)
    game.do("replace_vehicles", old_model=little, new_model=jet)
    assert "set to be replaced" in game.refusal("buy_vehicles", kind="aircraft", stops=small, model=little)
    assert "set to be replaced" in game.refusal("set_orders", kind="aircraft", numbers=[2], stops=small)

    terrain = game.world.terrain()
    corner = terrain.station_tiles("airport", city[0])[0]
    street = next(
        tile
        for tile in around((corner[0] + 2, corner[1] + 2), 8)
        if all(terrain[near].use != "airport" for near in around(tile, 1))
        and terrain[tile].use == "road"
        and len(terrain[tile].axes) == 1
        and terrain.is_flat(tile)
    )
    assert "too far to join" in game.refusal(
        "build_station", kind="bus", x=street[0], y=street[1], join=city[1]
    )
    assert build(game, "bus", {"at": street}, join=city[0]) == city[0]
    assert rows(game, "stations", station=city[0])[0]["for"] == ["bus", "aircraft"]
    game.wait(400)
    assert sum("First aircraft arrives" in line for line in game.look()["messages"]) == len(towns)


@pytest.mark.heavy
def test_what_cannot_work_with_freight_is_refused_before_any_input(game):
    rail, _ = freight_line(game, "train", "coal")
    road, _ = freight_line(game, "lorry", "wood")
    ends = {"station1": rail[0], "station2": rail[1]}
    assert "nothing was built" in game.do("build_link", kind="train", **ends)
    assert "already connected" in game.do("plan_link", kind="train", **ends)
    assert "no lorry station" in game.refusal("build_link", kind="lorry", **ends)
    assert "either a town or an industry" in game.refusal("find_sites")
    assert "no industry 999" in game.refusal("find_sites", industry=999)
    assert "no station 99" in game.refusal("list_stations", station=99)
    assert "No lorry for passengers" in game.refusal("buy_vehicles", kind="lorry", stops=road)
    assert "has no wagons" in game.refusal("buy_vehicles", kind="lorry", cargo="wood", stops=road, wagons=2)
    train = {"kind": "train", "cargo": "coal", "stops": rail}
    assert "not among the stops" in game.refusal("buy_vehicles", **train, full_load=[99])
    assert "room for 7 wagons" in game.refusal("buy_vehicles", **train, wagons=8)
    assert "takes one train" in game.refusal("buy_vehicles", **train, count=2)
    assert "None of these stops accepts steel" in game.do("buy_vehicles", **train | {"cargo": "steel"})
    lorries = {"kind": "lorry", "stops": road}
    assert "for ever" not in game.do("buy_vehicles", **lorries, cargo="wood", full_load=road[:1])
    assert f"station {road[1]} makes wood" in game.do("set_orders", **lorries, numbers=[1], full_load=road)
    assert "no ships, wagons" in game.refusal("replace_vehicles", old_model=29, new_model=29)
    assert "train 1 is on this one" in game.refusal("buy_vehicles", **train)
    assert "no vehicle of model 116" in game.refusal("replace_vehicles", old_model=116, new_model=116)
    engine = rows(game, "vehicles")[0]["model"]
    assert "not a train" in game.refusal("replace_vehicles", old_model=engine, new_model=116)
    third = build(game, "train", offers(game, "train", town=0)[0])
    assert "platforms of its own" in game.refusal("plan_link", kind="train", station1=rail[0], station2=third)


@pytest.mark.heavy
def test_a_road_that_stops_says_why_and_where(game):
    game.do("set_loan", amount=10_000)
    terrain = game.world.terrain()
    free = [tile for tile in around((64, 64), 55) if terrain[tile].use == "land" and terrain.is_flat(tile)]
    ends = dict(zip(("x1", "y1", "x2", "y2"), (*free[0], *free[-1]), strict=True))

    result = game.call("build_road", **ends)

    assert (result.status, result.remedy[:6]) == ("partial", "Borrow")
    last = tuple(map(int, re.search(r"leads as far as \((\d+), (\d+)\)", result.text).groups()))
    assert "The game says: Can't build road here: Not enough cash" in result.text
    assert last != free[0] and last in roads.reachable(game.world.terrain(), free[0])
    game.do("set_loan", amount=100_000)
    game.do("build_road", **ends)


@pytest.mark.heavy
def test_a_gap_that_the_game_leaves_in_silence_gets_its_reason(game):
    terrain = game.world.terrain()

    def has_house_ahead(tile):
        line = [step(tile, 2, count) for count in range(3)]
        return [terrain[one].use for one in line] == ["land", "land", "house"] and all(
            map(terrain.is_flat, line)
        )

    first = next(filter(has_house_ahead, around((64, 64), 60)))
    common.begin_building(game.session, common.ROAD_TOOLS)

    with pytest.raises(
        common.StoppedError, match=re.escape(f"did not lay road from {step(first, 2)} to {step(first, 2, 2)}")
    ):
        road_work.lay(game.session, tuple(step(first, 2, count) for count in range(3)))
    assert "Building must be demolished first" in game.session.error()


def stations_on(game, kind, found):
    """Builds a station on each list's first site, where its town allows that."""
    for site, *_ in filter(None, found):
        along = {"along": site["along"]} if "along" in site else {}
        result = game.call("build_station", kind=kind, x=site["at"][0], y=site["at"][1], length=2, **along)
        assert result.status == "ok" or "is displeased" in result.text
        yield from map(int, re.findall(r"is station (\d+)", result.text))


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("scenario", "seed"), [("hills", 1), ("hills", 2), ("hills", 3), ("plains", 2), ("decade", 1)]
)
def test_planned_lines_cross_each_other_and_roads_and_every_train_arrives(
    start, openttd_build, scenario, seed
):
    """Between sites picked at random, so that the planner's rules for slopes and bridges meet the game's."""
    if (openttd_build, seed) == ("debian-13", 3):
        seed = 4  # On the other map, a town refuses one of the stations.
    game, chance, lines = start(scenario, seed), random.Random(seed), []
    game.do("set_loan", amount=300_000)
    industries = [one for one in rows(game, "industries") if max(one["at"]) < 128]
    for kind in ("lorry", "train", "train", "lorry", "train", "train", "train"):
        found = (
            offers(game, kind, 2, industry=one["id"]) for one in chance.sample(industries, len(industries))
        )
        ends = list(islice(stations_on(game, kind, found), 2))
        link = {"kind": kind, "station1": ends[0], "station2": ends[1]}
        if (plan := game.call("plan_link", **link)).status == "ok":
            cash = game.stats["cash"]
            game.do("build_link", **link)
            assert cash - game.stats["cash"] == pytest.approx(
                json.loads(plan.text)["cost"], rel=0.35, abs=1000
            )
            lines.append((kind, ends))
    for kind, ends in lines:
        cheapest = min(
            (one for one in rows(game, "models", cargo="coal") if one["kind"] == kind),
            key=lambda one: one["price"],
        )
        game.do("buy_vehicles", kind=kind, cargo="coal", stops=ends, model=cheapest["id"])

    messages = []
    for _ in range(10):  # The game deletes old news, and an observation has only the latest.
        game.wait(100)
        messages += game.look().get("messages", [])

    terrain = game.world.terrain()
    tracks = [
        rails.reachable(terrain, terrain.station_tiles("platform", ends[0])[0])
        for kind, ends in lines
        if kind == "train"
    ]
    assert len(tracks) >= 3 and len(set().union(*tracks)) == sum(map(len, tracks))
    assert sum("arrives at" in line for line in messages) == 2 * len(lines)
    assert not any(map(fleet.trouble, game.world.vehicles()))


@pytest.mark.heavy
def test_a_vehicle_whose_station_is_gone_is_reported(game):
    stops, _ = freight_line(game, "lorry", "wood")
    game.do("buy_vehicles", kind="lorry", cargo="wood", stops=stops)
    x, y = rows(game, "stations", station=stops[1])[0]["at"]
    game.do("demolish", x=x, y=y)

    game.wait(120)

    assert game.look()["not_running"] == {"lorry 1": "sent to a station that is gone"}


@pytest.mark.heavy
def test_a_third_airport_in_a_town_is_marked_and_refused(game):
    def site():
        return offers(game, "small airport", town=town["id"])[0]

    town = json.loads(game.do("list_towns"))[0]
    for _ in range(2):
        game.wait_until(lambda: "forbidden" not in site() or game.wait(120))
        build(game, "small airport", site())

    x, y = site()["at"]

    assert site()["forbidden"] == f"town {town['id']} allows only 2 airports"
    assert "only 2 airports" in game.refusal("build_station", kind="small airport", x=x, y=y)


@pytest.mark.heavy
def test_an_aircraft_carries_what_was_asked_whatever_the_games_filter_was_left_at(game):
    game.do("set_loan", amount=300_000)
    stops, _ = airports(game)

    for cargo in ("mail", "valuables", "passengers", "goods"):
        game.do("buy_vehicles", kind="aircraft", stops=stops, cargo=cargo)

    loads = [list(one["load"]) for one in rows(game, "vehicles")]
    assert loads == [["mail"], ["valuables"], ["passengers", "mail"], ["goods"]]
    assert "No aircraft for coal" in game.refusal("buy_vehicles", kind="aircraft", stops=stops, cargo="coal")


def test_a_click_can_hold_a_modifier(game):
    game.do("key", key="f8")
    x, y = game.session.screen.centre(windows.BORROW)

    game.do("click", x=x, y=y, modifier="ctrl")

    assert (game.stats["loan"], game.gestures[-1].detail) == (game.look()["loan_limit"], "ctrl+left")
    assert not game.world.get("_ctrl_pressed", "?")


@pytest.mark.heavy
def test_a_click_is_aimed_as_the_guide_says(game):
    terrain = game.world.terrain()
    tile = next(
        one
        for one in around((64, 64), 30)
        if all(terrain[near].use == "land" and terrain.is_flat(near) for near in around(one, 2))
    )
    game.do("move_view", x=tile[0], y=tile[1])
    for key in ("shift+f8", "5"):
        game.do("key", key=key)
    aim = {"x": 640 - 2 * 32 + 32, "y": 360 + 2 * 16 + 16}

    estimate = game.do("click", **aim, modifier="shift")
    assert ("Estimated Cost: £" in estimate, game.stats["cash"]) == (True, 100_000)
    game.do("click", **aim)

    assert game.look()["depots"] == [[tile[0] + 2, tile[1] + 1]]
