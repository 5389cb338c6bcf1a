"""How the script looks after its running routes: more vehicles, fewer, and newer ones."""

from collections.abc import Iterator
from itertools import chain, islice

from longplay.producers.games.openttd.script import estimates
from longplay.producers.games.openttd.script.knowledge import Call, Notes, Row, Survey

MODEL_FACING = False

_MOST_CALLS = 20  # In one move.
_MOST_VEHICLES = {"bus": 10, "lorry": 16, "train": 1, "aircraft": 6}
_MOST_AT_A_SMALL_AIRPORT = 3
_DAYS_TO_JUDGE = {"bus": 150, "lorry": 150, "aircraft": 300}  # From a purchase until its effect shows.
_DAYS_TO_FAIL = 900
_YEARS_TO_RENEW = 2
_MUCH_BETTER = 1.4
_RICH = 10  # Times a new model's price.


def calls(survey: Survey, notes: Notes) -> list[Call]:
    """What to do now. It takes what that costs off the notes' cash."""
    found = chain(_sales(survey, notes), _replacements(survey, notes), _additions(survey, notes))
    return list(islice(found, _MOST_CALLS))


def route_key(kind: str, stops: list[int]) -> str:
    return f"{kind} {stops[0]}"


def _cargo(route: Row) -> str:
    return str(next(iter(route["load"])))


def _model_for(survey: Survey, notes: Notes, route: Row) -> Row | None:
    has_long_runway = set(notes.small_airports).isdisjoint(route["stops"])
    return estimates.best_model(survey, route["kind"], _cargo(route), has_long_runway)


def _working(survey: Survey) -> list[Row]:
    return [route for route in survey.routes if route["stops"] and route["load"]]


def _sales(survey: Survey, notes: Notes) -> Iterator[Call]:
    """Sells the vehicles of routes that lose money, and renews those that are old. Both must first park."""
    on_sale = {model["id"]: model for model in survey.models}
    for route in _working(survey):
        models = [on_sale[number] for number in route["models"] if number in on_sale]
        copies = models if len(models) == len(route["models"]) else []
        yield from _at_depot(notes, route, copies) if route["parked"] else _to_depot(notes, route, copies)


def _to_depot(notes: Notes, route: Row, copies: list[Row]) -> Iterator[Call]:
    kind, key = route["kind"], route_key(route["kind"], route["stops"])
    names = [f"{kind} {number}" for number in route["vehicles"]]
    is_settled = notes.day > notes.changed.get(key, 0) + _DAYS_TO_FAIL
    is_failing = is_settled and route["profit_last_year"] < 0 and route["profit_this_year"] < 0
    is_old = copies and route["oldest"] >= copies[0]["old_at"] and notes.years_left > _YEARS_TO_RENEW
    if (is_failing or is_old) and (is_settled or notes.leaving.keys().isdisjoint(names)):
        notes.leaving |= dict.fromkeys(names, "sell" if is_failing else "renew")
        notes.changed[key] = notes.day
        yield "sell_vehicles", {"kind": kind, "numbers": route["vehicles"]}


def _at_depot(notes: Notes, route: Row, copies: list[Row]) -> Iterator[Call]:
    kind, numbers = route["kind"], route["parked"]
    is_renewed = bool(copies) and notes.leaving.get(f"{kind} {numbers[0]}") == "renew"
    if not is_renewed or notes.cash > 2 * len(numbers) * copies[0]["price"]:
        for number in numbers:
            notes.leaving.pop(f"{kind} {number}", None)
        yield "sell_vehicles", {"kind": kind, "numbers": numbers, "renew": is_renewed}


def _replacements(survey: Survey, notes: Notes) -> Iterator[Call]:
    """Has each outdated model replaced by the best of its kind, once there is money to spare."""
    successors: dict[int, Row | None] = {}
    at_small_airports_last = sorted(
        _working(survey), key=lambda route: route["stops"][0] in notes.small_airports
    )
    for route in at_small_airports_last:
        successors |= dict.fromkeys(route["models"], _model_for(survey, notes, route))
    on_sale = {model["id"]: model for model in survey.models}
    for old, new in successors.items():
        if not new or new["id"] in (old, survey.replacing.get(old)) or notes.years_left < _YEARS_TO_RENEW:
            continue
        is_outdated = old not in on_sale or estimates.merit(new) > _MUCH_BETTER * estimates.merit(
            on_sale[old]
        )
        if is_outdated and notes.cash > _RICH * new["price"]:
            if new["id"] in survey.replacing:  # It was outdated itself once.
                yield "replace_vehicles", {"old_model": new["id"]}
            yield "replace_vehicles", {"old_model": old, "new_model": new["id"], "only_old": False}


def _additions(survey: Survey, notes: Notes) -> Iterator[Call]:
    """Buys vehicles for the profitable routes at whose stops much waits, the best routes first."""
    for route in sorted(_working(survey), key=lambda one: -one["profit_last_year"] / len(one["vehicles"])):
        kind, stops, cargo, model = (
            route["kind"],
            route["stops"],
            _cargo(route),
            _model_for(survey, notes, route),
        )
        most = _MOST_AT_A_SMALL_AIRPORT if stops[0] in notes.small_airports else _MOST_VEHICLES[kind]
        key, room = route_key(kind, stops), most - len(route["vehicles"])
        if not (model and room > 0 and notes.day > notes.changed.get(key, 0) + _DAYS_TO_JUDGE[kind]):
            continue
        waiting = sum(
            survey.stations[stop]["waiting_rating_supply"].get(cargo, [0])[0]
            for stop in stops
            if stop in survey.stations
        )
        count = min(
            waiting // (model["capacity"] * (3 if kind == "bus" else 2)),
            room,
            3,
            notes.funds // model["price"],
        )
        if count > 0 and route["profit_this_year"] + route["profit_last_year"] > 0 and notes.years_left > 0.7:
            count = 1 if kind == "aircraft" else count
            notes.changed[key] = notes.day
            notes.cash -= count * model["price"]
            yield purchase(kind, cargo, stops, model["id"], count)


def purchase(kind: str, cargo: str, stops: list[int], model: int, count: int) -> Call:
    """Freight waits for a full load at its source. Aircraft do so at both ends, and buses never."""
    full_load = {"bus": [], "aircraft": stops}.get(kind, stops[:1])
    return "buy_vehicles", {
        "kind": kind,
        "stops": stops,
        "cargo": cargo,
        "count": count,
        "full_load": full_load,
        "model": model,
    }
