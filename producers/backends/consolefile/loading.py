"""Reading a console game's file, and finding the mistakes that its types cannot show."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from longplay.producers.backends import game_file
from longplay.producers.backends.consolefile.definition import (
    MOST_FRAMES,
    ConsoleScenario,
    Definition,
    Field,
    StepEntry,
    buttons_of,
)
from longplay.producers.backends.emulator.buttons import impossible
from longplay.producers.backends.emulator.consoles import CONSOLES, Console
from longplay.producers.backends.fields import checking, integers, loading, validation
from longplay.producers.backends.fields.checking import FileChecker, mistake, require_known
from longplay.producers.backends.fields.definition import MemoryField
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError
from longplay.schemas.expressions import names_in
from longplay.schemas.rules import Rules

MODEL_FACING = False
_TABLES: dict[str, type] = {
    "fields": dict,
    "checks": dict,
    "score": game_file.ScoreEntry,
    "win": game_file.WinEntry,
    "scenarios": ConsoleScenario,
}
_NAMED = {"fields": Field, "record": Field, "checks": tuple[StepEntry, ...]}
_DESKTOP_KEYS = ("symbol", "signature", "module", "operand", "instruction")


def read_definition(path: Path) -> Definition:
    """A console game's file, parsed and checked. Raises UsageError at the first mistake."""
    table = game_file.read(path, "Check the file's path.")
    game_file.require_format(table, path, "A game's file")
    loading.refuse_strays(table, path, Definition, _TABLES)
    loading.convert_entries(table, path, _NAMED)
    file = tomlfile.convert(table, Definition, str(path))
    try:
        _check(file)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return file


def _check(file: Definition) -> None:
    require_known("console", "console", [file.console], CONSOLES)
    for text in file.hashes:
        if not re.fullmatch(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", text):
            raise mistake("hashes", f"holds {text!r}. Give a whole SHA-256 or SHA-1, in hexadecimal.")
    require_known("buttons", "button", file.buttons or (), CONSOLES[file.console].buttons)
    for chord in file.forbidden:
        _check_chord("forbidden", chord, CONSOLES[file.console])
    checker = FileChecker(file)
    names = checking.declare("constants", file.constants, set())
    names = checking.declare("scenarios.values", validation.scenario_values(file), names)
    names = checking.declare("fields", file.fields, names)
    _check_fields(checker, names)
    validation.check_stats(file)
    validation.check_scenarios(file, has_clock=True)
    checker.expressions("valid", names, file.valid)
    checker.expressions("game_over", names, file.game_over)
    _check_starts(checker, names)
    for name, steps in file.checks.items():
        _check_steps(checker, f"checks.{name}", steps, names)
        if all(step.expect is None and step.until is None for step in steps):
            raise mistake(f"checks.{name}", "cannot fail. Give a step an `expect` or an `until`.")
    tomlfile.convert(file.rules, Rules, "[rules]")


def _check_chord(key: str, chord: str, console: Console) -> None:
    if problem := impossible(buttons_of(chord), console):
        raise mistake(key, f'holds {chord!r}. {problem} Write it as in "a" or "up+b".')


def _check_fields(checker: FileChecker[Definition], names: set[str]) -> None:
    fields, console = checker.file.fields, CONSOLES[checker.file.console]
    pointers = [name for name, field in fields.items() if field.type == "pointer"]
    for name, field in fields.items():
        validation.check_field(checker, f"fields.{name}", field, names, partial(_check_place, console))
        require_known(f"fields.{name}.within", "pointer field", [field.within], pointers)
    checking.require_no_cycle("fields", {name: validation.needs(field) for name, field in fields.items()})


def _check_place(console: Console, key: str, field: MemoryField) -> None:
    assert isinstance(field, Field)
    for name in _DESKTOP_KEYS:
        if getattr(field, name) is not None:
            raise mistake(key, f"has `{name}`, which only desktop games have. Give its `address`.")
    if field.type == "string" and not field.size:  # Any usual size could pass the end of so small a memory.
        raise mistake(key, "needs the `size` of its longest text, in bytes. Add it.")
    if ".record." in key:
        if field.offset is None or field.address is not None or field.bank is not None:
            raise mistake(key, "is part of a record. Place it with an `offset` into the item.")
        return
    if (field.address is None) == (field.within is None):
        raise mistake(key, "needs one place. Give `address`, `within` or `value`.")
    if field.address is None:
        if field.bank is not None:
            raise mistake(key, "has a `bank`, which goes only with an `address`. Remove it.")
    elif problem := console.unreadable(field.address + (field.offset or 0), _least_size(field), field.bank):
        raise mistake(key, f"cannot be read. {problem} Correct its `address`.")


def _least_size(field: Field) -> int:
    """The bytes that are sure to be read at its address."""
    if field.chain or field.record:
        return 1
    one = (field.size if field.type == "string" else integers.width_of(field)) or 1
    return one + (field.count - 1) * (field.size or one) if isinstance(field.count, int) else one


def _check_starts(checker: FileChecker[Definition], names: set[str]) -> None:
    file = checker.file
    names = names if file.seed is None else names | {"seed"}
    _check_steps(checker, "start", file.start, names)
    for scenario in file.scenarios:
        key = f"scenarios.{scenario.name}"
        if scenario.arguments:
            raise mistake(key, "has `arguments`, which only desktop games have. Remove them.")
        _check_steps(checker, f"{key}.start", scenario.start or (), names)
        if file.seed is not None and not any(map(_uses_seed, file.start_of(scenario))):
            fix = 'Give its `start` a step such as { frames = "1 + seed % 60" }.'
            raise mistake("seed", f"never reaches the scenario {scenario.name!r}. {fix}")


def _uses_seed(step: StepEntry) -> bool:
    return any("seed" in names_in(part) for part in (step.frames, step.when, step.until))


def _check_steps(
    checker: FileChecker[Definition], key: str, steps: Iterable[StepEntry], names: set[str]
) -> None:
    for number, step in enumerate(steps):
        place = f"{key}[{number}]"
        if step.press:
            _check_chord(f"{place}.press", step.press, CONSOLES[checker.file.console])
        elif step.frames is None and step.until is None and step.expect is None:
            raise mistake(place, "does nothing. Give `press`, `frames`, `until` or `expect`.")
        if isinstance(step.frames, int) and not 0 < step.frames <= MOST_FRAMES:
            raise mistake(f"{place}.frames", f"is {step.frames}. Give from 1 to {MOST_FRAMES}.")
        for name in ("frames", "when", "until", "expect"):
            checker.expressions(f"{place}.{name}", names, getattr(step, name))
