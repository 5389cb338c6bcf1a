"""Proofreading a whole file: its program, clock and scoring here, and the rest next door."""

from longplay.producers.backends.tomlgame.definition import Definition, LocalSettings, PauseEntry, StepEntry
from longplay.producers.backends.tomlgame.expressions import slots
from longplay.producers.backends.tomlgame.validation import in_actions, in_fields
from longplay.producers.backends.tomlgame.validation.proof import TAKEN, FileChecker, among, declared, require
from longplay.schemas import tomlfile
from longplay.schemas.rules import Rules


def check(file: Definition) -> None:
    """Raises UsageError at the first mistake."""
    proof, names = FileChecker(file), {"attached", *(["seed"] if file.seed is not None else [])}
    values = {name for task in file.scenarios for name in task.values}
    for key, new in (("constants", file.constants), ("options", file.options), ("scenarios.values", values)):
        names = declared(key, new, names)
    _program(proof, names | {"here", "folder"})
    in_fields.check(proof, names := declared("fields", file.fields, names))
    in_actions.check_input(proof)
    in_actions.check_steps(proof, "start", file.start, names)
    require(
        file.seed is None or "seed" in proof.used,
        "seed",
        "never reaches the game. Put {seed} in `program.arguments` or in a `start` step.",
    )
    _stats(file)
    _time(proof, names)
    _scenarios(file, values)
    conditions = {"valid": file.valid, "game_over": file.game_over, "warning": file.warning}
    for key, condition in (conditions | {f"phases.{k}": v for k, v in file.phases.items()}).items():
        proof.expressions(key, [condition], names)
    for number, popup in enumerate(file.popups):
        proof.expressions(f"popups[{number}].when", [popup.when], names)
        in_actions.check_steps(proof, f"popups[{number}].steps", popup.steps, names)
    for name, tool in file.tools.items():
        in_actions.check_tool(proof, name, tool, names)
    for name, reflex in file.reflexes.items():
        in_actions.check_reflex(proof, name, reflex, names)
    tomlfile.convert(file.rules, Rules, "[rules]")


def _program(proof: FileChecker, names: set[str]) -> None:
    file, program = proof.file, proof.file.program
    require(program.path, "program.path", "is missing. Give the game's executable.")
    for name in file.options:
        require(name not in LocalSettings.__struct_fields__, f"options.{name}", TAKEN)
    templates = {
        "program.arguments": program.arguments,
        "program.environment": (*program.environment.values(),),
    }
    templates |= {f"scenarios.{task.name}.arguments": task.arguments for task in file.scenarios}
    for key, texts in templates.items():
        proof.expressions(key, [part for text in texts for part in slots(text)], names)


def _stats(file: Definition) -> None:
    among("stats", "field", file.stats, file.fields)
    among("state", "field", file.state, file.fields)
    among("messages", "field", file.message_fields(), file.fields)
    for name in file.message_fields():
        field = file.fields[name]
        require(not field.is_read_as_number, "messages", f"holds {name!r}, a number. Give it `names`.")
        has_text = "text" in field.record or not (field.record and file.messages)
        require(has_text, "messages", f"holds {name!r}, whose records have no member `text`. Add one.")
    for name in file.stats:
        field = file.fields[name]
        is_number = field.count is None and not (field.record or field.names or field.type == "string")
        require(is_number, "stats", f"holds {name!r}, which is not a number. List it under `state`.")
    among("resources", "stat", file.resources, file.stats)
    among("progress", "stat", [file.progress], file.stats)


def _scenarios(file: Definition, values: set[str]) -> None:
    for task in file.scenarios:
        key = f"scenarios.{task.name}"
        require(
            sum(other.name == task.name for other in file.scenarios) == 1, key, "is there twice. Rename one."
        )
        for name in sorted(values):
            require(
                name in task.values, f"{key}.values", f"lacks {name!r}, which another scenario has. Add it."
            )
        require(
            file.clock or not task.game_seconds,
            f"{key}.game_seconds",
            "needs a [clock]. Add one, or give `max_turns`.",
        )
        among(
            f"{key}.score.weights" if task.score else "score.weights",
            "stat",
            (task.score or file.score).weights,
            file.stats,
        )
        if win := task.win or file.win:
            place = f"{key}.win" if task.win else "win"
            among(f"{place}.stat", "stat", [win.stat], file.stats)
            bounds = [bound for bound in (win.at_least, win.at_most) if bound is not None]
            require(
                bounds and bounds == sorted(bounds),
                place,
                "can never be met. Give `at_least`, or an `at_most` that is not below it.",
            )


def _time(proof: FileChecker, names: set[str]) -> None:
    clock, pause = proof.file.clock, proof.file.pause
    require(clock or not pause, "pause", "needs a [clock]. Add one, or remove [pause].")
    require(pause or not clock, "clock", "needs a [pause]. Add one: `suspend = true` works for most games.")
    if not (clock and pause):
        return
    proof.expressions("clock.ticks", [clock.ticks], names)
    ways = sum(map(bool, (pause.key, pause.click, pause.suspend)))
    require(ways == 1, "pause", "needs one way to pause. Give `key`, `click` or `suspend = true`.")
    if pause.suspend:
        require(pause == PauseEntry(suspend=True), "pause", "suspends the game. Remove its other keys.")
        return
    require(
        pause.paused is not None, "pause", "cannot be confirmed. Add `paused`, a condition on the fields."
    )
    proof.expressions("pause.paused", [pause.paused], names)
    in_actions.check_step(proof, "pause", StepEntry(click=pause.click, key=pause.key), names)
    if pause.resume:
        in_actions.check_step(proof, "pause.resume", pause.resume, names)
