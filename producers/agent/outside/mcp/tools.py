"""The tools of the MCP server: the game's, each with a reason, and three of Longplay's own."""

import json
from collections.abc import Container
from typing import Any, NamedTuple

from msgspec.structs import replace

from longplay.schemas.game import ToolSpec
from longplay.schemas.outside import Task

_REASON = {"type": "string", "description": "Why you do this, in a sentence. Optional. It is logged."}
_BRIEFING = (
    "Call this first, and again if you lose track. It gives the game's guide, your goal, the story so far "
    "and the game as it stands. It costs no turn."
)
_PAGE = {"type": "integer", "description": "1, the default, has the present. Later pages go back in time."}
_NOTE = "Logs a note for those who watch the run, such as your plan. It costs no turn and plays nothing."


class Turn(NamedTuple):
    """A tool call, as a session plays it."""

    calls: list[tuple[str, str]]
    reason: str
    hint: str = ""  # What the agent must be told besides the referee's answer.


class Tools:
    """A run's tools. Where the game has taken a name, Longplay's own gets the prefix `longplay_`."""

    def __init__(self, task: Task) -> None:
        self._task, self._of_game = task, {tool.name: tool for tool in task.tools}
        self.briefing = _unused("briefing", self._of_game)
        self.batch = _unused("batch", self._of_game)
        self.note = _unused("note", self._of_game)

    @property
    def specs(self) -> list[ToolSpec]:
        briefing = ToolSpec(self.briefing, _BRIEFING, _object({"page": _PAGE}), "reads")
        note = ToolSpec(self.note, _NOTE, _object({"text": {"type": "string"}}, "text"), "remembers")
        return [briefing, *map(self._with_reason, self._task.tools), self._batch_spec(), note]

    def turn_of(self, name: str, arguments: object) -> Turn:
        """The turn that a call asks for. What is malformed is passed on, for the referee to count."""
        if name != self.batch:
            return self._single(name, arguments)
        whole = self._single(name, arguments)
        entries = _entries_of(arguments)
        if entries is None:
            shape = '{"calls": [{"tool": NAME, "arguments": JSON}, ...]}'
            return whole._replace(hint=f"The arguments of {name} were malformed. Send {shape}.")
        parts = [self._single(entry["tool"], entry.get("arguments")) for entry in entries]
        reasons = [whole.reason]
        for entry, part in zip(entries, parts, strict=True):
            reasons += [_as_text(entry.get("reason")), part.reason]
        return Turn([part.calls[0] for part in parts], "\n".join(filter(None, reasons)))

    def _single(self, name: str, arguments: object) -> Turn:
        if arguments is None:
            arguments = {}
        if isinstance(arguments, str):
            arguments = _object_in(arguments)
        if not isinstance(arguments, dict):
            return Turn([(name, _as_text(arguments))], "")
        rest = dict(arguments)
        reason = rest.pop(self._reason_of(name), None)
        return Turn([(name, _as_text(rest))], _as_text(reason))

    def _reason_of(self, name: str) -> str:
        tool = self._of_game.get(name)
        return _unused("reason", tool.parameters.get("properties", {}) if tool else ())

    def _with_reason(self, tool: ToolSpec) -> ToolSpec:
        properties = tool.parameters.get("properties", {}) | {self._reason_of(tool.name): _REASON}
        return replace(tool, parameters={"type": "object"} | tool.parameters | {"properties": properties})

    def _batch_spec(self) -> ToolSpec:
        description = (
            f"Plays up to {self._task.max_calls} calls of the game's tools in order, as one turn. "
            "Any call that is sent by itself is a turn of its own."
        )
        tool = {"type": "string", "enum": list(self._of_game)}
        # Some providers refuse an object that lists no properties. One is accepted here all the same.
        arguments = {"type": "string", "description": "That tool's arguments, as a JSON object."}
        calls = {"type": "array", "items": _object({"tool": tool, "arguments": arguments}, "tool")}
        return ToolSpec(self.batch, description, _object({"calls": calls, "reason": _REASON}, "calls"))


def _unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name = f"longplay_{name}"
    return name


def _object(properties: dict[str, Any], *required: str) -> dict[str, Any]:
    schema = {"type": "object", "properties": properties}
    return schema | {"required": list(required)} if required else schema


def _entries_of(arguments: object) -> list[dict[str, Any]] | None:
    """A batch's calls, or None if it is malformed. A stray key could be an argument in the wrong place."""
    if not (isinstance(arguments, dict) and arguments.keys() <= {"calls", "reason"}):
        return None
    entries = arguments.get("calls")
    return entries if isinstance(entries, list) and entries and all(map(_is_entry, entries)) else None


def _is_entry(entry: object) -> bool:
    if not (isinstance(entry, dict) and entry.keys() <= {"tool", "arguments", "reason"}):
        return False
    return isinstance(entry.get("tool"), str)


def _object_in(text: str) -> dict[str, Any] | str:
    """The JSON object in a text, or else the text."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, dict) else text


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
