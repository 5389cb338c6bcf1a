import msgspec
import pytest

from longplay.producers.games.stronghold.data import shipped
from longplay.producers.games.stronghold.region import Footprint, Region, TileLayers
from stand_ins.stronghold import documented, realm

DATA = shipped()


def region_of(town):
    return Region(msgspec.convert(town.region(360, 360, 90, 90), TileLayers), DATA)


@pytest.mark.parametrize("name", ["hovel", "woodcutter", "wheat_farm", "quarry", "iron_mine", "pitch_rig"])
def test_the_rules_of_ground_agree_with_the_stand_in(name):
    town, building = realm.new_realm(goods={"2": 100}), DATA.buildings[name]
    region, saved, verdicts = region_of(town), list(town.buildings), set()

    for tile in [(x, y) for x in range(364, 446, 5) for y in range(366, 446, 3)]:
        town.buildings, town.goods = list(saved), {"2": 100}
        verdicts.add(is_built := town.build(documented.KINDS[building.type], tile) is None)
        assert (region.obstacle(name, Footprint.of(tile, building.size)) is None) == is_built, tile

    assert verdicts == {True, False}


def test_the_signpost_keeps_its_usual_room_if_the_reader_gives_no_radius():
    region = msgspec.convert(
        realm.new_realm().region(360, 360, 90, 90) | {"signpost_radius": None}, TileLayers
    )

    assert Region(region, DATA).obstacle("hovel", Footprint(383, 388, 4, 4)) == "the signpost is too near"


def test_a_plot_that_shuts_a_worker_in_has_a_drawback():
    town = realm.new_realm()
    town.add(3, 420, 384, 3)
    for x, y in ((416, 383), (423, 383), (419, 379)):
        town.add(1, x, y, 4)
    town.add(1, 420, 380, 4)
    region = region_of(town)

    assert region.drawbacks("hovel", Footprint(420, 387, 4, 4)) == [
        "it closes the last open side of a woodcutter"
    ]
    assert region.drawbacks("hovel", Footprint(420, 389, 4, 4)) == []
    assert region.drawbacks("hovel", Footprint(410, 394, 4, 4)) == [
        "it leaves less room to expand the stockpile"
    ]


def test_a_plot_that_closes_a_ring_cuts_off_what_is_inside():
    town = realm.new_realm()
    town.add(3, 421, 385, 3)
    for x, y in [(x, y) for x in (414, 418, 422, 426) for y in (378, 382, 386, 390)]:
        if (x in (414, 426) or y in (378, 390)) and (x, y) != (418, 390):
            town.add(1, x, y, 4)
    region, gate = region_of(town), Footprint(418, 390, 4, 4)

    assert region.drawbacks("hovel", gate) == ["it cuts a woodcutter off from the keep"]
    region.claim("hovel", gate)
    assert region.drawbacks("ox_tether", Footprint(418, 382, 2, 2)) == ["it has no path to the keep"]
