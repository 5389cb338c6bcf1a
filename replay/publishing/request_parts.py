"""Scrubbing the parts of an outside agent's requests, each of which is a stretch of JSON text."""

import contextlib
import json
import re
from typing import Any

from longplay.replay.publishing.scrubber import Scrubber
from longplay.schemas.text import encodable

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_STRING_OR_FIELD = re.compile(rf"({_STRING})(?::({_STRING}))?")
# A body's fields that tell a provider who is asking: a user, an account, a device or a session.
_IDENTITY = re.compile(
    r'[{,]"(user|metadata|client_metadata|safety_identifier|prompt_cache_key|session_id)":'
)
_HIDDEN = "(id)"


def scrubbed(part: Any, scrubber: Scrubber, place: str, path: str) -> Any:
    """A part, scrubbed. Each string is decoded first, so that the body stays JSON. Raises BlockedError."""
    if not isinstance(part, str):
        return scrubber.value(part, place, path)

    def clean(match: re.Match[str]) -> str:
        first, second = (text and json.loads(text) for text in match.groups())
        value = first if second is None else {first: second}
        if (result := scrubber.value(value, place, path)) == value:
            return match[0]
        return _written(result) if second is None else _written(result)[1:-1]

    try:
        return _STRING_OR_FIELD.sub(clean, _without_identity(part))
    except ValueError:  # The log is damaged.
        return scrubber.value(part, place, path)


def _without_identity(part: str) -> str:
    if field := _IDENTITY.match(part):
        with contextlib.suppress(ValueError):  # It is a field within a message, and more follows it.
            return field[0] + _written(_hidden(json.loads(part[field.end() :])))
    return part


def _hidden(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _hidden(item) for name, item in value.items()}
    return value if value is None else _HIDDEN


def _written(value: Any) -> str:
    return encodable(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
