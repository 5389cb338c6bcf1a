"""The messages in a file's fields: what they show now, and what is new."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from longplay.producers.backends.fields.definition import FieldFile, message_fields
from longplay.producers.backends.fields.reader import Values
from longplay.producers.messages import arrivals


class ShownMessage(NamedTuple):
    """One message on display."""

    text: str
    identity: str  # A record's other members, which tell it from an earlier message with the same text.


class MessageFields:
    """Follows the fields under `messages`, from one look to the next."""

    def __init__(self, file: FieldFile) -> None:
        self.names = message_fields(file)
        self._shown: dict[str, list[ShownMessage]] = {name: [] for name in self.names}

    @property
    def showing(self) -> list[str]:
        return [item.text for items in self._shown.values() for item in items]

    def arrived(self, values: Values) -> list[str]:
        """The texts that are new in this look. One that is caught in mid-change has none."""
        now = {name: list(_items(values.get(name))) for name in self.names}
        if now == self._shown or values.is_outdated():
            return []
        before, self._shown = self._shown, now
        changed = [name for name in self.names if now[name] != before[name]]
        return [item.text for name in changed for item in arrivals(before[name], now[name])]


def is_number(value: Any) -> bool:
    """Whether a field's value is a number, such as a count of messages, and so no message."""
    return isinstance(value, int | float)


def _items(value: Any) -> Iterator[ShownMessage]:
    """The messages in a field's value. An empty text, a number and a null pointer are none."""
    for item in value if isinstance(value, list) else [value]:
        if is_number(item):
            continue
        members = dict(item) if isinstance(item, dict) else {"text": item}
        members.pop("index", None)  # It changes as a list scrolls.
        identity = json.dumps(members)
        if text := members.get("text", identity):
            yield ShownMessage(str(text), identity)
