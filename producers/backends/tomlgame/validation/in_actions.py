"""Mistakes in whatever sends input: steps, tools and reflexes."""

import json
import math
from collections.abc import Iterable

import msgspec

from longplay.producers.backends.desktop.keys import Chord, KeyPolicy
from longplay.producers.backends.fields import checking
from longplay.producers.backends.fields.checking import FileChecker, mistake, require_known
from longplay.producers.backends.fields.templates import slots, wording
from longplay.producers.backends.tomlgame import definition as shape
from longplay.producers.backends.tomlgame.actions import annotation_of, tool_of
from longplay.producers.backends.tomlgame.definition import StepEntry
from longplay.producers.game import HARNESS_TOOLS, Result
from longplay.schemas.errors import UsageError
from longplay.schemas.expressions import names_in


def check_input(checker: FileChecker[shape.Definition], names: set[str]) -> None:
    file = checker.file
    for text in file.input.keys:
        _chord("input.keys", text)
    for area in file.input.areas:
        checker.expressions("input.areas", names, *area)
        left, top, right, bottom = (math.nan if isinstance(part, str) else part for part in area)
        if left > right or top > bottom:
            raise mistake("input.areas", "holds an empty area. Write [left, top, right, bottom].")
    for name, steps in file.routines.items():
        if any(step.do for step in steps):
            raise mistake(f"routines.{name}", "uses `do`. Write those steps out.")


def _chord(key: str, text: str) -> Chord:
    """The chord that a text names, unless it is one that is never sent."""
    with checking.at(key):
        chord = Chord.parse(text)
        KeyPolicy().check(chord, trusted=True)
    return chord


def check_steps(
    checker: FileChecker[shape.Definition],
    key: str,
    steps: Iterable[StepEntry],
    names: set[str],
    trusted: bool = True,
) -> None:
    for number, step in enumerate(steps):
        check_step(checker, f"{key}[{number}]", step, names, trusted)


def check_step(
    checker: FileChecker[shape.Definition], key: str, step: StepEntry, names: set[str], trusted: bool = True
) -> None:
    """Checks a step, and the routine that it names. Only a `trusted` one may go beyond the player's keys."""
    routines, limits = checker.file.routines, checker.file.input
    require_known(f"{key}.do", "routine", [step.do], routines)
    gestures = [part for part in (step.click, step.drag, step.key, step.type, step.do) if part]
    if len(gestures) > 1:
        raise mistake(key, "has more than one gesture. Give each a step of its own.")
    if not gestures and (step.expect is None or step.until is not None):
        raise mistake(key, "does nothing. Give `click`, `drag`, `key`, `type`, `do` or `expect`.")
    for name, part in step.expressions():
        checker.expressions(f"{key}.{name}", names, part)
    allowed = [*map(Chord.parse, limits.keys), *map(Chord.typing, limits.typeable)]
    for letter in wording(step.type or ""):
        if not trusted and Chord.typing(letter) not in allowed:
            raise mistake(f"{key}.type", f"has {letter!r}. Add it to `input.typeable`.")
    if step.key and not slots(step.key):
        chord = _chord(f"{key}.key", step.key)
        if not trusted and chord not in allowed:
            raise mistake(f"{key}.key", "is not an allowed key. Add it to `input.keys`.")
    for inner in routines.get(step.do or "", ()):
        check_step(checker, f"{key} (routines.{step.do})", inner, names, trusted)


def check_tool(
    checker: FileChecker[shape.Definition], name: str, tool: shape.ToolEntry, names: set[str]
) -> None:
    key, tools = f"tools.{name}", checker.file.tools
    checking.declare("tools", [name], {"observe", "wait", *HARNESS_TOOLS, *checker.file.input.raw})
    for argument_name, argument in tool.arguments.items():
        _check_argument(f"{key}.arguments.{argument_name}", argument)
    names = _check_action(checker, key, tool, checking.declare(f"{key}.arguments", tool.arguments, names))
    if tool.example is not None:
        parsed = tool_of(name, tool).parse(json.dumps(tool.example))
        if isinstance(parsed, Result):
            raise UsageError(f"`{key}.example`: {parsed.text}. Make it fit `arguments`.")
    _check_view(key, tool)
    checker.expressions(f"{key}.stands", names, tool.stands)
    for first in tool.first:
        require_known(f"{key}.first", "tool", [first.tool], tools)
        require_known(f"{key}.first", "argument", first.arguments, tools[first.tool].arguments)
        checker.expressions(f"{key}.first", names, first.when, *first.arguments.values())


def _check_view(key: str, tool: shape.ToolEntry) -> None:
    """Refuses a tool that would give its view more than that has. Its refusals reach the player in any."""
    if tool.view == "state" and tool.steps:
        raise mistake(f"{key}.view", 'is for tools that only tell the state. Use "screen" or "full".')
    if tool.view != "screen":
        return
    told = {name for check in tool.checks for slot in slots(check.otherwise) for name in names_in(slot)}
    if hidden := {*tool.cost, *told.difference(tool.arguments)}:
        fix = "Remove `cost`, and use only arguments in `otherwise`."
        raise mistake(key, f"is for the view `screen`, and a refusal would tell `{min(hidden)}`. {fix}")


def _check_argument(key: str, argument: shape.Argument) -> None:
    if argument.optional and argument.default is not None:
        raise mistake(key, "is `optional` and has a `default`. Keep one.")
    try:
        kind = annotation_of(argument)
        msgspec.json.Decoder(kind)  # It refuses limits that do not suit the type.
        for value in (argument.default, argument.min, argument.max):
            if value is not None:
                msgspec.convert(value, kind)
    except (TypeError, ValueError) as error:
        raise UsageError(f"`{key}`: {error}. Make its keys agree.") from None


def check_reflex(
    checker: FileChecker[shape.Definition], name: str, reflex: shape.ReflexEntry, names: set[str]
) -> None:
    key = f"reflexes.{name}"
    if not reflex.phase:
        raise mistake(key, "has no `phase`. Name the one in which it is safe to act.")
    names = _check_action(checker, key, reflex, names)
    checker.expressions(f"{key}.when", names, reflex.when)


def _check_action(
    checker: FileChecker[shape.Definition], key: str, action: shape.ActionEntry, names: set[str]
) -> set[str]:
    """Checks what tools and reflexes share, and returns the names with those of its `let`."""
    names = checking.declare(f"{key}.let", action.let, names)
    require_known(f"{key}.phase", "phase", [action.phase], checker.file.phases)
    require_known(f"{key}.cost", "stat", action.cost, checker.file.stats)
    if action.steps and action.confirm is None:
        raise mistake(key, "has no `confirm`. Add a condition that shows its effect.")
    for name, part in action.let.items():
        checker.expressions(f"{key}.let.{name}", names, part)
    checking.require_no_cycle(f"{key}.let", {name: names_in(part) for name, part in action.let.items()})
    checker.expressions(f"{key}.cost", names, *action.cost.values())
    for number, check in enumerate(action.checks):
        checker.expressions(f"{key}.checks[{number}]", names, check.that, *slots(check.otherwise))
    later = names | {"before"}
    check_steps(checker, f"{key}.steps", action.steps, later, trusted=False)
    check_steps(checker, f"{key}.undo", action.undo, later, trusted=False)
    checker.expressions(f"{key}.while", later, action.while_)
    checker.expressions(f"{key}.confirm", later, action.confirm)
    checker.expressions(f"{key}.partly", later, action.partly)
    if action.confirm is not None and names_in(action.confirm) <= {"before", *checker.file.constants}:
        fix = "Use a field that shows the effect."
        raise mistake(f"{key}.confirm", f"reads nothing of the game, so it proves nothing. {fix}")
    checker.expressions(f"{key}.text", later, *slots(action.text))
    checker.expressions(f"{key}.failure", later, *slots(action.failure))
    return names
