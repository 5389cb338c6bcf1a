"""A plan as the model writes it. Its conditions are data over the game's state, and are never run as code."""

import contextlib
import json
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from longplay.producers.game import Arguments, Reading, Result, Tool
from longplay.schemas.errors import unknown

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_MOST_PATHS = 60
_NOWHERE = object()
Reason = Annotated[str, Meta(max_length=300)]


class Condition(Arguments, frozen=True):
    path: Annotated[str, Meta(description="A stat, or state.KEY.KEY. A list compares as its length")]
    op: Literal["<", "<=", "=", "!=", ">=", ">"]
    value: float | str | bool


class PlanEntry(Arguments, frozen=True):
    tool: str
    arguments: dict[str, Any] = {}
    reason: Reason = ""
    when: Annotated[list[Condition], Meta(max_length=8, description="All must hold")] = []


class Emergency(PlanEntry, frozen=True):
    for_each: Annotated[
        str | None,
        Meta(description="A list in the state. Paths and argument values may then be item.KEY"),
    ] = None
    every: Annotated[float, Meta(gt=0, le=1e9, description="Least game seconds between the same call")] = 5


class Plan(Arguments, frozen=True):
    """Hand a plan to an executor, which plays it for up to `seconds` of game time, then reports and looks.
    It makes any emergency call whose conditions hold, and otherwise goes down the steps in order, waiting
    for each one's `when` and saving up for it. With no steps and no emergencies, it lists the paths."""

    seconds: Annotated[float, Meta(gt=0, le=1e9)]
    steps: Annotated[list[PlanEntry], Meta(max_length=200)] = []
    emergencies: Annotated[list[Emergency], Meta(max_length=20)] = []


def path_data(now: Reading) -> dict[str, Any]:
    """The data that a plan's paths lead into."""
    return {"clock": now.clock, **now.stats, "state": now.state}


def _look_up(path: str, data: Any, missing: object = None) -> Any:
    """The value at a path. None if that is unknown, and `missing` if there is no such place."""
    if isinstance(data, Mapping) and path in data:  # A stat's name may have a dot.
        return data[path]
    for key in path.split("."):
        if data is None:
            return None
        if isinstance(data, Mapping) and key in data:
            data = data[key]
        elif _is_list(data) and key.isdecimal() and len(key) < 10 and int(key) < len(data):
            data = data[int(key)]
        else:
            return missing
    return data


def unmet(conditions: Sequence[Condition], data: Mapping[str, Any]) -> str:
    """The first condition that does not hold, in words. One on an unknown value never holds."""
    for condition in conditions:
        found, wanted = _sides(condition, data)
        if not (_kind(found) == _kind(wanted) and _COMPARISONS[condition.op](found, wanted)):
            shown = f"{wanted:g}" if isinstance(wanted, float) else wanted
            return f"{condition.path} {condition.op} {shown}"
    return ""


def _sides(condition: Condition, data: Mapping[str, Any]) -> tuple[Any, Any]:
    """The two values that a condition compares. A number or a truth value may be written as a text."""
    found, wanted = _look_up(condition.path, data), condition.value
    found = len(found) if _is_list(found) else found
    return _like(found, wanted), _like(wanted, found)  # Both ways: a model can write the text "2" only as 2.


def _like(value: Any, other: object) -> Any:
    """A text as a number or a truth value, if `other` is one and the text can be read so."""
    if isinstance(value, str) and _kind(other) == "number":
        with contextlib.suppress(msgspec.ValidationError):
            return msgspec.convert(value, bool if isinstance(other, bool) else float, strict=False)
    return value


def _kind(value: object) -> str:
    if isinstance(value, str):
        return "text"
    return "number" if isinstance(value, int | float) else "record"


def triggered(rule: Emergency, data: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The arguments of each call that the rule asks for now."""
    items = [None] if rule.for_each is None else _look_up(rule.for_each, data)
    if not _is_list(items):
        return
    for item in items:
        scope = {**data, "item": item}
        if not unmet(rule.when, scope):
            yield {
                name: _look_up(value, scope) if rule.for_each and _is_item(value) else value
                for name, value in rule.arguments.items()
            }


def _is_item(value: object) -> bool:
    return isinstance(value, str) and value.partition(".")[0] == "item"


def plan_mistake(plan: Plan, tools: Mapping[str, Tool], now: Reading) -> Result | None:
    """The result of a plan that is not played: it is wrong, or it is empty and asks for the paths."""
    data = path_data(now)
    paths = f"Conditions can name: {_outline(data)}."
    if not (plan.steps or plan.emergencies):
        return Result("ok", paths)
    for kind, entries in (("Step", plan.steps), ("Emergency", plan.emergencies)):
        for number, entry in enumerate(entries, 1):
            place = f"{kind} {number}:"
            if entry.tool not in tools:
                return Result("invalid", f"{place} {unknown('tool', entry.tool, tools)}", "Use one of those.")
            if flaw := _flaw(entry, data):
                return Result("invalid", f"{place} {flaw}", paths)
            if isinstance(entry, Emergency) and entry.for_each:
                continue  # Its arguments are known only with an item.
            if isinstance(entry, Emergency) and not entry.when:
                remedy = "Give it `when`, or make it a step."
                return Result("invalid", f"{place} it has no condition.", remedy)
            parsed = tools[entry.tool].parse(json.dumps(entry.arguments))
            if isinstance(parsed, Result):
                return Result("invalid", f"{place} {parsed.text}", parsed.remedy)
    return None


def _flaw(entry: PlanEntry, data: Mapping[str, Any]) -> str | None:
    """A path that leads nowhere, or a condition that can never hold. What is unknown now is let pass."""
    paths, scopes = [condition.path for condition in entry.when], [data]
    if isinstance(entry, Emergency) and entry.for_each is not None:
        items = _look_up(entry.for_each, data, _NOWHERE)
        if not (items is None or _is_list(items)):
            return f"the path {entry.for_each[:100]!r} leads nowhere, or not to a list."
        paths += filter(_is_item, entry.arguments.values())
        scopes = [{**data, "item": item} for item in items or [None]]
    for path in paths:
        if all(_look_up(path, scope, _NOWHERE) is _NOWHERE for scope in scopes):
            return f"the path {path[:100]!r} leads nowhere."
    for condition in entry.when:
        sides = [_sides(condition, scope) for scope in scopes]
        kinds = [(_kind(found), _kind(wanted)) for found, wanted in sides if found is not None]
        if kinds and all(found != wanted for found, wanted in kinds):
            return f"{condition.path} is a {kinds[0][0]}, unlike {condition.value!r:.100}."
    return None


def _outline(data: Mapping[str, Any]) -> str:
    paths = list(_paths(data, ""))
    shown = ", ".join(paths[:_MOST_PATHS])
    return shown + ", ..." if len(paths) > _MOST_PATHS else shown


def _paths(data: Mapping[str, Any], prefix: str) -> Iterator[str]:
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from _paths(value, f"{prefix}{key}.")
        elif _is_list(value):
            keys = f" of {' '.join(value[0])}" if value and isinstance(value[0], Mapping) else ""
            yield f"{prefix}{key} (a list{keys})"
        else:
            yield f"{prefix}{key}"


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)
