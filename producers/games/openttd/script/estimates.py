"""The script's estimates of what a route would cost and earn."""

import math
from typing import NamedTuple

from longplay.producers.games.openttd.script.knowledge import Row, Survey

MODEL_FACING = False

# As measured in play: the tiles a day for each km/h of a model, and the days at the two stops.
_PACE = {"bus": 0.024, "lorry": 0.024, "train": 0.024, "aircraft": 0.0085}
_STOP_DAYS = {"bus": 12, "lorry": 14, "train": 20, "aircraft": 36}
_A_TILE = {"bus": 260, "lorry": 260, "train": 260, "aircraft": 0}  # Pounds for a tile of the way.
_WEAR = 0.1  # The share of a vehicle's price that it loses in a year.


class Estimate(NamedTuple):
    vehicles: int
    cost: int
    profit: int  # A year.


def best_model(survey: Survey, kind: str, cargo: str, has_long_runway: bool = False) -> Row | None:
    """The model of most merit. For a train, the locomotive."""
    kinds = ("aircraft", "large aircraft") if kind == "aircraft" and has_long_runway else (kind,)
    fitting = [
        one for one in survey.models if one["kind"] in kinds and (kind == "train" or one["cargo"] == cargo)
    ]
    return max(fitting, key=merit, default=None)


def merit(model: Row) -> float:
    """How much it carries, weighed by its reliability."""
    is_train = model["kind"] == "train"
    size = min(model["hp"], 3000) ** 0.5 if is_train else model["capacity"]
    return float(size * min(model["km/h"], 160 if is_train else 700) * model["reliability"] ** 2)


def with_wagons(survey: Survey, engine: Row, cargo: str, length: int) -> Row:
    """A whole train that fills a platform, as if it were one model."""
    wagon, count = (
        next(one for one in survey.models if one["kind"] == "wagon" and one["cargo"] == cargo),
        2 * length - 1,
    )
    return engine | {"capacity": count * wagon["capacity"], "price": engine["price"] + count * wagon["price"]}


def round_trip_days(kind: str, model: Row, tiles: int) -> float:
    speed = min(model["km/h"], 120) if kind == "train" else model["km/h"]
    return float(2 * tiles / (speed * _PACE[kind]) + _STOP_DAYS[kind])


def route(
    survey: Survey,
    kind: str,
    cargo: str,
    model: Row,
    tiles: int,
    amount: float,
    most: int,
    stations: int,
    funds: int,
) -> Estimate:
    """For carrying `amount` a year from each end that supplies it, with at most so many vehicles."""
    days = round_trip_days(kind, model, tiles)
    each = model["capacity"] * 365 / days
    works = stations + tiles * _A_TILE[kind]
    count = max(1, min(math.ceil(amount / each), most, (funds - works) // model["price"]))
    fare, quarter_days = survey.fares[cargo]
    share = max(0.15, 1 - 0.25 * (days / 2 / quarter_days) ** 1.2)
    ways = 2 if cargo == "passengers" else 1
    income = ways * min(amount, count * each) * fare * tiles / 100 * share
    upkeep = count * (model["upkeep_a_year"] + _WEAR * model["price"])
    return Estimate(count, works + count * model["price"], round(income - upkeep))
