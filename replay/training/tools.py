"""The tools in a request's body as plain functions, which is all that chat templates know.

One in a namespace is called NAMESPACE__NAME. One that takes free text has the one argument `input`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from longplay.producers.agent.outside.meter.tools import offered
from longplay.producers.models.lenient_json import dig, list_at
from longplay.producers.models.provider import Body
from longplay.replay.training.conversation import ChatMessage, ToolCall, UnreadableError, unsupported


@dataclass(frozen=True)
class _Tool:
    function: Body
    own_name: str  # Without its namespace, as a logged reply has it.
    takes_text: bool = False


def functions(body: Body) -> list[Body]:
    """Each tool's `name`, `description` and `parameters`. Raises UnreadableError."""
    if body.get("functions"):
        raise unsupported("field", "functions")
    return [tool.function for tool in _tools(offered(body))]


def namespace_notes(body: Body) -> list[str]:
    """What the model is told of each namespace of tools."""
    notes = (dig(tool, "description") for tool in offered(body) if dig(tool, "type") == "namespace")
    return [note for note in notes if isinstance(note, str)]


def full_name(namespace: Any, name: str) -> str:
    return f"{namespace.rstrip('_')}__{name}" if isinstance(namespace, str) and namespace else name


def with_full_calls(reply: ChatMessage, body: Body) -> ChatMessage:
    """A logged reply, which lacks namespaces and calls with free text. Raises UnreadableError if in doubt."""
    tools = list(_tools(offered(body)))
    is_whole = reply.calls and body.get("parallel_tool_calls") is False
    if any(tool.takes_text for tool in tools) and not is_whole:
        raise UnreadableError("they may have called a tool with free text, which the log does not keep")
    return replace(reply, calls=tuple(_with_namespace(call, tools) for call in reply.calls))


def _with_namespace(call: ToolCall, tools: list[_Tool]) -> ToolCall:
    named = [tool.function for tool in tools if tool.own_name == call.name]
    if len(named) > 1:
        named = [function for function in named if _fits(call.arguments, function["parameters"])]
        if len(named) != 1:
            raise UnreadableError("the log does not say which of two tools of one name they called")
    return replace(call, name=named[0]["name"]) if named else call


def _fits(arguments: Body, schema: Any) -> bool:
    properties, required = dig(schema, "properties"), list_at(schema, "required")
    is_known = isinstance(properties, dict) and arguments.keys() <= properties.keys()
    return is_known and all(str(name) in arguments for name in required)


def _tools(definitions: Iterable[Any], namespace: Any = None) -> Iterator[_Tool]:
    for tool in definitions:
        match tool:
            case {"type": "namespace", "tools": list(inner)}:
                yield from _tools(inner, tool.get("name"))
            case {"name": str(name), "input_schema": parameters}:
                yield _Tool(_function(name, tool, parameters), name)
            case {"function": {"name": str(name)} as function}:
                yield _Tool(_function(name, function, dig(function, "parameters")), name)
            case {"type": "function", "name": str(name)}:
                yield _Tool(_function(full_name(namespace, name), tool, dig(tool, "parameters")), name)
            case {"type": "custom", "name": str(name)}:
                text = {"type": "string", "description": dig(tool, "format", "definition") or ""}
                schema = {"type": "object", "properties": {"input": text}, "required": ["input"]}
                yield _Tool(_function(full_name(namespace, name), tool, schema), name, takes_text=True)
            case _:  # The log has neither what a provider's own tool tells the model, nor what it finds.
                raise unsupported("tool", dig(tool, "type"))


def _function(name: str, tool: Any, parameters: Any) -> Body:
    schema = parameters or {"type": "object", "properties": {}}
    return {"name": name, "description": dig(tool, "description") or "", "parameters": schema}
