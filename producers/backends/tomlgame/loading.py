"""Reading a game's file. A mistake names the key and the fix."""

import codecs
import contextlib
import graphlib
import keyword
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from longplay.producers.backends.desktop.keys import Chord, KeyPolicy
from longplay.producers.backends.desktop.signature import Signature
from longplay.producers.backends.tomlgame import definition as shape
from longplay.producers.backends.tomlgame import expressions
from longplay.producers.backends.tomlgame.actions import annotation_of
from longplay.producers.backends.tomlgame.definition import Action, Definition, Field, Step, ToolEntry
from longplay.producers.backends.tomlgame.expressions import Expression, names_in, slots
from longplay.producers.backends.tomlgame.steps import expressions_of, flattened
from longplay.schemas import tomlfile
from longplay.schemas.errors import LongplayError, UsageError, unknown
from longplay.schemas.rules import Rules

_NAMED: dict[str, Any] = {
    "fields": Field,
    "record": Field,
    "tools": ToolEntry,
    "arguments": shape.Argument,
    "reflexes": shape.ReflexEntry,
    "options": shape.Option,
    "routines": tuple[Step, ...],
}
_HOST_TOOLS = ("observe", "wait")


def read_table(path: Path) -> dict[str, Any]:
    try:
        return tomlfile.parse(path.read_bytes(), dict, str(path))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the file's path.") from None


def read_definition(path: Path) -> Definition:
    table = read_table(path)
    if "format" not in table:  # The version first: a later format's new keys are not mistakes.
        raise UsageError(f"{path} has no `format`. A game's file starts with `format = {shape.FORMAT}`.")
    if isinstance(table["format"], int) and table["format"] != shape.FORMAT:
        raise UsageError(
            f"{path} has format {table['format']}. Upgrade Longplay, or write format {shape.FORMAT}."
        )
    _convert_entries(table, path, "")
    definition = tomlfile.convert(table, Definition, str(path))
    try:
        _Checker(definition).check()
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return definition


def _convert_entries(table: dict[str, Any], path: Path, prefix: str) -> None:
    """Each named entry alone, since an error from the whole file would not say which of them it is in."""
    for key, kind in _NAMED.items():
        for name, entry in table[key].items() if isinstance(table.get(key), dict) else ():
            if isinstance(entry, dict):
                _convert_entries(entry, path, f"{prefix}{key}.{name}.")
            tomlfile.convert(entry, kind, f"{path}: `{prefix}{key}.{name}`")


def key_policy(limits: shape.Input) -> KeyPolicy:
    return KeyPolicy(limits.keys, limits.typeable, limits.forbidden_words)


def record_members(definition: Definition) -> set[str]:
    """Every name that may follow a dot."""

    def within(value: Any) -> Iterator[str]:
        value = value.record if isinstance(value, Field) else value
        yield from value if isinstance(value, dict) else ()
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from within(item)

    return {"index", *within([*definition.fields.values(), *definition.constants.values()])}


@contextlib.contextmanager
def _at(key: str) -> Iterator[None]:
    try:
        yield
    except LongplayError as error:
        raise UsageError(f"`{key}`: {error}") from None


def _require(holds: object, key: str, problem: str) -> None:
    if not holds:
        raise UsageError(f"`{key}` {problem}")


def _among(key: str, what: str, names: Iterable[str | None], known: Collection[str]) -> None:
    for name in names:
        if name is not None and name not in known:
            raise UsageError(f"`{key}`: {unknown(what, name, known)}")


def _no_circle(key: str, needs: Mapping[str, Iterable[str]]) -> None:
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        circle = " needs ".join(error.args[1][::-1])
        raise UsageError(f"`{key}` go in a circle: {circle}. Change one of them.") from None


class _Checker:
    """Finds the mistakes that types cannot show."""

    def __init__(self, definition: Definition) -> None:
        self.file = definition
        self.members = record_members(definition)
        self.names = {"attached", *(["seed"] if definition.seed is not None else [])}
        self.used: set[str] = set()

    def check(self) -> None:
        file = self.file
        values = {name for task in file.scenarios for name in task.values}
        for key, names in (
            ("constants", file.constants),
            ("options", file.options),
            ("scenarios.values", values),
        ):
            self.names = self.declared(key, names, self.names)
        self.program()
        self.names = self.declared("fields", file.fields, self.names)
        self.fields()
        self.input()
        self.routines()
        self.steps("start", file.start, self.names)
        _require(
            file.seed is None or "seed" in self.used,
            "seed",
            "never reaches the game. Put {seed} in `program.arguments` or in a `start` step.",
        )
        self.scoring(values)
        self.time()
        conditions = {"valid": file.valid, "game_over": file.game_over, "warning": file.warning}
        for key, condition in (conditions | {f"phases.{k}": v for k, v in file.phases.items()}).items():
            self.expressions(key, [condition], self.names)
        for number, popup in enumerate(file.popups):
            self.expressions(f"popups[{number}].when", [popup.when], self.names)
            self.steps(f"popups[{number}].steps", popup.steps, self.names)
        for name, tool in file.tools.items():
            self.tool(name, tool)
        for name, reflex in file.reflexes.items():
            _require(
                reflex.phase, f"reflexes.{name}", "has no `phase`. Name the one in which it is safe to act."
            )
            self.expressions(
                f"reflexes.{name}.when", [reflex.when], self.action(f"reflexes.{name}", reflex, self.names)
            )
        tomlfile.convert(file.rules, Rules, "[rules]")

    def declared(self, key: str, new: Iterable[str], names: set[str]) -> set[str]:
        for name in new:
            is_plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
            _require(
                is_plain,
                f"{key}.{name}",
                "cannot be used in an expression. Rename it, with letters, digits and _.",
            )
            _require(
                name not in names | expressions.RESERVED,
                f"{key}.{name}",
                "has a name that is taken. Rename it.",
            )
        return names | set(new)

    def expressions(self, key: str, parts: Iterable[Expression | None], names: Collection[str]) -> None:
        with _at(key):
            for part in parts:
                if part is not None:
                    expressions.check(part, names, self.members)
                    self.used |= names_in(part)

    def program(self) -> None:
        program, names = self.file.program, self.names | {"here", "folder"}
        _require(program.path, "program.path", "is missing. Give the game's executable.")
        for name in self.file.options:
            _require(
                name not in shape.Installation.__struct_fields__,
                f"options.{name}",
                "has a name that is taken. Rename it.",
            )
        arguments = [*program.arguments, *(part for task in self.file.scenarios for part in task.arguments)]
        for key, templates in (
            ("arguments", arguments),
            ("program.environment", program.environment.values()),
        ):
            self.expressions(key, [part for template in templates for part in slots(template)], names)

    def fields(self) -> None:
        fields = self.file.fields
        for name, field in fields.items():
            key = f"fields.{name}"
            self.field(key, field, self.names)
            _among(
                f"{key}.within",
                "pointer field",
                [field.within],
                [k for k, v in fields.items() if v.type == "pointer"],
            )
            is_fixed = field.value is None and not (field.symbol or field.signature or field.within)
            _require(
                self.file.program.builds or not is_fixed,
                key,
                "is at an offset, which holds for one build alone. List that build under [program.builds].",
            )
        _no_circle("fields", {name: _needs(field) for name, field in fields.items()})

    def field(self, key: str, field: Field, names: set[str]) -> None:
        if field.value is not None:
            _require(
                field == Field(value=field.value, names=field.names),
                key,
                "has a `value`, so it is not in memory. Remove every other key but `names`.",
            )
            return self.expressions(f"{key}.value", [field.value], names)
        roots = [root for root in (field.symbol, field.signature, field.within) if root]
        _require(len(roots) < 2, key, "has more than one of `symbol`, `signature` and `within`. Keep one.")
        _require(
            roots or field.offset is not None,
            key,
            "has no place. Give `offset`, `symbol`, `signature` or `value`.",
        )
        _require(
            not (field.module and (field.symbol or field.within)),
            key,
            "has a `module`, which goes only with an `offset` or a `signature`. Remove it.",
        )
        _require(
            field.signature or field.operand is None, key, "has an `operand` and no `signature`. Add one."
        )
        _require(
            field.operand is not None or not field.instruction,
            key,
            "has an `instruction` and no `operand`. Add one.",
        )
        is_list = field.count is not None
        _require(
            field.size or not (is_list and (field.record or field.type == "string")),
            key,
            "needs the `size` of one item, in bytes. Add it.",
        )
        _require(
            field.keep is None or (field.record and isinstance(field.count, int | str)),
            key,
            "has `keep`, which needs a `record` and one `count`. Add them.",
        )
        if field.signature:
            with _at(f"{key}.signature"):
                Signature.parse(field.signature)
        try:
            b"a\0\0\0".decode(codecs.lookup(field.encoding).name, "replace")
        except (LookupError, ValueError):
            raise UsageError(f"`{key}.encoding` is unknown. Use one such as utf-8 or cp1252.") from None
        self.expressions(f"{key}.count", [field.count] if isinstance(field.count, str) else [], names)
        for name, member in field.record.items():
            is_placed = not (member.symbol or member.signature or member.within or member.module)
            _require(
                is_placed,
                f"{key}.record.{name}",
                "is part of a record. Place it with `offset` and `chain` alone.",
            )
            self.field(f"{key}.record.{name}", member, names)
            names = names | {name}
        return self.expressions(f"{key}.keep", [field.keep], names | {"index"})

    def input(self) -> None:
        limits = self.file.input
        with _at("input.keys"):
            for key in limits.keys:
                key_policy(limits).check(Chord.parse(key))
        for x1, y1, x2, y2 in limits.areas:
            _require(
                x1 <= x2 and y1 <= y2, "input.areas", "holds an empty area. Write [left, top, right, bottom]."
            )

    def routines(self) -> None:
        for name, steps in self.file.routines.items():
            _require(
                not any(step.do for step in steps), f"routines.{name}", "uses `do`. Write those steps out."
            )

    def steps(self, key: str, steps: Iterable[Step], names: set[str], trusted: bool = True) -> None:
        for number, outer in enumerate(steps):
            _among(f"{key}[{number}].do", "routine", [outer.do], self.file.routines)
            for step in flattened([outer], self.file.routines):
                place = f"{key}[{number}]" + ("" if step is outer else f" (routines.{outer.do})")
                gestures = sum(bool(part) for part in (step.click, step.drag, step.key, step.type, step.do))
                _require(gestures < 2, place, "has more than one gesture. Give each a step of its own.")
                _require(
                    gestures or (step.expect is not None and step.until is None),
                    place,
                    "does nothing. Give `click`, `drag`, `key`, `type`, `do` or `expect`.",
                )
                for part_key, part in expressions_of(step):
                    self.expressions(f"{place}.{part_key}", [part], names)
                if step.key and not slots(step.key):
                    with _at(f"{place}.key"):
                        key_policy(self.file.input).check(chord := Chord.parse(step.key), trusted=True)
                    allowed = [
                        *map(Chord.parse, self.file.input.keys),
                        *map(Chord.typing, self.file.input.typeable),
                    ]
                    _require(
                        trusted or chord in allowed,
                        f"{place}.key",
                        "is not an allowed key. Add it to `input.keys`.",
                    )

    def scoring(self, values: set[str]) -> None:
        file = self.file
        _among("stats", "field", file.stats, file.fields)
        _among("state", "field", file.state, file.fields)
        for name in file.stats:
            field = file.fields[name]
            is_number = field.count is None and not (field.record or field.names or field.type == "string")
            _require(is_number, "stats", f"holds {name!r}, which is not a number. List it under `state`.")
        _among("resources", "stat", file.resources, file.stats)
        _among("progress", "stat", [file.progress], file.stats)
        for task in file.scenarios:
            key = f"scenarios.{task.name}"
            _require(
                sum(other.name == task.name for other in file.scenarios) == 1,
                key,
                "is there twice. Rename one.",
            )
            for name in values - set(task.values):
                raise UsageError(f"`{key}.values` lacks {name!r}, which another scenario has. Add it.")
            _require(
                file.clock or not task.game_seconds,
                f"{key}.game_seconds",
                "needs a [clock]. Add one, or give `max_turns`.",
            )
            _among("score.weights", "stat", (task.score or file.score).weights, file.stats)
            if win := task.win or file.win:
                _among("win.stat", "stat", [win.stat], file.stats)
                bounds = [bound for bound in (win.at_least, win.at_most) if bound is not None]
                _require(
                    bounds and bounds == sorted(bounds),
                    "win",
                    "can never be met. Give `at_least`, or an `at_most` that is not below it.",
                )

    def time(self) -> None:
        clock, pause = self.file.clock, self.file.pause
        _require(clock or not pause, "pause", "needs a [clock]. Add one, or remove [pause].")
        _require(
            pause or not clock, "clock", "needs a [pause]. Add one: `suspend = true` works for most games."
        )
        if not (clock and pause):
            return None
        self.expressions("clock.ticks", [clock.ticks], self.names)
        ways = sum(map(bool, (pause.key, pause.click, pause.suspend)))
        _require(ways == 1, "pause", "needs one way to pause. Give `key`, `click` or `suspend = true`.")
        if pause.suspend:
            return _require(
                pause == shape.Pause(suspend=True), "pause", "suspends the game. Remove its other keys."
            )
        _require(
            pause.paused is not None, "pause", "cannot be confirmed. Add `paused`, a condition on the fields."
        )
        self.expressions("pause.paused", [pause.paused], self.names)
        self.steps(
            "pause", [Step(click=pause.click, key=pause.key), *filter(None, [pause.resume])], self.names
        )

    def tool(self, name: str, tool: ToolEntry) -> None:
        key = f"tools.{name}"
        self.declared("tools", [name], {*_HOST_TOOLS, *self.file.input.raw})
        for argument_name, argument in tool.arguments.items():
            try:
                kind = annotation_of(argument)
                msgspec.json.Decoder(kind)
                if argument.default is not None:
                    msgspec.convert(argument.default, kind)
            except (TypeError, ValueError) as error:
                raise UsageError(
                    f"`{key}.arguments.{argument_name}`: {error}. Make its keys agree."
                ) from None
        names = self.action(key, tool, self.declared(f"{key}.arguments", tool.arguments, self.names))
        self.expressions(f"{key}.stands", [tool.stands], names)
        for first in tool.first:
            _among(f"{key}.first", "tool", [first.tool], self.file.tools)
            _among(f"{key}.first", "argument", first.arguments, self.file.tools[first.tool].arguments)
            self.expressions(f"{key}.first", [first.when, *first.arguments.values()], names)

    def action(self, key: str, action: Action, names: set[str]) -> set[str]:
        """Returns the names that its expressions may use."""
        names = self.declared(f"{key}.let", action.let, names)
        _among(f"{key}.phase", "phase", [action.phase], self.file.phases)
        _among(f"{key}.cost", "stat", action.cost, self.file.stats)
        _require(
            action.confirm is not None or not action.steps,
            key,
            "has no `confirm`. Add a condition that shows its effect.",
        )
        for name, part in action.let.items():
            self.expressions(f"{key}.let.{name}", [part], names)
        _no_circle(f"{key}.let", {name: names_in(part) for name, part in action.let.items()})
        self.expressions(f"{key}.cost", action.cost.values(), names)
        for number, check in enumerate(action.checks):
            self.expressions(f"{key}.checks[{number}]", [check.that, *slots(check.otherwise)], names)
        later = names | {"before"}
        self.steps(f"{key}.steps", action.steps, later, trusted=False)
        self.steps(f"{key}.undo", action.undo, later, trusted=False)
        for part_key, part in (
            ("while", action.while_),
            ("confirm", action.confirm),
            ("partly", action.partly),
        ):
            self.expressions(f"{key}.{part_key}", [part], later)
        self.expressions(f"{key}.text", slots(action.text), later)
        self.expressions(f"{key}.failure", slots(action.failure), later)
        return names


def _needs(field: Field) -> set[str]:
    """The names that must be known before this field can be."""
    count = field.count if isinstance(field.count, str) else 0
    inner = names_in(field.keep or 0).union(*map(_needs, field.record.values())) - set(field.record)
    return inner | names_in(field.value or 0) | names_in(count) | set(filter(None, [field.within]))
