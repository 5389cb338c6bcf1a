"""The gestures that build track, its bridges and its depot. The railway toolbar is open."""

from longplay.producers.game import ToolError
from longplay.producers.games.openttd import rails, windows
from longplay.producers.games.openttd.paths import Path
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import Piece, Tile, distance, heading, step
from longplay.producers.games.openttd.tools.common import StoppedError
from longplay.producers.games.openttd.tools.road_work import build_bridge

_FASTEST_BRIDGE_ROW = 99
# For each curve, the corner of its tile that it passes, and the tool that builds it.
_CURVES = {
    Piece({0, 3}): (0, windows.TRACK_ACROSS),
    Piece({2, 3}): (1, windows.TRACK_UPRIGHT),
    Piece({0, 1}): (2, windows.TRACK_UPRIGHT),
    Piece({1, 2}): (3, windows.TRACK_ACROSS),
}


def lay(session: OpenTTDSession, path: Path) -> None:
    """Builds the path from its start, so that a failure leaves one stretch, which can be carried on."""
    try:
        for start, end, piece in rails.strokes(path):
            if piece is None:
                build_bridge(session, windows.RAIL_BRIDGE, start, end, _FASTEST_BRIDGE_ROW)
            else:
                _lay_pieces(session, start, end, piece)
    except ToolError as failure:
        laid = rails.reachable(session.world.terrain(), path[0])
        last = [tile for tile in path if tile in laid][-1]
        raise StoppedError(
            f"{failure} The track leads as far as {last}. The same call builds the rest."
        ) from failure


def build_depot(session: OpenTTDSession, tile: Tile, direction: int) -> None:
    """Builds a depot beside a straight track. The game adds a curve to each side."""
    screen, world = session.screen, session.world
    screen.choose(windows.RAIL_DEPOT)
    screen.choose(windows.RAIL_DEPOT_FACING[direction])
    session.view.click(world.terrain(), tile)
    screen.expect(
        lambda: len(world.terrain()[step(tile, direction)].tracks) == 3, f"build the depot on {tile}"
    )


def _lay_pieces(session: OpenTTDSession, start: Tile, end: Tile, piece: Piece) -> None:
    screen, world = session.screen, session.world
    tiles = [step(start, heading(start, end), i) for i in range(distance(start, end) + 1)]
    if piece in _CURVES:
        corner, tool = _CURVES[piece]
        screen.choose(tool)
        session.view.click_corner(world.terrain(), start, corner)
    else:
        screen.choose(windows.TRACK_ALONG[min(piece)])
        session.view.drag(world.terrain(), start, end)

    def is_laid() -> bool:
        terrain = world.terrain()
        return all(piece in terrain[tile].tracks for tile in tiles)

    screen.expect(is_laid, f"lay track from {start} to {end}")
