"""Tools that set the tax and the rations, and that trade at the market."""

from functools import partial
from typing import Annotated, Literal

from msgspec import Meta

from longplay.producers.game import Result, ToolError
from longplay.producers.games.stronghold.data import StrongholdData, an
from longplay.producers.games.stronghold.interface import TRY_AGAIN
from longplay.producers.games.stronghold.observation import RATIONS, Observation, fits
from longplay.producers.games.stronghold.session import StrongholdSession
from longplay.producers.games.stronghold.tools import common
from longplay.producers.games.stronghold.tools.common import Name, acting_tool, known, one_of
from longplay.producers.tool_functions import encode

_Rations = Literal["none", "half", "full", "extra", "double"]
_Units = Annotated[int, Meta(ge=1, le=400)]
_MOST_CLICKS = 20


@acting_tool()
def set_tax(session: StrongholdSession, level: Annotated[int, Meta(ge=0, le=11)]) -> Result:
    """Set the tax level: 0 to 2 are bribes, 3 is no tax, and 11 is the cruellest."""
    ui, data = session.ui, session.data
    start = reached = known(ui.look().tax_index, "the tax level")
    if reached != level:
        ui.open_panel("HomeKeep", "keep")
    while reached != level:
        ui.click(data.pixels.tax_up if level > start else data.pixels.tax_down)
        reached += 1 if level > start else -1
        if not ui.until(partial(_has_tax, reached)):
            now = ui.look().tax_index
            return Result("failed" if now == start else "partial", f"The tax level is {now}.", TRY_AGAIN)
    effects = {"popularity": data.tax_popularity[level], "gold_a_month": ui.look().town.tax_amount}
    return Result("ok", encode({"level": level} | effects))


def _has_tax(level: int, seen: Observation) -> bool:
    return seen.tax_index == level


@acting_tool()
def set_rations(session: StrongholdSession, rations: _Rations) -> Result:
    """Set how much people eat."""
    ui, wanted = session.ui, RATIONS.index(rations)
    seen = ui.look()
    if known(seen.town.rationing, "the rations") != wanted:
        _require_building(session.data, seen, "granary")
        ui.open_panel("Granary", "granary")
        ui.click(session.data.pixels.rations[wanted])
        ui.expect(lambda now: now.town.rationing == wanted, f"The rations did not become {rations}.")
    return Result("ok", f"Rations are {rations}.")


def _require_building(data: StrongholdData, seen: Observation, name: str) -> None:
    if seen.count(data.buildings[name].type) == 0:
        raise ToolError("refused", f"You have no {name}.", f"Build {an(name)} with place_near.")


@acting_tool()
def trade(session: StrongholdSession, action: Literal["buy", "sell"], good: Name, units: _Units) -> Result:
    """Buy or sell `units`, rounded up to the game's steps: it buys 5 a click, and sells 5, 10 from a
    stock of 50, 20 from 100, or 50 from 200. At most 20 clicks."""
    ui, data = session.ui, session.data
    name = one_of("good", good, data.goods)
    entry, seen = data.goods[name], ui.look()
    _require_building(data, seen, "marketplace")
    _require_tradable(data, action, name, seen)
    ui.open_panel("Market", "marketplace")
    ui.click(data.pages[entry.page], data.seconds.market_page)
    ui.click(entry.button, data.seconds.market_page)
    trades: list[int] = []  # The units of each click.

    def summary() -> dict[str, object]:
        verb, price = ("bought", entry.buy) if action == "buy" else ("sold", entry.sell)
        return {"good": name, verb: sum(trades), "for_gold": sum(trades) * price}

    try:
        while sum(trades) < units:
            if len(trades) == _MOST_CLICKS:
                raise ToolError("failed", f"One call makes at most {_MOST_CLICKS} clicks.", "Trade again.")
            trades.append(_trade_once(session, action, name))
    except common.CUT_SHORT as error:
        if not trades:
            raise
        return common.partly_done(summary(), error)
    seen = ui.look()
    return Result("ok", encode(summary() | {"stock": seen.stock(name), "gold": seen.gold}))


def _require_tradable(data: StrongholdData, action: str, name: str, seen: Observation) -> None:
    """Refuses a click that the market would ignore."""
    good, stock, gold = data.goods[name], known(seen.stock(name), f"the {name}"), known(seen.gold, "the gold")
    sale, price = data.sell_step(stock), data.buy_step * good.buy
    if action == "sell":
        if stock < sale:
            raise ToolError("refused", f"You have {stock} {name}, and a sale is {sale}.", "Wait for more.")
    elif gold < price:
        text = f"{data.buy_step} {name} cost {price} gold, and you have {gold}."
        raise ToolError("refused", text, "Sell something, or wait for taxes.")
    elif fits(seen, name, good.store, data.buy_step) is False:
        remedy = f"Sell something, or add {an(good.store)} with place_near."
        raise ToolError("refused", f"No {good.store} has room for {data.buy_step} more {name}.", remedy)


def _trade_once(session: StrongholdSession, action: str, name: str) -> int:
    """Clicks once, and returns the units traded. A click that shows no effect is never repeated."""
    ui, data = session.ui, session.data
    before = ui.look()
    _require_tradable(data, action, name, before)
    ui.click(data.pixels.buy if action == "buy" else data.pixels.sell)
    if seen := ui.until(partial(traded, data, action, name, before), data.seconds.trade):
        return traded(data, action, name, before, seen)
    now = ui.look()
    changes = {"gold": _change(before.gold, now.gold)} | _stock_changes(data, before, now)
    text = f"The market did not {action} {name}. Meanwhile these changed: {encode(changes)}."
    raise ToolError("failed", text, "Check the inventory before you try again.")


def traded(data: StrongholdData, action: str, name: str, before: Observation, now: Observation) -> int:
    """The units of one trade between two samples, or 0.

    Deliveries and meals move the stock too, and a month's taxes the gold, so neither alone is proof.
    """
    gold = _change(before.gold, now.gold)
    if gold is None:
        return 0
    other_goods = _stock_changes(data, before, now)
    stock = other_goods.pop(name, 0)
    taxes = {0, before.town.tax_amount or 0, now.town.tax_amount or 0}
    if action == "buy":
        steps, price = [data.buy_step], data.goods[name].buy
    else:  # Any size of sale, since a delivery may take the stock over a threshold just before the click.
        sales = [data.sell_step(before.stock(name) or 0), *(step for _, step in data.sell_steps)]
        steps, price = [-step for step in sales], data.goods[name].sell
    paid_for = [step for step in steps if gold + step * price in taxes]
    is_at_another_price = stock in steps and not paid_for and gold not in taxes
    if stock in paid_for or is_at_another_price:
        return abs(stock)
    for step in paid_for:
        stock_agrees = stock * step > 0
        nothing_else_explains_it = gold not in taxes and step not in other_goods.values()
        if stock_agrees or nothing_else_explains_it:
            return abs(step)
    return 0


def _stock_changes(data: StrongholdData, before: Observation, now: Observation) -> dict[str, int]:
    changes = {name: _change(before.stock(name), now.stock(name)) for name in data.goods}
    return {name: change for name, change in changes.items() if change}


def _change(before: int | None, now: int | None) -> int | None:
    return None if before is None or now is None else now - before


TOOLS = (set_tax, set_rations, trade)
