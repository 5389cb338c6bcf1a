"""A scripted player: it links the towns in pairs, then adds buses where passengers wait.

It knows the game only from tools' results, as a model does.
"""

import json
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

from longplay.producers.game import Move, Seen

MODEL_FACING = False
Call = tuple[str, Mapping[str, Any]]
Notes = dict[str, Any]

_TOWNS, _PLANS, _ROUTES = 8, 20, 3
_SHORTEST, _IDEAL, _LONGEST = 12, 35, 70  # Tiles between two stops.
_FEWEST_PEOPLE = 100
_BUS_PRICE, _RESERVE, _LOAN_STEP, _LOAN_LIMIT = 5_500, 3_000, 10_000, 300_000
_PEOPLE_A_BUS, _CROWD, _MOST_BUSES = 150, 80, 8
_SEASON, _GROWING_SEASONS = 365, 2


def play(seen: Sequence[Seen], notes: Notes) -> Move:
    for result in seen:
        if result.tool in ("observe", "wait") and '{"date"' in result.text:  # A wait cut short shows it too.
            notes["game"] = _parse(result.text)
    return _STAGES[notes.get("stage", "start")](seen, notes)


def _parse(text: str) -> Any:
    """The JSON in a result, which the harness may have put among words of its own."""
    start = min(at for mark in ('{"', '[{"') if (at := text.find(mark)) >= 0)
    return json.JSONDecoder().raw_decode(text, start)[0]


def _results(seen: Sequence[Seen], tool: str) -> list[Any]:
    return [_parse(result.text) if result.ok else None for result in seen if result.tool == tool]


def _ends(a: Sequence[int], b: Sequence[int]) -> dict[str, int]:
    return {"x1": a[0], "y1": a[1], "x2": b[0], "y2": b[1]}


def _at(tile: Sequence[int]) -> dict[str, int]:
    return {"x": tile[0], "y": tile[1]}


def _start(seen: Sequence[Seen], notes: Notes) -> Move:
    notes["stage"] = "survey"
    return Move("Look for the largest towns.", [("list_towns", {})])


def _survey(seen: Sequence[Seen], notes: Notes) -> Move:
    if not any(lists := _results(seen, "list_towns")):
        return _start(seen, notes)
    notes["stage"] = "pair"
    return Move(
        "Find sites for stops.", [("find_sites", {"town": town["id"]}) for town in lists[-1][:_TOWNS]]
    )


def _pair(seen: Sequence[Seen], notes: Notes) -> Move:
    stops = [
        stop | {"town": town["town"]}
        for town in filter(None, _results(seen, "find_sites"))
        for stop in town["stops"][:2]
        if stop["people"] >= _FEWEST_PEOPLE
    ]
    pairs = []
    for a, b in combinations(stops, 2):
        apart = abs(a["at"][0] - b["at"][0]) + abs(a["at"][1] - b["at"][1])
        if _SHORTEST <= apart <= _LONGEST:
            people = (a["people"] * b["people"]) ** 0.5
            worth = people * min(apart / _IDEAL, _IDEAL / apart) ** 0.5
            buses = max(2, min(round(people / _PEOPLE_A_BUS), 6))
            pairs.append(
                {
                    "a": a["at"],
                    "b": b["at"],
                    "town": a["town"],
                    "apart": apart,
                    "worth": worth,
                    "buses": buses,
                }
            )
    notes["pairs"] = sorted(pairs, key=lambda pair: -pair["worth"])[:_PLANS]
    if not notes["pairs"]:
        return _run(seen, notes)
    notes["stage"] = "choose"
    return Move("Price the roads.", [("plan_road", _ends(pair["a"], pair["b"])) for pair in notes["pairs"]])


def _choose(seen: Sequence[Seen], notes: Notes) -> Move:
    priced = [
        pair | {"cost": plan["cost"], "worth": pair["worth"] * (pair["apart"] / plan["length"]) ** 2}
        for pair, plan in zip(notes.pop("pairs"), _results(seen, "plan_road"), strict=False)
        if plan and plan["length"] <= 1.6 * pair["apart"]
    ]
    notes["routes"], taken = [], []
    for pair in sorted(priced, key=lambda pair: -pair["worth"]):
        if pair["a"] not in taken and pair["b"] not in taken and len(notes["routes"]) < _ROUTES:
            notes["routes"].append(pair)
            taken += [pair["a"], pair["b"]]
    return _build(seen, notes)


def _build(seen: Sequence[Seen], notes: Notes) -> Move:
    """Every stop comes before any road, which might put a junction on a stop's site."""
    if not notes["routes"]:
        return _run(seen, notes)
    notes["stage"], notes["next"] = "connect", 0
    tiles = [route[end] for route in notes["routes"] for end in "ab"]
    return Move("Build the stops.", [("build_stop", _at(tile)) for tile in tiles])


def _connect(seen: Sequence[Seen], notes: Notes) -> Move:
    if notes["next"] == len(notes["routes"]):
        return _run(seen, notes)
    route, notes["stage"] = notes["routes"][notes["next"]], "open"
    notes["next"] += 1
    calls = _afford(notes, route["cost"] * 2 + route["buses"] * _BUS_PRICE)
    calls += [("build_road", _ends(route["a"], route["b"])), ("find_sites", {"town": route["town"]})]
    return Move(f"Connect {route['a']} and {route['b']}.", calls)


def _open(seen: Sequence[Seen], notes: Notes) -> Move:
    route = notes["routes"][notes["next"] - 1]
    ids = {tuple(station["at"]): station["id"] for station in notes.get("game", {}).get("stations", [])}
    stops = [ids.get(tuple(route[end])) for end in "ab"]
    depots = [tile for town in filter(None, _results(seen, "find_sites")) for tile in town["depots"]]
    if None in stops or not depots:
        return _connect(seen, notes)
    notes["stage"] = "connect"
    calls: list[Call] = [
        ("build_depot", _at(depots[0])),
        ("buy_bus", {"stops": stops, "count": route["buses"]}),
    ]
    if any(result.tool == "build_road" and not result.ok for result in seen):  # A bus was in the way.
        calls.insert(0, ("build_road", _ends(route["a"], route["b"])))
    return Move(f"Start buses between stations {stops[0]} and {stops[1]}.", calls)


def _run(seen: Sequence[Seen], notes: Notes) -> Move:
    notes["stage"], notes["season"] = "run", notes.get("season", -1) + 1
    game = notes.get("game", {})
    waiting = {station["id"]: station["waiting"] for station in game.get("stations", [])}
    purchases = []
    for route in game.get("routes", []) if notes["season"] <= _GROWING_SEASONS else []:
        crowds = sum(waiting.get(stop, 0) for stop in route["stops"]) // _CROWD
        if (count := min(crowds, 3, _MOST_BUSES - len(route["buses"]))) > 0:
            purchases.append({"stops": route["stops"], "count": count})
    calls = _afford(notes, sum(purchase["count"] for purchase in purchases) * _BUS_PRICE, repay=True)
    calls += [("buy_bus", purchase) for purchase in purchases]
    reason = "Add buses to the crowded routes." if purchases else "Let the buses earn."
    return Move(reason, [*calls, ("wait", {"seconds": _SEASON})])


def _afford(notes: Notes, spending: int, repay: bool = False) -> list[Call]:
    """Sets the smallest loan that pays for this."""
    if not (stats := notes.get("game", {}).get("stats")):
        return []
    spare = (stats["cash"] - spending - _RESERVE) // _LOAN_STEP * _LOAN_STEP
    loan = min(max(stats["loan"] - spare, 0), _LOAN_LIMIT)
    return (
        [("set_loan", {"amount": loan})] if loan > stats["loan"] or (repay and loan < stats["loan"]) else []
    )


_STAGES = {
    "start": _start,
    "survey": _survey,
    "pair": _pair,
    "choose": _choose,
    "connect": _connect,
    "open": _open,
    "run": _run,
}
