"""The limits on what an outside agent sends. A request past one is refused whole, and costs no turn."""

from longplay.producers.agent.outside.player import TurnRequest
from longplay.schemas.errors import UsageError
from longplay.schemas.text import encodable

MAX_CALLS = 256
MAX_CALL_CHARS = 2**19  # Of all of a request's names and arguments.
MAX_TEXT_CHARS = 2**16  # Of a reason or a note.
MAX_KEY_CHARS = 200


def checked(request: TurnRequest) -> TurnRequest:
    """The request with its texts as the log will store them. Raises UsageError."""
    if not 0 < len(request.calls) <= MAX_CALLS:
        raise UsageError(f"A turn needs from 1 to {MAX_CALLS} calls, and this has {len(request.calls)}.")
    size = sum(len(name) + len(arguments) for name, arguments in request.calls)
    _require_within("The calls", size, MAX_CALL_CHARS)
    _require_within("The reason", len(request.reason), MAX_TEXT_CHARS)
    _require_within("The key", len(request.key), MAX_KEY_CHARS)
    calls = [(encodable(name), encodable(arguments)) for name, arguments in request.calls]
    return TurnRequest(calls, request.reason, encodable(request.key))


def checked_note(text: str) -> str:
    if not text.strip():
        raise UsageError("The note is empty. Give it some text.")
    _require_within("The note", len(text), MAX_TEXT_CHARS)
    return text


def _require_within(what: str, size: int, most: int) -> None:
    if size > most:
        raise UsageError(f"{what} may have {most:,} characters, and not {size:,}. Send less.")
