"""A conversation in one form, whichever API carried it."""

import json
from collections.abc import Iterable
from typing import Any, Literal

import msgspec
from msgspec import Struct

from longplay.producers.models.lenient_json import acceptable_arguments
from longplay.schemas.model import Reply
from longplay.schemas.text import one_line

Role = Literal["system", "user", "assistant", "tool"]


class UnreadableError(Exception):
    """A body gives no conversation. The message is a reason for leaving its reply out."""


def unsupported(what: str, name: Any) -> UnreadableError:
    return UnreadableError(f"their request has the {what} `{one_line(str(name), 40)}`, which no row can hold")


class Image(Struct, frozen=True):
    """A picture, as the base64 that a request's body has for it."""

    data: str


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: dict[str, Any]


Part = str | Image


class ChatMessage(Struct, frozen=True):
    """One message. No two of its texts are neighbours, and only a user's has pictures."""

    role: Role
    parts: tuple[Part, ...] = ()
    reasoning: str = ""  # Only plain text.
    calls: tuple[ToolCall, ...] = ()
    answers: str = ""  # The id of the call whose result it is.

    @property
    def text(self) -> str:
        return "".join(part for part in self.parts if isinstance(part, str))

    def says_the_same(self, other: "ChatMessage") -> bool:
        """Whether this is the other reply in a history, which may change ids and drop reasoning."""
        ours, theirs = (
            (one.role, one.text.strip(), [(call.name, call.arguments) for call in one.calls])
            for one in (self, other)
        )
        return ours == theirs and self.reasoning.strip() in ("", other.reasoning.strip())


class Conversation(Struct, frozen=True):
    """What a model was shown. Each tool has a `name`, a `description` and `parameters`."""

    tools: list[dict[str, Any]]
    messages: list[ChatMessage]

    @property
    def images(self) -> list[Image]:
        return [part for message in self.messages for part in message.parts if isinstance(part, Image)]


def joined(parts: Iterable[Part], separator: str = "\n\n") -> tuple[Part, ...]:
    """The parts, with neighbouring texts as one. A chat template would put nothing between them."""
    result: list[Part] = []
    for part in filter(None, parts):
        if result and isinstance(part, str) and isinstance(result[-1], str):
            result[-1] += separator + part
        else:
            result.append(part)
    return tuple(result)


def tool_call(call_id: str, name: str, arguments: Any) -> ToolCall:
    """A call with its arguments as an object. Malformed ones are quoted, as they are for a model."""
    if not isinstance(arguments, dict):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        arguments = msgspec.json.decode(acceptable_arguments(text if text.strip() else "{}"))
    return ToolCall(call_id, name, arguments)


def assistant(texts: Iterable[str], thoughts: Iterable[str], calls: Iterable[ToolCall]) -> ChatMessage:
    said, thought = ([text for text in each if text.strip()] for each in (texts, thoughts))
    return ChatMessage("assistant", joined(said, "\n"), "\n".join(thought), tuple(calls))


def of_reply(reply: Reply) -> ChatMessage:
    calls = (tool_call(call.id, call.name, call.arguments) for call in reply.calls)
    return assistant([reply.text], [reply.reasoning], calls)


def has_malformed_arguments(reply: Reply) -> bool:
    return any(acceptable_arguments(call.arguments) != call.arguments for call in reply.calls)
