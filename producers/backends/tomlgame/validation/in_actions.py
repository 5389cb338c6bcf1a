"""Mistakes in whatever sends input: steps, tools and reflexes."""

import json
from collections.abc import Iterable

import msgspec

from longplay.producers.backends.desktop.keys import Chord, KeyPolicy
from longplay.producers.backends.tomlgame.actions import annotation_of, tool_of
from longplay.producers.backends.tomlgame.definition import ActionEntry, ReflexEntry, StepEntry, ToolEntry
from longplay.producers.backends.tomlgame.expressions import names_in, slots, wording
from longplay.producers.backends.tomlgame.steps import expressions_of, flattened
from longplay.producers.backends.tomlgame.validation.proof import (
    FileChecker,
    among,
    at,
    declared,
    no_circle,
    require,
)
from longplay.producers.game import HARNESS_TOOLS, Result
from longplay.schemas.errors import UsageError


def check_input(proof: FileChecker) -> None:
    limits = proof.file.input
    with at("input.keys"):
        for key in limits.keys:
            KeyPolicy().check(Chord.parse(key), trusted=True)
    for x1, y1, x2, y2 in limits.areas:
        require(
            x1 <= x2 and y1 <= y2, "input.areas", "holds an empty area. Write [left, top, right, bottom]."
        )
    for name, steps in proof.file.routines.items():
        require(not any(step.do for step in steps), f"routines.{name}", "uses `do`. Write those steps out.")


def check_steps(
    proof: FileChecker, key: str, steps: Iterable[StepEntry], names: set[str], trusted: bool = True
) -> None:
    for number, step in enumerate(steps):
        check_step(proof, f"{key}[{number}]", step, names, trusted)


def check_step(proof: FileChecker, key: str, outer: StepEntry, names: set[str], trusted: bool = True) -> None:
    among(f"{key}.do", "routine", [outer.do], proof.file.routines)
    for step in flattened([outer], proof.file.routines):
        _step(proof, key + ("" if step is outer else f" (routines.{outer.do})"), step, names, trusted)


def _step(proof: FileChecker, place: str, step: StepEntry, names: set[str], trusted: bool) -> None:
    gestures = sum(bool(part) for part in (step.click, step.drag, step.key, step.type, step.do))
    require(gestures < 2, place, "has more than one gesture. Give each a step of its own.")
    require(
        gestures or (step.expect is not None and step.until is None),
        place,
        "does nothing. Give `click`, `drag`, `key`, `type`, `do` or `expect`.",
    )
    for key, part in expressions_of(step):
        proof.expressions(f"{place}.{key}", [part], names)
    limits = proof.file.input
    allowed = [*map(Chord.parse, limits.keys), *map(Chord.typing, limits.typeable)]
    for letter in "" if trusted else wording(step.type or ""):
        require(
            Chord.typing(letter) in allowed, f"{place}.type", f"has {letter!r}. Add it to `input.typeable`."
        )
    if step.key and not slots(step.key):
        with at(f"{place}.key"):
            KeyPolicy().check(chord := Chord.parse(step.key), trusted=True)
        require(trusted or chord in allowed, f"{place}.key", "is not an allowed key. Add it to `input.keys`.")


def check_tool(proof: FileChecker, name: str, tool: ToolEntry, names: set[str]) -> None:
    key, tools = f"tools.{name}", proof.file.tools
    declared("tools", [name], {"observe", "wait", *HARNESS_TOOLS, *proof.file.input.raw})
    for argument_name, argument in tool.arguments.items():
        require(
            argument.default is None or not argument.optional,
            f"{key}.arguments.{argument_name}",
            "is `optional` and has a `default`. Keep one.",
        )
        try:
            kind = annotation_of(argument)
            msgspec.json.Decoder(kind)
            for value in (argument.default, argument.min, argument.max):
                if value is not None:
                    msgspec.convert(value, kind)
        except (TypeError, ValueError) as error:
            raise UsageError(f"`{key}.arguments.{argument_name}`: {error}. Make its keys agree.") from None
    names = _action(proof, key, tool, declared(f"{key}.arguments", tool.arguments, names))
    if tool.example is not None and isinstance(
        bad := tool_of(name, tool).parse(json.dumps(tool.example)), Result
    ):
        raise UsageError(f"`{key}.example`: {bad.text}. Make it fit `arguments`.")
    proof.expressions(f"{key}.stands", [tool.stands], names)
    for first in tool.first:
        among(f"{key}.first", "tool", [first.tool], tools)
        among(f"{key}.first", "argument", first.arguments, tools[first.tool].arguments)
        proof.expressions(f"{key}.first", [first.when, *first.arguments.values()], names)


def check_reflex(proof: FileChecker, name: str, reflex: ReflexEntry, names: set[str]) -> None:
    key = f"reflexes.{name}"
    require(reflex.phase, key, "has no `phase`. Name the one in which it is safe to act.")
    proof.expressions(f"{key}.when", [reflex.when], _action(proof, key, reflex, names))


def _action(proof: FileChecker, key: str, action: ActionEntry, names: set[str]) -> set[str]:
    """Returns the names that its expressions may use."""
    names = declared(f"{key}.let", action.let, names)
    among(f"{key}.phase", "phase", [action.phase], proof.file.phases)
    among(f"{key}.cost", "stat", action.cost, proof.file.stats)
    require(
        action.confirm is not None or not action.steps,
        key,
        "has no `confirm`. Add a condition that shows its effect.",
    )
    for name, part in action.let.items():
        proof.expressions(f"{key}.let.{name}", [part], names)
    no_circle(f"{key}.let", {name: names_in(part) for name, part in action.let.items()})
    proof.expressions(f"{key}.cost", action.cost.values(), names)
    for number, check in enumerate(action.checks):
        proof.expressions(f"{key}.checks[{number}]", [check.that, *slots(check.otherwise)], names)
    later = names | {"before"}
    check_steps(proof, f"{key}.steps", action.steps, later, trusted=False)
    check_steps(proof, f"{key}.undo", action.undo, later, trusted=False)
    for name, condition in {
        "while": action.while_,
        "confirm": action.confirm,
        "partly": action.partly,
    }.items():
        proof.expressions(f"{key}.{name}", [condition], later)
    require(
        action.confirm is None or names_in(action.confirm) - {"before", *proof.file.constants},
        f"{key}.confirm",
        "reads nothing of the game, so it proves nothing. Use a field that shows the effect.",
    )
    proof.expressions(f"{key}.text", slots(action.text), later)
    proof.expressions(f"{key}.failure", slots(action.failure), later)
    return names
