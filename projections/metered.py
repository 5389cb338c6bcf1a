"""The bodies of an outside agent's metered requests, rebuilt from the parts that the log holds."""

import base64
import functools
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from longplay.schemas import events
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import Attachment, MeteredRequest, RequestPart

MODEL_FACING = False
_MOST_SIZE = 8 * events.MAX_REQUEST_BYTES  # Parts that name one another could add up to any size.
_MOST_DEPTH = 64
_GROUPS_KEPT = 512  # Requests in a row share most of their parts.


class DamagedBodyError(LongplayError):
    """The log lacks a part of a request, or its parts make no body."""


def hashed_text(part: str | Attachment) -> str:
    """What a request's hash covers of a part: its text, with an attachment's own hash in place of base64."""
    return part if isinstance(part, str) else f'"{part.prefix}{part.blob.sha256}"'


def digest(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()


class MeteredBodies:
    """Every part of a run's metered requests so far. It holds all their text, so it is never a snapshot.

    Apply the story's events up to a `model.requested`. The other methods then take that event's `metered`,
    and raise DamagedBodyError if the log lacks some of it.
    """

    def __init__(self) -> None:
        self._parts: dict[int, RequestPart] = {}
        self._extents: dict[int, tuple[int, int]] = {}  # Each part's size, and how deep its groups nest.
        self._group_text = functools.lru_cache(_GROUPS_KEPT)(self._joined)

    def apply(self, data: events.Body | events.Unknown) -> None:
        if not (isinstance(data, events.ModelRequested) and data.metered):
            return
        for number, part in enumerate(data.metered.parts, data.metered.first_part):
            if number not in self._parts and (extent := self._extent_of(part)):
                self._parts[number], self._extents[number] = part, extent

    def digest(self, request: MeteredRequest) -> str:
        """The hash of the body, which its `model.requested` must have."""
        return digest(self._joined(self._whole(request)))

    def attachments(self, request: MeteredRequest) -> list[Attachment]:
        """The pictures and other files in the body, each once."""
        found = (part for part in self._leaves(self._whole(request)) if isinstance(part, Attachment))
        return list(dict.fromkeys(found))

    def body(self, request: MeteredRequest, files: Mapping[str, bytes]) -> dict[str, Any]:
        """The JSON that was forwarded. `files` has the bytes of its attachments, by SHA-256."""

        def written(part: str | Attachment) -> str:
            if isinstance(part, str):
                return part
            return json.dumps(part.prefix + base64.b64encode(files[part.blob.sha256]).decode())

        try:
            body = json.loads("".join(map(written, self._leaves(self._whole(request)))))
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise DamagedBodyError("The parts of this request make no JSON object. Run `longplay verify`.")
        return body

    def _extent_of(self, part: RequestPart) -> tuple[int, int] | None:
        """None for a group that names a missing part, or is past a limit."""
        if not isinstance(part, tuple):
            return len(hashed_text(part)) + 1, 0
        if not all(number in self._extents for number in part):
            return None
        size = 1 + sum(self._extents[number][0] for number in part)
        depth = 1 + max((self._extents[number][1] for number in part), default=0)
        return (size, depth) if size <= _MOST_SIZE and depth <= _MOST_DEPTH else None

    def _whole(self, request: MeteredRequest) -> tuple[int, ...]:
        if self._extent_of(request.body) is None:
            raise DamagedBodyError("The log lacks a part of this request. Run `longplay verify`.")
        return request.body

    def _joined(self, numbers: tuple[int, ...]) -> bytes:
        parts = (self._parts[number] for number in numbers)
        return b"".join(
            self._group_text(part) if isinstance(part, tuple) else hashed_text(part).encode()
            for part in parts
        )

    def _leaves(self, numbers: Iterable[int]) -> Iterator[str | Attachment]:
        for number in numbers:
            if isinstance(part := self._parts[number], tuple):
                yield from self._leaves(part)
            else:
                yield part
