"""A run's interview.json, as one request after the run's end."""

import json
from typing import Any, NamedTuple

from longplay.replay.arena.answers import usage_of
from longplay.replay.arena.folder import clipped, number, text
from longplay.schemas.model import Reply
from longplay.schemas.text import one_line


class Interview(NamedTuple):
    """All of an interview's questions and answers, as one request and one reply."""

    questions: str
    reply: Reply
    failure: str  # Why no answer came, if none did.
    cost: float | None
    latency_ms: int


def interview_in(record: dict[str, Any]) -> Interview | None:
    """The interview in a record. None while it is still being held, so that a later import adds it whole."""
    if not record or text(record, "status") == "running":
        return None
    cost, usage = number(record, "cost"), usage_of({"usage": record.get("tokens")})
    began, ended = number(record, "startedAt"), number(record, "endedAt")
    latency = max(0, int(ended - began)) if began and ended else 0
    exchanges = record.get("exchanges")
    if not isinstance(exchanges, list):  # An unknown format is kept whole.
        return Interview("", Reply(text=clipped(json.dumps(record, indent=2))), "", cost, latency)

    def sections(field: str) -> str:
        each = (f"## {text(exchange, 'title')}\n\n{text(exchange, field)}" for exchange in exchanges)
        return clipped("\n\n".join(each))

    thinking = "\n\n".join(filter(None, (text(exchange, "thinking") for exchange in exchanges)))
    reply = Reply(text=sections("answer"), reasoning=clipped(thinking), usage=usage)
    failure = "" if exchanges else one_line(f"The interview has no answer. {text(record, 'error')}")
    return Interview(sections("question"), reply, failure, cost, latency)
