"""Putting up one building: choosing it in the menu, clicking the ground, and seeing it appear."""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from longplay.producers.games.stronghold.camera import camera_of
from longplay.producers.games.stronghold.data import Building, an
from longplay.producers.games.stronghold.interface import TRY_AGAIN, Position, SetbackError
from longplay.producers.games.stronghold.observation import PLACING, Observation, Tile
from longplay.producers.games.stronghold.region import MOST_JUDGED, Footprint, Region
from longplay.producers.games.stronghold.session import StrongholdSession
from longplay.producers.games.stronghold.tools.information import cost_of

_MOST_SPOTS = 6
_COST_SLACK = 2  # Deliveries and wages land meanwhile.
_BOOKMARK = 9


def holding(seen: Observation, name: str) -> int | None:
    return seen.gold if name == "gold" else seen.stock(name)


def require_means(name: str, building: Building, seen: Observation) -> None:
    if building.only_one and seen.count(building.type):
        raise SetbackError("refused", f"You have {an(name)}, and there can be only one.", "Use that one.")
    held = {good: holding(seen, good) for good in cost_of(building)}
    if lacks := [
        f"{cost - n} {g}" for g, cost in cost_of(building).items() if (n := held[g]) is not None and n < cost
    ]:
        remedy = "Wait for them, or use trade to buy wood or to sell goods."
        raise SetbackError(
            "refused", f"{an(name).capitalize()} needs {' and '.join(lacks)} more than you have.", remedy
        )


def select(session: StrongholdSession, name: str) -> None:
    """Ends in placement mode, with the camera where it was."""
    screen, data, building = session.screen, session.data, session.data.buildings[name]
    before = screen.tidy()
    if jumps := building.storage and before.count(building.type) != 0:  # The camera goes to the first one.
        screen.press(f"SetBookmark{_BOOKMARK}")
    screen.click(data.tabs[building.tab], data.seconds.tab)
    if building.page:
        screen.click(building.page, data.seconds.tab)
    screen.click(building.button)
    if not screen.until(lambda seen: seen.mode == PLACING):
        raise SetbackError("failed", f"The menu did not offer {an(name)}.", "This map may not allow it.")
    if jumps:
        time.sleep(data.seconds.minimap)
        screen.press(f"GotoBookmark{_BOOKMARK}")
        if not screen.until(lambda seen: camera_of(seen).centre == camera_of(before).centre):
            raise SetbackError("failed", "The camera did not come back from the first one.", TRY_AGAIN)


def place(
    session: StrongholdSession, name: str, terrain: Region, plots: Iterable[Footprint]
) -> dict[str, Any]:
    """On the first of the plots that the game accepts. There must be one to try."""
    screen, building = session.screen, session.data.buildings[name]
    require_means(name, building, screen.tidy())
    tried: list[Footprint] = []
    said: list[str] = []
    before: Observation | None = None
    for plot in islice(plots, _MOST_SPOTS):
        spot = _aim(session, name, plot.centre, terrain.heights.get(plot.centre))
        now, clicked = screen.look(), time.monotonic()
        if before and _shows_building(building, before, now):  # Late. Another click would build a second.
            return _placed(session, name, terrain, tried, before, now)
        before = now
        screen.click(spot)
        tried.append(plot)
        seen = screen.until(partial(_shows_building, building, before)) or screen.look()
        if _shows_building(building, before, seen):
            return _placed(session, name, terrain, tried, before, seen)
        said += session.feedback(clicked)
        require_means(name, building, seen)
    session.surveyor.forget()
    words = f"It said: {' '.join(dict.fromkeys(said))}" if said else "It gave no reason."
    text = f"The game refused {an(name)} at {', '.join(str(list(plot.centre)) for plot in tried)}. {words}"
    raise SetbackError("failed", text, "Choose another place with find_sites.")


def _placed(
    session: StrongholdSession,
    name: str,
    terrain: Region,
    tried: list[Footprint],
    before: Observation,
    seen: Observation,
) -> dict[str, Any]:
    """It stands on the last of the plots that were tried."""
    *refused, plot = tried
    _require_kind(session, name, before, seen)
    extras = {"refused_at": [one.centre for one in refused], "warnings": terrain.drawbacks(name, plot)}
    terrain.claim(name, plot)
    session.surveyor.note_built()
    session.notes.built[name] = plot.centre
    return {"x": plot.centre[0], "y": plot.centre[1]} | {k: v for k, v in extras.items() if v}


def best_first(terrain: Region, name: str, plots: Iterable[Footprint]) -> Iterator[Footprint]:
    """Those with no drawback, and then the rest."""
    worse = []
    for plot in islice(plots, MOST_JUDGED):
        if terrain.drawbacks(name, plot):
            worse.append(plot)
        else:
            yield plot
    yield from worse


def _aim(session: StrongholdSession, name: str, tile: Tile, height: int | None) -> Position:
    """Ends in placement mode, with the pointer on the tile."""
    screen, view = session.screen, session.view
    if (seen := screen.look()).mode != PLACING or not view.shows(tile, seen, height):
        view.show(tile, height)  # The minimap takes no clicks in placement mode.
        select(session, name)
    return view.aim(tile, height)


def _shows_building(building: Building, before: Observation, now: Observation) -> bool:
    """By the best evidence that the reader gives."""
    if before.buildings is not None and now.buildings is not None:
        return any(count > before.buildings.get(kind, 0) for kind, count in now.buildings.items())
    held = [(holding(before, good), holding(now, good), cost) for good, cost in cost_of(building).items()]
    is_paid = [a is not None and b is not None and abs(a - b - cost) <= _COST_SLACK for a, b, cost in held]
    counts = before.structure_count, now.structure_count
    return bool(is_paid and all(is_paid)) or (counts[0] is not None and (counts[1] or 0) > counts[0])


def _require_kind(session: StrongholdSession, name: str, before: Observation, seen: Observation) -> None:
    kind = session.data.buildings[name].type
    if before.buildings is None or seen.buildings is None or seen.count(kind) != before.count(kind):
        return
    session.surveyor.forget()
    other = next(int(key) for key, count in seen.buildings.items() if count > before.buildings.get(key, 0))
    text = f"The menu's button for {an(name)} built {an(session.data.name_of(other))} (type {other})."
    raise SetbackError("failed", text, f"Do without {an(name)}. The game's owner must correct its button.")
