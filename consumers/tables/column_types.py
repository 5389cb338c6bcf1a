"""The SQL types of a kept table's columns, from annotations and from values.

A column has the narrowest type that holds its annotation and all of its values. So no value is lost, and
the type does not depend on the order in which the runs came.
"""

import functools
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, inspect

Kind = Literal[
    "NULL", "BOOLEAN", "BIGINT", "HUGEINT", "DOUBLE", "DATE", "TIMESTAMP", "VARCHAR", "JSON",
    "LIST", "MAP", "STRUCT",
]  # fmt: skip

_NUMBERS = ("BOOLEAN", "BIGINT", "HUGEINT", "DOUBLE")  # Each holds those before it.
_SCALARS = (*_NUMBERS, "DATE", "TIMESTAMP", "VARCHAR")
_MOST_FIELDS = 100  # A dict with more keys is a map.


class ColumnType(Struct, frozen=True, omit_defaults=True):
    """An SQL type. NULL is that of a column with no value yet, which DuckDB lets any operator take."""

    kind: Kind = "NULL"
    item: "ColumnType | None" = None  # A list's items, or a map's values.
    key: "ColumnType | None" = None
    fields: "dict[str, ColumnType]" = {}


NULL, BOOLEAN, BIGINT = ColumnType(), ColumnType("BOOLEAN"), ColumnType("BIGINT")
HUGEINT, DOUBLE = ColumnType("HUGEINT"), ColumnType("DOUBLE")
DATE, TIMESTAMP = ColumnType("DATE"), ColumnType("TIMESTAMP")
VARCHAR, JSON = ColumnType("VARCHAR"), ColumnType("JSON")
Columns = dict[str, ColumnType]

_ANNOTATED: dict[type, ColumnType] = {
    inspect.BoolType: BOOLEAN,
    inspect.IntType: BIGINT,
    inspect.FloatType: DOUBLE,
    inspect.DecimalType: DOUBLE,
    inspect.StrType: VARCHAR,
    inspect.BytesType: VARCHAR,
    inspect.DateType: DATE,
    inspect.DateTimeType: TIMESTAMP,
}
_RECORDS = (inspect.StructType, inspect.DataclassType, inspect.TypedDictType, inspect.NamedTupleType)


def of_scalar(value: object) -> ColumnType:
    """The type of a JSON scalar. A whole number past 128 bits is text, which keeps its digits."""
    if value is None:
        return NULL
    if isinstance(value, bool):
        return BOOLEAN
    if isinstance(value, int):
        bits = (value if value >= 0 else ~value).bit_length()
        return BIGINT if bits < 64 else HUGEINT if bits < 127 else VARCHAR
    return DOUBLE if isinstance(value, float) else VARCHAR


def list_of(item: ColumnType) -> ColumnType:
    return ColumnType("LIST", item)


def map_of(key: ColumnType, item: ColumnType) -> ColumnType:
    return ColumnType("MAP", item, key if key in (NULL, BIGINT, DOUBLE) else VARCHAR)


def struct_of(fields: Columns) -> ColumnType:
    """A struct, or a map if SQL cannot take these keys as the names of fields."""
    are_names = all(name and name.isprintable() for name in fields)
    if are_names and len({name.lower() for name in fields}) == len(fields) <= _MOST_FIELDS:
        return ColumnType("STRUCT", fields=fields)
    return map_of(VARCHAR, widest(fields.values()))


def widest(types: Iterable[ColumnType]) -> ColumnType:
    return functools.reduce(_wider, types, NULL)


def widen(columns: Columns, more: Columns) -> None:
    """Makes the columns hold `more` too. New ones come last."""
    for name, kind in more.items():
        columns[name] = _wider(columns.get(name, NULL), kind)


def _wider(one: ColumnType, other: ColumnType) -> ColumnType:
    if one is other or other.kind == "NULL" or one == other:
        return one
    if one.kind == "NULL":
        return other
    kinds = {one.kind, other.kind}
    if kinds.issubset(_NUMBERS):
        return max(one, other, key=lambda number: _NUMBERS.index(number.kind))
    if kinds.issubset(_SCALARS):
        return VARCHAR
    if kinds == {"STRUCT"}:
        widen(fields := dict(one.fields), other.fields)
        return struct_of(fields)
    if kinds == {"LIST"}:
        return list_of(_wider(one.item or NULL, other.item or NULL))
    if kinds <= {"STRUCT", "MAP"}:
        keys = (side.key or (VARCHAR if side.fields else NULL) for side in (one, other))
        items = (side.item or widest(side.fields.values()) for side in (one, other))
        return map_of(widest(keys), widest(items))
    return JSON


def of_annotation(annotation: inspect.Type, within: tuple[type, ...] = ()) -> ColumnType:
    """The type that an annotation asks for. It is NULL where the annotation leaves that open."""
    inner = functools.partial(of_annotation, within=within)
    match annotation:
        case inspect.Metadata(type=annotated):
            return inner(annotated)
        case inspect.UnionType(types=options):
            return widest(map(inner, options))
        case inspect.LiteralType(values=values):
            return widest(map(of_scalar, values))
        case inspect.EnumType(cls=members):
            return widest(of_scalar(member.value) for member in members)
        case inspect.CollectionType(item_type=item):
            return list_of(inner(item))
        case inspect.TupleType(item_types=items):
            return list_of(widest(map(inner, items)))
        case inspect.DictType(key_type=key, value_type=item) if inner(item) != NULL:
            return map_of(inner(key), inner(item))
    if isinstance(annotation, _RECORDS):
        return JSON if annotation.cls in within else struct_of(fields_of(annotation, within) or {})
    return _ANNOTATED.get(type(annotation), NULL)


def fields_of(annotation: inspect.Type, within: tuple[type, ...] = ()) -> Columns | None:
    """The fields of a struct, dataclass, TypedDict or NamedTuple. None for any other annotation."""
    if not isinstance(annotation, _RECORDS):
        return None
    names = [field.name for field in annotation.fields]
    if isinstance(annotation, inspect.TypedDictType):  # msgspec sorts those.
        names = list(annotation.cls.__annotations__)
    types = {field.name: field.type for field in annotation.fields}
    return {name: of_annotation(types[name], (*within, annotation.cls)) for name in names}


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql(column: ColumnType) -> str:
    """The type as SQL writes it."""
    match column.kind:
        case "NULL":
            return '"NULL"'
        case "LIST":
            return f"{sql(column.item or NULL)}[]"
        case "MAP":
            key = column.key if column.key and column.key != NULL else VARCHAR
            return f"MAP({sql(key)}, {sql(column.item or NULL)})"
        case "STRUCT" if column.fields:
            fields = ", ".join(f"{identifier(name)} {sql(kind)}" for name, kind in column.fields.items())
            return f"STRUCT({fields})"
        case "STRUCT":
            return sql(map_of(VARCHAR, NULL))
    return column.kind
