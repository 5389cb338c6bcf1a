"""The toy with an income, plots to plant, weeds, and fruit that a reflex picks.

More switches: shop (another phase), storm (flattens plot 0), weeds (on plot 2), bare (picking does nothing).
"""

from longplay.producers.game import Arguments, Precheck, Reading, Reflex, Result, Tool
from longplay.schemas.game import Input
from stand_ins.toy_game import Toy, ToyGame

PRICE, POND, ROCK = 20, 5, 9


class Plot(Arguments, frozen=True):
    """Work one plot."""

    plot: int


class Farm(Toy):
    def __init__(self, game, launch):
        super().__init__(game, launch)
        self.plants, self.rafts, self.picked = set(), set(), 0

    def read(self):
        now = super().read()
        if self.on("storm"):
            self.plants.discard(0)
        stats = {"gold": now.stats["gold"] + int(now.clock), "fruit": int(now.clock // 10) - self.picked}
        plots = [{"plot": n, "weedy": n == 2 and self.on("weeds")} for n in range(3)]
        state = {"pid": self.pid, "plants": sorted(self.plants), "rafts": sorted(self.rafts), "plots": plots}
        phase = "shop" if self.on("shop") else "field"
        return Reading(stats, state, now.clock, now.paused, now.game_over, now.warning, phase)

    def plant(self, at):
        if at.plot == ROCK:
            return Result("refused", "That is rock.", "Plant elsewhere.")
        self.send(Input("key", detail=f"plant {at.plot}"))
        self.gold -= PRICE
        self.plants.add(at.plot)
        return Result("ok", f"Planted, with {self.read().stats['gold']} left.")

    def raft(self, at):
        self.send(Input("key", detail=f"raft {at.plot}"))
        self.rafts.add(at.plot)
        return Result("ok", "Laid.")

    def weed(self, at):
        self.send(Input("key", detail=f"weed {at.plot}"))
        (self.game.switches / "weeds").unlink()
        return Result("ok", "Weeded.")

    def pick(self):
        self.send(Input("key", detail="pick"))
        if self.on("bare"):
            return Result("failed", "Nothing came off.")
        self.picked += 1
        return Result("ok", "Picked.")


def _precheck(now, at):
    return Precheck(
        lacks="gold" if now.stats["gold"] < PRICE else "",
        stands=at.plot in now.state["plants"],
        first=("raft", {"plot": POND}) if at.plot == POND and POND not in now.state["rafts"] else None,
    )


class FarmGame(ToyGame):
    tools = (
        *ToyGame.tools,
        Tool("plant", Plot, Farm.plant, precheck=_precheck),
        Tool("raft", Plot, Farm.raft),
        Tool("weed", Plot, Farm.weed),
    )
    reflexes = (Reflex("pick", "field", lambda now: now.stats["fruit"] > 0, Farm.pick),)

    def open(self, launch):
        return Farm(self, launch)
