"""The gestures that build roads, their bridges, and what stands beside them. The road toolbar is open."""

from itertools import pairwise

from longplay.producers.game import ToolError
from longplay.producers.games.openttd import paths, roads, windows
from longplay.producers.games.openttd.paths import Path
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import Tile, distance, heading, step
from longplay.producers.games.openttd.tools.common import StoppedError
from longplay.producers.games.openttd.windows import Widget, WindowKind

_ROAD_BRIDGE_ROW = 3  # In the game's list of bridges. The first three kinds are slower than a later bus.


def lay(session: OpenTTDSession, path: Path) -> None:
    """Builds all that the path lacks. A failure says where, and how far the road leads."""
    world = session.world
    try:
        for start, end in paths.new_bridges(world.terrain(), path):
            build_bridge(session, windows.ROAD_BRIDGE, start, end, _ROAD_BRIDGE_ROW)
        for stroke in roads.strokes(world.terrain(), path):
            _drag(session, *stroke)
        session.screen.expect(
            lambda: path[-1] in roads.reachable(world.terrain(), path[0]), "join the road up"
        )
    except ToolError as failure:
        laid = roads.reachable(world.terrain(), path[0])
        last = next((tile for tile, following in pairwise(path) if following not in laid), path[-1])
        progress = f"From {path[0]}, the road leads as far as {last}. The same call builds the rest."
        raise StoppedError(f"{failure} {progress}") from failure


def build_bridge(session: OpenTTDSession, tool: Widget, start: Tile, end: Tile, row: int) -> None:
    """Builds the kind of bridge in that row of the game's list, or the last if the list is shorter."""
    screen, world = session.screen, session.world
    what = f"build a bridge from {start} to {end}"
    screen.choose(tool)
    session.view.drag(world.terrain(), start, end)
    screen.expect(lambda: screen.find(WindowKind.BRIDGE_PICKER), what)
    screen.pick(windows.BRIDGES, min(row, screen.scrollbar(windows.BRIDGES).count - 1))
    screen.expect(lambda: world.terrain()[end].use in ("bridge", "rail bridge"), what)


def build_depot(session: OpenTTDSession, tile: Tile, direction: int) -> None:
    screen, world = session.screen, session.world
    screen.choose(windows.ROAD_DEPOT)
    screen.choose(windows.ROAD_DEPOT_FACING[direction])
    session.view.click(world.terrain(), tile)
    screen.expect(lambda: world.terrain()[tile].use == "depot", f"build the depot on {tile}")
    connect_entrance(session, tile)


def connect_entrance(session: OpenTTDSession, tile: Tile) -> None:
    """Joins a bay or a depot to the road before it, which the game skips in silence if a vehicle is there."""
    terrain = session.world.terrain()
    (direction,) = terrain[tile].exits
    if terrain[step(tile, direction)].exits:
        _drag(session, step(tile, direction), tile)


def _drag(session: OpenTTDSession, start: Tile, end: Tile) -> None:
    """Drags one straight road, unless an earlier stroke has reached this far."""
    screen, world, direction = session.screen, session.world, heading(start, end)
    line = tuple(step(start, direction, i) for i in range(distance(start, end) + 1))

    def gaps() -> list[tuple[Tile, Tile]]:
        return roads.strokes(world.terrain(), line)

    def drag(first: Tile, last: Tile) -> None:
        screen.choose(windows.ROAD_ALONG[direction % 2])
        session.view.drag(world.terrain(), first, last)
        screen.wait_for(lambda: not gaps())

    # The game lays what it can of a drag, and says why only when it can lay nothing. So a gap gets its own.
    if gaps():
        drag(start, end)
    if gaps() and not screen.find(WindowKind.ERROR):
        drag(*gaps()[0])
    if missing := gaps():
        raise StoppedError("The game did not lay road from {} to {}.".format(*missing[0]))
