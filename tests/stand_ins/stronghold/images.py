"""The buildings' images, which rise above their tiles and hide what lies behind.

That the tile under the pointer is then one of the building's own, and stays put, is documented. The heights,
and which of its tiles that is, are invented.
"""

from stand_ins.stronghold import documented

_TALL = {
    documented.KEEP: 5,
    38: 6,
    documented.ARMORY: 3,
    documented.STOCKPILE: 0,
    documented.CAMPFIRE: 0,
    4: 0,
}


def tallness(building):
    """How many tiles behind it, straight up the screen, its image covers."""
    return 0 if building["type"] in documented.FARMS else _TALL.get(building["type"], 2)


def building_over(realm, tile):
    """The building whose image is drawn over a tile: of several, the one in front."""
    for step in range(max(_TALL.values()), -1, -1):
        building = realm.at(tile[0] + step, tile[1] + step)
        if building and tallness(building) >= step:
            return building
    return None


def tile_of(building):
    """The tile that the game gives for all of a building's image. Which one differs between buildings."""
    row, column = divmod(7 * building["id"] % building["size"] ** 2, building["size"])
    return building["x"] + column, building["y"] + row
