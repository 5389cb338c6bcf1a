"""An owner's first-run check: every field and tool on their copy, against the data file."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from msgspec.structs import asdict

from longplay.producers.backends.desktop.first_run import Check, NoChanceError, finding, require
from longplay.producers.game import Finding, Tool
from longplay.producers.games.stronghold import observation
from longplay.producers.games.stronghold.camera import apart, camera_of, position_of
from longplay.producers.games.stronghold.data import SCREEN
from longplay.producers.games.stronghold.observation import RATIONS, Observation, Tile
from longplay.producers.games.stronghold.region import Footprint
from longplay.producers.games.stronghold.session import StrongholdSession
from longplay.producers.games.stronghold.tools import construction, navigation

MODEL_FACING = False
_FIRST = ("marketplace", "granary", "armory")  # These stay. Every other building is demolished again.
_PANEL_FIELDS = ("selected_building", "selected_workshop")
_DELIVERY_SECONDS = 45
_REACH = 24


class StrongholdChecks:
    """The checks, for `run_checks`. They play the session, so each builds on those before it."""

    def __init__(self, session: StrongholdSession, tools: Sequence[Tool]) -> None:
        self._session, self._ui, self._data = session, session.ui, session.data
        self._tools = {tool.name: tool for tool in tools}

    def __iter__(self) -> Iterator[Check | Finding]:
        yield from self._fields()
        for name in ("status", "inventory", "map_overview"):
            yield name, partial(self._call, name)
        yield "building_info", partial(self._call, "building_info", building="stockpile")
        yield "ground", self._ground
        yield "minimap and saved views", self._views
        yield "tiles and pixels", self._pixels
        yield "center_on keep", self._keep
        yield "click and key", self._plain_input
        yield "drag", self._drag
        yield "starting goods", self._await_deliveries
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

    def _fields(self) -> Iterator[Finding]:
        """Whether the reader gives each field, and whether each hotkey is bound."""
        seen = self._ui.look()
        values = {name: value for name, value in asdict(seen).items() if name not in _PANEL_FIELDS}
        values |= {f"settlement.{name}": value for name, value in asdict(seen.town).items()}
        values |= {f"storage.{store}": seen.piles(store) for store in observation.STORES}
        values |= {f"resources_by_name.{name}": seen.stock(name) for name in self._data.goods}
        values["settlement.popularity_factors"] = seen.town.popularity_factors or None
        for name, value in values.items():
            yield finding(f"field {name}", value is not None, "The reader does not give it.")
        for key in ("HomeKeep", "Granary", "Market", "Armoury", "SetBookmark9", "GotoBookmark9"):
            unbound = "Bind it to a letter or a digit in the game, or give it under [keys]."
            yield finding(f"key {key}", key in self._ui.keys, unbound)

    def _purchases(self) -> Iterator[Check]:
        """Each page of the market and a workshop, then the cheapest first, so that little gold goes far."""
        data = self._data
        goods = sorted(data.goods, key=lambda name: data.goods[name].buy)
        costs = {name: (data.goods[name].buy - data.goods[name].sell) * data.buy_step for name in goods}
        for name, building in data.buildings.items():
            if not building.storage and name not in _FIRST:
                costs[name] = building.gold + building.wood * data.goods["wood_planks"].buy
        by_cost = sorted(costs, key=lambda name: costs[name])
        cheapest_on_page = {data.goods[name].page: name for name in reversed(goods)}
        workshops = [name for name in by_cost if name in data.buildings and data.buildings[name].products]
        for name in dict.fromkeys((*cheapest_on_page.values(), *workshops[:1], *by_cost)):
            verb, check = ("trade", self._trade) if name in data.goods else ("build", self._build)
            yield f"{verb} {name}", partial(check, name)

    def _call(self, name: str, /, **arguments: Any) -> Any:
        """Calls a tool that must succeed, and returns the JSON of its result, if that is JSON."""
        tool = self._tools[name]
        if tool.effect == "acts":
            self._session.set_paused(False)
        result = self._session.call_tool(tool, arguments)
        if result.status == "refused":
            raise NoChanceError(result.text)
        require(result.status == "ok", f"{name}: {result.text}")
        return json.JSONDecoder().raw_decode(result.text)[0] if result.text.startswith("{") else None

    def _centre(self) -> Tile:
        return camera_of(self._ui.look()).centre

    def _ground(self) -> None:
        """Checks the tile layers. Misread, they make the tools refuse, which would pass for a poor map."""
        maps, keep, seen = self._session.maps, self._session.keep, self._ui.look()
        region = maps.around(keep, seen)
        require(region.named("keep"), f"The tiles show no keep at {keep}. Check `keep` under [types].")
        require(any(region.plots("hovel", keep, _REACH)), "Nothing near the keep is free. Check [ground].")
        for name, deposits in maps.world_map.deposits(keep).items():
            if deposits and name != "trees":
                at = deposits[0].at
                has_it = maps.around(at, seen).has(name, at)
                require(has_it, f"The map has {name} at {at}, and the tiles do not. Check [ground].")

    def _views(self) -> None:
        self._call("save_view", name="start")
        x, y = start = self._centre()
        step = 12 if x - y < sum(self._session.maps.world_map.across) / 2 else -12  # Towards the middle.
        self._call("go_to_tile", x=x + step, y=y - step)
        at = self._centre()
        require(apart(at, (x + step, y - step)) <= 2, f"It stopped at {at}.")
        self._call("go_to_view", name="start")
        at = self._centre()
        require(apart(at, start) <= 2, f"It came back to {at}, not {start}.")

    def _pixels(self) -> None:
        session, seen = self._session, self._ui.look()
        camera = camera_of(seen)
        region = session.maps.around(camera.centre, seen)

        def is_open(tile: Tile) -> bool:
            """Whether it shows, with no image near it, over which the game would give a building's tile."""
            is_clear = not any(
                region.at(one) or region.in_front_of(one) for one in Footprint.of(tile, 3).tiles()
            )
            return is_clear and session.camera.shows(tile, seen, region.heights[tile])

        off_centre = (
            tile for tile in Footprint.of(camera.centre, 25).tiles() if apart(tile, camera.centre) > 5
        )
        tile = next(filter(is_open, sorted(off_centre, key=partial(apart, camera.centre))), None)
        if tile is None:
            raise NoChanceError("Buildings hide all the ground near the middle of the view.")
        position, under = session.camera.hover(position_of(tile, region.heights[tile], camera, self._data))
        require(under and apart(under, tile) <= 1, f"Aimed at {tile}, the pointer is over {under}.")
        session.observe()
        scale = session.controls.window.size[0] / SCREEN[0]
        self._call("tile_at", x=round(position[0] * scale), y=round(position[1] * scale))

    def _keep(self) -> None:
        self._call("center_on", building="keep")
        at = self._centre()
        require(apart(at, self._session.keep) <= 6, f"{navigation.HOTKEYS['keep']} went to {at}.")

    def _plain_input(self) -> None:
        ui, camera = self._ui, camera_of(self._ui.look())
        width, height = self._session.controls.window.size
        self._call("click", x=width // 2, y=height // 2)
        require(ui.until(lambda now: now.selected_building), "A click on the keep opened no panel.")
        ui.tidy()
        self._call("key", key="z")
        is_wider = ui.until(lambda now: camera_of(now).tiles_wide > camera.tiles_wide)
        self._call("key", key="x")
        require(is_wider, "Z did not zoom out.")

    def _drag(self) -> None:
        ui = self._ui
        width, height = ui.controls.window.size
        ui.move((SCREEN[0] / 4, SCREEN[1] / 4))
        start = ui.look().pointed_at
        self._call("drag", x1=width // 4, y1=height // 4, x2=3 * width // 4, y2=height // 4)  # Off any image.
        end = ui.look().pointed_at
        ui.click(self._data.pixels.dismiss, button="right")  # A drag selects any troops under it.
        require(end != start, f"The pointer stayed over {start}.")

    def _await_deliveries(self) -> None:
        """Waits for the starting wood, whose deliveries would hide what a building costs."""

        def is_delivered() -> bool:
            return not (self._ui.look().starting_goods_to_come or {}).get("wood_planks")

        now = self._session.clock.seconds(self._ui.look())
        self._session.advance(now + _DELIVERY_SECONDS, is_delivered)

    def _buy_wood_for(self, name: str) -> None:
        lack = self._data.buildings[name].wood - (self._ui.look().stock("wood_planks") or 0)
        if lack > 0:
            self._call("trade", action="buy", good="wood_planks", units=lack)

    def _build(self, name: str) -> None:
        building = self._data.buildings[name]
        if (building.storage or building.only_one) and self._ui.look().count(building.type):
            raise NoChanceError("The save has one already.")
        self._buy_wood_for(name)
        site = self._call("find_sites", building=name, count=1)["sites"][0]
        before = self._ui.look()
        if building.ground or building.near:
            built = self._call("build", building=name, x=site["x"], y=site["y"])
        else:
            built = self._call("place_near", building=name)
        problems = list(self._wrong_cost(name, before, self._ui.look()))
        tile = built["at"][0]["x"], built["at"][0]["y"]
        if plots := self._session.maps.around(tile, self._ui.look(), afresh=True).named(name):
            plot = min(plots, key=lambda one: apart(one.centre, tile))
            problems += self._wrong_shape(name, plot, tile)
            tile = plot.centre  # Of a farm, only the house may count as the building.
        else:
            problems.append("The reader's tiles do not show it.")
        if name not in _FIRST:
            self._call("demolish", x=tile[0], y=tile[1])
        require(not problems, " ".join(problems))

    def _wrong_cost(self, name: str, before: Observation, after: Observation) -> Iterator[str]:
        for good in ("wood_planks", "gold"):
            cost = self._data.buildings[name].cost.get(good, 0)
            paid = (before.holding(good) or 0) - (after.holding(good) or 0)
            taxes = (0, after.town.tax_amount or 0) if good == "gold" else (0,)
            if all(abs(paid + tax - cost) > construction.COST_SLACK for tax in taxes):
                yield f"It cost {paid} {good}, not {cost}."

    def _wrong_shape(self, name: str, plot: Footprint, clicked: Tile) -> Iterator[str]:
        """What differs from the data in a new building's size and workers. It also tries each product."""
        building, (x, y) = self._data.buildings[name], plot.centre
        size = building.size
        if building.ground != "oasis" and plot != Footprint.of(clicked, size):
            yield f"It is {plot.w}x{plot.h} at {plot.centre}, not {size}x{size} at {clicked}."
        if building.workers:
            needed = self._call("inspect", x=x, y=y).get("workers_needed")
            if needed != building.workers:
                yield f"It needs {needed} workers, not {building.workers}."
        for product in reversed(building.products):
            self._call("set_workshop", product=product, x=x, y=y)

    def _expand(self, name: str) -> None:
        self._buy_wood_for(name)
        self._call("expand_storage", kind=name)

    def _rations(self) -> None:
        for rations in (*RATIONS, "full"):
            self._call("set_rations", rations=rations)

    def _tax(self) -> None:
        wrong, start = [], self._ui.look().tax_index
        for level, expected in enumerate(self._data.tax_popularity):
            self._call("set_tax", level=level)
            if not self._ui.until(partial(_has_tax_factor, expected)):
                found = observation.factors(self._ui.look().town).get("tax", 0)
                wrong.append(f"Level {level} gives {found} popularity, not {expected}.")
        self._call("set_tax", level=start)
        require(not wrong, " ".join(wrong))

    def _trade(self, name: str) -> None:
        wrong = []
        for action, sign in (("buy", -1), ("sell", 1)):
            before = self._ui.look()
            result = self._call("trade", action=action, good=name, units=1)
            change = sign * (result["gold"] - (before.gold or 0))
            with_taxes = result["for_gold"] + sign * (before.town.tax_amount or 0)
            if change not in (result["for_gold"], with_taxes):
                wrong.append(f"To {action} moved {change} gold, not {result['for_gold']}.")
        require(not wrong, " ".join(wrong))

    def _save(self) -> None:
        self._session.set_paused(True)
        self._session.save()
        self._call("center_on", building="keep")  # A menu that was left open would take the key.


def _has_tax_factor(expected: int, seen: Observation) -> bool:
    return observation.factors(seen.town).get("tax", 0) == expected
