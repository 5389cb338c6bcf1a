"""An owner's first-run check: every field and tool on their copy, against the data file."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from longplay.producers.game import Finding, GameExitedError, Result, Tool
from longplay.producers.games.stronghold import observation
from longplay.producers.games.stronghold.camera import apart, camera_of, spot_of
from longplay.producers.games.stronghold.data import SCREEN
from longplay.producers.games.stronghold.observation import RATIONS, Observation, Tile
from longplay.producers.games.stronghold.session import StrongholdSession
from longplay.producers.games.stronghold.tools import navigation, placement
from longplay.producers.games.stronghold.tools.information import cost_of
from longplay.schemas.errors import LongplayError

MODEL_FACING = False
_FIRST = ("marketplace", "granary", "armory")  # These stay. Every other building is demolished again.
_PANEL_FIELDS = ("selected_building", "selected_workshop")
_SETTLING_SECONDS = 45
_COST_SLACK = 2
_REACH = 24


class _NotTriedError(Exception):
    """The save lacks what this check needs."""


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise LongplayError(problem)


class StrongholdChecks:
    def __init__(self, session: StrongholdSession, tools: Sequence[Tool]) -> None:
        self._session, self._screen, self._data = session, session.screen, session.data
        self._tools = {tool.name: tool for tool in tools}

    def findings(self) -> Iterator[Finding]:
        try:
            yield from self._fields()
            for name, check in self._checks():
                try:
                    check()
                except GameExitedError:
                    raise
                except _NotTriedError as why:
                    yield Finding(name, str(why), tried=False)
                except LongplayError as error:
                    yield Finding(name, str(error))
                else:
                    yield Finding(name)
        finally:
            self._session.set_paused(True)

    def _fields(self) -> Iterator[Finding]:
        seen = self._screen.look()
        values = {name: getattr(seen, name) for name in seen.__struct_fields__ if name not in _PANEL_FIELDS}
        values |= {f"settlement.{name}": getattr(seen.town, name) for name in seen.town.__struct_fields__}
        values |= {f"storage.{store}": seen.piles(store) for store in observation.STORES}
        values |= {f"resources_by_name.{name}": seen.stock(name) for name in self._data.goods}
        values["settlement.popularity_factors"] = seen.town.popularity_factors or None
        for name, value in values.items():
            yield Finding(f"field {name}", "The reader does not give it." if value is None else "")
        for key in ("HomeKeep", "Granary", "Market", "Armoury", "SetBookmark9", "GotoBookmark9"):
            unbound = "Bind it to a letter or a digit in the game, or give it under [keys]."
            yield Finding(f"key {key}", "" if key in self._screen.keys else unbound)

    def _checks(self) -> Iterator[tuple[str, Callable[[], object]]]:
        for name in ("status", "inventory", "map_overview"):
            yield name, partial(self._call, name)
        yield "building_info", partial(self._call, "building_info", building="stockpile")
        yield "ground", self._ground
        yield "minimap and saved views", self._views
        yield "tiles and pixels", self._pixels
        yield "center_on keep", self._keep
        yield "click and key", self._plain_input
        yield "drag", self._drag
        yield "starting goods", self._settle
        for name in _FIRST:
            yield f"build {name}", partial(self._build, name)
        for name in ("stockpile", *_FIRST):
            yield f"center_on {name}", partial(self._call, "center_on", building=name)
        for name in observation.STORES:
            yield f"expand {name}", partial(self._expand, name)
        yield "set_rations", self._rations
        yield "set_tax", self._tax
        yield from self._purchases()
        yield "save", self._save

    def _purchases(self) -> Iterator[tuple[str, Callable[[], object]]]:
        """Each page of the market and a workshop, then the cheapest first, so that little gold goes far."""
        data = self._data
        goods = sorted(data.goods, key=lambda name: data.goods[name].buy)
        others = [name for name, one in data.buildings.items() if not one.storage and name not in _FIRST]
        costs = {name: (data.goods[name].buy - data.goods[name].sell) * data.buy_step for name in goods}
        wood = data.goods["wood_planks"].buy
        costs |= {name: data.buildings[name].gold + data.buildings[name].wood * wood for name in others}
        first = [*{data.goods[name].page: name for name in reversed(goods)}.values()]
        first += sorted((name for name in others if data.buildings[name].products), key=costs.__getitem__)[:1]
        for name in dict.fromkeys((*first, *sorted(costs, key=costs.__getitem__))):
            verb, check = ("trade", self._trade) if name in data.goods else ("build", self._build)
            yield f"{verb} {name}", partial(check, name)

    def _call(self, name: str, /, **arguments: Any) -> Any:
        """The JSON of its result, if that is JSON."""
        tool = self._tools[name]
        parsed = tool.parse(json.dumps(arguments))
        if tool.effect == "acts":
            self._session.set_paused(False)
        result = parsed if isinstance(parsed, Result) else tool.run(self._session, parsed)
        if result.status == "refused":
            raise _NotTriedError(result.text)
        _require(result.status == "ok", f"{name}: {result.text}")
        return json.JSONDecoder().raw_decode(result.text)[0] if result.text.startswith("{") else None

    def _centre(self) -> Tile:
        return camera_of(self._screen.look()).centre

    def _ground(self) -> None:
        """Misread tiles make the tools refuse, which would otherwise pass for a poor map."""
        surveyor, keep, seen = self._session.surveyor, self._session.keep, self._screen.look()
        terrain = surveyor.around(keep, seen)
        _require(terrain.named("keep"), f"The tiles show no keep at {keep}. Check `keep` under [types].")
        _require(any(terrain.plots("hovel", keep, _REACH)), "Nothing near the keep is free. Check [ground].")
        for name, found in surveyor.atlas.deposits(keep).items():
            if found and name != "trees":
                has_it = surveyor.around(at := found[0].at, seen).has(name, at)
                _require(has_it, f"The map has {name} at {at}, and the tiles do not. Check [ground].")

    def _views(self) -> None:
        self._call("save_view", name="start")
        start, (left, right) = self._centre(), self._session.surveyor.atlas.across
        step = 12 if start[0] - start[1] < (left + right) / 2 else -12
        self._call("go_to_tile", x=start[0] + step, y=start[1] - step)
        _require(apart(at := self._centre(), (start[0] + step, start[1] - step)) <= 2, f"It stopped at {at}.")
        self._call("go_to_view", name="start")
        _require(apart(at := self._centre(), start) <= 2, f"It came back to {at}, not {start}.")

    def _pixels(self) -> None:
        session, camera = self._session, camera_of(seen := self._screen.look())
        tile = camera.centre_tile_x + 4, camera.centre_tile_y - 6
        height = session.surveyor.around(tile, seen).heights[tile]
        self._screen.move(spot := spot_of(tile, height, camera, self._data))
        under = self._screen.look().pointed_at
        _require(under and apart(under, tile) <= 1, f"Aimed at {tile}, the pointer is over {under}.")
        session.observe()
        scale = session.controls.window.size[0] / SCREEN[0]
        self._call("tile_at", x=round(spot[0] * scale), y=round(spot[1] * scale))

    def _keep(self) -> None:
        self._call("center_on", building="keep")
        _require(
            apart(at := self._centre(), self._session.keep) <= 6,
            f"{navigation.HOTKEYS['keep']} went to {at}.",
        )

    def _plain_input(self) -> None:
        screen, camera = self._screen, camera_of(self._screen.look())
        width, height = self._session.controls.window.size
        self._call("click", x=width // 2, y=height // 2)
        _require(screen.until(lambda now: now.selected_building), "A click on the keep opened no panel.")
        screen.tidy()
        self._call("key", key="z")
        is_wider = screen.until(lambda now: camera_of(now).tiles_wide > camera.tiles_wide)
        self._call("key", key="x")
        _require(is_wider, "Z did not zoom out.")

    def _drag(self) -> None:
        screen, (width, height) = self._screen, self._session.controls.window.size
        screen.move((SCREEN[0] / 4, SCREEN[1] / 4))
        start = screen.look().pointed_at
        self._call("drag", x1=width // 4, y1=height // 4, x2=width // 3, y2=height // 4)
        end = screen.look().pointed_at
        screen.click(self._data.pixels.dismiss, button="right")  # A drag selects any troops under it.
        _require(end != start, f"The pointer stayed over {start}.")

    def _settle(self) -> None:
        """Deliveries would hide what a building costs."""

        def is_delivered() -> bool:
            return not (self._screen.look().starting_goods_to_come or {}).get("wood_planks")

        self._session.advance(
            self._session.clock.seconds(self._screen.look()) + _SETTLING_SECONDS, is_delivered
        )

    def _provide(self, name: str) -> None:
        if (lack := self._data.buildings[name].wood - (self._screen.look().stock("wood_planks") or 0)) > 0:
            self._call("trade", action="buy", good="wood_planks", units=lack)

    def _build(self, name: str) -> None:
        building = self._data.buildings[name]
        if (building.storage or building.only_one) and self._screen.look().count(building.type):
            raise _NotTriedError("The save has one already.")
        self._provide(name)
        site = self._call("find_sites", building=name, count=1)["sites"][0]
        before = self._screen.look()
        if building.ground or building.near:
            built = self._call("build", building=name, x=site["x"], y=site["y"])
        else:
            built = self._call("place_near", building=name)
        at, after = {axis: built["at"][0][axis] for axis in "xy"}, self._screen.look()
        problems = [*self._wrong_cost(name, before, after), *self._wrong_shape(name, at)]
        if name not in _FIRST:
            self._call("demolish", **at)
        _require(not problems, " ".join(problems))

    def _wrong_cost(self, name: str, before: Observation, after: Observation) -> Iterator[str]:
        costs = cost_of(self._data.buildings[name])
        for good in ("wood_planks", "gold"):
            paid = (placement.holding(before, good) or 0) - (placement.holding(after, good) or 0)
            taxes = (0, after.town.tax_amount or 0) if good == "gold" else (0,)
            if all(abs(paid + tax - costs.get(good, 0)) > _COST_SLACK for tax in taxes):
                yield f"It cost {paid} {good}, not {costs.get(good, 0)}."

    def _wrong_shape(self, name: str, at: dict[str, int]) -> Iterator[str]:
        building, tile = self._data.buildings[name], (at["x"], at["y"])
        plots = self._session.surveyor.around(tile, self._screen.look(), afresh=True).named(name)
        if not plots:
            yield "The reader's tiles do not show it."
            return
        plot = min(plots, key=lambda one: apart(one.centre, tile))
        at["x"], at["y"] = plot.centre  # Of a farm, only the house may count as the building.
        if building.ground != "oasis" and (plot.w, plot.h, plot.centre) != (
            building.size,
            building.size,
            tile,
        ):
            yield f"It is {plot.w}x{plot.h} at {plot.centre}, not {building.size}x{building.size} at {tile}."
        if (
            building.workers
            and (found := self._call("inspect", **at).get("workers_needed")) != building.workers
        ):
            yield f"It needs {found} workers, not {building.workers}."
        for product in reversed(building.products):
            self._call("set_workshop", product=product, **at)

    def _expand(self, name: str) -> None:
        self._provide(name)
        self._call("expand_storage", kind=name)

    def _rations(self) -> None:
        for rations in (*RATIONS, "full"):
            self._call("set_rations", rations=rations)

    def _tax(self) -> None:
        wrong, start = [], self._screen.look().tax_index
        for level, expected in enumerate(self._data.tax_popularity):
            self._call("set_tax", level=level)
            if not self._screen.until(partial(_has_tax_factor, expected)):
                found = observation.factors(self._screen.look().town).get("tax", 0)
                wrong.append(f"Level {level} gives {found} popularity, not {expected}.")
        self._call("set_tax", level=start)
        _require(not wrong, " ".join(wrong))

    def _trade(self, name: str) -> None:
        wrong = []
        for action, sign in (("buy", -1), ("sell", 1)):
            before = self._screen.look()
            result = self._call("trade", action=action, good=name, units=1)
            change = sign * (result["gold"] - (before.gold or 0))
            if change not in (result["for_gold"], result["for_gold"] + sign * (before.town.tax_amount or 0)):
                wrong.append(f"To {action} moved {change} gold, not {result['for_gold']}.")
        _require(not wrong, " ".join(wrong))

    def _save(self) -> None:
        self._session.set_paused(True)
        self._session.save()
        self._call("center_on", building="keep")  # A menu that was left open would take the key.


def _has_tax_factor(expected: int, seen: Observation) -> bool:
    return observation.factors(seen.town).get("tax", 0) == expected
