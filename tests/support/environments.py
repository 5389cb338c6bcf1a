"""Playing an environment's session by hand, and checking its log."""

import asyncio
import contextlib
import json
from pathlib import Path

from longplay.producers.game import Launch, Result
from longplay.replay.steps import StepReplay
from stand_ins.toy_cliff import CliffGame
from support.runs import calls


def walk(times):
    return calls(("repeat", {"action": "walk", "times": times}))


def replayed(events, game=None):
    """The problem that `verify` finds, and how many steps it compared."""
    replay = StepReplay(next(event.data for event in events if event.kind == "run.started"))
    for event in events:
        replay.take(event)
    problem = replay.problem or asyncio.run(replay.difference(lambda name: game or CliffGame()))
    return problem, replay.compared


@contextlib.contextmanager
def opened(game, seed=1, **launch):
    """Gives a session, and a function that calls one of its tools."""
    tools = {tool.name: tool for tool in game.tools}

    def call(name, **arguments):
        parsed = tools[name].parse(json.dumps(arguments))
        return parsed if isinstance(parsed, Result) else tools[name].call(session, parsed)

    with contextlib.closing(
        game.open(Launch(game.describe().scenarios[0], seed, Path(), **launch))
    ) as session:
        yield session, call
