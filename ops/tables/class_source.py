"""Copying a class out of a notebook or a script, neither of which another process could import.

The copy has the imports, functions, classes and plain constants that the class uses, and runs nothing else.
"""

import ast
import contextlib
import importlib.util
import inspect
import re
import symtable
import sys
import types
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longplay.ops.tables.definitions import Copy, digest_of
from longplay.schemas.errors import UsageError

_DEFINITIONS = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
_REMEDY = "Put the class in a file of its own, and give FILE.py:CLASS."


@dataclass
class _Binding:
    """A statement that gives a global name its value, and the whole text that it stands in."""

    node: ast.stmt
    text: str


def copy_of(projection: type) -> Copy:
    """The copy of a class of `__main__`. Raises if it uses what cannot be copied."""
    namespace, name = vars(sys.modules["__main__"]), projection.__qualname__.partition(".")[0]
    cells, script = namespace.get("_ih"), ""  # IPython's history.
    if cells is None and Path(namespace.get("__file__", "")).is_file():
        script = str(Path(namespace["__file__"]).absolute())
    texts = [_read(script)] if script else cells or []
    if name == projection.__qualname__ and namespace.get(name) is not projection:
        raise UsageError(f"{name} has been defined again since this class was. Give the newest.")
    copier = _Copier(namespace, texts, name)
    copier.take(name)
    future = (
        ["from __future__ import annotations"]
        if type(namespace.get("annotations")).__module__ == "__future__"
        else []
    )
    source, names = "\n\n".join([*future, *copier.parts]) + "\n", tuple(copier.taken)
    return Copy(source, script, names, _digest(texts[0], names)) if script else Copy(source)


def check_script(copy: Copy) -> None:
    """Raises if the script now defines the class otherwise. One that is gone leaves the copy true."""
    with contextlib.suppress(FileNotFoundError):
        if _digest(_read(copy.script), copy.names) != copy.digest:
            raise UsageError(f"{copy.script} has changed since the class was copied from it. Run it again.")


class _Copier:
    def __init__(self, namespace: dict[str, Any], texts: list[str], root: str) -> None:
        self._namespace, self._root = namespace, root
        self._bindings = [_Binding(node, text) for text in texts for node in _statements(text)]
        self.taken: list[str] = []
        self.parts: list[str] = []

    def take(self, name: str) -> None:
        """Adds what defines a name, after all that this uses."""
        if name in self.taken or name not in self._namespace or name.startswith("__"):
            return
        self.taken.append(name)
        part = self._source_of(name, self._namespace[name])
        for used in _globals_in(symtable.symtable(part, "<copy>", "exec")):
            self.take(used)
        self.parts.append(part)

    def _source_of(self, name: str, value: Any) -> str:
        bindings = [one for one in self._bindings if name in _bound_by(one.node)]
        last = bindings[-1].node if bindings else None
        if isinstance(last, ast.Import | ast.ImportFrom):
            imports = (one.node for one in bindings) if isinstance(last, ast.Import) else [last]
            return "\n".join(dict.fromkeys(line for node in imports for line in _imports(node, name)))
        if isinstance(last, _DEFINITIONS):
            for one in reversed(bindings):
                if isinstance(one.node, _DEFINITIONS) and all(text in one.text for text in _sources(value)):
                    return ast.unparse(one.node)
        elif isinstance(last, ast.Assign) and _is_type_or_pattern(value):
            return ast.unparse(last)
        elif module := self._starred_module(name, value):
            return f"from {module} import {name}"
        elif _is_literal(value):
            return f"{name} = {_literal(value)}"
        if name == self._root:
            raise UsageError(f"The source of {name} cannot be found. {_REMEDY}")
        kind = type(value).__name__
        raise UsageError(f"{self._root} uses `{name}`, a {kind}, which a table cannot copy. {_REMEDY}")

    def _starred_module(self, name: str, value: Any) -> str | None:
        for node in (one.node for one in self._bindings):
            match node:
                case ast.ImportFrom(module=str(module), names=[ast.alias(name="*")]):
                    if getattr(sys.modules.get(module), name, self) is value:
                        return module
        return None


def _read(script: str) -> str:
    return importlib.util.decode_source(Path(script).read_bytes())


def _digest(text: str, names: tuple[str, ...]) -> str:
    def counts(node: ast.stmt) -> bool:
        changed = (
            one.id
            for target in getattr(node, "targets", ())
            for one in ast.walk(target)
            if isinstance(one, ast.Name)
        )
        return not {*_bound_by(node), *changed}.isdisjoint(names)

    return digest_of([ast.unparse(node) for node in _statements(text) if counts(node)])


def _statements(text: str) -> Iterator[ast.stmt]:
    """The statements outside every function and class, in order. A cell that is no Python has none."""

    def within(parent: ast.AST) -> Iterator[ast.stmt]:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.stmt):
                yield node
            if not isinstance(node, (*_DEFINITIONS, ast.expr)):
                yield from within(node)

    with contextlib.suppress(SyntaxError):
        yield from within(ast.parse(text))


def _bound_by(node: ast.stmt) -> list[str]:
    if isinstance(node, _DEFINITIONS):
        return [node.name]
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [_name_of(alias) for alias in node.names]
    parts = (
        part
        for child in ast.iter_child_nodes(node)
        if isinstance(child, ast.expr)
        for part in ast.walk(child)
    )
    return [part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)]


def _name_of(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _imports(node: ast.stmt, name: str) -> Iterator[str]:
    """The lines that import only this name as the statement does."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        start = f"from {'.' * node.level}{node.module or ''} " if isinstance(node, ast.ImportFrom) else ""
        yield from (f"{start}import {ast.unparse(alias)}" for alias in node.names if _name_of(alias) == name)


def _sources(value: Any) -> Iterator[str]:
    """The source of a live function, or of a class's methods, which tells the cell that defined it."""
    for function in vars(value).values() if isinstance(value, type) else [value]:
        if inspect.isfunction(function) and function.__module__ == "__main__":
            with contextlib.suppress(OSError):  # One that a decorator wrote.
                yield inspect.getsource(function).strip()


def _globals_in(scope: symtable.SymbolTable) -> Iterator[str]:
    is_class = isinstance(scope, symtable.Class)  # There, `limit: int = limit` reads the global.
    for symbol in scope.get_symbols():
        if symbol.is_referenced() and (is_class or symbol.is_global()):
            yield symbol.get_name()
    for inner in scope.get_children():
        yield from _globals_in(inner)


def _is_type_or_pattern(value: Any) -> bool:
    return isinstance(value, type | re.Pattern | types.LambdaType) or typing.get_origin(value) is not None


def _is_literal(value: Any) -> bool:
    if type(value) is dict:
        return all(map(_is_literal, [*value, *value.values()]))
    if type(value) in (list, tuple, set, frozenset):
        return all(map(_is_literal, value))
    return type(value) in (int, float, bool, str, bytes, range, types.NoneType)


def _literal(value: Any) -> str:
    """A plain value's source. A set's is sorted, so that the same value always gives the same copy."""
    if type(value) is dict:
        return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    if type(value) in (list, tuple, set, frozenset):
        items = map(_literal, value)
        return (
            f"{type(value).__name__}([{', '.join(items if type(value) in (list, tuple) else sorted(items))}])"
        )
    return f"float('{value!r}')" if type(value) is float else repr(value)
