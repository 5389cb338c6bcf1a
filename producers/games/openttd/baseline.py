"""A scripted player: it links the towns in pairs, then adds buses where passengers wait.

It knows the game only from tools' results, as a model does.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from longplay.producers.game import Move, Seen
from longplay.producers.games.openttd.terrain import distance

MODEL_FACING = False
Call = tuple[str, Mapping[str, Any]]
Notes = dict[str, Any]  # What it keeps between moves. "stage" names the method that makes the next.

_MOST_TOWNS, _MOST_PLANS, _MOST_ROUTES = 8, 20, 3
_SHORTEST, _IDEAL, _LONGEST = 12, 35, 70  # Tiles between two stops.
_LONGEST_DETOUR = 1.6  # A road's length over the distance between its ends.
_FEWEST_PEOPLE = 100
_BUS_PRICE, _RESERVE, _LOAN_STEP, _LOAN_LIMIT = 5_500, 3_000, 10_000, 300_000
_PEOPLE_A_BUS, _CROWD, _MOST_BUSES = 150, 80, 8
_SEASON_SECONDS, _GROWING_SEASONS = 365, 2


def play(seen: Sequence[Seen], notes: Notes) -> Move:
    """The next move."""
    for result in seen:
        if result.tool in ("observe", "wait") and '{"date"' in result.text:  # A wait cut short shows it too.
            notes["game"] = _parse(result.text)
    stages = _Stages(seen, notes, notes.get("game", {}))
    move: Move = getattr(stages, notes.get("stage", "start"))()
    return move


def _parse(text: str) -> Any:
    """The JSON in a result, which the harness may have put among words of its own."""
    starts = [text.index(opening) for opening in ('{"', '[{"') if opening in text]
    return json.JSONDecoder().raw_decode(text, min(starts))[0]


def _ends(route: Notes) -> dict[str, int]:
    return dict(zip(("x1", "y1", "x2", "y2"), (*route["a"], *route["b"]), strict=True))


def _at(tile: Sequence[int]) -> dict[str, int]:
    return {"x": tile[0], "y": tile[1]}


def _best_first(pairs: list[Notes]) -> list[Notes]:
    return sorted(pairs, key=lambda pair: -pair["worth"])


def _more_buses(game: Notes) -> list[Notes]:
    """The arguments of buy_bus for each route at whose stops a crowd waits."""
    waiting = {station["id"]: station["waiting"] for station in game.get("stations", [])}
    purchases = []
    for route in game.get("routes", []):
        crowds = sum(waiting.get(stop, 0) for stop in route["stops"]) // _CROWD
        count = min(crowds, 3, _MOST_BUSES - len(route["buses"]))
        if count > 0:
            purchases.append({"stops": route["stops"], "count": count})
    return purchases


@dataclass
class _Stages:
    """One method for each stage, which makes that stage's move. They follow each other in this order."""

    seen: Sequence[Seen]
    notes: Notes
    game: Notes  # The newest observation.

    def start(self) -> Move:
        self.notes["stage"] = "survey"
        return Move("Look for the largest towns.", [("list_towns", {})])

    def survey(self) -> Move:
        town_lists = self._results("list_towns")
        if not any(town_lists):
            return self.start()
        self.notes["stage"] = "pair"
        towns = town_lists[-1][:_MOST_TOWNS]
        return Move("Find sites for stops.", [("find_sites", {"town": town["id"]}) for town in towns])

    def pair(self) -> Move:
        """Ranks the pairs of sites by people and distance, and asks what their roads would cost."""
        stops = [
            stop | {"town": town["town"]}
            for town in filter(None, self._results("find_sites"))
            for stop in town["stops"][:2]
            if stop["people"] >= _FEWEST_PEOPLE
        ]
        pairs = []
        for a, b in combinations(stops, 2):
            apart = distance(a["at"], b["at"])
            if _SHORTEST <= apart <= _LONGEST:
                people = (a["people"] * b["people"]) ** 0.5
                worth = people * min(apart / _IDEAL, _IDEAL / apart) ** 0.5
                buses = max(2, min(round(people / _PEOPLE_A_BUS), 6))
                ends = {"a": a["at"], "b": b["at"], "town": a["town"]}
                pairs.append(ends | {"apart": apart, "worth": worth, "buses": buses})
        self.notes["pairs"] = _best_first(pairs)[:_MOST_PLANS]
        if not self.notes["pairs"]:
            return self.run()
        self.notes["stage"] = "choose"
        return Move("Price the roads.", [("plan_road", _ends(pair)) for pair in self.notes["pairs"]])

    def choose(self) -> Move:
        """Picks the best routes that share no stop, and builds all the stops.

        They come before any road, which might put a junction on a stop's site.
        """
        priced = [
            pair | {"cost": plan["cost"], "worth": pair["worth"] * (pair["apart"] / plan["length"]) ** 2}
            for pair, plan in zip(self.notes.pop("pairs"), self._results("plan_road"), strict=False)
            if plan and plan["length"] <= _LONGEST_DETOUR * pair["apart"]
        ]
        self.notes["routes"], stops = [], []
        for pair in _best_first(priced):
            if pair["a"] not in stops and pair["b"] not in stops and len(self.notes["routes"]) < _MOST_ROUTES:
                self.notes["routes"].append(pair)
                stops += [pair["a"], pair["b"]]
        if not stops:
            return self.run()
        self.notes.update(stage="connect", next=0)
        return Move("Build the stops.", [("build_stop", _at(tile)) for tile in stops])

    def connect(self) -> Move:
        """Builds the next route's road, and looks for a site for its depot."""
        if self.notes["next"] == len(self.notes["routes"]):
            return self.run()
        route = self.notes["routes"][self.notes["next"]]
        self.notes.update(stage="open", next=self.notes["next"] + 1)
        calls = self._afford(route["cost"] * 2 + route["buses"] * _BUS_PRICE)
        calls += [("build_road", _ends(route)), ("find_sites", {"town": route["town"]})]
        return Move(f"Connect {route['a']} and {route['b']}.", calls)

    def open(self) -> Move:
        """Builds a depot for the route that was just connected, and buys its buses."""
        route = self.notes["routes"][self.notes["next"] - 1]
        ids = {tuple(station["at"]): station["id"] for station in self.game.get("stations", [])}
        stops = [ids.get(tuple(route[end])) for end in "ab"]
        depots = [tile for town in filter(None, self._results("find_sites")) for tile in town["depots"]]
        if None in stops or not depots:
            return self.connect()
        self.notes["stage"] = "connect"
        calls: list[Call] = []
        if any(result.tool == "build_road" and not result.ok for result in self.seen):
            calls.append(("build_road", _ends(route)))  # A bus was in the way.
        calls += [("build_depot", _at(depots[0])), ("buy_bus", {"stops": stops, "count": route["buses"]})]
        return Move(f"Start buses between stations {stops[0]} and {stops[1]}.", calls)

    def run(self) -> Move:
        """Waits for a season, after it has repaid what it can. In the first seasons it also adds buses."""
        self.notes.update(stage="run", season=self.notes.get("season", -1) + 1)
        purchases = _more_buses(self.game) if self.notes["season"] <= _GROWING_SEASONS else []
        calls = self._afford(sum(purchase["count"] for purchase in purchases) * _BUS_PRICE, repay=True)
        calls += [("buy_bus", purchase) for purchase in purchases]
        reason = "Add buses to the crowded routes." if purchases else "Let the buses earn."
        return Move(reason, [*calls, ("wait", {"seconds": _SEASON_SECONDS})])

    def _results(self, tool: str) -> list[Any]:
        """The JSON of each of the tool's results, with None for one that failed."""
        return [_parse(result.text) if result.ok else None for result in self.seen if result.tool == tool]

    def _afford(self, spending: int, repay: bool = False) -> list[Call]:
        """The call, if one is needed, that sets the smallest loan which pays for this."""
        stats = self.game.get("stats")
        if not stats:
            return []
        spare = (stats["cash"] - spending - _RESERVE) // _LOAN_STEP * _LOAN_STEP
        loan = min(max(stats["loan"] - spare, 0), _LOAN_LIMIT)
        if loan > stats["loan"] or (repay and loan < stats["loan"]):
            return [("set_loan", {"amount": loan})]
        return []
