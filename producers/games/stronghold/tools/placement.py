"""Putting up one building: choosing it in the menu, clicking the ground, and seeing it appear."""

import time
from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Any

from longplay.producers.game import ToolError
from longplay.producers.games.stronghold.camera import camera_of
from longplay.producers.games.stronghold.data import Building, an
from longplay.producers.games.stronghold.interface import Position
from longplay.producers.games.stronghold.observation import PLACING, Observation, Tile
from longplay.producers.games.stronghold.region import Footprint, Region
from longplay.producers.games.stronghold.session import StrongholdSession

COST_SLACK = 2  # How far a price that was paid may seem off. Deliveries and wages land meanwhile.
_MOST_CLICKS = 6
_BOOKMARK = 9


def require_means(name: str, building: Building, seen: Observation) -> None:
    """Refuses a building that the player cannot pay for, or may not have twice."""
    if building.only_one and seen.count(building.type):
        raise ToolError("refused", f"You have {an(name)}, and there can be only one.", "Use that one.")
    lacks = []
    for good, cost in building.cost.items():
        held = seen.holding(good)
        if held is not None and held < cost:
            lacks.append(f"{cost - held} {good}")
    if lacks:
        text = f"{an(name).capitalize()} needs {' and '.join(lacks)} more than you have."
        raise ToolError("refused", text, "Wait for them, or use trade to buy wood or to sell goods.")


def place(
    session: StrongholdSession, name: str, region: Region, plots: Iterable[Footprint]
) -> dict[str, Any]:
    """Builds on the first of the plots that the game accepts, and says where. There must be one to try."""
    ui, building = session.ui, session.data.buildings[name]
    require_means(name, building, ui.tidy())
    tried: list[Footprint] = []
    said: list[str] = []
    before: Observation | None = None
    for plot in islice(plots, _MOST_CLICKS):
        position = _aim(session, name, plot.centre, region.heights.get(plot.centre))
        seen, clicked_at = ui.look(), time.monotonic()
        if before and _shows_building(building, before, seen):  # Late. Another click would build a second.
            break
        before = seen
        ui.click(position)
        tried.append(plot)
        seen = ui.until(partial(_shows_building, building, before)) or ui.look()
        if _shows_building(building, before, seen):
            break
        said += session.feedback(clicked_at)
        require_means(name, building, seen)
    else:  # No click built it.
        session.maps.forget()
        places = ", ".join(str(list(plot.centre)) for plot in tried)
        reason = f"It said: {' '.join(dict.fromkeys(said))}" if said else "It gave no reason."
        text = f"The game refused {an(name)} at {places}. {reason}"
        raise ToolError("failed", text, "Choose another place with find_sites.")
    _require_kind(session, name, before, seen)
    return _record(session, name, region, tried)


def _record(session: StrongholdSession, name: str, region: Region, tried: list[Footprint]) -> dict[str, Any]:
    """Notes a new building, which stands on the last of the plots that were tried, and describes it."""
    *refused, plot = tried
    extras = {"refused_at": [one.centre for one in refused], "warnings": region.drawbacks(name, plot)}
    region.claim(name, plot)
    session.maps.note_built()
    session.state.built[name] = plot.centre
    return {"x": plot.centre[0], "y": plot.centre[1]} | {key: extra for key, extra in extras.items() if extra}


def _aim(session: StrongholdSession, name: str, tile: Tile, height: int | None) -> Position:
    """Puts the pointer on the tile, with the building in hand."""
    seen = session.ui.look()
    if seen.mode != PLACING or not session.camera.shows(tile, seen, height):
        session.camera.show(tile, height)  # The minimap takes no clicks in placement mode.
        _select(session, name)
    return session.camera.aim(tile, height)


def _select(session: StrongholdSession, name: str) -> None:
    """Chooses the building in the menu. It ends in placement mode, with the camera where it was."""
    ui, data, building = session.ui, session.data, session.data.buildings[name]
    before = ui.tidy()
    moves_camera = building.storage and before.count(building.type) != 0  # To the first of its kind.
    if moves_camera:
        ui.press(f"SetBookmark{_BOOKMARK}")
    ui.click(data.tabs[building.tab], data.seconds.tab)
    if building.page:
        ui.click(building.page, data.seconds.tab)
    ui.click(building.button)
    not_offered = f"The menu did not offer {an(name)}."
    ui.expect(lambda seen: seen.mode == PLACING, not_offered, "This map may not allow it.")
    if moves_camera:
        time.sleep(data.seconds.minimap)
        ui.press(f"GotoBookmark{_BOOKMARK}")
        not_back = "The camera did not come back from the first one."
        ui.expect(lambda seen: camera_of(seen).centre == camera_of(before).centre, not_back)


def _shows_building(building: Building, before: Observation, now: Observation) -> bool:
    """Whether something was built between the samples, by the best evidence that the reader gives."""
    if before.buildings is not None and now.buildings is not None:
        return bool(_new_types(before, now))

    def is_paid(good: str) -> bool:
        had, has = before.holding(good), now.holding(good)
        return had is not None and has is not None and abs(had - has - building.cost[good]) <= COST_SLACK

    if building.cost and all(map(is_paid, building.cost)):
        return True
    return before.structure_count is not None and (now.structure_count or 0) > before.structure_count


def _new_types(before: Observation, now: Observation) -> list[int]:
    """The types of building of which there are more now. Empty if the reader does not count them."""
    if before.buildings is None or now.buildings is None:
        return []
    return [int(kind) for kind, count in now.buildings.items() if count > before.buildings.get(kind, 0)]


def _require_kind(session: StrongholdSession, name: str, before: Observation, now: Observation) -> None:
    """Fails if what was built is another building, which means that the data has the wrong button."""
    kind, built = session.data.buildings[name].type, _new_types(before, now)
    if built and now.count(kind) == before.count(kind):
        session.maps.forget()
        text = (
            f"The menu's button for {an(name)} built {an(session.data.name_of(built[0]))} (type {built[0]})."
        )
        raise ToolError("failed", text, f"Do without {an(name)}. The game's owner must correct its button.")
