"""A reply as a list of parts: stored as a `Reply`, and restored from it for later requests.

`Native` holds the order of the parts, the reasoning, and each provider's own fields. The text and the
calls are stored once, in the reply, so what the context does to them is what the model sees.
"""

import json
import re
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from longplay.schemas.model import Call, Native, Reply, ReplyStatus, Usage
from longplay.schemas.request import AssistantMessage, Request
from longplay.schemas.text import encodable, one_line


@dataclass(frozen=True)
class Thought:
    """Reasoning, or any other item that only its provider understands. It goes back unchanged."""

    item: dict[str, Any]
    readable: str = ""


@dataclass(frozen=True)
class Text:
    """Words of a reply. `extra` holds the provider's own fields beside them."""

    text: str
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ToolUse:
    """A call of a reply. `extra` holds the provider's own fields beside it."""

    call: Call
    extra: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, call_id: Any, name: Any, arguments: Any, extra: dict[str, Any]) -> "ToolUse":
        """A call from whatever a server put in its fields. Raises ShapeError."""
        if not isinstance(name, str) or not name.strip():
            raise ShapeError("tool name", name)
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
        if not (isinstance(call_id, str) and re.fullmatch(r"[!-~]{1,4096}", call_id)):
            call_id = ""
        return cls(Call(call_id, encodable(name), encodable(arguments) if arguments.strip() else "{}"), extra)


Part = Thought | Text | ToolUse
Stop = tuple[ReplyStatus, str]  # How a reply ended: its status and its detail.
FINISHED: Stop = ("ok", "")
CUT_OFF: Stop = ("cut_off", "The reply reached the output limit.")
FILTERED: Stop = ("refused", "The provider's content filter stopped the reply.")


class ShapeError(ValueError):
    """A part of a reply is not what the API describes."""

    def __init__(self, what: str, value: Any) -> None:
        super().__init__(f"Unexpected {what}: {json.dumps(value)}")


def make_reply(
    model: str, parts: Iterable[Part], stop: Stop, usage: Usage | None, billed_usd: float | None = None
) -> Reply:
    """The reply. Where reading `parts` raises ShapeError, it is `malformed`, with what came before."""
    text, thoughts = "", []
    calls: dict[str, Call] = {}
    slots: list[dict[str, Any]] = []
    try:
        for part in parts:
            match part:
                case Thought(item, readable):
                    thoughts.append(encodable(readable))
                    slots.append({"thought": item})
                case Text(words, extra):
                    if text and words:
                        text += "\n"
                    start = len(text)
                    text += encodable(words)
                    slots.append({"text": extra, "span": [start, len(text)]})
                case ToolUse(call, extra):
                    call_id = call.id if call.id and call.id not in calls else secrets.token_hex(5)[:9]
                    calls[call_id] = Call(call_id, call.name, call.arguments)
                    slots.append({"call": extra})
    except ShapeError as error:
        if stop == FINISHED:
            stop = ("malformed", str(error))
    if stop == FINISHED and not (text.strip() or calls):
        stop = ("empty", "The reply has no text and no tool call.")
    status, detail = stop
    native = Native(model, json.dumps(slots, separators=(",", ":")))
    reasoning = "\n".join(filter(None, thoughts))
    return Reply(status, text, reasoning, tuple(calls.values()), native, usage, billed_usd, one_line(detail))


def own_natives(request: Request, model: str) -> list[Native]:
    """The `Native` of each earlier reply that this model wrote."""
    natives = [message.native for message in request.messages if isinstance(message, AssistantMessage)]
    return [native for native in natives if native and native.model == model]


def restore(message: AssistantMessage, calls: Sequence[Call], native: Native | None) -> list[Part]:
    """The parts of an earlier reply, with `calls` in place of its own."""
    slots = json.loads(native.json, parse_constant=str) if native else []
    spans = [slot["span"] for slot in slots if "span" in slot]
    intact = bool(spans) and spans[-1][1] == len(message.text)
    texts = [message.text[start:stop] for start, stop in spans] if intact else [message.text]
    unused = list(calls)
    parts: list[Part] = []
    for slot in slots:
        if "thought" in slot:
            parts.append(Thought(slot["thought"]))
        elif "text" in slot and texts:
            parts.append(Text(texts.pop(0), slot["text"]))
        elif "call" in slot and unused:
            parts.append(ToolUse(unused.pop(0), slot["call"]))
    parts += [Text(text) for text in texts if text.strip()]
    parts += [ToolUse(call) for call in unused]
    while parts and isinstance(parts[-1], Thought):
        parts.pop()  # No API takes reasoning that nothing follows.
    return parts


def make_usage(prompt: Any, cache_read: Any, cache_write: Any, output: Any) -> Usage | None:
    """A server's counts as a `Usage`, or None if they cannot be true. `prompt` includes cached tokens."""
    counts = [prompt, cache_read or 0, cache_write or 0, output]
    if not all(type(n) in (int, float) and 0 <= n < 2**40 and n == int(n) for n in counts):
        return None
    prompt, cache_read, cache_write, output = map(int, counts)
    if not prompt or prompt < cache_read + cache_write:
        return None
    return Usage(prompt - cache_read - cache_write, cache_read, cache_write, output)


def dollars(amount: Any) -> float | None:
    """A server's bill, or None if it cannot be true."""
    return float(amount) if type(amount) in (int, float) and 0 <= amount < 1e9 else None
