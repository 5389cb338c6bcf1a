"""The check of a whole file. Its program, fields, stats, clock and scenarios are checked here."""

import codecs

from longplay.producers.backends.desktop.memory import parse_signature
from longplay.producers.backends.tomlgame.definition import Definition, Field, LocalSettings, PauseEntry
from longplay.producers.backends.tomlgame.expressions import names_in
from longplay.producers.backends.tomlgame.templates import slots
from longplay.producers.backends.tomlgame.validation import common, in_actions
from longplay.producers.backends.tomlgame.validation.common import FileChecker, mistake, require_known
from longplay.schemas import tomlfile
from longplay.schemas.rules import Rules


def check(file: Definition) -> None:
    """Raises UsageError at the first mistake."""
    checker = FileChecker(file)
    values = {name for scenario in file.scenarios for name in scenario.values}
    names = {"attached"} if file.seed is None else {"attached", "seed"}
    for key, new in (("constants", file.constants), ("options", file.options), ("scenarios.values", values)):
        names = common.declare(key, new, names)
    _check_program(checker, names | {"here", "folder"})
    names = common.declare("fields", file.fields, names)
    _check_fields(checker, names)
    in_actions.check_input(file)
    in_actions.check_steps(checker, "start", file.start, names)
    if file.seed is not None and "seed" not in checker.used:
        fix = "Put {seed} in `program.arguments` or in a `start` step."
        raise mistake("seed", f"never reaches the game. {fix}")
    _check_stats(file)
    _check_time(checker, names)
    _check_scenarios(file, values)
    for key in ("valid", "game_over", "warning"):
        checker.expressions(key, names, getattr(file, key))
    for name, condition in file.phases.items():
        checker.expressions(f"phases.{name}", names, condition)
    for number, popup in enumerate(file.popups):
        checker.expressions(f"popups[{number}].when", names, popup.when)
        in_actions.check_steps(checker, f"popups[{number}].steps", popup.steps, names)
    for name, tool in file.tools.items():
        in_actions.check_tool(checker, name, tool, names)
    for name, reflex in file.reflexes.items():
        in_actions.check_reflex(checker, name, reflex, names)
    tomlfile.convert(file.rules, Rules, "[rules]")


def _check_program(checker: FileChecker, names: set[str]) -> None:
    file, program = checker.file, checker.file.program
    if not program.path:
        raise mistake("program.path", "is missing. Give the game's executable.")
    for name in file.options:
        if name in LocalSettings.__struct_fields__:
            raise mistake(f"options.{name}", common.TAKEN)
    templates = [("program.arguments", text) for text in program.arguments]
    templates += [("program.environment", text) for text in program.environment.values()]
    templates += [(f"scenarios.{s.name}.arguments", text) for s in file.scenarios for text in s.arguments]
    for key, text in templates:
        checker.expressions(key, names, *slots(text))


def _check_stats(file: Definition) -> None:
    require_known("stats", "field", file.stats, file.fields)
    require_known("state", "field", file.state, file.fields)
    require_known("messages", "field", file.message_fields(), file.fields)
    for name in file.message_fields():
        field = file.fields[name]
        if field.is_read_as_number:
            raise mistake("messages", f"holds {name!r}, a number. Give it `names`.")
        if file.messages and field.record and "text" not in field.record:
            raise mistake("messages", f"holds {name!r}, whose records have no member `text`. Add one.")
    for name in file.stats:
        field = file.fields[name]
        if field.count is not None or field.record or field.names or field.type == "string":
            raise mistake("stats", f"holds {name!r}, which is not a number. List it under `state`.")
    require_known("resources", "stat", file.resources, file.stats)
    require_known("progress", "stat", [file.progress], file.stats)


def _check_scenarios(file: Definition, values: set[str]) -> None:
    names = [scenario.name for scenario in file.scenarios]
    for scenario in file.scenarios:
        key = f"scenarios.{scenario.name}"
        if names.count(scenario.name) > 1:
            raise mistake(key, "is there twice. Rename one.")
        if missing := values - scenario.values.keys():
            raise mistake(f"{key}.values", f"lacks {min(missing)!r}, which another scenario has. Add it.")
        if scenario.game_seconds and not file.clock:
            raise mistake(f"{key}.game_seconds", "needs a [clock]. Add one, or give `max_turns`.")
        score_key = f"{key}.score" if scenario.score else "score"
        require_known(f"{score_key}.weights", "stat", (scenario.score or file.score).weights, file.stats)
        if win := scenario.win or file.win:
            win_key = f"{key}.win" if scenario.win else "win"
            require_known(f"{win_key}.stat", "stat", [win.stat], file.stats)
            bounds = [bound for bound in (win.at_least, win.at_most) if bound is not None]
            if not bounds or bounds != sorted(bounds):
                raise mistake(
                    win_key, "can never be met. Give `at_least`, or an `at_most` that is not below it."
                )


def _check_time(checker: FileChecker, names: set[str]) -> None:
    clock, pause = checker.file.clock, checker.file.pause
    if pause and not clock:
        raise mistake("pause", "needs a [clock]. Add one, or remove [pause].")
    if clock is None:
        return
    if pause is None:
        raise mistake("clock", "needs a [pause]. Add one: `suspend = true` works for most games.")
    checker.expressions("clock.ticks", names, clock.ticks)
    if len([way for way in (pause.key, pause.click, pause.suspend) if way]) != 1:
        raise mistake("pause", "needs one way to pause. Give `key`, `click` or `suspend = true`.")
    if pause.suspend:
        if pause != PauseEntry(suspend=True):
            raise mistake("pause", "suspends the game. Remove its other keys.")
        return
    if pause.paused is None:
        raise mistake("pause", "cannot be confirmed. Add `paused`, a condition on the fields.")
    checker.expressions("pause.paused", names, pause.paused)
    in_actions.check_step(checker, "pause", pause.step, names)
    if pause.resume:
        in_actions.check_step(checker, "pause.resume", pause.resume, names)


def _check_fields(checker: FileChecker, names: set[str]) -> None:
    fields = checker.file.fields
    pointers = [name for name, field in fields.items() if field.type == "pointer"]
    for name, field in fields.items():
        key = f"fields.{name}"
        _check_field(checker, key, field, names)
        require_known(f"{key}.within", "pointer field", [field.within], pointers)
        if field.value is None and not _roots(field) and not checker.file.program.builds:
            fix = "List that build under [program.builds]."
            raise mistake(key, f"is at an offset, which holds for one build alone. {fix}")
    common.require_no_cycle("fields", {name: _needs(field) for name, field in fields.items()})


def _check_field(checker: FileChecker, key: str, field: Field, names: set[str]) -> None:
    if field.value is not None:
        if field != Field(value=field.value, names=field.names):
            raise mistake(key, "has a `value`, so it is not in memory. Remove every other key but `names`.")
        checker.expressions(f"{key}.value", names, field.value)
        return
    _check_place(key, field)
    _check_shape(key, field)
    if isinstance(field.count, str):
        checker.expressions(f"{key}.count", names, field.count)
    for name, member in field.record.items():
        member_key = f"{key}.record.{name}"
        if _roots(member) or member.module:
            raise mistake(member_key, "is part of a record. Place it with `offset` and `chain` alone.")
        _check_field(checker, member_key, member, names)
        names = names | {name}
    checker.expressions(f"{key}.keep", names | {"index"}, field.keep)


def _check_place(key: str, field: Field) -> None:
    if len(_roots(field)) > 1:
        raise mistake(key, "has more than one of `symbol`, `signature` and `within`. Keep one.")
    if not _roots(field) and field.offset is None:
        raise mistake(key, "has no place. Give `offset`, `symbol`, `signature` or `value`.")
    if field.module and (field.symbol or field.within):
        raise mistake(key, "has a `module`, which goes only with an `offset` or a `signature`. Remove it.")
    if field.operand is not None and not field.signature:
        raise mistake(key, "has an `operand` and no `signature`. Add one.")
    if field.instruction and field.operand is None:
        raise mistake(key, "has an `instruction` and no `operand`. Add one.")
    if field.signature:
        with common.at(f"{key}.signature"):
            parse_signature(field.signature)


def _check_shape(key: str, field: Field) -> None:
    is_list, is_string = field.count is not None, field.type == "string"
    if is_list and (field.record or is_string) and not field.size:
        raise mistake(key, "needs the `size` of one item, in bytes. Add it.")
    if field.size and not (is_list or is_string):
        fix = "Choose a number's width with `type`, such as i16."
        raise mistake(key, f"has a `size`, which only strings and lists have. {fix}")
    if field.keep is not None and not (field.record and isinstance(field.count, int | str)):
        raise mistake(key, "has `keep`, which needs a `record` and one `count`. Add them.")
    try:
        b"a\0\0\0".decode(codecs.lookup(field.encoding).name, "replace")
    except (LookupError, ValueError):
        raise mistake(f"{key}.encoding", "is unknown. Use one such as utf-8 or cp1252.") from None


def _roots(field: Field) -> list[str]:
    """What the field's place counts from, if not from the start of a module."""
    return [root for root in (field.symbol, field.signature, field.within) if root]


def _needs(field: Field) -> set[str]:
    """The names that must be known before this field can be."""
    names = names_in(field.keep).union(*map(_needs, field.record.values())) - set(field.record)
    names |= names_in(field.value)
    if isinstance(field.count, str):
        names |= names_in(field.count)
    if field.within:
        names.add(field.within)
    return names
