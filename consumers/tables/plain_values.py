"""The values in a projection's result as JSON holds them, with their SQL types."""

import collections
import dataclasses
import datetime
import enum
import json
from collections.abc import Iterable, Iterator, Mapping, Set, ValuesView
from decimal import Decimal
from typing import Any

import msgspec

from longplay.consumers.tables import column_types as types
from longplay.consumers.tables.column_types import ColumnType
from longplay.schemas.errors import UsageError
from longplay.schemas.text import encodable

LISTS = (list, tuple, Set, range, collections.deque, ValuesView, Iterator)
_MOST_DEPTH = 12  # What lies deeper is JSON.


def plain(value: Any, depth: int = 0) -> tuple[Any, ColumnType]:
    """A value as JSON holds it, and its type."""
    if value is None or type(value) in (int, float, bool):
        return value, types.of_scalar(value)
    if type(value) is str:
        return encodable(value), types.VARCHAR
    value = unwrapped(value)
    if (fields := value if isinstance(value, Mapping) else fields_of(value)) is not None:
        found, kind = _plain_mapping(fields, depth + 1)
    elif isinstance(value, LISTS):
        items = [plain(item, depth + 1) for item in in_order(value)]
        found, kind = [item for item, _ in items], types.list_of(types.widest(kind for _, kind in items))
    else:
        return _plain_scalar(value)
    return found, types.JSON if depth > _MOST_DEPTH else kind


def key_text(key: object) -> str:
    found, _ = plain(key)
    return found if isinstance(found, str) else json.dumps(found)


def unwrapped(value: Any) -> Any:
    """Python's own value for one of NumPy, pandas or an enum."""
    if isinstance(value, enum.Enum):
        return value.value
    if type(value).__module__.partition(".")[0] not in ("numpy", "pandas"):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if hasattr(value, "to_dict"):
        return _from_pandas(value)
    if type(value).__name__ in ("datetime64", "timedelta64"):  # In nanoseconds, it would become a number.
        return value.astype(f"{type(value).__name__}[us]").tolist()
    return value.tolist() if hasattr(value, "tolist") else value


def fields_of(value: Any) -> dict[str, Any] | None:
    """The fields of a struct, a dataclass or a named tuple."""
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value._asdict() if isinstance(value, tuple) and hasattr(value, "_asdict") else None


def in_order(items: Iterable[Any]) -> Iterable[Any]:
    if not isinstance(items, set | frozenset):
        return items
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def _from_pandas(data: Any) -> Any:
    """A series as a dict, or a dataframe as a list of them. What pandas counts as missing is None."""
    if data.ndim == 2:
        data = data.reset_index(drop=type(data.index).__name__ == "RangeIndex" and data.index.name is None)
    if not data.axes[-1].is_unique:
        raise UsageError("A dataframe or series in its result has a label twice. Make the labels differ")
    data = data.astype(object).where(data.notna(), None)
    return data.to_dict("records") if data.ndim == 2 else data.to_dict()


def _plain_mapping(mapping: Mapping[Any, Any], depth: int) -> tuple[Any, ColumnType]:
    items = {key_text(key): plain(item, depth) for key, item in mapping.items()}
    if len(items) < len(mapping):
        raise UsageError("A dict in its result has two keys that read the same as text. Use one type of key")
    found, fields = ({key: pair[side] for key, pair in items.items()} for side in (0, 1))
    if all(isinstance(key, str) for key in mapping):
        return found, types.struct_of(fields)
    keys = types.widest(
        types.VARCHAR if isinstance(key, bool | None) else plain(key, depth)[1] for key in mapping
    )
    return found, types.map_of(keys, types.widest(fields.values()))


def _plain_scalar(value: Any) -> tuple[Any, ColumnType]:
    if isinstance(value, datetime.datetime):
        in_utc = value.astimezone(datetime.UTC).replace(tzinfo=None) if value.tzinfo else value
        return in_utc.isoformat(), types.TIMESTAMP
    if isinstance(value, datetime.date):
        return value.isoformat(), types.DATE
    if isinstance(value, datetime.timedelta):
        return value.total_seconds(), types.DOUBLE
    found = float(value) if isinstance(value, Decimal) else msgspec.to_builtins(value, enc_hook=_text_of)
    return encodable(found) if isinstance(found, str) else found, types.of_scalar(found)


def _text_of(value: object) -> str:
    if (text := str(value)) == object.__repr__(value):
        raise UsageError(
            f"Its result holds a {type(value).__name__}, which is no data. Make that a dataclass"
        )
    return text
