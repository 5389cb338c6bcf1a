"""What all stored values share."""

from typing import Annotated

from msgspec import Meta, Struct

Stats = dict[str, int | float]
Positive = Annotated[float, Meta(gt=0, le=1e12)]
Seconds = Annotated[float, Meta(ge=0, le=1e12)]
Count = Annotated[int, Meta(ge=1, le=10**12)]


class Value(Struct, frozen=True):
    """An immutable part of an event."""


class Blob(Value, frozen=True):
    """Names bytes in the run's blob store by their SHA-256."""

    sha256: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
    size: Annotated[int, Meta(ge=0)]


class Picture(Value, frozen=True):
    """An image whose bytes are a blob."""

    blob: Blob
    media_type: str
    width: int
    height: int
