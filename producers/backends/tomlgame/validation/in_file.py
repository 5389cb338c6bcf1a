"""The check of a whole file. Its program, fields, stats, clock and scenarios are checked here."""

from longplay.producers import guides
from longplay.producers.backends.desktop.memory import parse_signature
from longplay.producers.backends.fields import checking, validation
from longplay.producers.backends.fields.checking import FileChecker, mistake, require_known
from longplay.producers.backends.fields.definition import MemoryField
from longplay.producers.backends.fields.templates import slots
from longplay.producers.backends.tomlgame.definition import Definition, LocalSettings, PauseEntry
from longplay.producers.backends.tomlgame.moves import moves_of
from longplay.producers.backends.tomlgame.validation import in_actions, in_sources
from longplay.schemas import tomlfile
from longplay.schemas.rules import Rules


def check(file: Definition) -> None:
    """Raises UsageError at the first mistake."""
    _check_guide(file.guide.strip())
    checker = FileChecker(file)
    values = validation.scenario_values(file)
    names = {"attached"} if file.seed is None else {"attached", "seed"}
    for key, new in (("constants", file.constants), ("options", file.options), ("scenarios.values", values)):
        names = checking.declare(key, new, names)
    _check_program(checker, names | {"here", "folder"})
    names = checking.declare("fields", file.fields, names)
    _check_fields(checker, names)
    in_actions.check_input(checker, names)
    in_sources.check_screen(file)
    in_actions.check_steps(checker, "start", file.start, names)
    if file.seed is not None and "seed" not in checker.used:
        fix = "Put {seed} in `program.arguments` or in a `start` step."
        raise mistake("seed", f"never reaches the game. {fix}")
    validation.check_stats(file)
    in_sources.check_stats(file)
    _check_time(checker, names)
    validation.check_scenarios(file, has_clock=file.clock is not None)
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
    moves_of(file)
    tomlfile.convert(file.rules, Rules, "[rules]")


def _check_guide(guide: str) -> None:
    for mark in guides.bad_marks(guide):
        fix = "Begin a paragraph with a line like `<!-- views: screen state full -->`."
        raise mistake("guide", f"has the bad mark {mark!r}. {fix}")
    for view, text in guides.by_view(guide).items():
        if guide and not text:
            raise mistake("guide", f"has no paragraph for the view {view}. Add one, or remove a mark.")


def _check_program(checker: FileChecker[Definition], names: set[str]) -> None:
    file, program = checker.file, checker.file.program
    if not program.path:
        raise mistake("program.path", "is missing. Give the game's executable.")
    for name in file.options:
        if name in LocalSettings.__struct_fields__:
            raise mistake(f"options.{name}", checking.TAKEN)
    templates = [("program.arguments", text) for text in program.arguments]
    templates += [("program.environment", text) for text in program.environment.values()]
    templates += [(f"scenarios.{s.name}.arguments", text) for s in file.scenarios for text in s.arguments]
    for key, text in templates:
        checker.expressions(key, names, *slots(text))


def _check_time(checker: FileChecker[Definition], names: set[str]) -> None:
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


def _check_fields(checker: FileChecker[Definition], names: set[str]) -> None:
    fields = checker.file.fields
    pointers = [name for name, field in fields.items() if field.type == "pointer"]
    for name, field in fields.items():
        key = f"fields.{name}"
        if field.source:
            in_sources.check_field(checker, key, field, names)
            continue
        in_sources.refuse_stray_keys(key, field)
        validation.check_field(checker, key, field, names, _check_place)
        require_known(f"{key}.within", "pointer field", [field.within], pointers)
        if field.value is None and not validation.roots(field) and not checker.file.program.builds:
            fix = "List that build under [program.builds]."
            raise mistake(key, f"is at an offset, which holds for one build alone. {fix}")
    needs = {name: validation.needs(field) | in_sources.needs(field) for name, field in fields.items()}
    checking.require_no_cycle("fields", needs)


def _check_place(key: str, field: MemoryField) -> None:
    if len(validation.roots(field)) > 1:
        raise mistake(key, "has more than one of `symbol`, `signature` and `within`. Keep one.")
    if not validation.roots(field) and field.offset is None:
        others = "`region`, `title`, `file` or `python`"
        raise mistake(key, f"has no place. Give `offset`, `symbol`, `signature`, `value`, {others}.")
    if field.module and (field.symbol or field.within):
        raise mistake(key, "has a `module`, which goes only with an `offset` or a `signature`. Remove it.")
    if field.operand is not None and not field.signature:
        raise mistake(key, "has an `operand` and no `signature`. Add one.")
    if field.instruction and field.operand is None:
        raise mistake(key, "has an `instruction` and no `operand`. Add one.")
    if field.signature:
        with checking.at(f"{key}.signature"):
            parse_signature(field.signature)
