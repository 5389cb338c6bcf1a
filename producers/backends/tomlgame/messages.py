"""The messages in a file's fields: what they show now, and what is new."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from longplay.producers.backends.tomlgame.definition import Definition
from longplay.producers.backends.tomlgame.fields import Values
from longplay.producers.messages import arrivals


class ShownMessage(NamedTuple):
    text: str
    identity: str  # A record's other members, which tell it from an earlier message with the same text.


class MessageFields:
    """Follows the fields under `messages`, from one look to the next."""

    def __init__(self, definition: Definition) -> None:
        self._shown: dict[str, list[ShownMessage]] = {name: [] for name in definition.message_fields()}

    @property
    def names(self) -> list[str]:
        return list(self._shown)

    @property
    def showing(self) -> list[str]:
        return [item.text for items in self._shown.values() for item in items]

    def arrived(self, values: Values) -> list[str]:
        """The texts that are new in this look. One that is caught in mid-change has none."""
        found = {name: values.get(name) for name in self._shown}
        changed = {
            name: now for name, value in found.items() if (now := list(_items(value))) != self._shown[name]
        }
        if not (changed and values.is_current()):
            return []
        new = [item.text for name, now in changed.items() for item in arrivals(self._shown[name], now)]
        self._shown |= changed
        return new


def is_number(value: Any) -> bool:
    """Such as a computed count of messages, which stays in the state."""
    return isinstance(value, int | float)


def _items(value: Any) -> Iterator[ShownMessage]:
    """An empty text, a number and a null pointer are no message."""
    for item in value if isinstance(value, list) else [value]:
        if is_number(item):
            continue
        members = dict(item) if isinstance(item, dict) else {"text": item}
        members.pop("index", None)  # It changes as a list scrolls.
        identity = json.dumps(members)
        if text := members.get("text", identity):
            yield ShownMessage(str(text), identity)
