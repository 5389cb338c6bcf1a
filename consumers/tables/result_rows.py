"""A projection's result as the rows of a table."""

import ast
import collections
import contextlib
import functools
import inspect
import json
import re
import textwrap
import typing
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec import inspect as annotations

from longplay.consumers.tables import column_types as types
from longplay.consumers.tables.column_types import Columns
from longplay.consumers.tables.plain_values import LISTS, fields_of, in_order, key_text, plain, unwrapped
from longplay.projections.fold import Projection
from longplay.schemas.errors import UsageError

MOST_COLUMNS = 500
TOO_WIDE = f"It has over {MOST_COLUMNS} columns. Return a list of rows in place of one wide row"
_CHUNK_BYTES = 2**16
_MAPPING_MAKERS = ("dict", "Counter", "defaultdict", "OrderedDict")


class Layout:
    """How the results of one class become rows.

    A list gives a row for each item, None gives none, and anything else gives one. A row's fields or keys
    are its columns, and a plain value is the column `value`. A dict whose keys come from the run gives a
    row for each `key` and `value`, so that the table's columns do not depend on the runs.
    """

    def __init__(self, projection: type[Projection]) -> None:
        returned = _returned(projection)
        options = _options(_result_annotation(projection, returned))
        is_a_record = any(types.fields_of(option) is not None for option in options)
        self._is_keyed = not is_a_record and _has_keys_from_run(projection, returned)
        self.declared: Columns = {}  # The columns that the annotations name.
        for option in options:
            types.widen(self.declared, self._columns_of(option))
        self.declared.pop("run", None)

    def chunks(self, result: object, run: str, columns: Columns) -> Iterator[tuple[int, str]]:
        """The rows in JSON arrays, each with its length. It widens `columns` to hold them."""
        lines: list[str] = []
        size = 0
        for row in self._rows(result):
            lines.append(_line(row, run, columns))
            size += len(lines[-1])
            if size > _CHUNK_BYTES:
                yield len(lines), f"[{','.join(lines)}]"
                lines, size = [], 0
        if lines:
            yield len(lines), f"[{','.join(lines)}]"

    def _rows(self, result: object) -> Iterable[Mapping[Any, Any]]:
        result = unwrapped(result)
        if result is None:
            return []
        if isinstance(result, Mapping):
            is_counted = isinstance(result, collections.Counter)
            if self._is_keyed or is_counted or not all(isinstance(key, str) for key in result):
                return ({"key": key, "value": value} for key, value in result.items())
            return [result] if result else []
        if fields_of(result) is None and isinstance(result, LISTS):
            return map(_row, in_order(result))
        return [_row(result)]

    def _columns_of(self, result: annotations.Type) -> Columns:
        if isinstance(result, annotations.DictType):
            key, value = map(types.of_annotation, (result.key_type, result.value_type))
            is_keyed = self._is_keyed or key not in (types.NULL, types.VARCHAR)
            return {"key": key, "value": value} if is_keyed else {}
        if isinstance(result, annotations.TupleType):
            return {}
        rows = _options(result.item_type) if isinstance(result, annotations.CollectionType) else [result]
        columns: Columns = {}
        for row in rows:
            types.widen(columns, _columns_of_row(row))
        return columns


@functools.lru_cache(2 * MOST_COLUMNS)
def stored_key(column: str) -> str:
    """A column's key in a stored row. DuckDB would mix up keys that differ only in case."""
    return column if re.fullmatch(r"[a-z_][a-z0-9_]*", column) else f"0{column.encode().hex()}"


def _columns_of_row(row: annotations.Type) -> Columns:
    if (fields := types.fields_of(row)) is not None:
        return fields
    if isinstance(row, annotations.TupleType):
        return _numbered(map(types.of_annotation, row.item_types))
    kind = types.of_annotation(row)
    is_open = kind == types.NULL or isinstance(row, annotations.DictType | annotations.VarTupleType)
    return {} if is_open else {"value": kind}


def _numbered(values: Iterable[Any]) -> dict[str, Any]:
    return {f"column_{number}": value for number, value in enumerate(values, 1)}


def _row(item: object) -> Mapping[Any, Any]:
    if isinstance(item, Mapping):
        return item
    if (fields := fields_of(item)) is not None:
        return fields
    return _numbered(item) if isinstance(item, tuple) else {"value": item}


def _line(row: Mapping[Any, Any], run: str, columns: Columns) -> str:
    cells: dict[str, Any] = {}
    found: Columns = {}
    for key, value in row.items():
        name = key_text(key)
        if name != "run":
            cells[stored_key(name)], found[name] = plain(value)
        elif value not in (run, "", None):
            raise UsageError(f"Its column `run` holds {value!r:.40}, and not the run's id. Rename it")
    types.widen(columns, found)
    if len(columns) > MOST_COLUMNS:
        raise UsageError(TOO_WIDE)
    return json.dumps(cells, separators=(",", ":"))  # msgspec would write NaN as null.


def _returned(projection: type[Projection]) -> list[ast.expr]:
    """What the `return` statements of `result()` give, other than None."""
    try:
        function = ast.parse(textwrap.dedent(inspect.getsource(projection.result))).body[0]
    except (OSError, SyntaxError, TypeError):  # Its values alone then decide.
        return []
    inner = (node for node in ast.walk(function) if isinstance(node, ast.FunctionDef) and node != function)
    of_others = {node for other in inner for node in ast.walk(other)}
    returns = (node for node in ast.walk(function) if isinstance(node, ast.Return) and node not in of_others)
    return [node.value for node in returns if node.value and ast.unparse(node.value) != "None"]


def _field_named(expression: ast.expr) -> str | None:
    match expression:
        case ast.Attribute(value=ast.Name(id="self"), attr=name):
            return name
    return None


def _has_keys_from_run(projection: type[Projection], returned: list[ast.expr]) -> bool:
    """Whether `result()` gives a dict whose keys its own code does not spell out."""

    def is_keyed(expression: ast.expr) -> bool:
        match expression:
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[_, *_], keywords=[]):
                return name in _MAPPING_MAKERS
        is_a_field = _field_named(expression) in projection.__struct_fields__
        return is_a_field or isinstance(expression, ast.DictComp)

    return any(map(is_keyed, returned))


def _result_annotation(projection: type[Projection], returned: list[ast.expr]) -> annotations.Type:
    """That of `result()`, or else of the field or the whole projection that it returns."""
    with contextlib.suppress(NameError, TypeError):  # It is none that msgspec knows, so the values decide.
        annotation = typing.get_type_hints(projection.result).get("return", Any)
        if annotation in (Any, typing.Self) and len(returned) == 1:
            is_whole = ast.unparse(returned[0]) == "self"
            field = _field_named(returned[0]) or ""
            annotation = projection if is_whole else typing.get_type_hints(projection).get(field, Any)
        return annotations.type_info(annotation)
    return annotations.AnyType()


def _options(annotation: annotations.Type) -> list[annotations.Type]:
    if isinstance(annotation, annotations.Metadata):
        return _options(annotation.type)
    return list(annotation.types) if isinstance(annotation, annotations.UnionType) else [annotation]
