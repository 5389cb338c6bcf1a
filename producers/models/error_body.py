"""The words and codes in a server's error, whatever its shape and however many gateways wrapped it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from longplay.producers.models.lenient_json import dig, loads

MODEL_FACING = False
_MAX_DEPTH = 16
_MAX_ITEMS = 8
_MESSAGES = ("message", "msg", "error_message", "error_description", "Message")
_NESTED = ("error", "errors", "detail", "details", "metadata", "raw")
_CODES = ("code", "type", "error_code", "error_type", "reason", "status")
_GENERATIONS = ("failed_generation", "error_model_output")


class ErrorBody:
    """What one error says. `body` is a response's JSON, or the error in it, or else its text."""

    def __init__(self, body: Any) -> None:
        found = list(_walk(body, upstream=False, depth=0))
        objects = [node for node, _ in found if isinstance(node, dict)]
        # The outermost message comes first. There is always one.
        self.messages = [text for node, _ in found if (text := _message(node))]
        if not self.messages:
            self.messages = ["(no message)" if isinstance(body, str) else json.dumps(body)]
        self.codes = [code for node in objects for code in _codes(node)]
        # Without those of an upstream server that a gateway quotes.
        self.own_codes = [code for node, upstream in found if not upstream for code in _codes(node)]
        # An HTTP status that it gives as its code.
        statuses = [str(node.get(name)) for node in objects for name in ("code", "status", "status_code")]
        self.status = next((int(code) for code in statuses if re.fullmatch("[45][0-9][0-9]", code)), None)
        # What the model wrote, if the error has a field for that.
        written = [node[name] for node in objects for name in _GENERATIONS if node.get(name) is not None]
        self.generation = next((one if isinstance(one, str) else json.dumps(one) for one in written), None)

    @property
    def words(self) -> str:
        """All that it says, to be quoted."""
        first, *notes = dict.fromkeys([*self.messages, *self.codes])
        return f"{first} ({', '.join(notes)})" if notes else first


def _walk(node: Any, upstream: bool, depth: int) -> Iterator[tuple[Any, bool]]:
    """Each object and each bare text, and whether it lies in what a gateway quotes."""
    if depth > _MAX_DEPTH:
        return
    if isinstance(node, str):
        if (inner := _json_in(node)) is None:
            yield node, upstream
        else:
            yield from _walk(inner, upstream, depth + 1)
    elif isinstance(node, list):
        for item in node[:_MAX_ITEMS]:
            yield from _walk(item, upstream, depth + 1)
    elif isinstance(node, dict):
        yield node, upstream
        for name in (*_MESSAGES, *_NESTED):
            if name in _NESTED or not _is_prose(node.get(name)):
                yield from _walk(node.get(name), upstream or name == "raw", depth + 1)


def _json_in(text: str) -> Any:
    """The error that a text holds as JSON, if it has a message or a code."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    value = loads(text)
    first = dig(value, 0) if isinstance(value, list) else value
    return value if any(dig(first, name) for name in (*_MESSAGES, *_NESTED)) else None


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and _json_in(value) is None


def _message(node: Any) -> str:
    if isinstance(node, str):
        return node.strip()
    text: str = next((node[name].strip() for name in _MESSAGES if _is_prose(node.get(name))), "")
    # A validation error says where. Its `input` is our own request said back, and is left out.
    if text and isinstance(node.get("loc"), list):
        return f"{'.'.join(map(str, node['loc']))}: {text}"
    return text


def _codes(node: Any) -> list[str]:
    codes = [dig(node, name) for name in _CODES]
    return [code for code in codes if isinstance(code, str) and code not in ("", "error")]
