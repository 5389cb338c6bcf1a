"""Tax, rations and the market."""

from functools import partial
from typing import Annotated, Literal

from msgspec import Meta

from longplay.producers.game import Arguments, Result
from longplay.producers.games.stronghold.data import StrongholdData, an
from longplay.producers.games.stronghold.interface import TRY_AGAIN, SetbackError
from longplay.producers.games.stronghold.observation import RATIONS, Observation, fits
from longplay.producers.games.stronghold.session import StrongholdSession, encode
from longplay.producers.games.stronghold.tools.common import CUT_SHORT, Name, known, one_of, remedy_of, tool

_MOST_CLICKS = 20


class SetTax(Arguments, frozen=True):
    """Set the tax level: 0 to 2 are bribes, 3 is no tax, and 11 is the cruellest."""

    level: Annotated[int, Meta(ge=0, le=11)]


class SetRations(Arguments, frozen=True):
    """Set how much people eat."""

    rations: Literal["none", "half", "full", "extra", "double"]


class Trade(Arguments, frozen=True):
    """Buy or sell `units`, rounded up to the game's steps: it buys 5 a click, and sells 5, or 10 from a
    stock of 50, or 20 from 100. At most 20 clicks."""

    action: Literal["buy", "sell"]
    good: Name
    units: Annotated[int, Meta(ge=1, le=400)]


def _set_tax(session: StrongholdSession, asked: SetTax) -> Result:
    screen, data = session.screen, session.data
    start = level = known(screen.look().tax_index, "the tax level")
    if level != asked.level:
        screen.open_panel("HomeKeep", "keep")
    while level != asked.level:
        step = 1 if asked.level > level else -1
        screen.click(data.pixels.tax_up if step > 0 else data.pixels.tax_down)
        if not screen.until(partial(_has_tax, level + step)):
            now = screen.look().tax_index
            return Result("failed" if now == start else "partial", f"The tax level is {now}.", TRY_AGAIN)
        level += step
    gold = screen.look().town.tax_amount
    return Result(
        "ok", encode({"level": level, "popularity": data.tax_popularity[level], "gold_a_month": gold})
    )


def _has_tax(level: int, seen: Observation) -> bool:
    return seen.tax_index == level


def _set_rations(session: StrongholdSession, asked: SetRations) -> Result:
    screen, wanted = session.screen, RATIONS.index(asked.rations)
    if known((seen := screen.look()).town.rationing, "the rations") != wanted:
        _require(session, seen, "granary")
        screen.open_panel("Granary", "granary")
        screen.click(session.data.pixels.rations[wanted])
        if not screen.until(lambda now: now.town.rationing == wanted):
            raise SetbackError("failed", f"The rations did not become {asked.rations}.", TRY_AGAIN)
    return Result("ok", f"Rations are {asked.rations}.")


def _require(session: StrongholdSession, seen: Observation, name: str) -> None:
    if seen.count(session.data.buildings[name].type) == 0:
        raise SetbackError("refused", f"You have no {name}.", f"Build {an(name)} with place_near.")


def _trade(session: StrongholdSession, asked: Trade) -> Result:
    screen, data = session.screen, session.data
    name = one_of("good", asked.good, data.goods)
    good, done, clicks = data.goods[name], 0, 0
    _require(session, start := screen.look(), "marketplace")
    _require_tradable(data, asked.action, name, start)
    screen.open_panel("Market", "marketplace")
    screen.click(data.pages[good.page], data.seconds.market_page)
    screen.click(good.button, data.seconds.market_page)

    def summary() -> dict[str, object]:
        verb, price = ("bought", good.buy) if asked.action == "buy" else ("sold", good.sell)
        return {"good": name, verb: done, "for_gold": done * price}

    try:
        while done < asked.units:
            if (clicks := clicks + 1) > _MOST_CLICKS:
                raise SetbackError("failed", f"One call makes at most {_MOST_CLICKS} clicks.", "Trade again.")
            done += _click(session, asked.action, name)
    except CUT_SHORT as error:
        if not done:
            raise
        return Result("partial", encode(summary() | {"stopped": str(error)}), remedy_of(error))
    return Result("ok", encode(summary() | {"stock": (now := screen.look()).stock(name), "gold": now.gold}))


def _require_tradable(data: StrongholdData, action: str, name: str, seen: Observation) -> None:
    good, stock, gold = data.goods[name], known(seen.stock(name), f"the {name}"), known(seen.gold, "the gold")
    if action == "sell":
        if stock < (step := data.sell_step(stock)):
            raise SetbackError("refused", f"You have {stock} {name}, and a sale is {step}.", "Wait for more.")
    elif gold < (price := data.buy_step * good.buy):
        text = f"{data.buy_step} {name} cost {price} gold, and you have {gold}."
        raise SetbackError("refused", text, "Sell something, or wait for taxes.")
    elif fits(seen, name, good.store, data.buy_step) is False:
        remedy = f"Sell something, or add {an(good.store)} with place_near."
        raise SetbackError("refused", f"No {good.store} has room for {data.buy_step} more {name}.", remedy)


def _click(session: StrongholdSession, action: str, name: str) -> int:
    """The units that one click traded. One that shows no effect is never repeated."""
    screen, data = session.screen, session.data
    _require_tradable(data, action, name, before := screen.look())
    screen.click(data.pixels.buy if action == "buy" else data.pixels.sell)
    if seen := screen.until(partial(traded, data, action, name, before), data.seconds.trade):
        return traded(data, action, name, before, seen)
    now = screen.look()
    changes = {"gold": _change(before.gold, now.gold)} | _moved(data, before, now)
    text = f"The market did not {action} {name}. Meanwhile these changed: {encode(changes)}."
    raise SetbackError("failed", text, "Check the inventory before you try again.")


def traded(data: StrongholdData, action: str, name: str, before: Observation, now: Observation) -> int:
    """The units of one trade between two samples, or 0.

    Deliveries and meals move the stock too, and a month's taxes the gold, so neither alone is proof.
    """
    if before.gold is None or now.gold is None:
        return 0
    good, gold, moved = data.goods[name], now.gold - before.gold, _moved(data, before, now)
    taxes = {0, before.town.tax_amount or 0, now.town.tax_amount or 0}
    stock, is_idle = moved.pop(name, 0), gold in taxes
    # A delivery may take the stock over a threshold just before the click.
    sales = dict.fromkeys((data.sell_step(before.stock(name) or 0), *(step for _, step in data.sell_steps)))
    steps = [data.buy_step] if action == "buy" else [-step for step in sales]
    paid = [step for step in steps if gold + step * (good.buy if step > 0 else good.sell) in taxes]
    if stock in steps and (stock in paid or not (is_idle or paid)):
        return abs(stock)
    for step in paid:
        if (stock * step > 0) if is_idle else (step not in moved.values() or stock * step > 0):
            return abs(step)
    return 0


def _moved(data: StrongholdData, before: Observation, now: Observation) -> dict[str, int]:
    return {name: n for name in data.goods if (n := _change(before.stock(name), now.stock(name)))}


def _change(before: int | None, now: int | None) -> int | None:
    return None if before is None or now is None else now - before


TOOLS = (
    tool("set_tax", SetTax, _set_tax),
    tool("set_rations", SetRations, _set_rations),
    tool("trade", Trade, _trade),
)
