"""The types that the `datasets` library infers for the columns of a JSON Lines file.

It infers them from the first 10 MB, and fails on a later row that does not fit, such as the first of another
game. So the few rows that widen a type are written first.
"""

from typing import Any

_ANY_JSON = "any"  # Its type for a place where objects have different keys, or values different types.

# None where only nulls were seen, a list of one for a list's items, a dict for an object, or else a name.
ColumnType = Any


def widened(known: ColumnType, value: Any) -> ColumnType:
    """The narrowest type that holds this value, and all that `known` holds."""
    if value is None or known == _ANY_JSON:
        return known
    if isinstance(value, dict):
        fields = dict.fromkeys(value) if known is None else known
        if not (value and isinstance(fields, dict) and fields.keys() == value.keys()):
            return _ANY_JSON
        return {name: widened(fields[name], item) for name, item in value.items()}
    if isinstance(value, list):
        if not isinstance(known, list | None):
            return _ANY_JSON
        items = known[0] if known else None
        for item in value:
            items = widened(items, item)
        return [items]
    name = type(value).__name__
    if known in (None, name):
        return name
    return "float" if known in ("int", "float") and name in ("int", "float") else _ANY_JSON
