"""JSON as servers and models write it, which is not always JSON."""

import json
import math
from typing import Any

import msgspec

from longplay.schemas.errors import UsageError

MAX_RESPONSE_BYTES = 4 * 2**20  # Of a body, of one event, and of all that a stream's events add up to.
MAX_STREAM_BYTES = 256 * 2**20  # Each token may come in an event of several hundred bytes.
_MAX_DEPTH = 32


def loads(data: str | bytes) -> Any:
    """Keeps lone surrogates and NaN, and numbers too large for a float as strings. Raises ValueError."""
    text = data if isinstance(data, str) else data.decode("utf-8-sig", "replace")
    try:
        value = json.loads(text, strict=False, parse_int=_number, parse_float=_number)
    except RecursionError:
        raise ValueError("it nests too deeply") from None
    if _deeper(value, 8 * _MAX_DEPTH):
        raise ValueError("it nests too deeply")
    return value


def _number(digits: str) -> int | float | str:
    if math.isinf(float(digits)):
        return digits
    return int(digits) if digits.lstrip("-").isdigit() else float(digits)


def _deeper(value: Any, depth: int) -> bool:
    level = [value]
    for _ in range(depth):
        level = [
            item
            for parent in level
            if isinstance(parent, dict | list)
            for item in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return False
    return True


def acceptable_arguments(text: str) -> str:
    """The text if any server can parse it as a JSON object, or else an object that quotes it."""
    try:
        value = msgspec.json.decode(text, type=dict)
        if not _deeper(value, _MAX_DEPTH) and value == loads(text):
            return text
    except (ValueError, RecursionError):
        pass  # It is quoted below, and its result tells the model what was wrong.
    return json.dumps({"malformed_arguments": text}, ensure_ascii=False)


def dig(value: Any, *path: str | int) -> Any:
    """What lies at the path, or None."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def without(item: dict[str, Any], *names: str) -> dict[str, Any]:
    """The other fields, less the nulls, which APIs send and do not take back."""
    return {name: value for name, value in item.items() if name not in names and value is not None}


def present(**fields: Any) -> dict[str, Any]:
    """The fields that are set."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def check_extra_body(extra_body: dict[str, Any]) -> None:
    if not isinstance(extra_body.get("stream", False), bool):
        raise UsageError("`stream` in extra_body must be true or false, without quotes.")
    try:
        json.dumps(extra_body, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"extra_body is not JSON ({error}). Quote dates, and leave out nan and inf."
        ) from None
