"""Reading and building JSON as servers and models write it, which is not always valid or as documented."""

import json
import math
from typing import Any

import msgspec

from longplay.schemas.errors import UsageError

MAX_RESPONSE_BYTES = 4 * 2**20  # Of a body, of one event, and of all that a stream's events add up to.
_MAX_DEPTH = 256
_MAX_ARGUMENT_DEPTH = 32


def loads(data: str | bytes, otherwise: Any = None) -> Any:
    """The JSON value, or `otherwise` if the data is not JSON or nests too deeply.

    It keeps lone surrogates and NaN, and numbers too large for a float as strings.
    """
    text = data if isinstance(data, str) else data.decode("utf-8-sig", "replace")
    try:
        value = json.loads(text, strict=False, parse_int=_number, parse_float=_number)
    except (ValueError, RecursionError):
        return otherwise
    return otherwise if is_deeper(value, _MAX_DEPTH) else value


def _number(digits: str) -> int | float | str:
    if math.isinf(float(digits)):
        return digits
    return int(digits) if digits.lstrip("-").isdigit() else float(digits)


def is_deeper(value: Any, depth: int) -> bool:
    """Whether a JSON value nests more than so many levels."""
    level = [value]
    for _ in range(depth):
        containers = [item for item in level if isinstance(item, dict | list)]
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
        if not level:
            return False
    return True


def acceptable_arguments(text: str) -> str:
    """The text if any server can parse it as a JSON object, or else an object that quotes it."""
    try:
        value = msgspec.json.decode(text, type=dict)
        if not is_deeper(value, _MAX_ARGUMENT_DEPTH) and value == loads(text):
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


def list_at(value: Any, *path: str | int) -> list[Any]:
    """The list at the path. It is empty if anything else lies there."""
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def token_count(value: Any) -> int | None:
    """The value, if it can be the size of a window or of a reply."""
    return value if type(value) is int and 0 < value <= 10**12 else None


def without(item: dict[str, Any], *names: str) -> dict[str, Any]:
    """The other fields, less the nulls, which APIs send and do not take back."""
    return {name: value for name, value in item.items() if name not in names and value is not None}


def present(**fields: Any) -> dict[str, Any]:
    """The fields that are not null or empty."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def check_extra_body(extra_body: dict[str, Any]) -> None:
    """Raises UsageError for extra fields that no request could carry."""
    if not isinstance(extra_body.get("stream", False), bool):
        raise UsageError("`stream` in extra_body must be true or false, without quotes.")
    try:
        json.dumps(extra_body, allow_nan=False)
    except (TypeError, ValueError) as error:
        message = f"extra_body is not JSON ({error}). Quote dates, and leave out nan and inf."
        raise UsageError(message) from None
