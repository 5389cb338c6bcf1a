"""The tools where buildings' images hide one another, and the game's tile stops following the pointer."""

from contextlib import closing

import pytest

from stand_ins.stronghold import documented

FLETCHER, HOVEL, CATHEDRAL, TETHER = 12, 1, 38, 4
BLOCK = [[x, y] for y in (404, 408, 412) for x in (406, 410, 414)]  # Fletchers, wall to wall.
MIDDLE = BLOCK[4]


@pytest.fixture
def town(game):
    game.order(f"for x, y in {BLOCK}: realm.add({FLETCHER}, x, y, 4)")
    return game


def set_to_crossbows(game):
    return game.truth(f"[[b['x'], b['y']] for b in realm.of({FLETCHER}) if b['next'] == 18]")


def test_a_workshop_that_shows_only_its_roof_is_set_inspected_and_demolished(town):
    x, y = MIDDLE

    town.ok("set_workshop", product="crossbows", x=x + 3, y=y + 3)
    assert set_to_crossbows(town) == [MIDDLE]
    assert town.ok("inspect", x=x, y=y)["next"] == "crossbows"
    town.ok("demolish", x=x + 2, y=y + 2)

    assert town.plots(FLETCHER) == [corner for corner in BLOCK if corner != MIDDLE]


@pytest.mark.heavy
@pytest.mark.parametrize("hidden", [[], ["mouse_tile"]], ids=["reader", "older reader"])
@pytest.mark.parametrize("zoom", ["x", "z"])
def test_every_building_of_a_block_is_told_from_its_like_neighbours(town, zoom, hidden):
    town.order(f"program.hidden = {hidden}")
    town.ok("key", key=zoom)

    for done, (x, y) in enumerate(BLOCK, 1):
        town.ok("set_workshop", product="crossbows", x=x, y=y)
        assert set_to_crossbows(town) == BLOCK[:done]
    for done, (x, y) in enumerate(BLOCK, 1):
        town.ok("demolish", x=x + 3, y=y + 3)
        assert town.plots(FLETCHER) == BLOCK[done:]


@pytest.mark.heavy
@pytest.mark.parametrize("hidden", [[], ["mouse_tile"]], ids=["reader", "older reader"])
def test_a_workshop_that_was_just_built_is_not_taken_for_the_one_in_front(game, hidden):
    game.order(f"realm.add({FLETCHER}, 413, 411, 4); program.hidden = {hidden}")
    game.ok("build", building="fletcher", x=411, y=411, exact=True)
    game.order(f"realm.of({FLETCHER})[0].update(x=412, y=413)")  # The same count, so no tiles are read again.

    game.ok("set_workshop", product="crossbows", x=411, y=411)

    assert set_to_crossbows(game) == game.plots(FLETCHER)[1:]


@pytest.mark.heavy
def test_a_building_whose_tiles_are_all_hidden_is_reached_by_its_roof(game):
    game.order(f"realm.add({HOVEL}, 393, 390, 4)")  # Straight behind the keep.
    game.order(f"realm.add({FLETCHER}, 397, 390, 4); realm.add({FLETCHER}, 393, 394, 4)")

    assert game.ok("inspect", x=395, y=392)["building"] == "hovel"


def test_a_building_that_is_wholly_hidden_gets_no_click_and_its_cover_is_named(game):
    game.order(f"realm.add({TETHER}, 412, 406, 2); realm.add({CATHEDRAL}, 411, 408, 13)")

    result = game.call("demolish", x=412, y=406)

    assert (result.status, result.text) == ("failed", "A cathedral at [417, 414] hides the ox_tether.")
    assert [click for click in game.clicks() if click[2] < 864] == []  # The minimap may take some.
    assert len(game.plots(f"{TETHER}, {CATHEDRAL}")) == 2


def test_no_advice_is_to_demolish_the_keep(game):
    game.order(f"realm.add({TETHER}, 397, 392, 2)")

    result = game.call("inspect", x=398, y=393)

    assert (result.status, "keep at [400, 397] hides" in result.text) == ("failed", True)
    assert "Demolish" not in result.remedy


def test_demolishing_sends_no_click_once_another_building_is_under_the_pointer(town):
    town.order("game.quirks = {'camera drifts'}")

    result = town.call("demolish", x=MIDDLE[0], y=MIDDLE[1])

    assert (result.status, "Nothing was demolished" in result.text) == ("failed", True)
    assert town.plots(FLETCHER) == BLOCK


def test_each_pile_of_a_stockpile_is_reached(game):
    for x, y in game.plots(documented.STOCKPILE)[::3]:
        assert game.ok("inspect", x=x, y=y)["building"] == "stockpile"


def test_a_site_behind_a_building_is_built_on(game):
    game.ok("build", building="hovel", x=395, y=392, exact=True)

    assert game.plots(HOVEL) == [[393, 390]]


@pytest.mark.heavy
def test_a_site_that_the_pointer_cannot_reach_is_passed_over(game):
    game.order("game.quirks = {'images hide sites'}")

    exact = game.call("build", building="hovel", x=395, y=392, exact=True)
    assert (exact.status, "could not be put on [395, 392]" in exact.text) == ("failed", True)
    assert game.plots(HOVEL) == []
    (placed,) = game.ok("build", building="hovel", x=395, y=392)["at"]

    assert game.plots(HOVEL) == [[placed["x"] - 2, placed["y"] - 2]]
    assert placed["refused_at"][0] == [395, 392]


def test_a_pixel_on_a_roof_names_the_buildings_in_front(town):
    town.session.observe()
    x, y = town.truth(f"game.pixel({MIDDLE[0] - 1}, {MIDDLE[1] - 1})")

    found = town.ok("tile_at", x=round(x / 2), y=round(y / 2))

    assert found["in_front"][0] == {"building": "fletcher", "x": MIDDLE[0] + 2, "y": MIDDLE[1] + 2}


@pytest.mark.heavy
def test_the_first_run_check_of_pixels_looks_at_open_ground(game):
    game.order(f"realm.add({CATHEDRAL}, 407, 391, 13)")

    with closing(game.game.first_run(game.session)) as findings:
        found = next(finding for finding in findings if finding.name == "tiles and pixels")

    assert (found.problem, found.tried) == ("", True)
