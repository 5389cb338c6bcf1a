"""A hash of the fixed words that Longplay's code can say to a model, read from its source.

It starts from the code that speaks and follows each name that this uses, so nobody has to list a new text.
Comments, docstrings, names, layout and the file that holds a text play no part. A tool's docstring is hashed
with the tools. Where it cannot tell whether a text reaches a model, the text counts.

A module or package whose texts no model reads says `MODEL_FACING = False`. Its texts, and those that only it
uses, can then change without making runs incomparable.
"""

import ast
import functools
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from longplay.producers.game import Game
from longplay.producers.models import registry
from longplay.schemas import syntax

MODEL_FACING = False
# Where the search starts: the modules and definitions that speak to a model.
AGENT = (
    "longplay.ops.outside.program.prompt",
    "longplay.producers.agent.agent",
    "longplay.producers.agent.debrief",
    "longplay.producers.agent.outside.mcp.server",
    "longplay.producers.agent.outside.session",
    "longplay.producers.agent.prompts",
    *registry.MODULES,
    "longplay.projections.watchdog_rules.repeating",
    "longplay.replay.fork",
)
HOST = ("longplay.producers.host.host",)

_FOR_THE_OPERATOR = ("UsageError", "logger")  # No model reads what these are called with.
_KEYS_AS_KEYWORDS = ("dict", "_known")  # These build observations.
_NEVER_SAID = ("annotation", "returns", "slice", "pattern", "comparators", "msg")  # Fields of a syntax node.
_SILENT = b"\nMODEL_FACING = False"
_SOURCE = Path(__file__).parent.parent


def of_game(game: Game) -> tuple[str, ...]:
    """What speaks on a game's host: the host itself, the back end, and a built-in game's own code."""
    modules = (kind.__module__ for kind in type(game).__mro__)
    return (*HOST, f"longplay.producers.games.{game.name.replace('-', '_')}", *modules)


@functools.cache
def digest(speakers: tuple[str, ...], source: Path = _SOURCE) -> str:
    """The hash of `phrases`."""
    return hashlib.sha256(json.dumps(phrases(speakers, source)).encode()).hexdigest()[:12]


def phrases(speakers: tuple[str, ...], source: Path = _SOURCE) -> list[str]:
    """Every text of these modules or definitions, and of all that they use, sorted.

    `source` is the folder of the package `longplay`. Names from outside it are passed over.
    """

    @functools.cache
    def module(name: str) -> _Module | None:
        path = _file_of(name, source)
        return _Module(name, path) if path else None

    @functools.cache
    def is_model_facing(name: str) -> bool:
        if "." not in name:
            return True
        path = _file_of(name, source)
        return is_model_facing(name.rpartition(".")[0]) and not (path and _SILENT in path.read_bytes())

    waiting, seen, texts = list(speakers), set(), []
    while waiting:
        name = waiting.pop()
        if name in seen or not name.startswith("longplay.") or not is_model_facing(name):
            continue
        seen.add(name)
        parent, _, last = name.rpartition(".")
        if whole := module(name):
            waiting += [f"{name}.{defined}" for defined in whole.definitions]
        elif (holder := module(parent)) is None:
            waiting.append(parent)  # It is an attribute of a definition.
        elif last in holder.imports:
            waiting += holder.imports[last]
        else:
            said, used = holder.read(last)
            texts += said
            waiting += used
    return sorted(texts)


def _file_of(name: str, source: Path) -> Path | None:
    if not re.fullmatch(r"[a-z0-9_.]+", name):  # Windows would take the class Game for game.py.
        return None
    place = source.joinpath(*name.split(".")[1:])
    return next(filter(Path.is_file, (place.with_suffix(".py"), place / "__init__.py")), None)


class _Module:
    """A source file's statements, by the name that each defines, and the full name of each import."""

    def __init__(self, name: str, path: Path) -> None:
        self._name = name
        self.definitions: dict[str, list[ast.AST]] = defaultdict(list)
        self.imports: dict[str, list[str]] = defaultdict(list)  # Each system may have its own.
        self._take(syntax.parse_module(path.read_bytes()).body)

    def _take(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            match node:
                case ast.ImportFrom():
                    for local, full in _imported(node).items():
                        self.imports[local].append(full)
                case ast.If():
                    self._take(node.body + node.orelse)
                case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                    self.definitions[node.name].append(node)
                case ast.Assign() | ast.AnnAssign() | ast.AugAssign():
                    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                    first, *others = (part.id for part in ast.walk(target) if isinstance(part, ast.Name))
                    self.definitions[first].append(node)
                    for other in others:  # They only refer to the first, so that its texts count once.
                        self.definitions[other].append(ast.Name(first))

    def read(self, defined: str) -> tuple[list[str], list[str]]:
        """A definition's texts, and the full names that it uses."""
        texts, used = [], []
        waiting = [(node, True) for node in self.definitions.get(defined, ())]  # And whether it may be said.
        while waiting:
            node, said = waiting.pop()
            match node:
                case ast.Name(id=name):
                    used += self._full_names(name, "")
                case ast.Attribute(value=ast.Name(id=name), attr=attribute):
                    used += self._full_names(name, f".{attribute}")
                case ast.Constant(value=value):
                    if said and value and isinstance(value, str):
                        texts.append(value)
                case ast.ImportFrom():
                    used += _imported(node).values()
                case ast.Expr(value=ast.Constant()):
                    pass  # A docstring.
                case ast.JoinedStr():
                    if said:
                        texts.append(_template(node))
                    slots = [part for part in node.values if isinstance(part, ast.FormattedValue)]
                    waiting += [(slot.value, said) for slot in slots]
                case ast.Call() if _callee(node) in _FOR_THE_OPERATOR:
                    pass
                case ast.Call() if said and _callee(node) in _KEYS_AS_KEYWORDS:
                    texts += [keyword.arg for keyword in node.keywords if keyword.arg]
                    waiting += _children(node, said)
                case _:
                    waiting += _children(node, said)
        return texts, used

    def _full_names(self, name: str, attribute: str) -> list[str]:
        if name in self.imports:
            return [full + attribute for full in self.imports[name]]
        return [f"{self._name}.{name}"] if name in self.definitions else []


def _imported(node: ast.ImportFrom) -> dict[str, str]:
    return {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}


def _children(node: ast.AST, said: bool) -> Iterator[tuple[ast.AST, bool]]:
    for field, value in ast.iter_fields(node):
        children = value if isinstance(value, list) else [value]
        for child in children:
            if isinstance(child, ast.AST):
                yield child, said and field not in _NEVER_SAID


def _callee(call: ast.Call) -> str | None:
    """The name of the function, or of the object whose method it is."""
    callee = call.func.value if isinstance(call.func, ast.Attribute) else call.func
    return callee.id if isinstance(callee, ast.Name) else None


def _template(node: ast.expr | None) -> str:
    """An f-string with its formats, but without the expressions that fill it."""
    match node:
        case ast.JoinedStr(values=parts):
            return "".join(map(_template, parts))
        case ast.FormattedValue(conversion=conversion, format_spec=spec):
            converter = f"!{chr(conversion)}" if conversion > 0 else ""
            return "{" + converter + _template(spec) + "}"
        case ast.Constant(value=str(text)):
            return text
    return ""
