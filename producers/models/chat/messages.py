"""A conversation and its tools, as Chat Completions writes them."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from msgspec.structs import asdict

from longplay.producers.models.chat.reasoning import TAGGED
from longplay.producers.models.history import CACHE_MARK, AssistantEntry, Entry, UserEntry, cache_marks
from longplay.producers.models.lenient_json import dig
from longplay.producers.models.parts import Text, Thought, ToolUse
from longplay.producers.models.provider import Body
from longplay.schemas.request import Request


def function_tools(request: Request) -> list[Body]:
    return [{"type": "function", "function": asdict(tool)} for tool in request.tools]


def read_call(call: Any, extra: Body) -> ToolUse:
    """One of a reply's `tool_calls`. Raises ShapeError."""
    function = dig(call, "function")
    return ToolUse.read(dig(call, "id"), dig(function, "name"), dig(function, "arguments"), extra)


def write(request: Request, entries: Iterable[Entry], mark_cache: bool) -> list[Body]:
    """The messages, each with its content as a list of parts."""
    marks = cache_marks(request) if mark_cache else set()
    messages: list[Body] = []
    if request.system.strip():
        system = _text(request.system)
        if mark_cache:
            system["cache_control"] = CACHE_MARK
        messages.append({"role": "system", "content": [system]})
    # A tool message holds only text, so its pictures wait here for the user message after the results.
    waiting: list[Body] = []
    last_text: Body = {}
    for at, entry in enumerate(entries):
        if isinstance(entry, AssistantEntry):
            if waiting:
                messages.append({"role": "user", "content": waiting})
            messages.append(_reply(entry))
            waiting = []
            last_text = dig(messages[-1], "content", -1) or last_text
        elif entry.call is None:
            last_text = _text(entry.text)
            waiting += [last_text, *_pictures(entry)]
        else:
            last_text = _text(entry.text)
            messages.append({"role": "tool", "tool_call_id": entry.call.id, "content": [last_text]})
            if entry.images:
                waiting += [_text(f"The picture from {entry.call.name}:"), *_pictures(entry)]
        if at in marks:
            last_text["cache_control"] = CACHE_MARK
    if waiting:
        messages.append({"role": "user", "content": waiting})
    return messages


def alternating(messages: list[Body]) -> Iterator[Body]:
    """The messages with a reply between each tool's message and a user's, as Mistral's servers demand."""
    for before, message in pairwise([{}, *messages]):
        if before.get("role") == "tool" and message["role"] == "user":
            yield {"role": "assistant", "content": [_text("...")]}
        yield message


def with_plain_text(message: Body) -> Body:
    """The message with its text as one string, which is all that some servers and chat templates take."""
    content = message["content"] or []
    if any(part["type"] != "text" for part in content):
        return message
    return message | {"content": "\n\n".join(part["text"] for part in content)}


def _text(text: str) -> Body:
    return {"type": "text", "text": text}


def _pictures(entry: UserEntry) -> list[Body]:
    return [{"type": "image_url", "image_url": {"url": image.url}} for image in entry.images]


def _reply(entry: AssistantEntry) -> Body:
    message: Body = {"role": "assistant", "content": None}
    content: list[Body] = []
    text = ""
    for part in entry.parts:
        match part:
            case Thought({"type": "thinking"} as item):
                content.append(item)
            case Thought(item) if TAGGED in item:
                text = item[TAGGED]
            case Thought(item):
                message |= item
            case Text(words) if words.strip():
                text += words
            case ToolUse(call, extra):
                function = {"name": call.name, "arguments": call.arguments}
                calls = message.setdefault("tool_calls", [])
                calls.append({"id": call.id, "type": "function", "function": function, **extra})
    if text:
        content.append(_text(text))
    return message | {"content": content or None}
