"""The first-run check of a game's file: it tries each field and tool on the running game."""

from collections.abc import Iterator
from functools import partial

from longplay.producers.backends.desktop.first_run import NoChanceError, require, run_checks
from longplay.producers.backends.fields.reader import Values
from longplay.producers.backends.tomlgame.clock_session import TomlClockSession
from longplay.producers.backends.tomlgame.definition import ToolEntry
from longplay.producers.backends.tomlgame.session import TomlSession
from longplay.producers.game import Finding
from longplay.schemas.expressions import UnknownError
from longplay.schemas.text import one_line

MODEL_FACING = False


def findings(session: TomlSession) -> Iterator[Finding]:
    """One finding for all the fields that can be read, one for each of the others, and one for each tool."""
    file, values = session.definition, session.fields()
    fields = [(f"field {name}", partial(_read_field, values, name)) for name in file.fields]
    problems = [found for found in run_checks(session, fields) if found.problem]
    yield from problems
    if not any(found.tried for found in problems):
        yield Finding("fields")
    tools = [(f"tool {name}", partial(_try_tool, session, name, tool)) for name, tool in file.tools.items()]
    yield from run_checks(session, tools)


def _read_field(values: Values, name: str) -> object:
    try:
        return values[name]
    except UnknownError as why:  # Which may be right, as for the target of a unit that has none.
        raise NoChanceError(f"It is unknown at the start. {why}") from None


def _try_tool(session: TomlSession, name: str, tool: ToolEntry) -> None:
    if tool.example is None and tool.arguments:
        raise NoChanceError("Give it an `example` of its arguments.")
    if session.scenario != session.definition.scenarios[0].name:
        raise NoChanceError("Its example is for the first scenario.")
    if isinstance(session, TomlClockSession):
        session.set_paused(session.pause.acts)  # It runs only if it takes no input while paused.
    result = session.use(name, **tool.example or {})
    said = one_line(result.text.partition('\n{"stats"')[0], 300)
    require(result.status == "ok", f"Its example was {result.status}. {said}")
