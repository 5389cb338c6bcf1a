"""The routes that the script could open, and its choice among them."""

from collections.abc import Iterator
from itertools import combinations

from longplay.producers.games.openttd.script import estimates
from longplay.producers.games.openttd.script.knowledge import Notes, Project, Row, Survey
from longplay.producers.games.openttd.terrain import distance

MODEL_FACING = False

_SHORTEST = 18
_LONGEST = {"bus": 70, "lorry": 110, "train": 170}
_SHORTEST_FLIGHT = 70
_MOST_VEHICLES = {"bus": 6, "lorry": 10, "train": 1, "aircraft": 2}
_STATION_COSTS = {
    "bus": 2_000,
    "lorry": 3_000,
    "train": 8_000,
    "small airport": 22_000,
    "city airport": 60_000,
}
_COLLECTED = {"lorry": 0.7, "train": 0.55}  # The share of an industry's output that a route gets.
_TRIPS = {"bus": 0.6, "small airport": 0.6, "city airport": 1.0}  # A year, for each person in a town.
_PEOPLE_A_STOP, _PEOPLE_FOR_GOODS, _PEOPLE_AN_AIRPORT = 600, 1200, 500
_SETTLING_DAYS = 540  # Until a new route shows how much it leaves for another.
_LEAST_PROFIT, _LEAST_SHARE = 2_000, 0.02  # Of a new route: in pounds, and of what all routes earn.
_MOST_LINES = 6  # At one place. More would hem each other in.
_YEARS_WORTH_WAITING = 0.4


def choose(survey: Survey, notes: Notes) -> Project | None:
    """The project to begin now: with little money the best return, and with much the most profit."""
    income = sum(max(route["profit_last_year"], route["profit_this_year"], 0) for route in survey.routes)
    within_reach = notes.funds + _YEARS_WORTH_WAITING * income
    least = max(_LEAST_PROFIT, _LEAST_SHARE * income)

    def is_worthwhile(project: Project) -> bool:
        lost = project.cost * (0.45 if project.kind == "aircraft" else 0.35)  # On what cannot be sold again.
        pays_back = project.profit * (notes.years_left - 0.4) > lost
        is_barred = any(
            notes.barred.get(name, 0) > notes.day
            for name in (project.name, *(f"{project.station} {end}" for end in project.ends))
        )
        return project.cost <= within_reach and project.profit >= least and pays_back and not is_barred

    found = filter(is_worthwhile, (*_freight(survey, notes), *_passengers(survey, notes)))
    best = max(found, key=lambda project: project.profit / (project.cost + 0.2 * notes.funds), default=None)
    return best if best and best.cost <= notes.funds else None


def _freight(survey: Survey, notes: Notes) -> Iterator[Project]:
    for source in survey.industries:
        start = f"industry {source['id']}"
        for cargo, (made, moved) in source["made_and_moved"].items():
            if (
                notes.day < notes.opened.get(f"{cargo} {start}", -_SETTLING_DAYS) + _SETTLING_DAYS
                or source["kind"] == "Oil Rig"
            ):
                continue
            for kind, share in _COLLECTED.items():
                amount, model = 12 * (made * share - moved * 0.8), estimates.best_model(survey, kind, cargo)
                if model and amount > 0:
                    for end, at in _takers(survey, cargo):
                        yield from _haul(
                            survey,
                            notes,
                            kind,
                            cargo,
                            model,
                            (start, end),
                            distance(source["at"], at),
                            amount,
                        )


def _takers(survey: Survey, cargo: str) -> Iterator[tuple[str, tuple[int, int]]]:
    for industry in survey.industries:
        if cargo in industry["takes"] and cargo != "passengers":
            yield f"industry {industry['id']}", industry["at"]
    for town in _willing_towns(survey):
        if cargo == "goods" and town["population"] >= _PEOPLE_FOR_GOODS:
            yield f"town {town['id']}", town["at"]


def _haul(
    survey: Survey,
    notes: Notes,
    kind: str,
    cargo: str,
    model: Row,
    ends: tuple[str, str],
    tiles: int,
    amount: float,
) -> Iterator[Project]:
    if not _SHORTEST <= tiles <= _LONGEST[kind]:
        return
    if any(notes.stations.get(f"{kind} {end}", 0) >= _MOST_LINES for end in ends):
        return
    for length in (3, 5, 7) if kind == "train" else (1,):
        if kind == "train" and model["hp"] < 170 * length:
            continue
        whole = estimates.with_wagons(survey, model, cargo, length) if kind == "train" else model
        count, cost, profit = estimates.route(
            survey, kind, cargo, whole, tiles, amount, _MOST_VEHICLES[kind], _STATION_COSTS[kind], notes.funds
        )
        yield Project(kind, cargo, ends, model["id"], count, cost, profit, kind, length)


def _passengers(survey: Survey, notes: Notes) -> Iterator[Project]:
    airport = "city airport" if notes.year >= 1955 else "small airport"
    bus = estimates.best_model(survey, "bus", "passengers")
    aircraft = estimates.best_model(survey, "aircraft", "passengers", airport == "city airport")
    for pair in combinations(_willing_towns(survey), 2):
        tiles, ends = (
            distance(pair[0]["at"], pair[1]["at"]),
            (f"town {pair[0]['id']}", f"town {pair[1]['id']}"),
        )
        offers = [("bus", "bus", bus)] if _SHORTEST <= tiles <= _LONGEST["bus"] else []
        offers += [("aircraft", airport, aircraft)] if tiles >= _SHORTEST_FLIGHT else []
        for kind, station, model in offers:
            people = [_unserved(notes, town, kind) for town in pair]
            if model and min(people) > 0:
                amount, most = _TRIPS[station] * sum(people) / 2, _MOST_VEHICLES[kind]
                count, cost, profit = estimates.route(
                    survey,
                    kind,
                    "passengers",
                    model,
                    tiles,
                    amount,
                    most,
                    _STATION_COSTS[station],
                    notes.funds,
                )
                yield Project(kind, "passengers", ends, model["id"], count, cost, profit, station)


def _willing_towns(survey: Survey) -> list[Row]:
    return [town for town in survey.towns if not town.get("displeased")]


def _unserved(notes: Notes, town: Row, kind: str) -> int:
    """About how many people another station of that kind would reach."""
    stops, airports = (notes.stations.get(f"{one} town {town['id']}", 0) for one in ("bus", "aircraft"))
    people: int = town["population"] - _PEOPLE_A_STOP * stops
    if kind == "bus":
        return min(people - 1000 * airports, _PEOPLE_A_STOP)
    people -= 1500 * airports
    return min(people, 2500) if people >= _PEOPLE_AN_AIRPORT and airports < 2 else 0
