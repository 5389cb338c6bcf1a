"""The tools and reflexes that a file describes: checks, then input, then a check of the effect."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from longplay.broker.system.polling import poll
from longplay.producers import game
from longplay.producers.backends.desktop import raw
from longplay.producers.backends.fields.reader import Values
from longplay.producers.backends.fields.templates import fill, slots
from longplay.producers.backends.tomlgame import definition as shape
from longplay.producers.backends.tomlgame.definition import ActionEntry, Argument, ToolEntry
from longplay.producers.backends.tomlgame.looks import whole_numbers
from longplay.producers.backends.tomlgame.session import FieldReading, TomlSession
from longplay.producers.backends.tomlgame.steps import POLL_SECONDS, StepRunner, refusal
from longplay.producers.game import Arguments, InputBlockedError, Reading, Result, Tool, ToolError
from longplay.schemas.expressions import Expression, UnknownError, attempt, earlier_names

_TYPES = {"integer": int, "number": float, "text": str, "boolean": bool}
_LONGEST_TEXT = 200


def tools_of(definition: shape.Definition) -> list[Tool]:
    """The file's own tools, and the plain click, drag and key that it allows."""
    limits = definition.input
    note = (limits.area_description or "Only the play area is allowed.") if limits.areas else ""
    pointing = [
        raw.restricted(tool, limits.buttons, note) for tool in (raw.click, raw.drag) if limits.buttons
    ]
    purpose = limits.key_description or "Press one key."
    key = raw.key_tool(definition.key_policy(), purpose, bool(limits.key_needs_vision))
    plain = [_kept_to_areas(tool, limits) for tool in (*pointing, key) if tool.name in limits.raw]
    return [tool_of(name, entry) for name, entry in definition.tools.items()] + plain


def annotation_of(argument: Argument) -> Any:
    """The type of a tool's argument, with its limits."""
    if argument.choices:
        return Annotated[Literal[argument.choices], Meta(description=argument.description)]
    limits = Meta(ge=argument.min, le=argument.max, description=argument.description)
    longest = Meta(max_length=_LONGEST_TEXT if argument.type == "text" else None)
    return Annotated[_TYPES[argument.type], limits, longest]


def _member(name: str, argument: Argument) -> tuple[str, Any, Any]:
    """An argument as a struct's field: its name, type and default."""
    if argument.optional:
        return name, annotation_of(argument) | None, None
    return name, annotation_of(argument), msgspec.NODEFAULT if argument.default is None else argument.default


def tool_of(name: str, entry: ToolEntry) -> Tool:
    members = [_member(key, argument) for key, argument in entry.arguments.items()]
    arguments: Any = msgspec.defstruct(
        name, members, bases=(Arguments,), namespace={"__doc__": entry.description}, frozen=True, kw_only=True
    )

    def run(session: TomlSession, given: Arguments) -> Result:
        result = _ActionRun(session, entry, msgspec.structs.asdict(given)).run()
        if entry.observes and result.status in ("ok", "partial"):  # Otherwise the harness looks.
            return replace(result, text=f"{result.text}\n{session.observe().text}", picture=True)
        return result

    def precheck(reading: Reading, given: Arguments) -> game.Precheck:
        return _precheck(entry, _values(reading).beside(msgspec.structs.asdict(given), entry.let))

    effect: Literal["acts", "reads"] = "acts" if entry.steps else "reads"
    return Tool(name, arguments, run, effect, entry.observes, precheck=precheck, view=entry.view or "full")


def reflex_of(name: str, entry: shape.ReflexEntry) -> game.Reflex:
    def is_due(reading: Reading) -> bool:
        values = _values(reading).beside({}, entry.let)
        return bool(attempt(entry.when, values)) and not any(_obstacles(entry, values))

    assert entry.phase
    return game.Reflex(name, entry.phase, is_due, lambda session: _ActionRun(session, entry, {}).run())


def _values(reading: Reading) -> Values:
    assert isinstance(reading, FieldReading) and reading.values
    return reading.values


def _precheck(entry: ToolEntry, values: Values) -> game.Precheck:
    """What a plan's executor is told about a call of this tool."""
    stands = attempt(entry.stands, values)
    due = (first for first in entry.first if attempt(first.when, values))
    calls = ((first.tool, {k: attempt(v, values) for k, v in first.arguments.items()}) for first in due)
    return game.Precheck(
        lacks=next((lacks for lacks, _ in _obstacles(entry, values)), ""),
        stands=None if stands is None else bool(stands),
        first=next(calls, None),
    )


def _obstacles(action: ActionEntry, values: Values) -> Iterator[tuple[str, ToolError]]:
    """Each reason to refuse, with what time may bring to lift it. Those that time cannot lift come first."""
    for check in sorted(action.checks, key=lambda check: bool(check.lacks)):
        if not attempt(check.that, values):
            yield check.lacks, ToolError("refused", fill(check.otherwise, values), check.remedy)
    for stat, amount in action.cost.items():
        price, held = attempt(amount, values), values.get(stat)
        if price is None or held is None:
            yield "", refusal(f"Its cost, or the {stat} to pay it with, is unknown.")
        elif held < price:
            text = f"Not enough {stat}: that takes {price:g}, and you have {held:g}."
            yield stat, ToolError("refused", text, f"Wait for more {stat}, or choose something cheaper.")


class _ActionRun:
    """One call of a tool, or one firing of a reflex."""

    def __init__(self, session: TomlSession, action: ActionEntry, arguments: Mapping[str, Any]) -> None:
        self._session, self._action, self._arguments = session, action, dict(arguments)

    def run(self) -> Result:
        """Checks, acts and confirms. A refusal before any input is raised as a ToolError."""
        action = self._action
        self._check_start()
        runner = self._runner(self._require_going_on)
        try:
            runner.run(action.steps)
        except (ToolError, InputBlockedError) as error:
            if not runner.has_sent:
                raise
            is_blocked = isinstance(error, InputBlockedError)
            return self._give_up(f" An input was not sent. {error}" if is_blocked else f" {error}")
        if action.confirm is not None and not self._shows(action.confirm):
            if not poll(lambda: self._shows(action.confirm), action.seconds, POLL_SECONDS):
                return self._give_up("")
            self._session.settler.settle()  # It began to change only after its screen had seemed at rest.
        return Result("ok", fill(action.text, self._look()))

    def _check_start(self) -> None:
        """Notes the values for `before`, and raises ToolError if the action must not begin."""
        if self._action.steps:
            self._session.dismiss_popups()
        start = self._look()
        self._arguments["before"] = {name: start.get(name) for name in earlier_names(self._expressions())}
        if not self._session.is_valid(start):
            raise refusal("The game's state is unknown just now.")
        if self._action.steps:
            self._require_phase(start)
        for _, error in _obstacles(self._action, start):
            raise error

    def _runner(self, guard: Callable[[Values], None]) -> StepRunner:
        session = self._session
        return StepRunner(
            session.controls, session.definition, self._look, False, self._action.seconds, guard
        )

    def _look(self) -> Values:
        return self._session.fields().beside(self._arguments, self._action.let)

    def _shows(self, condition: Expression | None) -> bool:
        values = self._look()
        return self._session.is_valid(values) and bool(attempt(condition, values))

    def _require_phase(self, values: Values) -> None:
        if self._session.is_over(values):
            raise refusal("The game is over.")
        if wanted := self._action.phase:
            phase = self._session.phase(values)
            if phase != wanted:
                raise refusal(f"That works only in the phase {wanted}, and the game is in {phase or 'none'}.")

    def _require_going_on(self, values: Values) -> None:
        self._require_phase(values)
        if self._action.while_ is not None and not attempt(self._action.while_, values):
            raise refusal("The game moved on before it was done.")

    def _give_up(self, why: str) -> Result:
        """Undoes what was sent, and returns the failure."""
        action = self._action
        status: Literal["partial", "failed"] = "partial" if self._shows(action.partly) else "failed"
        text = fill(action.failure, self._look()) + why
        try:
            self._runner(self._require_phase).run(action.undo)
        except (ToolError, InputBlockedError) as error:
            text += f" It could not be undone. {error}"
        return Result(status, text, action.remedy, picture=True)

    def _expressions(self) -> Iterator[Expression]:
        action, routines = self._action, self._session.definition.routines
        for outer in (*action.steps, *action.undo):
            for step in (outer, *routines.get(outer.do or "", ())):
                yield from (part for _, part in step.expressions())
        yield from (part for part in (action.while_, action.confirm, action.partly) if part is not None)
        yield from (*slots(action.text), *slots(action.failure))


def _known_areas(limits: shape.InputEntry, values: Values) -> Iterator[list[int]]:
    for area in limits.areas:
        with contextlib.suppress(UnknownError):
            yield whole_numbers(area, values)


def _kept_to_areas(tool: Tool, limits: shape.InputEntry) -> Tool:
    """A plain click, drag or key, kept to the file's areas."""

    def run(session: TomlSession, gesture: Any) -> Result:
        session.dismiss_popups()
        values = session.fields()
        if session.is_over(values):
            return Result("refused", "The game is over.", "Nothing more can be played.")
        areas = list(_known_areas(limits, values))
        places = [getattr(gesture, name) for name in tool.pixels]
        for x, y in zip(places[::2], places[1::2], strict=True):
            if limits.areas and not areas:
                return Result("refused", "The play area cannot be found just now.", "Look, and try again.")
            if areas and not any(x1 <= x <= x2 and y1 <= y <= y2 for x1, y1, x2, y2 in areas):
                remedy = limits.area_description or "Keep to the play area."
                return Result("refused", "That part of the window is not allowed.", remedy)
        return tool.run(session, gesture)

    return replace(tool, run=run)
