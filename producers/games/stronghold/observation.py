"""The reader's observation, and what is computed from it alone. Whatever it lacks is unknown, never 0."""

import calendar
import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import msgspec

from longplay.producers.games.stronghold.data import Store, StrongholdData, shipped
from longplay.schemas.base import Stats, Value

Tile = tuple[int, int]
Flag = int | bool | None

PLACING, DEMOLISHING = 5, 6
RATIONS = ("none", "half", "full", "extra", "double")
STORES: tuple[Store, ...] = ("stockpile", "granary", "armory")
_RATIONS_BY_LEVEL: dict[int | None, str] = dict(enumerate(RATIONS))
_UNITS_A_POINT = 25
_PILES_A_STOCKPILE = 4
_LEAVING_BELOW = 50
_CAPACITY = {"granary": 250, "armory": 50}  # An empty one reads 0.


class Camera(Value, frozen=True):
    """Where the game's view is, and how many tiles it spans."""

    centre_tile_x: int
    centre_tile_y: int
    tiles_wide: float
    tiles_high: float

    @property
    def centre(self) -> Tile:
        return self.centre_tile_x, self.centre_tile_y


class Settlement(Value, frozen=True):
    month: int | None = None
    year: int | None = None
    housing_cap: int | None = None
    peasants_available: int | None = None
    total_food: int | None = None
    rationing: int | None = None
    food_types_eaten: int | None = None
    upcoming_popularity: int | None = None
    church_bonus: int | None = None
    tax_amount: int | None = None
    popularity_factors: dict[str, int | None] = {}


class Panel(Value, frozen=True):
    """What the open panel says of the selected building."""

    id: int | None = None
    type: int | None = None
    have_stats: Flag = None
    workers_have: int | None = None
    workers_needed: int | None = None
    working: Flag = None
    turned_off: Flag = None
    keep_access: Flag = None
    no_resources: Flag = None
    hp: int | None = None
    max_hp: int | None = None


class Pile(Value, frozen=True):
    """One stockpile's pile, or a whole granary or armory."""

    tile: Tile
    amount: int
    capacity: int
    good: str | None = None


class Storage(Value, frozen=True):
    piles: list[Pile] | None = None
    granaries: list[Pile] | None = None
    armories: list[Pile] | None = None
    truncated: bool = False


class Heap(Value, frozen=True):
    """The game's garbage collector. `watchdog` is the reader's record of the collections that it forced."""

    used_bytes: int | None = None
    collections: int | None = None
    watchdog: dict[str, Any] | None = None


class Observation(Value, frozen=True):
    """One sample of the game, with the reader's own names for its fields."""

    local_player_id: int | None = None
    map_name: str | None = None
    game_time: int | None = None
    paused: bool | None = None
    gold: int | None = None
    population: int | None = None
    popularity: int | None = None
    tax_index: int | None = None
    resources_by_name: dict[str, int | None] | None = None
    own_troops: dict[str, Any] | None = None
    structures: dict[str, Any] | None = None
    placement: dict[str, Any] | None = None
    camera: Camera | None = None
    mouse_tile: dict[str, int] | None = None
    settlement: Settlement | None = None
    selected_building: Panel | None = None
    selected_workshop: dict[str, Any] | None = None
    storage: Storage | None = None
    buildings: dict[str, int] | None = None
    jobs: dict[str, int] | None = None
    starting_goods_to_come: dict[str, int] | None = None
    managed_heap: Heap | None = None

    @property
    def town(self) -> Settlement:
        return self.settlement or Settlement()

    @property
    def mode(self) -> int | None:
        """What a click on the ground would do, such as PLACING or DEMOLISHING."""
        return (self.placement or {}).get("action")

    @property
    def structure_count(self) -> int | None:
        """The number of structures on the whole map, whoever owns them."""
        return (self.structures or {}).get("count")

    @property
    def pointed_at(self) -> Tile | None:
        tile = self.mouse_tile or {}
        return (tile["x"], tile["y"]) if tile.keys() >= {"x", "y"} else None

    def stock(self, good: str) -> int | None:
        return (self.resources_by_name or {}).get(good)

    def holding(self, name: str) -> int | None:
        """The player's gold, or their stock of a good."""
        return self.gold if name == "gold" else self.stock(name)

    def piles(self, store: str) -> list[Pile] | None:
        held = self.storage or Storage()
        return {"stockpile": held.piles, "granary": held.granaries, "armory": held.armories}.get(store)

    def count(self, kind: int) -> int | None:
        """How many buildings of that type the player has. A stockpile counts once for each pile."""
        return None if self.buildings is None else self.buildings.get(str(kind), 0)


def parse(raw: Mapping[str, Any]) -> Observation:
    """The typed sample. Raises ValueError for a field of the wrong type, and passes over unknown ones."""
    return msgspec.convert(raw, Observation)


def prices(data: StrongholdData, arms: bool = True) -> dict[str, float]:
    """What each stat adds to net worth."""
    counted = {name: good.sell for name, good in data.goods.items() if arms or good.store != "armory"}
    return {"gold": 1, **counted}


def stats_of(seen: Observation, data: StrongholdData | None = None) -> Stats:
    """The sample's stats. Net worth is among them only if gold and every good are known."""
    data, town = data or shipped(), seen.town
    stats: Stats = _known(
        gold=seen.gold,
        population=seen.population,
        housing=town.housing_cap,
        idle_peasants=town.peasants_available,
        popularity=seen.popularity,
        tax_level=seen.tax_index,
        rations=town.rationing,
        food=town.total_food,
        year=town.year,
        troops=(seen.own_troops or {}).get("total"),
        **{name: seen.stock(name) for name in data.goods},
    )
    for name, weights in (("net_worth", prices(data)), ("net_worth_no_arms", prices(data, arms=False))):
        if weights.keys() <= stats.keys():
            stats[name] = sum(stats[stat] * price for stat, price in weights.items())
    return stats


def compact(seen: Observation, data: StrongholdData) -> dict[str, Any]:
    """What a player reads off the game's panels."""
    town, stats = seen.town, stats_of(seen, data)
    goods = seen.resources_by_name
    return _known(
        date=_date(town),
        net_worth=stats.get("net_worth"),
        net_worth_no_arms=stats.get("net_worth_no_arms"),
        gold=seen.gold,
        population=_known(
            now=seen.population,
            housing=town.housing_cap,
            idle=town.peasants_available,
            open_jobs=(seen.jobs or {}).get("open"),
        ),
        popularity=_known(
            now=seen.popularity, a_month=points(town.upcoming_popularity), factors=factors(town) or None
        ),
        tax=_known(level=seen.tax_index, gold_a_month=town.tax_amount),
        food=_known(
            total=town.total_food,
            rations=_RATIONS_BY_LEVEL.get(town.rationing),
            kinds_eaten=town.food_types_eaten,
        ),
        goods=None if goods is None else {name: units for name, units in goods.items() if units != 0},
        goods_to_come=seen.starting_goods_to_come or None,
        storage=_known(**{store: room(seen, store) for store in STORES}),
        buildings=buildings(seen, data),
        view=seen.camera.centre if seen.camera else None,
    )


def _date(town: Settlement) -> str | None:
    if town.year is None or town.month is None or not 0 <= town.month < 12:
        return None
    return f"{calendar.month_abbr[town.month + 1]} {town.year}"


def warning(seen: Observation) -> str | None:
    """What is worth ending a wait for. A full granary is not: it empties and fills all the time."""
    if seen.popularity is not None and seen.popularity < _LEAVING_BELOW:
        return f"Popularity is below {_LEAVING_BELOW}, so people are leaving."
    return "The stockpile is full, which stops production." if room(seen, "stockpile") == "full" else None


def points(units: int | None) -> float | None:
    """Popularity in the game's points, from the reader's units. A whole number stays an int."""
    if units is None:
        return None
    return units / _UNITS_A_POINT if units % _UNITS_A_POINT else units // _UNITS_A_POINT


def factors(town: Settlement) -> dict[str, float | None]:
    """Popularity's factors, in points a month. The reader gives food twice over, and churches apart."""
    units = {name: value for name, value in town.popularity_factors.items() if value is not None}
    parts = ("rationing", "food_variety")
    if units.keys() >= set(parts):
        units.pop("food", None)
    elif "food" in units:
        units = {name: value for name, value in units.items() if name not in parts}
    if town.church_bonus:
        units["religion"] = units.get("religion", 0) + town.church_bonus
    return {name: points(value) for name, value in units.items() if value}


def room(seen: Observation, store: str) -> Any:
    """The room that is left, or "none" or "full". None if that is unknown."""
    piles = seen.piles(store)
    if piles is None or (seen.storage and seen.storage.truncated):
        return None
    if not piles:
        return "none"
    if store != "stockpile":
        left = sum((pile.capacity or _CAPACITY[store]) - pile.amount for pile in piles)
        return {"room": left} if left > 0 else "full"
    if empty := sum(1 for pile in piles if not pile.amount):
        return {"empty_piles": empty}
    spare = Counter[str]()
    for pile in piles:
        if pile.good:
            spare[pile.good] += max(0, pile.capacity - pile.amount)
    with_room = {good: units for good, units in spare.items() if units}
    return {"empty_piles": 0, "room": with_room, "other_goods": "full"} if with_room else "full"


def fits(seen: Observation, good: str, store: str, units: int) -> bool | None:
    """Whether that many more units could be stored."""
    left = room(seen, store)
    if left is None:
        return None
    if left in ("none", "full"):
        return False
    if store != "stockpile":
        return bool(left["room"] >= units)
    return bool(left["empty_piles"] or left["room"].get(good, 0) >= units)


def buildings(seen: Observation, data: StrongholdData) -> dict[str, int] | None:
    """How many the player has of each building, without those of which they have none."""
    if seen.buildings is None:
        return None
    counts = {name: seen.count(building.type) or 0 for name, building in data.buildings.items()}
    counts["stockpile"] = math.ceil(counts["stockpile"] / _PILES_A_STOCKPILE)
    return {name: count for name, count in counts.items() if count}


def _known(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
