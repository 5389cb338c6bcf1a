"""Tool calls that a model wrote into its text instead of making them. Parsed, never evaluated."""

import ast
import json
import re
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from longplay.schemas.model import Call, Reply
from longplay.schemas.request import OfferedTool
from longplay.schemas.text import encodable

_MAX_BLOCK_CHARS = 32_768
_MAX_BLOCKS = 64

# An opening with no end takes the rest of the text, so that the search stays linear.
_BLOCK = re.compile(
    r"<think>.*?(?:</think>|\Z)"
    r"|<tool_call>(?P<tagged>.*?)(?:</tool_call>|(?=<tool_call>)|\Z)"
    r"|```(?:(?P<language>[\w+-]*+)[ \t]*+\r?\n|json\b)?(?P<fenced>.*?)(?:```|\Z)",
    re.DOTALL,
)
_LANGUAGES = ("", "json", "jsonc", "jsonl", "python", "python3", "py", "tool_call", "tool_code", "tool")
_NAMES = {"true": True, "false": False, "null": None}

Calls = list[tuple[str, str]]
Tools = Mapping[str, OfferedTool]


def mend(reply: Reply, tools: Sequence[OfferedTool], id_prefix: str) -> tuple[Reply, str | None]:
    """The reply with the calls that the model meant, and what it wrote, if that had to be changed."""
    if reply.calls or reply.status != "ok":
        return reply, None
    text, found = recover(reply.text, tools)
    if not found:
        return reply, None
    calls = tuple(Call(f"{id_prefix}_{number}", *call) for number, call in enumerate(found))
    return replace(reply, text=text, calls=calls), reply.text


def recover(text: str, tools: Sequence[OfferedTool]) -> tuple[str, Calls]:
    """The remaining prose, and each call's name and JSON arguments.

    A block counts only if all of it is calls to these tools, since half of a plan is not the plan.
    """
    offered = {tool.name: tool for tool in tools}
    if text.lstrip().startswith(("{", "[")) and (whole := _calls(text, offered)):
        return "", whole
    calls: Calls = []

    def take(block: re.Match[str]) -> str:
        if (block["language"] or "").lower() not in _LANGUAGES:
            return block[0]
        found = _calls(block["tagged"] or block["fenced"] or "", offered)
        calls.extend(found)
        return "" if found else block[0]

    prose = _BLOCK.sub(take, text, count=_MAX_BLOCKS)
    return (prose.strip(), calls) if calls else (text, [])


def _calls(source: str, tools: Tools) -> Calls:
    if len(source) > _MAX_BLOCK_CHARS:
        return []
    source = textwrap.dedent(source).strip().removeprefix("<tool_call>").removesuffix("</tool_call>").strip()
    for read in (_from_json, _from_python):
        try:
            found = read(source, tools)
            return [
                (name, encodable(json.dumps(value, ensure_ascii=False, allow_nan=False)))
                for name, value in found
            ]
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError, OverflowError):
            continue  # Not calls in this notation. Python's parser raises the last three on deep nesting.
    return []


def _from_json(source: str, tools: Tools) -> list[tuple[str, Any]]:
    found = []
    while source:
        value, end = json.JSONDecoder(strict=False).raw_decode(source)
        found += _from_value(value, tools)
        source = source[end:].lstrip(", \t\r\n")
    return found


def _from_value(value: Any, tools: Tools) -> list[tuple[str, Any]]:
    match value:
        case list(items) | {"tool_calls": list(items)}:
            return [call for item in items for call in _from_value(item, tools)]
        case {"function": dict(function)}:
            return _from_value(function, tools)
        case {"name": str(name), **rest} | {"tool": str(name), **rest} | {"function": str(name), **rest}:
            named = [rest[key] for key in ("arguments", "parameters", "args") if key in rest]
            arguments = named[0] if named else {k: v for k, v in rest.items() if k not in ("type", "id")}
            arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
            # With a description, it is the tool's definition said back.
            if name in tools and isinstance(arguments, dict | None) and not (named and "description" in rest):
                return [(name, arguments or {})]
    raise ValueError("not a call")


def _from_python(source: str, tools: Tools) -> list[tuple[str, Any]]:
    with warnings.catch_warnings(action="ignore"):  # Such as for "\d" in a string.
        statements = ast.parse(source).body
    found = []
    for statement in statements:
        if not isinstance(statement, ast.Expr):
            raise ValueError("not a call")
        for node in statement.value.elts if isinstance(statement.value, ast.List) else [statement.value]:
            found += (
                [_from_call(node, tools)]
                if isinstance(node, ast.Call)
                else _from_value(_literal(node), tools)
            )
    return found


def _from_call(node: ast.Call, tools: Tools) -> tuple[str, Any]:
    match node.func:
        case ast.Name("print") if len(node.args) == 1 and isinstance(node.args[0], ast.Call):
            return _from_call(node.args[0], tools)
        case ast.Name(name) | ast.Attribute(ast.Name("functions" | "tools" | "default_api"), name) if (
            name in tools
        ):
            names = list(tools[name].parameters.get("properties", ()))[: len(node.args)]
            pairs = [*zip(names, node.args, strict=True), *((word.arg, word.value) for word in node.keywords)]
            arguments = {key: _literal(value) for key, value in pairs}
            if None not in arguments and len(arguments) == len(pairs):
                return name, arguments
    raise ValueError("not a call")


class _JsonNames(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_NAMES[node.id]) if node.id in _NAMES else node


def _literal(node: ast.expr) -> Any:
    return ast.literal_eval(_JsonNames().visit(node))
