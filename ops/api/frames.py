"""Results as pandas dataframes. A column's type comes from its field, so it is the same with any rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import pandas
from msgspec import Struct, inspect

# Types that can hold a missing value, since unknown is neither zero nor false.
_NULLABLE = {inspect.IntType: "Int64", inspect.FloatType: "float64", inspect.BoolType: "boolean"}
_PLAIN = {inspect.IntType: "int64", inspect.FloatType: "float64", inspect.BoolType: "bool"}


def of_structs(kind: type[Struct], rows: Sequence[Struct]) -> pandas.DataFrame:
    """A row for each struct. An inner struct's fields get columns of their own, such as `tokens_input`."""
    plain = msgspec.to_builtins(rows)
    columns = {}
    for path, dtype in _columns(inspect.type_info(kind), nullable=False):
        name = "_".join(path).removesuffix("_value")  # As in a report's CSV.
        columns[name] = pandas.Series([_at(row, path) for row in plain], dtype=dtype)
    return pandas.DataFrame(columns)


def side_by_side(kinds: Sequence[type[Struct]], rows: Sequence[Sequence[Struct]]) -> pandas.DataFrame:
    """A row for each tuple of structs, which are of these kinds."""
    parts = [of_structs(kind, [row[place] for row in rows]) for place, kind in enumerate(kinds)]
    return pandas.concat(parts, axis="columns")


def _columns(kind: inspect.Type, nullable: bool) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The names that lead to each plain value, with its column's type. None leaves that to pandas."""
    match kind:
        case inspect.Metadata():
            yield from _columns(kind.type, nullable)
        case inspect.UnionType(types=(only, inspect.NoneType())):
            yield from _columns(only, nullable=True)
        case inspect.StructType():
            for field in kind.fields:
                for rest, dtype in _columns(field.type, nullable):
                    yield (field.name, *rest), dtype
        case inspect.StrType() | inspect.LiteralType():
            yield (), None
        case _:
            yield (), (_NULLABLE if nullable else _PLAIN).get(type(kind), object)


def _at(row: Any, path: tuple[str, ...]) -> Any:
    for name in path:
        row = None if row is None else row.get(name)
    return row
