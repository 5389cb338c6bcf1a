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
Notes = dict[str, Any]  # What it keeps between moves, or a part of a result.

_ORDER = (
    *("marketplace", "granary", "woodcutter", "woodcutter", "apple_orchard", "hovel", "quarry", "ox_tether"),
    *("iron_mine", "hovel", "apple_orchard", "iron_mine", "hovel", "iron_mine", "dairy_farm", "pitch_rig"),
)
_KEPT = {"wood_planks": 40, "stone": 0, "iron": 0, "pitch": 0}  # The goods that it sells, down to so many.
_SALE = 25  # Units to spare that are worth a visit to the market.
_MOST_FAILURES = 2
_WAIT_SECONDS = 45


def play(seen: Sequence[Seen], notes: Notes) -> Move:
    """The next move: a step towards the next building that it can pay for, or else a wait."""
    found = None
    for result in seen:
        if '{"date"' in result.text:
            notes["game"] = _json_at('{"date"', result.text)
        elif result.tool == "find_sites" and result.ok:
            found = _json_at("{", result.text)
        elif result.tool in ("find_sites", "build", "place_near") and not result.ok:
            notes.setdefault("failed", []).append(notes["trying"])
    if "game" not in notes:
        return Move("Look first.", [("observe", {})])
    game = notes["game"]
    if found:
        site = {"building": found["building"], "x": found["sites"][0]["x"], "y": found["sites"][0]["y"]}
        return Move(f"Build the {site['building']}.", [*_buy_wood(game, site["building"]), ("build", site)])
    name = _next_building(game, notes.get("failed", []))
    if name is None or not _can_pay(game, name):
        return Move("Sell what is spare, and wait.", [*_govern(game), ("wait", {"seconds": _WAIT_SECONDS})])
    notes["trying"] = name
    building = shipped().buildings[name]
    if building.ground or building.near:
        return Move(f"Find a site for {an(name)}.", [("find_sites", {"building": name, "count": 1})])
    near = {"building": name, "anchor": "quarry" if name == "ox_tether" else "keep"}
    return Move(f"Build {an(name)}.", [*_buy_wood(game, name), ("place_near", near), *_govern(game)])


def _json_at(opening: str, text: str) -> Any:
    return json.JSONDecoder().raw_decode(text, text.find(opening))[0]


def _next_building(game: Notes, failed: list[str]) -> str | None:
    """The first in its order that is lacking, and that it has not given up on."""
    uncounted = Counter[str](game.get("buildings", {}))
    for name in _ORDER:
        uncounted[name] -= 1
        if uncounted[name] < 0 and failed.count(name) < _MOST_FAILURES:
            return name
    return None


def _can_pay(game: Notes, name: str) -> bool:
    """Whether it has the building's wood, or can buy the rest with half its gold."""
    lack = _wood_lacking(game, name)
    can_buy = _has_market(game) and "goods_to_come" not in game
    is_cheap = game.get("gold", 0) > 2 * lack * shipped().goods["wood_planks"].buy
    return lack == 0 or (can_buy and is_cheap)


def _has_market(game: Notes) -> bool:
    return "marketplace" in game.get("buildings", {})


def _wood_lacking(game: Notes, name: str) -> int:
    return int(max(0, shipped().buildings[name].wood - game.get("goods", {}).get("wood_planks", 0)))


def _buy_wood(game: Notes, name: str) -> list[Call]:
    lack = _wood_lacking(game, name)
    return [("trade", {"action": "buy", "good": "wood_planks", "units": lack})] if lack else []


def _govern(game: Notes) -> list[Call]:
    """The calls that sell what is spare, and that tax as much as popularity allows."""
    calls: list[Call] = []
    for good, kept in _KEPT.items():
        spare = game.get("goods", {}).get(good, 0) - kept
        if spare >= _SALE and _has_market(game):
            calls.append(("trade", {"action": "sell", "good": good, "units": min(spare - spare % 5, 100)}))
    popularity, level = game.get("popularity", {}).get("now", 0), game.get("tax", {}).get("level")
    if popularity >= 90 and level != 5:
        calls.append(("set_tax", {"level": 5}))
    elif popularity < 65 and level != 3:
        calls.append(("set_tax", {"level": 3}))
    return calls
