"""The city's map as text."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from longplay.producers.backends.tomlgame.session import TomlSession
from longplay.producers.game import Arguments, Result, Tool

_CENTRE, _CONDUCTS, _POWERED, _TILE = 0x400, 0x4000, 0x8000, 0x3FF
# The last tile of each kind. The later ones are frames of animations.
_KINDS = (
    *((1, "."), (4, "~"), (47, ","), (63, "!"), (207, "#"), (222, "+"), (236, "="), (239, "#")),
    *(
        (404, "r"),
        (422, "x"),
        (611, "c"),
        (692, "i"),
        (708, "h"),
        (744, "a"),
        (760, "p"),
        (769, "f"),
        (778, "o"),
    ),
    *((810, "s"), (827, "p"), (831, "#"), (839, "a"), (843, "u"), (859, "i"), (883, ","), (915, "i")),
    *((931, "p"), (947, "s"), (951, "#"), (_TILE, "p")),
)


class MapArea(Arguments, frozen=True):
    """Show part of the map, from tile (x, y). Each row starts with its y, under two rulers for x.
    . bare land  , trees, park, shore or rubble  u fountain  ~ water  ! fire, flood or fallout  # road  + wire
    * wire over road  = rail  r residential  x hospital or church  c commercial  i industrial  p power plant
    o police  f fire station  s stadium  h seaport  a airport. A building's centre is a capital.
    Buildings without power are counted last, and those in this part are listed."""

    x: Annotated[int, Meta(ge=0, le=119)] = 30
    y: Annotated[int, Meta(ge=0, le=99)] = 25
    width: Annotated[int, Meta(ge=1, le=120)] = 60
    height: Annotated[int, Meta(ge=1, le=100)] = 50


def _letter(tile: int) -> str:
    """The letter of the map for a tile."""
    letter = next(letter for last, letter in _KINDS if tile & _TILE <= last)
    if letter == "#" and tile & _CONDUCTS:
        return "*"
    return letter.upper() if tile & _CENTRE else letter


def _without_power(tiles: Sequence[Sequence[int]], columns: range, rows: range) -> str:
    """The map's last line. Its counts come first, so that a reader can tell whether it has the whole list."""
    dark = [
        (x, y)
        for y in range(len(tiles[0]))
        for x in range(len(tiles))
        if tiles[x][y] & (_CENTRE | _POWERED) == _CENTRE
    ]
    if not dark:
        return "Without power, or too new to tell: none"
    shown = [f"({x},{y})" for x, y in dark if x in columns and y in rows]
    counts = f"{len(dark)} in the city, {len(shown)} in this part"
    return f"Without power, or too new to tell: {counts}. {' '.join(shown)}"


def _show(session: TomlSession, part: MapArea) -> Result:
    tiles = session.fields()["tiles"]
    columns = range(part.x, min(part.x + part.width, len(tiles)))
    rows = range(part.y, min(part.y + part.height, len(tiles[0])))
    lines = [
        "   " + " " * (-part.x % 10) + "".join(f"{x:<10}" for x in columns if x % 10 == 0),
        "   " + "".join(str(x % 10) for x in columns),
        *(f"{y:2} " + "".join(_letter(tiles[x][y]) for x in columns) for y in rows),
        _without_power(tiles, columns, rows),
    ]
    return Result("ok", "\n".join(line.rstrip() for line in lines))


TOOL = Tool("map", MapArea, _show, "reads", view="state")
