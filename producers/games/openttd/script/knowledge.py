"""What the script knows: the tools' latest lists, and the notes that it keeps between moves."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec import Struct

from longplay.producers.game import Seen

MODEL_FACING = False
Call = tuple[str, Mapping[str, Any]]
Row = dict[str, Any]

SURVEY: list[Call] = [
    (f"list_{what}", {}) for what in ("towns", "industries", "stations", "routes", "models")
]


class Project(Struct):
    """A route to open. Each end is "town N" or "industry N"."""

    kind: str
    cargo: str
    ends: tuple[str, str]
    model: int
    count: int
    cost: int
    profit: int  # The estimate for a year.
    station: str  # Its kind, as build_station takes it.
    length: int = 1  # Of a platform.
    sites: list[Row] = []
    stops: list[int] = []  # Those that are built.
    tries: int = 0

    @property
    def name(self) -> str:
        return f"{self.kind}: {self.cargo} from {self.ends[0]} to {self.ends[1]}"


class Notes(Struct):
    stage: str = "look"  # The method that makes the next move.
    day: int = 0  # Since the start.
    cash: int = 0
    loan: int = 0
    loan_limit: int = 0
    year: int = 0
    final_year: int = 0
    leaving: dict[str, str] = {}  # Vehicles that were sent to park, and whether to "sell" or "renew" each.
    project: Project | None = None
    delayed: list[Project] = []  # Their stations stand, but they are not yet running.
    barred: dict[
        str, int
    ] = {}  # Places and projects that failed, and the day until which they are left alone.
    stations: dict[str, int] = {}  # How many were built, by their kind and place.
    opened: dict[str, int] = {}  # The day of the last new route, by its cargo and source.
    changed: dict[str, int] = {}  # The day of the last purchase or sale, by route.
    small_airports: list[int] = []
    tended: int = 0  # The day on which the running routes were last looked after.

    @property
    def funds(self) -> int:
        return self.cash + self.loan_limit - self.loan

    @property
    def years_left(self) -> float:
        return self.final_year + 1 - 1950 - self.day / 365


def parse(text: str) -> Any:
    """The JSON in a result, which the harness may have put among words of its own."""
    starts = [text.index(opening) for opening in ('{"', '[{"') if opening in text]
    return json.JSONDecoder().raw_decode(text, min(starts))[0]


@dataclass
class Survey:
    """The results of the calls in `SURVEY`."""

    seen: Sequence[Seen]

    @property
    def is_whole(self) -> bool:
        return {name for name, _ in SURVEY} <= {one.tool for one in self.seen if one.ok}

    @cached_property
    def towns(self) -> list[Row]:
        return list(self._result("list_towns"))

    @cached_property
    def industries(self) -> list[Row]:
        return self._rows("list_industries")

    @cached_property
    def stations(self) -> dict[int, Row]:
        return {row["id"]: row for row in self._rows("list_stations")}

    @cached_property
    def routes(self) -> list[Row]:
        return self._rows("list_routes")

    @cached_property
    def replacing(self) -> dict[int, int]:
        return {int(old): new for old, new in self._result("list_routes")["replacing"].items()}

    @cached_property
    def models(self) -> list[Row]:
        return self._rows("list_models")

    @cached_property
    def fares(self) -> dict[str, tuple[int, int]]:
        return dict(self._result("list_models")["fare_for_100_tiles_and_days_to_lose_a_quarter"])

    def _result(self, tool: str) -> Any:
        return parse(next(one.text for one in reversed(self.seen) if one.tool == tool and one.ok))

    def _rows(self, tool: str) -> list[Row]:
        table = self._result(tool)
        return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]
