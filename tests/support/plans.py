"""Plans for the toy farm, and readings of it."""

import msgspec

from longplay.producers.game import Reading
from longplay.producers.host.assists.plans import Plan
from stand_ins.toy_farm import FarmGame

TOOLS = {tool.name: tool for tool in FarmGame.tools}


def plant(plot, **more):
    return {"tool": "plant", "arguments": {"plot": plot}, **more}


WEEDING = {
    "for_each": "state.plots",
    "when": [{"path": "item.weedy", "op": "=", "value": True}],
    "tool": "weed",
    "arguments": {"plot": "item.plot"},
}


def reading(clock=0, gold=0, weedy=False, plants=()):
    state = {"plants": list(plants), "rafts": [], "plots": [{"plot": 2, "weedy": weedy}], "sky": "blue"}
    return Reading({"gold": gold}, state, clock)


def parsed(**plan):
    return msgspec.convert({"seconds": 1000} | plan, Plan)
