"""Screenshots, saves and oversized data: named by hash, stored in chunks, kept per run."""

import hashlib
import math

from longplay.broker.connection import BLOBS, Connection
from longplay.broker.reader import stored
from longplay.schemas.base import Blob
from longplay.schemas.errors import LongplayError

CHUNK_BYTES = 512 * 1024  # Half of the server's default message limit, which also counts headers.


class MissingBlobError(LongplayError):
    """A blob is absent or damaged."""


def name_of(data: bytes) -> Blob:
    return Blob(hashlib.sha256(data).hexdigest(), len(data))


class Blobs:
    """The blob store. A blob is a row of messages on `longplay-blob.RUN.HASH.INDEX`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def put(self, run: str, data: bytes, patience: float | None = None) -> Blob:
        """Stores the bytes, unless the run has them. Call it before appending the event that names them."""
        blob = name_of(data)
        for index, start in enumerate(range(0, len(data), CHUNK_BYTES)):
            subject = f"longplay-blob.{run}.{blob.sha256}.{index}"
            if await self._chunk(subject, patience) is None:
                await self._connection.ask(subject, data[start : start + CHUNK_BYTES], patience=patience)
        return blob

    async def get(self, run: str, blob: Blob) -> bytes:
        data = b""
        for index in range(math.ceil(blob.size / CHUNK_BYTES)):
            subject = f"longplay-blob.{run}.{blob.sha256}.{index}"
            chunk = await self._chunk(subject)
            if chunk is None:  # A replica that is behind may answer a direct request with none.
                message = await stored(self._connection, BLOBS, last_by_subj=subject)
                if message is None:
                    break
                _, _, chunk = message
            data += chunk
        if name_of(data) != blob:
            raise MissingBlobError(f"The blob {blob.sha256} of run {run} is missing or damaged.")
        return data

    async def _chunk(self, subject: str, patience: float | None = None) -> bytes | None:
        request = f"$JS.API.DIRECT.GET.{BLOBS}.{subject}"
        call = self._connection.client.call
        return await self._connection.retry(request, lambda: call(request, b"", 5), patience) or None
