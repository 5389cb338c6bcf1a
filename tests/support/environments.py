"""Playing an environment's session by hand."""

import contextlib
import json
from pathlib import Path

from longplay.producers.game import Launch, Result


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
