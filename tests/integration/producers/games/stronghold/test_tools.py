"""Each tool against the stand-in, in a window of half the documented size. The stand-in says what is true."""

import json
import time
from contextlib import closing

import pytest
from msgspec.structs import replace

from longplay.producers.game import InputBlockedError
from longplay.producers.games.stronghold.camera import apart
from longplay.schemas.errors import LongplayError
from stand_ins.stronghold import documented


def test_the_speed_is_set_and_a_copy_of_the_save_loaded(game):
    assert game.truth("game.speed") == 40
    assert game.truth("game.loaded").startswith("longplay")
    assert list(game.saves.iterdir()) == [game.scenario]


def test_reading_tools_send_no_input(game):
    game.session.observe()
    x, y = game.truth("game.pixel(400, 397)")

    assert game.ok("status")["goods"] == {"wood_planks": 90}
    assert game.ok("inventory", section="stockpile")["stockpile"]["goods"]["wood_planks"]["stock"] == 90
    assert game.ok("building_info", building="Iron Mine")["cost"] == {"wood_planks": 20}
    assert game.ok("map_overview")["stone"] == [{"at": [434, 376], "tiles": 81}]
    assert game.ok("tile_at", x=round(x / 2), y=round(y / 2))["building"] == "keep"
    assert game.truth("game.journal") == []


def test_found_sites_can_all_be_built_on_even_far_away_on_a_hill(game):
    sites = game.ok("find_sites", building="iron_mine", count=2)["sites"]

    for site in sites:
        game.ok("build", building="iron_mine", x=site["x"], y=site["y"], exact=True)

    assert game.plots(5) == [[site["x"] - 2, site["y"] - 2] for site in sites]
    assert len(game.ok("building_info", building="iron_mine")["at"]) == len(sites) == 2


def test_a_building_lands_on_its_tile_when_the_view_is_zoomed_out(game):
    game.ok("key", key="z")
    game.ok("build", building="hovel", x=420, y=390, exact=True)
    wide = game.truth("game.wide")
    game.ok("key", key="x")

    assert (wide, game.plots(1)) == (60, [[418, 388]])


def test_a_silent_refusal_moves_the_building_and_says_so(game):
    game.order("realm.haunted = [[412, 408]]")

    (placed,) = game.ok("build", building="woodcutter", x=413, y=409)["at"]

    assert placed["refused_at"][0] == [413, 409]
    assert game.plots(3) == [[placed["x"] - 1, placed["y"] - 1]]


def test_a_building_that_shows_late_is_not_built_twice(game, monkeypatch):
    game.order("game._click_ground = lambda tile: game._set(held=tile)")
    feedback = game.session.feedback

    def once_given_up(since):
        game.order("del game._click_ground; realm.build(game.placing, game.held)")
        return feedback(since)

    monkeypatch.setattr(game.session, "feedback", once_given_up)

    assert game.ok("build", building="woodcutter", x=413, y=409)["at"] == [{"x": 413, "y": 409}]
    assert game.plots(3) == [[412, 408]]
    assert len([click for click in game.clicks() if 200 < click[2] < 864]) == 1


def test_a_refusal_is_quoted_and_a_wrong_building_is_not_taken_for_the_right_one(game):
    game.order("game._choose = lambda kind: game._set(placing=documented.KINDS[38]); realm.gold = 999")
    refused = game.call("build", building="hovel", x=420, y=408, exact=True)
    game.order("realm.gold = 1000")
    wrong = game.call("build", building="hovel", x=420, y=408)
    game.order("del game._choose")

    assert (refused.status, refused.text.endswith("It said: Not enough resources.")) == ("failed", True)
    assert (wrong.status, "built a cathedral" in wrong.text, len(game.plots(38))) == ("failed", True, 1)


def test_an_older_message_is_not_taken_for_the_reason_and_reaches_the_model_once(game):
    game.order("realm.haunted = [[413, 409]]; game.say('Panel_Feedback', ' Older. '); program.failing = 0.4")
    game.session.ui.look()

    result = game.call("build", building="hovel", x=413, y=409, exact=True)
    game.order("realm.tick += 90; program.failing = 0.05")

    assert (result.status, "It gave no reason." in result.text, game.plots(1)) == ("failed", True, [])
    (message,) = game.ok("status")["messages"]
    assert (message["text"], message["seconds_ago"] >= 3) == ("Older.", True)
    assert "messages" not in game.ok("status")


@pytest.mark.parametrize(
    ("name", "arguments", "status", "words"),
    [
        ("build", {"building": "hovle", "x": 410, "y": 410}, "invalid", "Did you mean 'hovel'"),
        ("build", {"building": "hovel", "x": 10, "y": 10}, "refused", "off the map"),
        ("build", {"building": "hovel", "x": 400, "y": 397, "exact": True}, "refused", "blocked"),
        ("build", {"building": "hovel", "x": 374, "y": 392}, "refused", "signpost"),
        ("build", {"building": "quarry", "x": 412, "y": 412}, "refused", "8 tiles of stone"),
        ("build", {"building": "stockpile", "x": 412, "y": 416}, "refused", "must touch"),
        ("expand_storage", {"kind": "granary"}, "refused", "No granary"),
        ("place_near", {"building": "ox_tether", "anchor": "quarry"}, "refused", "No quarry"),
        ("demolish", {"x": 400, "y": 397}, "refused", "keep cannot"),
        ("inspect", {"x": 412, "y": 412}, "refused", "No building"),
        ("set_workshop", {"product": "pikes", "x": 400, "y": 397}, "refused", "cannot make pikes"),
        ("set_rations", {"rations": "half"}, "refused", "no granary"),
        ("trade", {"action": "buy", "good": "stone", "units": 5}, "refused", "no marketplace"),
        ("center_on", {"building": "engineers_guild"}, "refused", "no key"),
        ("go_to_view", {"name": "nowhere"}, "invalid", "Unknown view"),
    ],
)
def test_what_cannot_work_is_refused_before_any_click(game, name, arguments, status, words):
    result = game.call(name, **arguments)

    assert (result.status, words in result.text, game.clicks()) == (status, True, []), result


def test_place_near_keeps_to_its_side_and_stops_when_the_wood_runs_out(game):
    game.order("realm.goods = {'2': 13}")

    result = game.call("place_near", building="hovel", side="up-right", count=3)

    assert (result.status, len(json.loads(result.text)["at"])) == ("partial", 2)
    assert "5 wood_planks more" in result.text
    assert [y + 4 < 394 for _, y in game.plots(1)] == [True, True]


def test_storage_grows_though_choosing_it_moves_the_camera(game):
    game.order("realm.camera = [412, 392]")

    game.ok("expand_storage", kind="stockpile", side="down-right", count=2)

    assert len(piles := game.plots(documented.STOCKPILE)) == 12
    assert all(x >= 410 for x, _ in piles[4:])


@pytest.mark.parametrize("hidden", [["buildings"], ["buildings", "resources_by_name"]])
def test_an_older_reader_confirms_a_building_by_its_cost_or_the_count_of_structures(game, hidden):
    game.order(f"program.hidden = {hidden}")

    game.ok("build", building="gallows" if hidden == ["buildings"] else "hovel", x=412, y=408)

    assert len(game.plots("62, 1")) == 1


def test_demolishing_takes_the_right_building_from_behind_the_keep(game):
    game.order("realm.add(1, 393, 392, 4); realm.add(4, 397, 392, 2)")

    game.ok("demolish", x=395, y=394)
    hidden = game.call("demolish", x=398, y=393)

    assert (game.plots(1), game.plots(4)) == ([], [[397, 392]])
    assert (hidden.status, "keep at [400, 397] hides" in hidden.text) == ("failed", True)


def test_a_workshop_is_set_and_inspected(game):
    game.order("realm.add(13, 410, 406, 4)")

    game.ok("set_workshop", product="maces", x=410, y=406)
    panel = game.ok("inspect", x=412, y=408)

    assert game.truth("realm.of(13)[0]['next']") == 21
    assert (
        panel.items() >= {"building": "blacksmith", "workers": 1, "making": "swords", "next": "maces"}.items()
    )


def test_tax_and_rations_are_set_and_a_lost_click_is_reported(game):
    game.order("realm.add(19, 410, 406, 4)")

    tax = game.ok("set_tax", level=5)
    game.ok("set_rations", rations="extra")
    game.order("game._tax = lambda step: None")
    lost = game.call("set_tax", level=3)
    game.order("del game._tax")

    assert (tax["popularity"], game.truth("[realm.tax, realm.rations]")) == (-4, [5, 3])
    assert (lost.status, lost.text) == ("failed", "The tax level is 5.")


def test_sales_go_in_the_games_steps_while_taxes_land_with_each(game):
    game.order("realm.add(26, 410, 406, 5); realm.goods = {'4': 105}; realm.tax = 6")
    game.order("game.quirks = {'taxes with trades'}")

    sold = game.ok("trade", action="sell", good="stone", units=35)

    assert (sold["sold"], sold["for_gold"], game.truth("realm.stock(4)")) == (40, 280, 65)


def test_a_large_stock_sells_fifty_a_click(game):
    game.order("realm.add(26, 410, 406, 5); realm.add(19, 416, 406, 4); realm.goods = {'13': 240}")

    sold = game.ok("trade", action="sell", good="apples", units=40)

    assert (sold["sold"], sold["for_gold"], game.truth("realm.gold")) == (50, 200, 1200)


def test_buying_stops_at_the_last_gold_and_an_ignored_click_is_not_repeated(game):
    game.order("realm.add(26, 410, 406, 5); realm.gold = 500")

    bought = game.call("trade", action="buy", good="iron", units=15)
    no_room = game.call("trade", action="buy", good="bread", units=5)
    game.order("game.quirks = {'market shut'}; game.journal = []")
    ignored = game.call("trade", action="sell", good="iron", units=10)

    assert (bought.status, json.loads(bought.text)["bought"], game.truth("realm.stock(6)")) == (
        "partial",
        10,
        10,
    )
    assert (no_room.status, "No granary has room" in no_room.text) == ("refused", True)
    assert (ignored.status, game.clicks().count(["click", 1236, 998])) == ("failed", 1)


def test_the_camera_goes_to_tiles_buildings_and_saved_views(game):
    game.ok("save_view", name="start")

    for name, arguments, tile in [
        ("go_to_tile", {"x": 290, "y": 395}, (290, 395)),
        ("center_on", {"building": "keep"}, (400, 397)),
        ("center_on", {"building": "signpost"}, (373, 389)),
        ("center_on", {"building": "stockpile"}, (406, 395)),
        ("go_to_view", {"name": "start"}, (402, 398)),
    ]:
        assert game.ok(name, **arguments)["view"] == game.truth("realm.camera")
        assert apart(game.truth("realm.camera"), tile) <= 2


def test_a_hotkey_that_does_not_bring_the_camera_to_its_building_fails(game, monkeypatch):
    game.order("realm.add(19, 420, 410, 4); game._centre = lambda building: None")
    stuck = game.call("center_on", building="granary")
    game.order("del game._centre; realm.camera = [422, 412]")
    there = game.call("center_on", building="granary")
    monkeypatch.setitem(game.session.ui.keys, "Granary", "h")
    wrong = game.call("center_on", building="granary")

    assert (stuck.status, stuck.text) == ("failed", "The camera did not move to the granary.")
    assert there.status == "ok"
    assert (wrong.status, wrong.text) == ("failed", "The key for the granary opened a keep.")


@pytest.mark.parametrize(
    ("wrong", "words"), [({}, None), ({"land": 0x4000}, "is free"), ({"ore": 0x40000}, "has ore at")]
)
def test_the_first_run_check_does_not_take_misread_tiles_for_a_poor_map(game, monkeypatch, wrong, words):
    data = game.session.data
    monkeypatch.setattr(game.session.maps, "_data", replace(data, ground=replace(data.ground, **wrong)))

    with closing(game.game.first_run(game.session)) as findings:
        problem = next(finding.problem for finding in findings if finding.name == "ground")

    assert words in problem if words else not problem


@pytest.mark.parametrize("key", ["p", "escape", "=", "-", "space", "ctrl+9"])
def test_keys_for_the_clock_and_the_menus_are_withheld(game, key):
    with pytest.raises(InputBlockedError, match="not allowed"):
        game.call("key", key=key)


def test_a_wait_ends_paused_at_its_mark_though_a_pause_key_is_lost(game):
    game.session.set_paused(False)
    game.order("game.quirks = {'lose a pause'}")
    mark = game.session.clock.seconds(game.session.ui.look()) + 0.3

    game.session.advance(mark, lambda: False)

    paused, tick, quirks = game.truth("[game.paused, realm.tick, list(game.quirks)]")
    assert (paused, (tick - game.session.clock.origin) / 30 >= mark, quirks) == (True, True, [])


def test_saving_leaves_the_owners_saves_as_they_were_even_if_the_game_writes_over_them(game):
    def files():
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in game.saves.iterdir()}

    (other := game.saves / "My longplay.sav").write_bytes(b"mine")
    originals = files()
    game.order("realm.gold = 4321; game.quirks = {'overwrite'}")
    game.session.set_paused(True)

    checkpoint = game.session.save()

    assert json.loads(checkpoint.partition(b"\n")[2])["gold"] == 4321
    assert files() == originals
    other.unlink()


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("quirk", "words", "unsent"),
    [
        ("no Escape", "options did not open", ["key", "BackSpace"]),
        ("no typing", "did not take the name", ["click", 474, 742]),
    ],
)
def test_a_save_goes_no_further_than_the_window_confirms(game, quirk, words, unsent):
    game.session.set_paused(True)
    game.order(f"game.quirks = {{{quirk!r}}}")

    with pytest.raises(LongplayError, match=words):
        game.session.save()

    assert unsent not in game.truth("game.journal")


@pytest.mark.heavy
def test_a_save_that_fails_leaves_the_menus_and_the_game_paused(game):
    game.order("game.quirks = {'disk full'}")
    game.session.set_paused(True)

    with pytest.raises(LongplayError, match="wrote no save"):
        game.session.save()

    assert game.truth("[game.screen, game.paused]") == ["map", True]


def test_a_refusal_that_no_result_quoted_reaches_the_next_observation(game):
    began = time.monotonic()
    game.order("game.say('Panel_Feedback', 'Too steep.')")
    game.session.ui.look()
    assert game.session.feedback(began) == ["Too steep."]

    game.session.inbox.keep_unless_in("Built on the next site.")

    assert "Too steep." in [message["text"] for message in game.ok("status")["messages"]]
