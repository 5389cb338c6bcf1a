"""The body of a request that an outside agent sent to its model through the meter."""

from typing import Annotated

from msgspec import Meta

from longplay.schemas.base import Blob, Picture, Value

MAX_REQUEST_BYTES = 32 * 2**20
PartNumber = Annotated[int, Meta(ge=0)]


class Attachment(Value, frozen=True):
    """A JSON string that is `prefix`, and then a blob in base64."""

    prefix: str  # Such as `data:image/png;base64,`.
    blob: Blob
    picture: Picture | None = None  # If that is what the blob is.


# A stretch of a body's JSON text, an attachment, or the numbers of earlier parts that follow one another.
RequestPart = str | Attachment | tuple[PartNumber, ...]


class MeteredRequest(Value, frozen=True):
    """What the log keeps of a metered request.

    A run's parts are numbered from 0, and each is stored by the first request that has it.
    The body is the parts that `body` names, joined.
    """

    other_tools: tuple[str, ...] = ()  # The tools that it offers the model, apart from Longplay's.
    path: str = ""  # Such as `/v1/messages`.
    body: tuple[PartNumber, ...] = ()
    first_part: PartNumber = 0  # The number of the first of `parts`.
    parts: tuple[RequestPart, ...] = ()
    most_usd: float | None = None  # The most that it can cost, if its model has a price.
