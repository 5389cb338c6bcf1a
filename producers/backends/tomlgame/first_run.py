"""Trying each of a file's fields and tools on the running game."""

from collections.abc import Iterator

from longplay.producers.backends.tomlgame.definition import ToolEntry
from longplay.producers.backends.tomlgame.expressions import UnknownError
from longplay.producers.backends.tomlgame.session import TomlClockSession, TomlSession
from longplay.producers.game import Finding
from longplay.schemas.errors import LongplayError
from longplay.schemas.text import one_line

MODEL_FACING = False


def findings(session: TomlSession) -> Iterator[Finding]:
    problems = list(_fields(session))
    yield from problems
    if not any(found.tried for found in problems):
        yield Finding("fields")
    for name, tool in session.definition.tools.items():
        yield _tool(session, name, tool)


def _fields(session: TomlSession) -> Iterator[Finding]:
    """A field may rightly be unknown at the start, such as the target of a unit that has none."""
    values = session.fields()
    for name in session.definition.fields:
        try:
            values[name]
        except UnknownError as why:
            yield Finding(f"field {name}", f"It is unknown at the start. {why}", tried=False)
        except LongplayError as error:
            yield Finding(f"field {name}", str(error))


def _tool(session: TomlSession, name: str, tool: ToolEntry) -> Finding:
    title, file = f"tool {name}", session.definition
    if tool.example is None and tool.arguments:
        return Finding(title, "Give it an `example` of its arguments.", tried=False)
    if session.scenario != file.scenarios[0].name:
        return Finding(title, "Its example is for the first scenario.", tried=False)
    clock = (
        session if isinstance(session, TomlClockSession) and not (file.pause and file.pause.acts) else None
    )
    if clock:
        clock.set_paused(False)
    try:
        result = session.use(name, **tool.example or {})
    finally:
        if clock:
            clock.set_paused(True)
    said = one_line(result.text.partition('\n{"stats"')[0], 300)
    return Finding(title, "" if result.status == "ok" else f"Its example was {result.status}. {said}")
