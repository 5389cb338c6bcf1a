"""What a command-line client printed, as a reply or a failure."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from longplay.producers.models import failures, wire
from longplay.producers.models.parts import (
    FINISHED,
    Part,
    Text,
    Thought,
    dollars,
    make_reply,
    make_usage,
    misshapen,
    tool_use,
)
from longplay.producers.models.provider import FailureKind, ProviderError
from longplay.schemas.model import Reply
from longplay.schemas.text import encodable, one_line

_FIELDS = {"text", "calls", "reasoning", "usage", "cost_usd"}
_CANNOT_RUN = (2, 126, 127)  # Wrong arguments; not executable; not found.
_QUOTED_CHARS = 200
_FIX = (
    'It must print only {"text": "...", "calls": [...]}. '
    "If the client has a format of its own, turn that off or add an adapter, as in docs/models.md."
)


def read(model: str, code: int, output: str, errors: str) -> Reply:
    """The reply of a client that exited with `code`. Raises ProviderError if the client reports a failure."""
    if code != 0:
        last_lines = "\n".join((errors.strip() or output.strip()).splitlines()[-3:])
        raise _failure(f"exited with code {code}", last_lines, cannot_run=code in _CANNOT_RUN)
    if not (text := output.strip()):
        raise _failure("printed no reply", "\n".join(errors.strip().splitlines()[-3:]), cannot_run=False)
    if text.startswith("```") and text.endswith("```"):
        text = text.partition("\n")[2].removesuffix("```")
    answer = _json(text)
    if _is_reply(answer) and (answer.get("calls") or not _reported_error(answer)):
        counts = (wire.dig(answer, "usage", n) for n in ("prompt", "cache_read", "cache_write", "output"))
        return make_reply(model, _parts(answer), FINISHED, make_usage(*counts), _cost(answer))
    envelope = _last_record(text)
    if reason := _reported_error(envelope):
        error = _failure("reported an error", reason, cannot_run=False)
        error.billed_usd = _cost(envelope)
        raise error
    printed = encodable(failures.without_secrets(output, _secrets()))
    detail = f"The client's output is not a reply: `{one_line(printed, _QUOTED_CHARS)}`. {_FIX}"
    return Reply("malformed", printed, billed_usd=_cost(envelope), detail=detail)


def _json(text: str) -> Any:
    """The value, or None for text that is not JSON."""
    try:
        return wire.loads(text)
    except ValueError:
        return None


def _last_record(text: str) -> Any:
    """A client's own JSON is one object, or else a list or lines of them, of which the last is the result."""
    value = _json(text) or _json(text.rpartition("\n")[2])
    return value[-1] if isinstance(value, list) and value else value


def _is_reply(answer: Any) -> bool:
    """With no `calls`, a `text` beside unknown keys is a client's own envelope around the model's words."""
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
        if isinstance(words := wire.dig(envelope, *path), str) and words.strip():
            return words
    return json.dumps(envelope)


def _cost(answer: Any) -> float | None:
    return dollars(wire.dig(answer, "cost_usd"))


def _parts(answer: dict[str, Any]) -> Iterator[Part]:
    if not isinstance(reasoning := answer.get("reasoning"), str | None):
        raise misshapen("reasoning", reasoning)
    if reasoning:
        yield Thought({}, reasoning)
    yield Text(answer.get("text") or "")
    for call in answer.get("calls") or ():
        yield tool_use(None, wire.dig(call, "name"), wire.dig(call, "arguments"), {})


def _failure(what: str, words: str, cannot_run: bool) -> ProviderError:
    known = failures.diagnose(words, "Check the client's key.")
    unknown: FailureKind = "fatal" if cannot_run else "transient"
    kind, remedy = known or (unknown, "")
    message = (
        f"The model client {what}: {failures.redact(words, _secrets()) or '(no message)'} {remedy}".strip()
    )
    return ProviderError(kind, message, may_be_size=not (known or cannot_run))


def _secrets() -> list[str]:
    return [
        value
        for name, value in os.environ.items()
        if re.search("KEY|TOKEN|SECRET|PASSWORD", name) and len(value) >= 8
    ]
