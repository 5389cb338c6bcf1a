"""A request's bytes, decompressed and read as JSON, within the meter's limits."""

import gzip
import io
import json
import math
import sys
import zlib
from typing import Any

from longplay.producers.agent.outside.meter.apis import RefusedError
from longplay.producers.models.lenient_json import is_deeper
from longplay.producers.models.provider import Body
from longplay.schemas.events import MAX_REQUEST_BYTES

_MAX_DEPTH = 128


def check_size(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        message = f"Longplay's meter takes requests of up to {MAX_REQUEST_BYTES // 2**20} MiB. Send less."
        raise RefusedError(message, 413)


def read(content: bytes, encoding: str) -> Body:
    """The JSON object in a request with this Content-Encoding. Raises RefusedError."""
    content = _decompressed(content, encoding.strip().lower())
    check_size(len(content))
    try:
        body = json.loads(content, parse_float=_finite, parse_constant=_finite)
    except ValueError as error:
        raise RefusedError(f"The request's body is not JSON: {error}.") from None
    except RecursionError:
        body = None
    if not isinstance(body, dict) or is_deeper(body, _MAX_DEPTH):
        raise RefusedError(f"The request's body must be a JSON object of up to {_MAX_DEPTH} levels.")
    return body


def written(value: Any) -> str:
    """A JSON value as the meter forwards it. A name given twice thus cannot mislead the meter."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _finite(digits: str) -> float:
    if not math.isfinite(number := float(digits)):
        raise ValueError(f"{digits[:20]} is not a finite number")
    return number


def _decompressed(content: bytes, encoding: str) -> bytes:
    """The content, or as much of it as shows that it is too large."""
    most = MAX_REQUEST_BYTES + 1
    try:
        match encoding:
            case "" | "identity":
                return content
            case "gzip":
                return gzip.GzipFile(fileobj=io.BytesIO(content)).read(most)
            case "deflate":
                return zlib.decompressobj().decompress(content, most)
            case "zstd":
                return _from_zstd(content, most)
    except (OSError, EOFError, zlib.error) as error:
        raise RefusedError(f"The request's body is not valid {encoding}: {error}.") from None
    raise RefusedError(f"Longplay's meter cannot read {encoding[:40]!r}. Use gzip, deflate or zstd.", 415)


def _from_zstd(content: bytes, most: int) -> bytes:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    try:
        return bytes(zstd.ZstdFile(io.BytesIO(content)).read(most))
    except zstd.ZstdError as error:
        raise OSError(error) from None
