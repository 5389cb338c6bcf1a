"""The toy with messages: a crier who speaks on the game's clock, and a miner who speaks at each dig."""

import json

from longplay.producers.game import Arguments, Reflex, Result, Tool
from longplay.producers.messages import Inbox
from stand_ins.toy_game import Dig, Toy, ToyGame

CRIES = {0.5: "Dawn.", 12: "Rain.", 14: "Sun.", 32: "Rain."}  # Each is on display for one game second.


class Shout(Arguments, frozen=True):
    """Shout, look, and then break."""


class Crier(Toy):
    def __init__(self, game, launch):
        super().__init__(game, launch)
        self.inbox = Inbox()

    def tick(self):
        with self.lock:
            before, now = self.clock, super().tick()
            for moment, text in CRIES.items():
                if before < moment <= now:
                    self.announce(text, moment)
            return now

    def announce(self, text, moment):
        self.inbox.add(text, moment)

    def showing(self):
        now = self.tick()
        return [text for moment, text in CRIES.items() if moment <= now < moment + 1]

    def read(self):
        now = super().read()
        return type(now)(now.stats, now.state, now.clock, now.paused, phase="playing")

    def heard(self):
        return self.inbox.take().lines()

    def observe(self):
        return Result("ok", json.dumps({"clock": self.tick(), "messages": self.heard()}), picture=True)

    def dig_and_look(self, dig):
        self.dig(dig)
        self.inbox.add(f"Struck {dig.mark}.", self.clock)
        return self.observe()

    def shout(self, _):
        self.inbox.add("Echo.", self.clock)
        self.observe()
        raise ZeroDivisionError


class CrierGame(ToyGame):
    session = Crier
    tools = (Tool("dig", Dig, Crier.dig_and_look, observes=True), Tool("shout", Shout, Crier.shout))
    reflexes = (
        Reflex(
            "glean", "playing", lambda now: now.stats["gold"] == 7, lambda toy: toy.dig_and_look(Dig("tin"))
        ),
    )

    def open(self, launch):
        return self.session(self, launch)
