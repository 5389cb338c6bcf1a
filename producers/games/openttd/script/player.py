"""The script's moves: it surveys, looks after its routes, and builds a project in a few turns."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import msgspec

from longplay.producers.game import Move, Seen
from longplay.producers.games.openttd.script import projects, upkeep
from longplay.producers.games.openttd.script.knowledge import SURVEY, Call, Notes, Project, Row, Survey, parse
from longplay.producers.games.openttd.terrain import distance

MODEL_FACING = False

_FIRST_DAY = datetime.date(1950, 1, 1)
_TENDING_DAYS = 60
_SHORT_WAIT, _LONG_WAIT = 120, 240  # Game seconds.
_BARRED_DAYS = 365
_MOST_TRIES = 4
_FEWEST_PEOPLE = 150
_NEAR_AN_AIRPORT = 8  # Tiles from its middle, within which a stop can be part of it.


def play(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    """The next move."""
    notes = msgspec.convert(memory, Notes)
    for result in seen:
        if result.tool in ("observe", "wait") and '{"date"' in result.text:  # A wait cut short shows it too.
            _take_in(parse(result.text), notes)
    move: Move = getattr(_Stages(seen, notes), notes.stage)()
    memory.update(msgspec.to_builtins(notes))
    return move


def _take_in(game: Row, notes: Notes) -> None:
    notes.day = (datetime.date.fromisoformat(game["date"]) - _FIRST_DAY).days
    notes.cash, notes.loan, notes.year = (game["stats"][name] for name in ("cash", "loan", "year"))
    notes.loan_limit, notes.final_year = game["loan_limit"], game["final_year"]
    notes.barred = {name: day for name, day in notes.barred.items() if day > notes.day}


def _place(end: str) -> dict[str, int]:
    kind, number = end.split()
    return {kind: int(number)}


@dataclass
class _Stages:
    """One method for each stage, which makes that stage's move."""

    seen: Sequence[Seen]
    notes: Notes

    def look(self, reason: str = "Look at the country.", first: Sequence[Call] = ()) -> Move:
        self.notes.stage, self.notes.project = "decide", None
        return Move(reason, [*first, *SURVEY])

    def decide(self) -> Move:
        notes, survey = self.notes, Survey(self.seen)
        if not survey.is_whole:
            return self.look()
        if notes.loan < notes.loan_limit and notes.day < 365:
            return self.look("Borrow all that the bank lends.", [("set_loan", {"amount": notes.loan_limit})])
        if notes.day >= notes.tended + _TENDING_DAYS:
            notes.tended = notes.day
            if notes.delayed:
                notes.project = notes.delayed.pop(0)
                return self._open(notes.project)
            if calls := upkeep.calls(survey, notes):
                return self.look("Add, sell and replace vehicles.", calls)
        project = notes.project = None if notes.delayed else projects.choose(survey, notes)
        if project is None:
            return self._wait()
        notes.stage = "site"
        arguments = {"kind": project.station, "length": project.length}
        calls = [("find_sites", _place(end) | arguments) for end in project.ends]
        if project.kind == "aircraft":
            calls += [("find_sites", _place(end)) for end in project.ends]
        return Move(f"Find sites for a route by {project.name}.", calls)

    def site(self) -> Move:
        """Chooses the project's two sites. An airport begins as a bus stop in town, if one is near enough."""
        notes, project = self.notes, self.notes.project
        assert project
        found: list[list[Row]] = [
            parse(one.text)["stops"] if one.ok else [] for one in self.seen if one.tool == "find_sites"
        ]
        offers = [
            [site for site in sites if _serves(site, project, end)] for end, sites in enumerate(found[:2])
        ]
        if len(offers) < 2 or not all(offers):
            unfit = [end for end, sites in zip(project.ends, offers, strict=False) if not sites]
            notes.barred |= dict.fromkeys(
                [f"{project.station} {end}" for end in unfit] or [project.name], notes.day + _BARRED_DAYS
            )
            return self.look("There is no good site.")
        if project.cargo == "passengers":
            sites = [sites[0] for sites in offers]
        else:
            sites = list(min(product(*offers), key=lambda pair: distance(pair[0]["at"], pair[1]["at"])))
        project.sites = sites
        feeders = [_feeder(site, stops) for site, stops in zip(sites, found[2:], strict=False)]
        if not any(feeders):
            return self.build()
        notes.stage = "build"
        project.sites = [site | {"is_fed": bool(at)} for site, at in zip(sites, feeders, strict=True)]
        calls = [("build_station", {"kind": "bus", "x": at[0], "y": at[1]}) for at in feeders if at]
        return Move("Build stops in town, to widen the airports' reach.", calls)

    def build(self) -> Move:
        project = self.notes.project
        assert project
        self.notes.stage, feeders = "connect", self._built()
        joins = [feeders.pop(0) if site.get("is_fed") and feeders else None for site in project.sites]
        calls = [_station_call(project, site, join) for site, join in zip(project.sites, joins, strict=True)]
        return Move("Build the stations.", calls)

    def _built(self) -> list[int]:
        """The ids of the stations that the last move built."""
        found = (re.search(r"is station (\d+)", one.text) for one in self.seen if one.tool == "build_station")
        return [int(match[1]) for match in found if match]

    def connect(self) -> Move:
        notes, project = self.notes, self.notes.project
        assert project
        project.stops = self._built()
        if len(set(project.stops)) < 2:
            failed = project.ends[min(len(project.stops), 1)]
            notes.barred[f"{project.station} {failed}"] = notes.day + _BARRED_DAYS
            return self.look("A station could not be built.")
        notes.opened[f"{project.cargo} {project.ends[0]}"] = notes.day
        for end in project.ends:
            notes.stations[f"{project.kind} {end}"] = notes.stations.get(f"{project.kind} {end}", 0) + 1
        if project.station == "small airport":
            notes.small_airports += project.stops
        return self._open(project)

    def _open(self, project: Project) -> Move:
        """Connects the stations, and buys the first vehicle."""
        self.notes.stage = "stock"
        project.tries += 1
        first, second = project.stops
        calls: list[Call] = []
        if project.kind != "aircraft":
            calls.append(("build_link", {"kind": project.kind, "station1": first, "station2": second}))
        calls.append(upkeep.purchase(project.kind, project.cargo, project.stops, project.model, 1))
        return Move(f"Open the route between stations {first} and {second}.", calls)

    def stock(self) -> Move:
        """Buys the project's other vehicles, as far as the money goes. If the route is not open, it waits."""
        notes, project = self.notes, self.notes.project
        assert project
        bought = [one.text for one in self.seen if one.tool == "buy_vehicles" and one.ok]
        if not bought:
            is_hopeless = any("No way was found" in one.text for one in self.seen)
            lacks_money = any("and you have £" in one.text for one in self.seen)
            if not is_hopeless and (lacks_money or project.tries < _MOST_TRIES):
                notes.delayed.append(project)
            else:  # One of its ends is probably hemmed in.
                notes.barred[f"{project.station} {project.ends[1]}"] = notes.day + 3 * _BARRED_DAYS
            notes.barred[project.name] = notes.day + 10 * _BARRED_DAYS
            return self.look("The route could not be opened.")
        notes.changed[upkeep.route_key(project.kind, project.stops)] = notes.day
        price = int(re.findall(r"cost £([\d,]+)", bought[0])[0].replace(",", ""))
        count = min(project.count - 1, notes.cash // price)
        stops = project.stops[::-1] if project.kind == "aircraft" else project.stops
        calls = (
            [upkeep.purchase(project.kind, project.cargo, stops, project.model, count)] if count > 0 else []
        )
        return self.look("Complete the route.", calls)

    def _wait(self) -> Move:
        """Lets the company earn. Money that it has no use for repays the loan."""
        notes = self.notes
        is_rich = notes.cash > 4 * notes.loan_limit
        calls: list[Call] = [("set_loan", {"amount": 0})] if is_rich and notes.loan else []
        calls.append(("wait", {"seconds": _LONG_WAIT if is_rich else _SHORT_WAIT}))
        return self.look("Let the routes earn.", calls)


def _serves(site: Row, project: Project, end: int) -> bool:
    if "forbidden" in site:
        return False
    if project.cargo != "passengers":
        return end == 0 or project.cargo in site["accepts"]
    return project.kind == "aircraft" or (
        site["people"] >= _FEWEST_PEOPLE and "passengers" in site["accepts"]
    )


def _feeder(airport: Row, stops: list[Row]) -> list[int] | None:
    """The tile of the best of these stops that could be part of the airport's station."""
    for stop in stops:
        if all(
            abs(own - corner - 2) <= _NEAR_AN_AIRPORT
            for own, corner in zip(stop["at"], airport["at"], strict=True)
        ):
            return list(stop["at"])
    return None


def _station_call(project: Project, site: Row, join: int | None) -> Call:
    arguments = {"kind": project.station, "x": site["at"][0], "y": site["at"][1]}
    if project.kind == "train":
        arguments |= {"length": project.length, "along": site["along"]}
    return "build_station", arguments | ({} if join is None else {"join": join})
