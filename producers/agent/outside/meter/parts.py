"""A request's body as the log keeps it: cut into parts, each of which is stored once in a run.

A message's text is a part, and so is the JSON between two texts. So a message is not stored again when an
agent moves a cache marker, or writes the same text in another form. Parts that follow one another are
grouped, and the groups are grouped in turn. A request thus needs few numbers, however long its history.
"""

import base64
import binascii
import hashlib
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from longplay.broker.blobs import name_of
from longplay.producers.agent.outside.meter.bodies import written
from longplay.producers.models.provider import Body
from longplay.projections import metered
from longplay.projections.fold import Projection
from longplay.schemas import events
from longplay.schemas.base import Blob, Picture
from longplay.schemas.envelope import Event
from longplay.schemas.events import Attachment, MeteredRequest, RequestPart
from longplay.schemas.text import encodable

_TEXTS = frozenset({"content", "text", "output", "system", "instructions", "input"})
_NESTING = frozenset({"content", "output", "source", "image_url", "file", "input_audio"})
_MARKERS = frozenset({"cache_control", "prompt_cache_breakpoint"})
_URLS = frozenset({"url", "image_url", "file_data"})
_DATA_URL = re.compile(r"data:[\w/+.-]{1,100};base64,", re.ASCII)
_IMAGE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_USUAL_GROUP, _LARGEST_GROUP = 8, 32


class CutBody:
    """A body's `parts` in order, the `files` that they name, and the `content` that is forwarded."""

    def __init__(self, body: Body) -> None:
        self.parts: list[str | Attachment] = []
        self.files: dict[Blob, bytes] = {}
        self._forwarded: list[str] = []
        self._pending = ["{"]
        for at, (name, value) in enumerate(body.items()):
            self._pending.append(f"{',' if at else ''}{written(name)}:")
            if isinstance(value, list):
                self._add_list(value)
            else:
                self._add_field(name, value, body)
            self._cut()
        self._add_alone("}")
        self.content = "".join(self._forwarded).encode()
        self.hash = metered.digest("".join(map(metered.hashed_text, self.parts)).encode())

    def _add_list(self, items: list[Any]) -> None:
        self._pending.append("[")
        for at, item in enumerate(items):
            self._add_alone("," if at else "")
            if isinstance(item, dict):
                self._add_object(item)
            else:
                self._add_alone(written(item))
        self._pending.append("]")

    def _add_object(self, fields: Body) -> None:
        self._pending.append("{")
        for at, (name, value) in enumerate(fields.items()):
            start = f"{',' if at else ''}{written(name)}:"
            if name in _MARKERS:
                self._add_alone(start + written(value))
            else:
                self._pending.append(start)
                self._add_field(name, value, fields)
        self._cut()
        self._pending.append("}")

    def _add_field(self, name: str, value: Any, parent: Body) -> None:
        if isinstance(value, str) and (file := _file_in(name, value, parent)):
            self._add_file(value, *file)
        elif isinstance(value, str) and name in _TEXTS:
            self._add_alone(written(value))
        elif isinstance(value, list) and name in _NESTING:
            self._add_list(value)
        elif isinstance(value, dict) and name in _NESTING:
            self._add_object(value)
        else:
            self._pending.append(written(value))

    def _add_file(self, text: str, prefix: str, data: bytes) -> None:
        self._cut()
        blob = name_of(data)
        self.files[blob] = data
        self.parts.append(Attachment(prefix, blob, _picture_of(blob, data)))
        self._forwarded.append(f'"{text}"')

    def _add_alone(self, text: str) -> None:
        self._cut()
        self._pending.append(text)
        self._cut()

    def _cut(self) -> None:
        if text := encodable("".join(self._pending)):  # A lone surrogate becomes its escape in JSON.
            self.parts.append(text)
            self._forwarded.append(text)
        self._pending.clear()


def _file_in(name: str, text: str, parent: Body) -> tuple[str, bytes] | None:
    """The prefix and the bytes, if a field holds a file in base64 that can be written again exactly."""
    if name in _URLS and (url := _DATA_URL.match(text)):
        prefix = url[0]
    elif name == "data" and (parent.get("type") == "base64" or "format" in parent):
        prefix = ""
    else:
        return None
    try:
        data = base64.b64decode(encoded := text[len(prefix) :].encode("ascii"), validate=True)
    except (binascii.Error, UnicodeEncodeError):
        return None
    return (prefix, data) if data and base64.b64encode(data) == encoded else None


def _picture_of(blob: Blob, data: bytes) -> Picture | None:
    from PIL import Image  # It is slow to import.

    try:
        with Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS) as image:
            return Picture(blob, f"image/{str(image.format).lower()}", *image.size)
    except (OSError, ValueError, Image.DecompressionBombError):
        return None


class PartNumbers(Projection):
    """The number of each part that a run has stored, by a short hash of the part."""

    lane = "story"

    numbers: dict[str, int] = {}
    count: int = 0

    def apply(self, event: Event) -> None:
        if isinstance(event.data, events.ModelRequested) and event.data.metered:
            self.note_stored(event.data.metered)

    def note_stored(self, request: MeteredRequest) -> None:
        if request.first_part > self.count:  # The log has lost parts, which any later group may name.
            self.numbers.clear()
        self.numbers.update((_key(part), at) for at, part in enumerate(request.parts, request.first_part))
        self.count = max(self.count, request.first_part + len(request.parts))

    def request_of(self, parts: Sequence[str | Attachment]) -> MeteredRequest:
        """The next request, if its body has these parts. Call `note_stored` once it is in the log."""
        new: dict[RequestPart, int] = {}

        def number_of(part: RequestPart) -> int:
            known = self.numbers.get(_key(part))
            return new.setdefault(part, self.count + len(new)) if known is None else known

        by_part = {part: number_of(part) for part in dict.fromkeys(parts)}
        numbers = [by_part[part] for part in parts]
        while len(numbers) > _USUAL_GROUP:
            numbers = [number_of(group) for group in _groups(numbers)]
        return MeteredRequest(body=tuple(numbers), first_part=self.count, parts=tuple(new))


def _key(part: RequestPart) -> str:
    text = f"text {part}" if isinstance(part, str) else repr(part)
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def _groups(numbers: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """The numbers in groups. Its own last two say where a group ends, so a change alters few groups."""
    start = 0
    for at in range(1, len(numbers)):
        mixed = hashlib.blake2b(b"%d %d" % (numbers[at - 1], numbers[at]), digest_size=1).digest()[0]
        if (at > start and mixed % _USUAL_GROUP == 0) or at + 1 - start == _LARGEST_GROUP:
            yield tuple(numbers[start : at + 1])
            start = at + 1
    if start < len(numbers):
        yield tuple(numbers[start:])
