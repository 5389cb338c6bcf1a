"""The check of a whole file. Its program, stats, clock and scenarios are checked here."""

from longplay.producers.backends.tomlgame.definition import Definition, LocalSettings, PauseEntry, WinEntry
from longplay.producers.backends.tomlgame.templates import slots
from longplay.producers.backends.tomlgame.validation import in_actions, in_fields
from longplay.producers.backends.tomlgame.validation.proof import (
    TAKEN,
    FileChecker,
    declare,
    mistake,
    require_known,
)
from longplay.schemas import tomlfile
from longplay.schemas.rules import Rules


def check(file: Definition) -> None:
    """Raises UsageError at the first mistake."""
    checker = FileChecker(file)
    values = {name for scenario in file.scenarios for name in scenario.values}
    names = {"attached"} if file.seed is None else {"attached", "seed"}
    for key, new in (("constants", file.constants), ("options", file.options), ("scenarios.values", values)):
        names = declare(key, new, names)
    _check_program(checker, names | {"here", "folder"})
    names = declare("fields", file.fields, names)
    in_fields.check(checker, names)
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
            raise mistake(f"options.{name}", TAKEN)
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
            _check_win(f"{key}.win" if scenario.win else "win", win, file)


def _check_win(key: str, win: WinEntry, file: Definition) -> None:
    require_known(f"{key}.stat", "stat", [win.stat], file.stats)
    bounds = [bound for bound in (win.at_least, win.at_most) if bound is not None]
    if not bounds or bounds != sorted(bounds):
        raise mistake(key, "can never be met. Give `at_least`, or an `at_most` that is not below it.")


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
