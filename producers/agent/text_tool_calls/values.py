"""A call's name, and its arguments as JSON, as Python or in Gemma's notation. Parsed, never evaluated.

Each parser raises one of UNREADABLE if the text is anything else.
"""

import ast
import json
import re
import textwrap
import warnings
from collections.abc import Collection, Mapping
from typing import Any

from longplay.schemas.request import OfferedTool

Tools = Mapping[str, OfferedTool]
Found = list[tuple[str, dict[str, Any]]]

# Python's parser raises the last three on deep nesting.
UNREADABLE = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError, OverflowError)
ANY = {"type": "any"}  # For `typed`: a value that is not meant as text.

_MAX_CHARS = 32_768  # Of Python or of Gemma's notation, which are slow to read.
_JSON_NAMES = {"true": True, "false": False, "null": None}
_NAME_KEYS = ("name", "tool", "function", "tool_name", "recipient_name")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
_NESTING = {"{": 1, "[": 1, "}": -1, "]": -1}
_GEMMA_TOKEN = re.compile(
    r'\s*+(?:(?P<quote><\|"\|>|<escape>)(?P<text>.*?)(?P=quote)|(?P<json>"(?:[^"\\]|\\.)*+")'
    r'|(?P<mark>[{}\[\]:,])|(?P<bare>[^{}\[\]:,<"]++))',
    re.DOTALL,
)
_LONGEST_NAME = 200
_STRAY = re.compile(r"""<[^<>\s]*>|\[(?:TOOL_CALLS|ARGS)\]|\(\)|[\s"'`]""")
_PREFIX = re.compile(r"^(?:to=)?(?:(?:functions?|tools?|default_api|call)(?:[./=]|::?)|functions_)*")
_SUFFIX = re.compile(r"(?::\d+|\.?(?:commentary|analysis))$")  # A call's number, or harmony's channel.
_FORMAT_WORDS = ("", "assistant", "commentary", "analysis", "final", "json", "function", "functions")


def tool_meant(name: str, offered: Collection[str]) -> str | None:
    """The one offered tool that the name holds, if all the rest is a chat format's. Never a near match."""
    if name in offered:
        return name
    if len(name) > _LONGEST_NAME:
        return None
    meant: set[str] = set()
    for word in _STRAY.split(name):
        bare = _PREFIX.sub("", word)
        readings = [reading for reading in (word, bare, _SUFFIX.sub("", bare)) if reading in offered]
        if not readings and word not in _FORMAT_WORDS:
            return None
        meant.update(readings[:1])
    return meant.pop() if len(meant) == 1 else None


def offered_name(name: str, tools: Tools) -> str:
    if (meant := tool_meant(name, tools)) is None:
        raise ValueError("not a tool on offer")
    return meant


def json_at(text: str, start: int) -> tuple[Any, int]:
    """The JSON value that begins there, and where it ends."""
    return json.JSONDecoder(strict=False).raw_decode(text, start)


def calls_in(value: Any, tools: Tools) -> Found:
    """The calls that a JSON value stands for."""
    match value:
        case [_, *_]:
            return [call for item in value for call in calls_in(item, tools)]
        case {"tool_calls": list(inner)} | {"calls": list(inner)}:
            return calls_in(inner, tools)
        case {"function": dict(inner)} | {"function_call": dict(inner)} | {"tool_call": dict(inner)}:
            return calls_in(inner, tools)
        case dict():
            return [_call_in(value, tools)]
    raise ValueError("not a call")


def _call_in(value: dict[str, Any], tools: Tools) -> tuple[str, dict[str, Any]]:
    name_key = next((key for key in _NAME_KEYS if isinstance(value.get(key), str)), None)
    if name_key is None:
        ((name, arguments),) = value.items()  # Apertus has the name as the only key.
    elif given := [value[key] for key in _ARGUMENT_KEYS if key in value]:
        if "description" in value:
            raise ValueError("a tool's definition, said back")
        name, arguments = value[name_key], given[0] or {}
        if isinstance(arguments, str):
            arguments = json.loads(arguments, strict=False)
    else:
        name = value[name_key]
        arguments = {key: item for key, item in value.items() if key not in (name_key, "type", "id")}
    if not isinstance(arguments, dict):
        raise ValueError("not arguments")
    return offered_name(name, tools), arguments


def python_calls(source: str, tools: Tools) -> Found:
    """The calls in source that holds nothing else."""
    found: Found = []
    for statement in _parse(textwrap.dedent(source).strip()):
        if not isinstance(statement, ast.Expr):
            raise ValueError("not a call")
        whole = statement.value
        for node in whole.elts if isinstance(whole, ast.List | ast.Tuple) else [whole]:
            is_call = isinstance(node, ast.Call)
            found += [_python_call(node, tools)] if is_call else calls_in(_literal(node), tools)
    if not found:
        raise ValueError("not a call")
    return found


def _parse(source: str) -> list[ast.stmt]:
    if len(source) > _MAX_CHARS:
        raise ValueError("too long to parse")
    with warnings.catch_warnings(action="ignore"):  # Such as for "\d" in a string.
        return ast.parse(source).body


def _python_call(node: ast.expr, tools: Tools) -> tuple[str, dict[str, Any]]:
    match node:
        case ast.Call(ast.Name("print"), [ast.Call() as inner], []):
            return _python_call(inner, tools)
        case ast.Call(ast.Name(name)):
            pass
        case ast.Call(ast.Attribute(ast.Name(owner), attribute)):
            name = owner if attribute == "call" else f"{owner}.{attribute}"  # Llama writes `tool.call()`.
        case _:
            raise ValueError("not a call")
    name = offered_name(name, tools)
    names = list(tools[name].parameters.get("properties", ()))[: len(node.args)]
    pairs = [*zip(names, node.args, strict=True), *((word.arg, word.value) for word in node.keywords)]
    arguments = {key: _literal(value) for key, value in pairs if key is not None}
    if len(arguments) != len(pairs):
        raise ValueError("an argument is repeated or unpacked")
    return name, arguments


class _JsonNames(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_JSON_NAMES[node.id]) if node.id in _JSON_NAMES else node


def _literal(node: ast.expr) -> Any:
    return ast.literal_eval(_JsonNames().visit(node))


def gemma_at(text: str, start: int) -> tuple[Any, int]:
    """The object that begins there, and where it ends. It is JSON with bare keys and tokens for quotes."""
    pieces, depth, at = [], 0, start
    while at - start < _MAX_CHARS and (token := _GEMMA_TOKEN.match(text, at)):
        at = token.end()
        if token["quote"]:
            pieces.append(json.dumps(token["text"]))
        elif bare := token["bare"]:
            is_key = text.startswith(":", at)
            pieces.append(json.dumps(bare.strip() if is_key else _gemma_word(bare.strip())))
        else:
            pieces.append(token["json"] or token["mark"])
        depth += _NESTING.get(token["mark"], 0)
        if depth <= 0:
            return json.loads("".join(pieces), strict=False), at
    raise ValueError("the object does not end")


def _gemma_word(word: str) -> Any:
    """A number, a truth value or null, or else a string that lacks its quotes."""
    return typed(word, ANY) if word[0] in "-0123456789" else _JSON_NAMES.get(word.lower(), word)


def typed(text: str, schema: Mapping[str, Any]) -> Any:
    """An argument that was written with no quotes, as the type that its schema gives. Or else the text."""
    options = schema.get("anyOf", [schema])  # The schemas of older runs have unions, and enums with no type.
    if text.strip() in [choice for option in options for choice in option.get("enum", ())]:
        return text.strip()
    if not schema or any(option.get("type") == "string" for option in options):
        return text
    for read in (json.loads, _python_value):
        try:
            value = read(text.strip())
            json.dumps(value, allow_nan=False)
        except UNREADABLE:
            continue  # If neither reads it, the tool tells the model what type it wanted.
        return value
    return text


def _python_value(source: str) -> Any:
    match _parse(source):
        case [ast.Expr(value)]:
            return _literal(value)
    raise ValueError("not a value")
