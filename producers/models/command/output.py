"""What a command-line client printed, as a reply or a failure."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from longplay.producers.models import failures, parts
from longplay.producers.models.lenient_json import dig, loads
from longplay.producers.models.parts import Part, ShapeError, Text, Thought, ToolUse
from longplay.producers.models.provider import FailureKind, ProviderError
from longplay.schemas.model import Reply
from longplay.schemas.text import encodable, one_line

_FIELDS = {"text", "calls", "reasoning", "usage", "cost_usd"}
_CANNOT_RUN = (2, 126, 127)  # Wrong arguments; not executable; not found.
_QUOTED_CHARS = 200
_FIX = (
    'It must print only {"text": "...", "calls": [...]}. If the client has a format of its own, '
    "turn that off or add an adapter, as `longplay manual providers` shows."
)


def read(model: str, code: int, output: str, errors: str) -> Reply:
    """The reply of a client that exited with `code`. Raises ProviderError if the client reports a failure."""
    if code != 0:
        words = _last_lines(errors) or _last_lines(output)
        raise _failure(f"exited with code {code}", words, cannot_run=code in _CANNOT_RUN)
    if not (text := output.strip()):
        raise _failure("printed no reply", _last_lines(errors))
    if text.startswith("```") and text.endswith("```"):
        text = text.partition("\n")[2].removesuffix("```")
    answer = loads(text)
    if _is_reply(answer) and (answer.get("calls") or not _reported_error(answer)):
        counts = (dig(answer, "usage", name) for name in ("prompt", "cache_read", "cache_write", "output"))
        usage = parts.make_usage(*counts)
        return parts.make_reply(model, _parts(answer), parts.FINISHED, usage, _cost(answer))
    envelope = _last_record(text)
    if reason := _reported_error(envelope):
        error = _failure("reported an error", reason)
        error.billed_usd = _cost(envelope)
        raise error
    printed = encodable(failures.without_secrets(output, _secrets()))
    detail = f"The client's output is not a reply: `{one_line(printed, _QUOTED_CHARS)}`. {_FIX}"
    return Reply("malformed", printed, billed_usd=_cost(envelope), detail=detail)


def _last_lines(text: str) -> str:
    return "\n".join(text.strip().splitlines()[-3:])


def _last_record(text: str) -> Any:
    """The result in a client's own JSON, which is one object, or the last of a list or of lines of them."""
    value = loads(text) or loads(text.rpartition("\n")[2])
    return value[-1] if isinstance(value, list) and value else value


def _is_reply(answer: Any) -> bool:
    """Whether it is a reply. With no `calls`, a `text` beside unknown keys is a client's own envelope."""
    if not isinstance(answer, dict) or not isinstance(answer.get("text"), str | None):
        return False
    if "calls" in answer:
        return isinstance(answer["calls"], list | None)
    return answer.get("text") is not None and answer.keys() <= _FIELDS


def _reported_error(envelope: Any) -> str | None:
    """The client's words, if its JSON says that the request failed."""
    if not isinstance(envelope, dict):
        return None
    labels = (str(envelope.get(name)) for name in ("type", "subtype", "status"))
    flagged = envelope.get("is_error") is True or envelope.get("success") is False
    named = any(re.search(r"^error|(^|\.)fail(ed|ure)$", label, re.IGNORECASE) for label in labels)
    if not (flagged or named or envelope.get("error")):
        return None
    for path in (("error", "message"), ("error",), ("message",), ("result",)):
        if isinstance(words := dig(envelope, *path), str) and words.strip():
            return words
    return json.dumps(envelope)


def _cost(answer: Any) -> float | None:
    return parts.dollars(dig(answer, "cost_usd"))


def _parts(answer: dict[str, Any]) -> Iterator[Part]:
    if not isinstance(reasoning := answer.get("reasoning"), str | None):
        raise ShapeError("reasoning", reasoning)
    if reasoning:
        yield Thought({}, reasoning)
    yield Text(answer.get("text") or "")
    for call in answer.get("calls") or ():
        yield ToolUse.read(None, dig(call, "name"), dig(call, "arguments"), {})


def _failure(what: str, words: str, cannot_run: bool = False) -> ProviderError:
    known = failures.diagnose(words, "Check the client's key.")
    unknown: FailureKind = "fatal" if cannot_run else "transient"
    kind, remedy = known or (unknown, "")
    shown = failures.redact(words, _secrets()) or "(no message)"
    message = f"The model client {what}: {shown} {remedy}".strip()
    return ProviderError(kind, message, may_be_size=not (known or cannot_run))


def _secrets() -> list[str]:
    names = [name for name in os.environ if re.search("KEY|TOKEN|SECRET|PASSWORD", name)]
    return [os.environ[name] for name in names if len(os.environ[name]) >= 8]
