"""Tools that show the map, and change nothing in the game."""

from typing import Annotated

from msgspec import Meta

from longplay.producers.game import Result
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import FREE, Terrain, Tile
from longplay.producers.games.openttd.tools.common import explain_failures, on_map
from longplay.producers.tool_functions import tool

_Radius = Annotated[int, Meta(ge=1, le=16)]
_ZoomSteps = Annotated[int, Meta(ge=0, le=3)]
_SIGNS = {
    "stop": "S",
    "lorry stop": "L",
    "platform": "P",
    "airport": "A",
    "depot": "D",
    "rail depot": "D",
    "bridge": "=",
    "rail bridge": "=",
    "track": "t",
    "house": "H",
    "water": "~",
    "industry": "I",
    "other": "#",
}
_LEGEND = (
    ". flat  , slope  - road along x  | road along y  + bend or junction  t track  = bridge end  "
    "S bus stop  L lorry station  P platform  A airport  D depot  H house  I industry  ~ water  # other"
)


@tool("reads", view="state")
def look_map(session: OpenTTDSession, x: int, y: int, radius: _Radius = 7) -> Result:
    """Show the tiles around one tile as text."""
    terrain = session.world.terrain()
    on_map(terrain, x, y)
    columns = range(max(1, x - radius), min(terrain.width - 1, x + radius + 1))
    rows = range(max(1, y - radius), min(terrain.length - 1, y + radius + 1))
    lines = [
        f"x runs from {columns[0]} to {columns[-1]}, under its last digit. Each row starts with y.",
        "    " + " ".join(str(column % 10) for column in columns),
        *(f"{row:3} " + " ".join(_sign(terrain, (column, row)) for column in columns) for row in rows),
        _LEGEND,
    ]
    return Result("ok", "\n".join(lines))


def _sign(terrain: Terrain, tile: Tile) -> str:
    """The character that stands for the tile."""
    contents = terrain[tile]
    if contents.use in FREE:
        return "." if terrain.is_flat(tile) else ","
    if contents.use != "road":
        return _SIGNS[contents.use]
    if len(contents.axes) > 1:
        return "+"
    return "-" if 0 in contents.axes else "|"


@explain_failures
@tool("reads", needs_vision=True)
def move_view(session: OpenTTDSession, x: int, y: int, zoom_out: _ZoomSteps = 0) -> Result:
    """Centre the screenshot on a tile."""
    terrain = session.world.terrain()
    tile = on_map(terrain, x, y)
    session.view.zoom(zoom_out)
    session.view.bring(terrain, tile)
    return Result("ok", f"The view is centred on {session.view.middle(terrain)}.", picture=True)


TOOLS = (look_map, move_view)
