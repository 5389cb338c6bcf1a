"""A reply as a row of parts: taken apart into a `Reply`, and put together again for later requests.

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
from longplay.schemas.request import AssistantMessage
from longplay.schemas.text import encodable, one_line


@dataclass(frozen=True)
class Thought:
    """Reasoning, or any other item that only its provider understands. It goes back unchanged."""

    item: dict[str, Any]
    readable: str = ""


@dataclass(frozen=True)
class Text:
    text: str
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ToolUse:
    call: Call
    extra: dict[str, Any] = field(default_factory=dict)


Part = Thought | Text | ToolUse
Stop = tuple[ReplyStatus, str]
FINISHED: Stop = ("ok", "")
CUT_OFF: Stop = ("cut_off", "The reply reached the output limit.")


class ShapeError(ValueError):
    """A part of a reply is not what the API describes."""


def misshapen(what: str, value: Any) -> ShapeError:
    return ShapeError(f"Unexpected {what}: {json.dumps(value)}")


def tool_use(call_id: Any, name: Any, arguments: Any, extra: dict[str, Any]) -> ToolUse:
    """A call from whatever the server put in its fields."""
    if not isinstance(name, str) or not name.strip():
        raise misshapen("tool name", name)
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
    usable = isinstance(call_id, str) and re.fullmatch(r"[!-~]{1,4096}", call_id)
    arguments = encodable(arguments) if arguments.strip() else "{}"
    return ToolUse(Call(call_id if usable else "", encodable(name), arguments), extra)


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
                    start = len(text := text + "\n" * bool(text and words))
                    slots.append({"text": extra, "span": [start, len(text := text + encodable(words))]})
                case ToolUse(call, extra):
                    call_id = call.id if call.id and call.id not in calls else secrets.token_hex(5)[:9]
                    calls[call_id] = Call(call_id, call.name, call.arguments)
                    slots.append({"call": extra})
    except ShapeError as error:
        stop = ("malformed", str(error)) if stop == FINISHED else stop
    if stop == FINISHED and not (text.strip() or calls):
        stop = ("empty", "The reply has no text and no tool call.")
    status, detail = stop
    native = Native(model, json.dumps(slots, separators=(",", ":")))
    reasoning = "\n".join(filter(None, thoughts))
    return Reply(status, text, reasoning, tuple(calls.values()), native, usage, billed_usd, one_line(detail))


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
    """`prompt` includes the cached tokens. None unless the server reported counts that can be true."""
    counts = [prompt, cache_read or 0, cache_write or 0, output]
    if not all(type(n) in (int, float) and 0 <= n < 2**40 and n == int(n) for n in counts):
        return None
    prompt, cache_read, cache_write, output = map(int, counts)
    if not prompt or prompt < cache_read + cache_write:
        return None
    return Usage(prompt - cache_read - cache_write, cache_read, cache_write, output)


def dollars(amount: Any) -> float | None:
    return float(amount) if type(amount) in (int, float) and 0 <= amount < 1e9 else None
