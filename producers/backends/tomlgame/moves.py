"""A file's closed set of moves: every call of the tools that `moves` names."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from longplay.producers.backends.desktop.keys import Chord
from longplay.producers.backends.fields.checking import mistake, require_known
from longplay.producers.backends.tomlgame.definition import Argument, Definition
from longplay.schemas.game import PlainMove

MODEL_FACING = False
_MOST_MOVES = 2000  # They are stored with each run.


def moves_of(file: Definition) -> tuple[PlainMove, ...]:
    """The moves. Raises UsageError if a tool's calls are not a small, closed set."""
    known = [*file.tools, *(name for name in file.input.raw if name == "key")]
    require_known("moves", "tool with a closed set of calls", file.moves or (), known)
    choices = {name: _choices(file, name) for name in file.moves or ()}
    count = sum(math.prod(map(len, arguments.values())) for arguments in choices.values())
    if count > _MOST_MOVES:
        raise mistake("moves", f"gives {count:,} moves. Name tools that have {_MOST_MOVES:,} at most.")
    return tuple(
        (name, dict(zip(arguments, values, strict=True)))
        for name, arguments in choices.items()
        for values in itertools.product(*arguments.values())
    )


def _choices(file: Definition, tool: str) -> dict[str, Sequence[Any]]:
    """The values of each argument of a tool. One that need not be given, and is not closed, is left out."""
    if tool not in file.tools:
        chords = [*map(Chord.parse, file.input.keys), *map(Chord.typing, file.input.typeable)]
        return {"key": list(dict.fromkeys(map(str, chords)))}
    choices = {}
    for name, argument in file.tools[tool].arguments.items():
        if values := _values(argument):
            choices[name] = values
        elif not argument.optional and argument.default is None:
            fix = "Give it `choices`, or make it an integer with `min` and `max`."
            raise mistake(
                "moves", f"names {tool!r}, whose argument `{name}` has no closed set of values. {fix}"
            )
    return choices


def _values(argument: Argument) -> Sequence[Any]:
    if argument.choices:
        return argument.choices
    if argument.type == "boolean":
        return False, True
    if argument.type == "integer" and argument.min is not None and argument.max is not None:
        return range(int(argument.min), int(argument.max) + 1)
    return ()
