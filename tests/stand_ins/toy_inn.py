"""The farm as a game that repeats, with what no save holds: its plants, a camera and unread messages."""

import json

from longplay.producers.game import Result, Tool
from stand_ins.toy_farm import Farm, FarmGame, Plot


class Inn(Farm):
    def __init__(self, game, launch):
        super().__init__(game, launch)
        self.camera = 0

    def look_at(self, at):
        self.camera = at.plot
        self.inbox.add(f"A crow left plot {at.plot}.")
        return Result("ok", "Moved.")

    def observe(self):
        now = self.read()
        seen = {"camera": self.camera, "plants": now.state["plants"], "messages": self.inbox.take().lines()}
        return Result("ok", json.dumps(seen | now.stats))

    def advance(self, to, stop):
        """Runs by whole seconds, so that a wait ends early at the same place under any load."""
        while self.clock < to and not stop():
            self.on("")
            self.clock = min(to, self.clock // 1 + 1)


class InnGame(FarmGame):
    tools = (*FarmGame.tools, Tool("look_at", Plot, Inn.look_at, "reads"))

    def configured(self, options):
        return InnGame(**options)

    def open(self, launch):
        return Inn(self, launch)


GAME = InnGame()
