"""A scripted player: wood, food and homes, then stone and iron, which it sells to build more.

It knows the game only from tools' results, as a model does.
"""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from longplay.producers.game import Move, Seen
from longplay.producers.games.stronghold.data import an, shipped

MODEL_FACING = False
Call = tuple[str, Mapping[str, Any]]
Notes = dict[str, Any]

_ORDER = (
    *("marketplace", "granary", "woodcutter", "woodcutter", "apple_orchard", "hovel", "quarry", "ox_tether"),
    *("iron_mine", "hovel", "apple_orchard", "iron_mine", "hovel", "iron_mine", "dairy_farm", "pitch_rig"),
)
_KEPT = {"wood_planks": 40, "stone": 0, "iron": 0, "pitch": 0}
_SALE = 25  # Units to spare that are worth a visit to the market.
_MOST_FAILURES = 2
_WAIT = 45


def play(seen: Sequence[Seen], notes: Notes) -> Move:
    sites = None
    for result in seen:
        if (start := result.text.find('{"date"')) >= 0:
            notes["game"] = json.JSONDecoder().raw_decode(result.text, start)[0]
        elif result.tool == "find_sites" and result.ok:
            sites = json.JSONDecoder().raw_decode(result.text, result.text.find("{"))[0]
        elif result.tool in ("find_sites", "build", "place_near") and not result.ok:
            notes.setdefault("failed", []).append(notes["trying"])
    if "game" not in notes:
        return Move("Look first.", [("observe", {})])
    game = notes["game"]
    if sites:
        site = {"building": sites["building"], "x": sites["sites"][0]["x"], "y": sites["sites"][0]["y"]}
        return Move(f"Build the {site['building']}.", [*_buy_wood(game, site["building"]), ("build", site)])
    if (name := _next_building(game, notes)) is None:
        return Move("Sell what is spare, and wait.", [*_govern(game), ("wait", {"seconds": _WAIT})])
    notes["trying"], building = name, shipped().buildings[name]
    if building.ground or building.near:
        return Move(f"Find a site for {an(name)}.", [("find_sites", {"building": name, "count": 1})])
    near = {"building": name, "anchor": "quarry" if name == "ox_tether" else "keep"}
    return Move(f"Build {an(name)}.", [*_buy_wood(game, name), ("place_near", near), *_govern(game)])


def _next_building(game: Notes, notes: Notes) -> str | None:
    """The first that is lacking, if it can be paid for."""
    built, failed = Counter[str](game.get("buildings", {})), notes.get("failed", [])
    for name in _ORDER:
        built[name] -= 1
        if built[name] < 0 and failed.count(name) < _MOST_FAILURES:
            if not (lack := _lack(game, name)):
                return name
            can_buy = "marketplace" in game.get("buildings", {}) and "goods_to_come" not in game
            return (
                name
                if can_buy and game.get("gold", 0) > 2 * lack * shipped().goods["wood_planks"].buy
                else None
            )
    return None


def _lack(game: Notes, name: str) -> int:
    return int(max(0, shipped().buildings[name].wood - game.get("goods", {}).get("wood_planks", 0)))


def _buy_wood(game: Notes, name: str) -> list[Call]:
    lack = _lack(game, name)
    return [("trade", {"action": "buy", "good": "wood_planks", "units": lack})] if lack else []


def _govern(game: Notes) -> list[Call]:
    calls: list[Call] = []
    for good, kept in _KEPT.items() if "marketplace" in game.get("buildings", {}) else ():
        if (spare := game.get("goods", {}).get(good, 0) - kept) >= _SALE:
            calls.append(("trade", {"action": "sell", "good": good, "units": min(spare - spare % 5, 100)}))
    popularity, level = game.get("popularity", {}).get("now", 0), game.get("tax", {}).get("level")
    if (wanted := 5 if popularity >= 90 else 3 if popularity < 65 else level) != level:
        calls.append(("set_tax", {"level": wanted}))
    return calls
