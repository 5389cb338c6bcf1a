"""The generator of the manual's tables, each between `<!-- generated: NAME -->` and `<!-- end -->`."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, get_args

import msgspec
from typer.main import get_command

from longplay.consumers.metrics.families import FAMILIES
from longplay.ops.cli import _app
from longplay.ops.config.plugins import built_in_games, find_game
from longplay.ops.config.settings import ModelChoice, Settings
from longplay.ops.manual.pages import FOLDER, all_pages
from longplay.schemas import events, rules
from longplay.schemas.envelope import json_schema

Row = tuple[str, ...]
_COMMON_FLAGS = ("--json", "--nats")
_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def current_files() -> dict[Path, str]:
    """The text that each of the manual's files should have."""
    games = ((f"[`{name}`](../games/{name}.md)", find_game(name).tried) for name in built_in_games())
    tables = {
        "games": _table(("Game", "Tried against"), games),
        "commands": _table(("Command", "Does", "Flags"), _command_rows()),
        "events": _table(("Kind", "Written by", "Meaning"), _event_rows()),
        "metrics": _table(("Name", "Labels", "Meaning"), _metric_rows()),
        "run": _settings_table(Settings),
        "model": _settings_table(ModelChoice),
        "caps": _settings_table(events.Caps),
        "rules": "\n".join(f"{_summary(g.__doc__)}\n\n{_settings_table(g)}" for g in rules.GROUPS.values()),
    }
    files = {FOLDER / "events.schema.json": json.dumps(json_schema(), indent=2) + "\n"}
    for path in all_pages().values():
        text = path.read_text(encoding="utf-8")
        files[path] = _GENERATED.sub(lambda found: f"{found[1]}{tables[found[2]]}\n{found[3]}", text)
    return files


def commands(command: Any = None, *words: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Every command and group of `longplay`, with the words that name it."""
    command = command or get_command(_app())
    yield words, command
    if hasattr(command, "list_commands"):
        context = command.context_class(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), *words, name)


def _command_rows() -> Iterator[Row]:
    for words, command in commands():
        if not hasattr(command, "list_commands"):
            shown = [param for param in command.params if not getattr(param, "hidden", False)]
            names = [name for param in shown for name in param.opts + param.secondary_opts]
            flags = [f"`{name}`" for name in names if name.startswith("--") and name not in _COMMON_FLAGS]
            first_sentence = re.split(r"(?<=\.) ", _summary(command.help))[0]
            yield f"`{' '.join(words)}`", first_sentence, " ".join(flags)


def _event_rows() -> Iterator[Row]:
    for kind, body in sorted(events.KINDS.items()):
        writers = "any role" if body.writers == get_args(events.OwnRole) else ", ".join(body.writers)
        lane = " (feed)" if body.lane == "feed" else ""
        yield f"`{kind}`{lane}", writers, _summary(body.__doc__)


def _metric_rows() -> Iterator[Row]:
    for name, family in FAMILIES.items():
        suffix = "_total" if family.kind == "counter" else ""
        yield f"`{name}{suffix}`", ", ".join(family.labels.split()), family.meaning


def _settings_table(struct: type[msgspec.Struct]) -> str:
    """The fields that have a description. A rule's default is that of the presets, where they set it."""
    rows = []
    for field in msgspec.structs.fields(struct):
        notes = getattr(field.type, "__metadata__", ())
        for description in filter(None, (note.description for note in notes)):
            usual = rules.preset("clock").get(field.name, field.default)
            in_turns = rules.preset("turns").get(field.name, usual)
            default = _value(usual) if usual == in_turns else f"{_value(usual)} / {_value(in_turns)}"
            rows.append((f"`{field.name}`", "required" if field.required else default, description))
    return _table(("Key", "Default", "Meaning"), rows)


def _value(value: object) -> str:
    return "" if value in (None, (), msgspec.NODEFAULT) else json.dumps(value)


def _summary(docstring: str | None) -> str:
    """A docstring's first paragraph, on one line."""
    return " ".join((docstring or "").partition("\n\n")[0].split())


def _table(headings: Row, rows: Iterable[Row]) -> str:
    head, *body = ("| " + " | ".join(row) + " |\n" for row in (headings, *rows))
    return head + "|---" * len(headings) + "|\n" + "".join(body)
