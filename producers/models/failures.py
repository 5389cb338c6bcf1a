"""What a server's error means for the run: try again, shorten the context, or fetch a person."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal

from longplay.producers.models.provider import ProviderError
from longplay.producers.models.wire import dig
from longplay.schemas.text import one_line

Kind = Literal["transient", "overflow", "fatal"]

# No status tells these apart: an empty balance is a 429 at OpenAI and a 400 at Anthropic.
_BALANCE = r"insufficient[_ ](quota|credits|balance)|billing_(error|hard_limit|not_active)|credit balance"
_KEY = r"authentication_error|(invalid|incorrect)[_ ](x-)?api[_ -]key|api key not valid"
_VISION = r"image input is not supported|not support (image|vision|multimodal)|support image input"
_OVERFLOW = (
    r"context[_ ](length|window|size|limit)|(prompt|input) is too long|request[_ ]too[_ ]large"
    r"|maximum (prompt|model) length|input token count.{0,40}exceeds|too many (images|total text bytes)"
)
_REJECTED = r"\b(invalid_\w+|\w*image_\w+|\w+_policy\w*|permission_error|not_found_error)\b"
_TIMEOUTS = (408, 504, 524)  # The model may have gone on working behind a gateway that gave up.


def diagnose(text: str, key_remedy: str, status: int = 0) -> tuple[Kind, str] | None:
    """The kind of failure and its remedy, if the error's words or status name a known cause."""
    if status == 402 or re.search(_BALANCE, text, re.IGNORECASE):
        return "fatal", "Add credit to the account."
    if status == 401 or re.search(_KEY, text, re.IGNORECASE):
        return "fatal", key_remedy
    if re.search(_VISION, text, re.IGNORECASE):
        return "fatal", "Run this model with --no-vision."
    if status == 413 or re.search(_OVERFLOW, text, re.IGNORECASE):
        return "overflow", ""
    return None


def from_response(
    status: int, headers: Mapping[str, str], body: Any, key: str, key_remedy: str
) -> ProviderError:
    """The failure in a response, which may have the status 200. `body` is its JSON, or else its text."""
    error = dig(body, "error") or dig(body, 0, "error") or body
    words = _words(error)
    code = dig(error, "code")
    meant = code if status < 300 and isinstance(code, int) and 400 <= code < 600 else status
    if meant < 300:
        passing = not re.search(_REJECTED, f"{code} {dig(error, 'type')}")
    else:
        passing = meant in (408, 409, 425, 429) or (meant >= 500 and meant != 501)
    kind, remedy = diagnose(words, key_remedy, meant) or ("transient" if passing else "fatal", "")
    if not remedy and (meant in (404, 405) or 300 <= meant < 400):
        remedy = "Check the model's name and --base-url."
    where = f"HTTP {status}" if status >= 300 else f"An error inside HTTP {status}"
    return ProviderError(
        kind,
        f"{where}: {redact(words, [key])} {remedy}".strip(),
        free=status >= 300 and status not in _TIMEOUTS,
        retry_after=retry_after(headers),
    )


def _words(error: Any) -> str:
    if isinstance(error, str):
        return error.strip() or "(no message)"
    if not isinstance(message := dig(error, "message"), str):
        return json.dumps(error)
    notes = (dig(error, "code"), dig(error, "type"), dig(error, "metadata", "raw"))
    named = ", ".join(note for note in notes if note and isinstance(note, str))
    return f"{message} ({named})" if named else message


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds, from `Retry-After-Ms`, or from `Retry-After` as a number or a date."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,15}(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) / per_second
    try:
        then, now = (parsedate_tz(headers.get(name, "")) for name in ("retry-after", "date"))
        return max(0, mktime_tz(then) - (mktime_tz(now) if now else time.time())) if then else None
    except (ValueError, OverflowError):
        return None


def redact(text: str, secrets: Iterable[str]) -> str:
    """One line, without the secrets or anything shaped like a key."""
    for secret in filter(None, secrets):
        pattern = re.escape(secret)
        text = re.sub(pattern if len(secret) >= 8 else rf"\b{pattern}\b", "[key]", text)
    return one_line(re.sub(r"\bsk-[\w*-]{8,}", "[key]", text))
