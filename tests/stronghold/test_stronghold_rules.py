"""What is worked out from samples and files alone."""

import msgspec
import pytest

from longplay.producers.games.stronghold import hotkeys, observation, saves
from longplay.producers.games.stronghold.data import shipped
from longplay.producers.games.stronghold.game import GAME
from longplay.producers.games.stronghold.heap import HeapMonitor
from longplay.producers.games.stronghold.observation import Heap
from longplay.producers.games.stronghold.region import Footprint, Region, TileLayers
from longplay.producers.games.stronghold.tools.economy import traded
from longplay.producers.games.stronghold.world_map import MapSummary, WorldMap
from longplay.schemas.errors import LongplayError, UsageError
from stand_ins.stronghold import facts, interface, realm

DATA = shipped()


def world(**changes):
    return realm.Realm(**realm.new_save(**changes))


def seen_in(one, **changes):
    return observation.parse(one.observation() | changes)


def test_the_data_file_agrees_with_the_stand_in():
    buildings = {b.type: (b.button, b.size, b.wood, b.gold, b.workers) for b in DATA.buildings.values()}
    goods = {g.number: (name, g.buy, g.sell) for name, g in DATA.goods.items()}
    buttons = {g.number: (DATA.pages[g.page], g.button) for g in DATA.goods.values()}

    assert buildings == {k.type: (k.button, k.size, k.wood, k.gold, k.workers) for k in facts.KINDS.values()}
    assert goods == facts.GOODS
    assert buttons == {n: (page, at) for page, held in facts.MARKET_PAGES.items() for at, n in held.items()}


def test_net_worth_is_gold_and_goods_at_their_selling_price_with_or_without_arms():
    stats = observation.stats_of(seen_in(world(goods={"2": 41, "4": 25, "10": 44, "22": 3})))
    scores = {
        one.name: one.score.of(stats) for one in GAME.configured({"reader": ["r"]}).describe().scenarios
    }

    assert stats["net_worth_no_arms"] == scores["oasis-no-arms"] == 1000 + 41 + 25 * 7 + 44 * 4
    assert stats["net_worth"] == scores["oasis"] == stats["net_worth_no_arms"] + 3 * 30


def test_what_a_sample_lacks_is_unknown_and_not_zero():
    lacking = observation.parse({"gold": 5, "resources_by_name": {"stone": 1, "iron": None}, "later": 1})

    assert observation.stats_of(lacking) == {"gold": 5, "stone": 1}
    assert observation.compact(lacking, DATA).keys().isdisjoint({"net_worth", "date", "buildings"})
    assert observation.compact(lacking, DATA)["storage"] == {}


def test_popularity_is_in_the_games_points_with_food_counted_once():
    units = {"food": 125, "rationing": 100, "food_variety": 25, "tax": -50, "religion": 10, "fire": 0}
    town = observation.Settlement(popularity_factors=units, church_bonus=25)

    assert observation.factors(town) == {"rationing": 4, "food_variety": 1, "tax": -2, "religion": 1.4}


@pytest.mark.parametrize(
    ("goods", "stockpile", "granary"),
    [
        ({}, {"empty_piles": 4}, {"room": 250}),
        ({"2": 96, "4": 96, "10": 200, "13": 50}, "full", "full"),
        (
            {"2": 96, "4": 50, "10": 1},
            {"empty_piles": 0, "room": {"stone": 46}, "other_goods": "full"},
            {"room": 249},
        ),
    ],
)
def test_storage_shows_its_room(goods, stockpile, granary):
    (town := world(goods=goods)).add(facts.GRANARY, 410, 410, 4)

    shown = observation.compact(seen_in(town), DATA)["storage"]

    assert shown == {"stockpile": stockpile, "granary": granary, "armory": "none"}
    assert bool(observation.warning(seen_in(town))) == (stockpile == "full")


@pytest.mark.parametrize(
    ("action", "stock", "tax", "gold", "moved", "units"),
    [
        ("buy", 10, 0, -40, {"bread": 5}, 5),
        ("buy", 10, 6, -34, {"bread": 5}, 5),  # With the month's taxes.
        ("buy", 10, 6, -34, {"bread": 3}, 5),  # And a meal.
        ("buy", 10, 40, 0, {"bread": 5}, 5),  # Taxes that cancel the price.
        ("buy", 10, 40, 0, {}, 0),
        ("buy", 10, 0, 0, {"bread": 5}, 0),  # A baker's delivery.
        ("buy", 10, 0, -40, {"cheese": 5}, 0),  # Another good of the same price.
        ("buy", 10, 0, -45, {"bread": 5}, 5),  # At a price that the data file does not have.
        ("sell", 49, 0, 20, {"bread": -5}, 5),
        ("sell", 50, 0, 40, {"bread": -10}, 10),
        ("sell", 100, -8, 72, {"bread": -20}, 20),  # With a bribe.
        ("sell", 49, 0, 40, {"bread": -2}, 10),  # A delivery of 8 came first.
        ("sell", 10, 20, 20, {}, 0),  # Taxes that look like the price.
        ("sell", 10, 0, 0, {"bread": -5}, 0),  # A meal.
    ],
)
def test_a_trade_is_told_from_taxes_meals_and_deliveries(action, stock, tax, gold, moved, units):
    def sample(gold, changes):
        goods = {"bread": stock + changes.get("bread", 0), "cheese": changes.get("cheese", 0)}
        return observation.parse(
            {"gold": gold, "resources_by_name": goods, "settlement": {"tax_amount": tax}}
        )

    assert traded(DATA, action, "bread", sample(500, {}), sample(500 + gold, moved)) == units


def test_the_heap_trips_only_when_the_count_stands_for_20_s_and_it_grows_by_64_mib():
    def events(*samples):
        watch = HeapMonitor(DATA.heap)
        found = (watch.take(Heap(mib << 20, count), at) for at, count, mib in ((0, 1, 100), *samples))
        return [getattr(event, "action", event.kind) for some in found for event in some]

    assert events((19.9, 1, 900)) == events((600, 1, 163)) == events((15, 2, 150), (30, 2, 300)) == []
    assert events((20, 1, 164), (21, 1, 170)) == ["alert"]
    assert events((20, 1, 164), (21, 2, 90)) == ["alert", "game.recovered"]
    assert events((20, 1, 164), (200, 1, 1124), (201, 1, 1200)) == ["alert", "restart"]


def test_each_forced_collection_is_logged_once():
    watch = HeapMonitor(DATA.heap)
    records = [{"forced": n, "last": n and {"grew": n}} for n in (0, 1, 1, 2)]

    noted = [event.details for record in records for event in watch.take(Heap(watchdog=record), 0)]

    assert noted == [records[1], records[3]]


def terrain_of(town):
    return Region(msgspec.convert(town.region(360, 360, 90, 90), TileLayers), DATA)


@pytest.mark.parametrize("name", ["hovel", "woodcutter", "wheat_farm", "quarry", "iron_mine", "pitch_rig"])
def test_the_rules_of_ground_agree_with_the_stand_in(name):
    town, building = world(goods={"2": 100}), DATA.buildings[name]
    terrain, saved, verdicts = terrain_of(town), list(town.buildings), set()

    for tile in [(x, y) for x in range(364, 446, 5) for y in range(366, 446, 3)]:
        town.buildings, town.goods = list(saved), {"2": 100}
        verdicts.add(is_built := town.build(facts.KINDS[building.type], tile) is None)
        assert (terrain.obstacle(name, Footprint.of(tile, building.size)) is None) == is_built, tile

    assert verdicts == {True, False}


def test_the_signpost_keeps_its_usual_room_if_the_reader_gives_no_radius():
    region = msgspec.convert(world().region(360, 360, 90, 90) | {"signpost_radius": None}, TileLayers)

    assert Region(region, DATA).obstacle("hovel", Footprint(383, 388, 4, 4)) == "the signpost is too near"


def test_a_plot_that_shuts_a_worker_in_has_a_drawback():
    town = world()
    town.add(3, 420, 384, 3)
    for x, y in ((416, 383), (423, 383), (419, 379)):
        town.add(1, x, y, 4)
    town.add(1, 420, 380, 4)
    terrain = terrain_of(town)

    assert terrain.drawbacks("hovel", Footprint(420, 387, 4, 4)) == [
        "it closes the last open side of a woodcutter"
    ]
    assert terrain.drawbacks("hovel", Footprint(420, 389, 4, 4)) == []
    assert terrain.drawbacks("hovel", Footprint(410, 394, 4, 4)) == [
        "it leaves less room to expand the stockpile"
    ]


def test_a_plot_that_closes_a_ring_cuts_off_what_is_inside():
    town = world()
    town.add(3, 421, 385, 3)
    for x, y in [(x, y) for x in (414, 418, 422, 426) for y in (378, 382, 386, 390)]:
        if (x in (414, 426) or y in (378, 390)) and (x, y) != (418, 390):
            town.add(1, x, y, 4)
    terrain, gate = terrain_of(town), Footprint(418, 390, 4, 4)

    assert terrain.drawbacks("hovel", gate) == ["it cuts a woodcutter off from the keep"]
    terrain.claim("hovel", gate)
    assert terrain.drawbacks("ox_tether", Footprint(418, 382, 2, 2)) == ["it has no path to the keep"]


def test_the_atlas_finds_the_keep_and_each_deposit():
    atlas = WorldMap(MapSummary(world().summary()["rows"]))

    sizes = {kind: [one.tiles for one in found] for kind, found in atlas.deposits((400, 400)).items()}

    assert sizes == {"oasis": [24 * 26], "stone": [81], "ore": [72], "oil": [9], "trees": [15]}
    assert (atlas.keep((0, 0)), atlas.across, atlas.down) == ((400, 397), (-130, 130), (670, 930))
    assert (530, 400) in atlas
    assert (530, 401) not in atlas


def test_hotkeys_are_the_first_bindings_that_can_be_sent(tmp_path):
    (tmp_path / "settings.cfg").write_bytes(b"\xef\xbb\xbf" + interface.SETTINGS.encode())

    keys = hotkeys.read(tmp_path, {"Market": "n"})

    names = ("Granary", "SetBookmark9", "IncreaseEngineSpeed", "Market", "EngineersGuild", "SkipIntro")
    assert [keys.get(name) for name in names] == ["g", "ctrl+9", "=", "n", None, None]


def test_a_checkpoint_of_another_format_is_refused():
    notes = saves.SessionState(7, {"home": (1, 2)})

    assert saves.unpack(saves.pack(notes, b"a\nb")) == (notes, b"a\nb")
    with pytest.raises(LongplayError, match="newer Longplay"):
        saves.unpack(b'{"format":2}\nsave')


def corrected(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    return GAME.configured({"reader": ["r"], "corrections": str(tmp_path / "mine.toml")}).describe()


def test_corrections_change_the_score_the_guide_the_scenarios_and_the_build(tmp_path):
    spec = corrected(tmp_path, 'goods.iron.sell = 27\nscenarios.mine = { save = "Mine", map = "Hill" }')

    assert spec.scenarios[0].score.weights["iron"] == 27
    assert "iron 45/27" in spec.guide
    assert {"oasis", "mine", "mine-no-arms"} < {scenario.name for scenario in spec.scenarios}
    assert spec.build != corrected(tmp_path, "").build


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("pixels.demolsh = [1, 2]", "Did you mean 'demolish'"),
        ("pixels.buy = [1, 2000]", r"pixels.buy\[1\]"),
        ("buildings.hovle.wood = 5", r"\[buildings.hovle\].*missing"),
        ('buildings.hovel.tab = "twon"', "Did you mean 'town'"),
        ('keys.pause = "the pause key"', "pause"),
        ("format = 2", "format"),
        ("[pixels", "not valid TOML"),
    ],
)
def test_a_wrong_correction_is_named(tmp_path, text, words):
    with pytest.raises(UsageError, match=f"mine.toml.*{words}"):
        corrected(tmp_path, text)


@pytest.mark.parametrize(
    ("options", "words"),
    [({}, "Set `reader`"), ({"reader": []}, "reader"), ({"raeder": ["r"]}, "Did you mean 'reader'")],
)
def test_a_wrong_setting_is_named(options, words):
    with pytest.raises(UsageError, match=words):
        GAME.configured(options).describe()
