from longplay.producers.games.stronghold.world_map import MapSummary, WorldMap
from stand_ins.stronghold import realm


def test_the_world_map_finds_the_keep_and_each_deposit():
    world_map = WorldMap(MapSummary(realm.new_realm().summary()["rows"]))

    sizes = {kind: [one.tiles for one in found] for kind, found in world_map.deposits((400, 400)).items()}

    assert sizes == {"oasis": [24 * 26], "stone": [81], "ore": [72], "oil": [9], "trees": [15]}
    assert (world_map.keep((0, 0)), world_map.across, world_map.down) == ((400, 397), (-130, 130), (670, 930))
    assert (530, 400) in world_map
    assert (530, 401) not in world_map
