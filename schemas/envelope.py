"""An event's envelope, its id and subject, and its form as JSON."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from longplay.schemas.base import Blob
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.events import KINDS, Body, ReaderSampled, Unknown
from longplay.schemas.text import encodable, one_line

MODEL_FACING = False
MAX_EVENT_BYTES = 16 * 2**20
MAX_DEPTH = 64
R = TypeVar("R", bound="Record")

_RUN = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
_WORD = r"[a-z][a-z0-9_]{0,31}"
_ID_PATTERN = rf"^_?{_RUN}:{_WORD}:[0-9]{{1,18}}:[0-9]{{1,18}}$"

# How the data of (kind, v) becomes that of (kind, v + 1). Every kind is still at its first version.
UPGRADES: dict[tuple[str, int], Callable[[dict[str, Any]], dict[str, Any]]] = {}


class MalformedError(LongplayError):
    """Bytes that are not an event."""


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    """An event as stored. With `spill`, its data was too large for a message and is that blob."""

    id: Annotated[str, Meta(pattern=_ID_PATTERN, description="RUN:ROLE:EPOCH:COUNTER")]
    run: str
    role: str
    kind: Annotated[str, Meta(pattern=rf"^{_WORD}\.{_WORD}$")]
    v: Annotated[int, Meta(ge=1, le=2**31 - 1)]
    at: Annotated[int, Meta(ge=0, le=2**47, description="Unix milliseconds on the producer's clock")]
    data: Raw
    spill: Blob | None = None


class _Line(Record, frozen=True):
    """A line of an export, which also has the event's sequence."""

    seq: int = 0


class _Skipped(Struct):
    """An object whose fields are passed over."""


class _Stateless(ReaderSampled, frozen=True):
    """A sample without its state."""

    state: _Skipped | None = None  # type: ignore[assignment]


class Event(Struct, frozen=True, gc=False):
    """An event as read. `data` is a struct of `longplay.schemas.events`; `raw` is its JSON as stored."""

    seq: int
    id: str
    run: str
    role: str
    kind: str
    v: int
    at: int
    data: Body | Unknown
    raw: Raw
    lane: str

    @property
    def place(self) -> tuple[int, int]:
        """The epoch and the counter."""
        _, epoch, counter = self.id.rsplit(":", 2)
        return int(epoch), int(counter)

    def record(self) -> Record:
        return Record(self.id, self.run, self.role, self.kind, self.v, self.at, self.raw)

    def line(self) -> bytes:
        """One line of JSON, as `longplay events` prints it and an export holds it."""
        fields = {name: getattr(self, name) for name in ("seq", "id", "run", "role", "kind", "v", "at")}
        return msgspec.json.encode(fields | {"data": self.raw}) + b"\n"

    def blobs(self) -> Iterator[Blob]:
        """Every blob that it names, in known and unknown fields alike."""
        return blobs_in(bytes(self.raw))


def blobs_in(data: bytes) -> Iterator[Blob]:
    """Every blob that a JSON text names."""
    if b'"sha256"' in data:
        yield from _blobs(msgspec.json.decode(data))


def _blobs(value: Any) -> Iterator[Blob]:
    if isinstance(value, dict) and value.keys() == {"sha256", "size"}:
        try:
            yield msgspec.convert(value, Blob)
        except msgspec.ValidationError:
            return  # It only has the same two keys as a blob's name.
    else:
        for item in _children(value):
            yield from _blobs(item)


def check_run_id(run: str) -> str:
    if not re.fullmatch(_RUN, run):
        raise UsageError(
            f"{run!r} is not a valid run id. Use up to 64 letters, digits, '-' and '_', "
            "starting with a letter or digit."
        )
    return run


def subject(record: Record, lane: str) -> str:
    return f"longplay.{record.run}.{lane}.{record.role}.{record.kind}"


def encode_data(body: Body) -> Raw:
    """The body as JSON. Raises LongplayError past the limits on size and nesting."""
    try:
        fields = msgspec.to_builtins(body, str_keys=True)
        data = msgspec.json.encode(_with_encodable_text(fields))
    except RecursionError:
        raise LongplayError(f"A {body.kind} event nests deeper than {MAX_DEPTH} levels.") from None
    if problem := _past_limits(data):
        raise LongplayError(f"A {body.kind} event {problem}. Make it smaller, or store it as a blob.")
    if body.lane == "story":  # Roles wait for these, and readers would skip one of the wrong shape.
        try:
            _decoder(type(body)).decode(data)
        except msgspec.ValidationError as error:
            raise LongplayError(f"A {body.kind} event has the wrong shape: {error}.") from None
    return Raw(data)


def _with_encodable_text(value: Any) -> Any:
    """A JSON value with its lone surrogates escaped. All text passes through this on its way into the log."""
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, dict):
        return {encodable(key): _with_encodable_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_encodable_text(item) for item in value]
    return value


def _past_limits(data: bytes) -> str | None:
    """How an event's data is too large or too deep, if it is."""
    if len(data) > MAX_EVENT_BYTES:
        return f"has {len(data)} bytes, over the limit of {MAX_EVENT_BYTES}"
    may_be_deep = data.count(b"{") + data.count(b"[") > MAX_DEPTH  # Most events need no walk.
    if may_be_deep and _is_too_deep(data):
        return f"nests deeper than {MAX_DEPTH} levels"
    return None


def _is_too_deep(data: bytes) -> bool:
    try:
        level = [msgspec.json.decode(data)]
    except RecursionError:
        return True
    for _ in range(MAX_DEPTH):
        level = [child for parent in level for child in _children(parent) if isinstance(child, dict | list)]
    return bool(level)


def _children(value: Any) -> Iterable[Any]:
    """The items of a JSON object or array. Any other value has none."""
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()


@cache
def _decoder(into: type) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(into)


def decode_line(line: bytes, lane: str) -> Event:
    record = _decode_record(line, _Line)
    return decode(record, record.seq, lane)


def decode_message(where: str, payload: bytes) -> tuple[Record, str]:
    """The record that is stored on the subject `where`, and its lane."""
    record = _decode_record(payload, Record)
    for lane in ("story", "feed"):
        if where == subject(record, lane):
            return record, lane
    raise MalformedError("its run, role and kind differ from its subject")


def _decode_record(payload: bytes, shape: type[R]) -> R:
    try:
        record: R = _decoder(shape).decode(payload)
    except (ValueError, RecursionError) as error:
        raise MalformedError(f"it is not an event envelope: {one_line(str(error))}") from None
    if not record.id.startswith(f"{record.run}:{record.role}:") or record.id.endswith("\n"):
        raise MalformedError(f"its id {record.id!r} does not start with its run and role")
    return record


def decode(record: Record, seq: int, lane: str, states: bool = True) -> Event:
    """The record with typed data, upgraded to the current version of its kind.

    Without `states`, a sample's `state` is left in `raw` alone. Building it is most of a sample's cost.
    """
    body = KINDS.get(record.kind)
    if body is ReaderSampled and not states:
        body = _Stateless
    stored = bytes(record.data)
    data: Body | Unknown
    try:
        if problem := _past_limits(stored):
            raise MalformedError(f"its data {problem}")
        if not stored.isascii():
            stored.decode()  # Skipped fields are not otherwise checked.
        if body is None or record.v > body.v:
            _decoder(dict).decode(stored)
            data = Unknown()
        elif record.v == body.v:
            data = _decoder(body).decode(stored)
        else:
            fields = _decoder(dict).decode(stored)
            for version in range(record.v, body.v):
                fields = UPGRADES[record.kind, version](fields)
            data = msgspec.convert(fields, body)
    except ValueError as error:
        raise MalformedError(f"its data is not that of {record.kind}: {one_line(str(error))}") from None
    raw = record.data
    if b"\n" in stored or b"\r" in stored:  # Another producer's JSON must still fit on one line.
        raw = Raw(msgspec.json.format(stored, indent=-1))
    return Event(seq, record.id, record.run, record.role, record.kind, record.v, record.at, data, raw, lane)


def json_schema() -> dict[str, Any]:
    """A JSON Schema for the stored form of every event."""
    bodies = list(KINDS.values())
    (record, *data), parts = msgspec.json.schema_components([Record, *bodies])
    parts["Record"]["properties"]["data"] = {"type": "object"}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Longplay event",
        **record,
        "allOf": [
            {
                "if": {
                    "properties": {"kind": {"const": body.kind}, "v": {"const": body.v}},
                    "not": {"required": ["spill"]},
                },
                "then": {"properties": {"data": shape}},
                "description": f"{body.kind}, in the lane {body.lane}",
            }
            for body, shape in zip(bodies, data, strict=True)
        ],
        "$defs": parts,
    }
