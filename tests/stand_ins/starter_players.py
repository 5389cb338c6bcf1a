"""Two stand-in models for the starter suite, as a script for `ModelServer`. They take one run at a time.

`strong` plays as each game's reference does, from the text that it is sent. Others play at random.
"""

import json
import random
import re

import gymnasium
from minigrid.utils.baby_ai_bot import BabyAIBot

from longplay.producers.game import Seen
from longplay.producers.games.atari import players as atari
from longplay.producers.games.crafter import script as crafter
from stand_ins.model_server import Say

_LEVEL = "BabyAI-PutNextLocal-v0"


class StarterPlayers:
    def __init__(self, seeds):
        self._plans = dict(map(_solved, seeds))
        self._chance, self._memory = random.Random(1), {}

    def __call__(self, request):
        body, text = request.body, request.last_text
        tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in body.get("tools", ())}
        if not any(message["role"] == "assistant" for message in body["messages"]):
            self._memory = {}
        if not tools or body.get("tool_choice") == "none":
            return Say("BEGIN. I have played on as well as I could, and will go on in the same way.")
        if "controls" in tools:
            return Say("Playing.", self._breakout(request.model, text))
        actions = tools["act"]["properties"]["action"]["enum"]
        if request.model != "strong":
            return Say("Playing.", [("act", {"action": self._chance.choice(sorted(actions))})])
        if "make_wood_sword" in actions:
            return Say("Playing.", crafter.play([Seen("act", True, text)], self._memory).calls)
        plan = next((plan for mission, plan in self._plans.items() if mission in text), ["done"])
        return Say("Playing.", [("sequence", {"actions": plan})])

    def _breakout(self, model, text):
        if model != "strong":
            return [("controls", {"move": self._chance.choice(("left", "right")), "fire": True})]
        states = [line for line in re.findall(r"^\{.*\}$", text, re.M) if "paddle_x" in json.loads(line)]
        return atari.play([Seen("observe", True, state) for state in states], {}).calls


def _solved(seed):
    """A level's mission, and the actions that fulfil it."""
    with gymnasium.make(_LEVEL) as env:
        observation, _ = env.reset(seed=seed)
        bot, plan, is_over = BabyAIBot(env), [], False
        while not is_over:
            plan.append(bot.replan())
            is_over = env.step(plan[-1])[2]
    return observation["mission"], [action.name for action in plan]
