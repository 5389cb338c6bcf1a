"""Reading the conversation in a request's body: Chat Completions, Ollama's chat, Messages or Responses.

An outside agent may send any JSON. Whatever a chat row could not hold raises UnreadableError.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from longplay.producers.models.chat import reasoning
from longplay.producers.models.lenient_json import dig, list_at
from longplay.producers.models.provider import Body
from longplay.replay.training import tools
from longplay.replay.training.conversation import (
    ChatMessage,
    Conversation,
    Image,
    Part,
    ToolCall,
    UnreadableError,
    assistant,
    joined,
    tool_call,
    unsupported,
)

NO_PICTURE = "their model saw a picture that the log does not hold"
_CALLS = ("function_call", "custom_tool_call")
_HELD_BY_THE_SERVER = ("previous_response_id", "conversation", "prompt", "mcp_servers", "web_search_options")


def read(path: str, body: Body) -> Conversation:
    """The conversation in a body that was sent to this path."""
    reader = next((reader for end, reader in _READERS.items() if path.endswith(end)), None)
    if reader is None:
        raise unsupported("route", path)
    for name in _HELD_BY_THE_SERVER:
        if body.get(name) not in (None, []):
            raise UnreadableError(f"the server added to their context, by `{name}`")
    if _may_be_cut(body):
        raise UnreadableError("the server was allowed to cut their context")
    messages = list(_arranged(_with_one_system_message(reader(body))))
    if not messages or messages[-1].role == "assistant":
        raise UnreadableError("they go on from words that were put in the model's mouth")
    return Conversation(tools.functions(body), messages)


def _may_be_cut(body: Body) -> bool:
    managed = body.get("context_management")
    edits = managed if isinstance(managed, list) else list_at(managed, "edits")
    return body.get("truncation") == "auto" or any(dig(edit, "keep") != "all" for edit in edits)


def _with_one_system_message(messages: Iterable[ChatMessage]) -> Iterator[ChatMessage]:
    """The messages, with neighbours from the system as one, and without any of those that is empty."""
    for is_system, neighbours in itertools.groupby(messages, lambda message: message.role == "system"):
        if not is_system:
            yield from neighbours
        elif parts := joined(part for message in neighbours for part in message.parts):
            yield ChatMessage("system", parts)


def _arranged(messages: Iterable[ChatMessage]) -> Iterator[ChatMessage]:
    """The messages, with neighbours from the user as one. A result's pictures begin the next of those."""
    waiting: list[Part] = []
    pictures: list[Part] = []
    for message in messages:
        if message.role == "user":
            waiting += message.parts
            continue
        if waiting or (pictures and message.role != "tool"):
            yield ChatMessage("user", joined(pictures + waiting))
            waiting, pictures = [], []
        if shown := [part for part in message.parts if isinstance(part, Image)]:
            pictures += shown
            texts = joined(part for part in message.parts if isinstance(part, str))
            message = ChatMessage(message.role, texts, answers=message.answers)
        yield message
    if waiting or pictures:
        yield ChatMessage("user", joined(pictures + waiting))


def _parts(content: Any) -> Iterator[Part]:
    for part in content if isinstance(content, list) else [content or ""]:
        match part:
            case str(text) | {"type": "text" | "input_text" | "output_text", "text": str(text)}:
                yield text
            case {"type": "image", "source": {"type": "base64", "data": str(data)}}:
                yield Image(data)
            case {"image_url": str(url) | {"url": str(url)}} if url.startswith("data:"):
                yield Image(url.partition(",")[2])
            case {"type": "image" | "image_url" | "input_image"}:
                raise UnreadableError(NO_PICTURE)
            case _:
                raise unsupported("content", dig(part, "type"))


def _texts(content: Any) -> list[str]:
    parts = list(_parts(content))
    if not all(isinstance(part, str) for part in parts):
        raise unsupported("content", "a picture in a reply")
    return [str(part) for part in parts]


def _told(role: Any, content: Any, call_id: Any = "") -> ChatMessage:
    """A message that is no reply."""
    if role not in ("system", "developer", "user", "tool"):
        raise unsupported("role", role)
    role = "system" if role == "developer" else role
    return ChatMessage(role, joined(_parts(content)), answers=str(call_id or ""))


def _call(call_id: Any, name: Any, arguments: Any) -> ToolCall:
    if not isinstance(name, str):
        raise unsupported("tool name", name)
    return tool_call(str(call_id or ""), name, arguments or {})


def _of_type(blocks: Iterable[Any], *types: str) -> tuple[list[Any], list[Any]]:
    """The blocks of these types, and the others."""
    chosen: list[Any] = []
    others: list[Any] = []
    for block in blocks:
        (chosen if dig(block, "type") in types else others).append(block)
    return chosen, others


def _blocks(message: Any) -> list[Any]:
    content = dig(message, "content")
    return content if isinstance(content, list) else [content or ""]


def _chat(body: Body) -> Iterator[ChatMessage]:
    for message in list_at(body, "messages"):
        if (role := dig(message, "role")) == "assistant":
            yield _chat_reply(message)
            continue
        yield _told(role, dig(message, "content"), dig(message, "tool_call_id"))
        if images := list_at(message, "images"):  # Ollama's.
            yield ChatMessage("user", tuple(Image(str(data)) for data in images))


def _chat_reply(message: Body) -> ChatMessage:
    thinking, content = _of_type(_blocks(message), "thinking")
    tagged, text = reasoning.in_tags("".join(_texts(content)))
    thoughts = [*reasoning.in_fields(message), *map(reasoning.in_part, thinking), *filter(None, [tagged])]
    calls = (
        _call(dig(call, "id"), dig(call, "function", "name"), dig(call, "function", "arguments"))
        for call in list_at(message, "tool_calls")
    )
    ollamas = _texts(message.get("thinking"))
    return assistant([text], [*(thought.readable for thought in thoughts), *ollamas], calls)


def _messages(body: Body) -> Iterator[ChatMessage]:
    if body.get("system"):
        yield _told("system", body["system"])
    for message in list_at(body, "messages"):
        if (role := dig(message, "role")) == "assistant":
            thinking, rest = _of_type(_blocks(message), "thinking", "redacted_thinking")
            uses, content = _of_type(rest, "tool_use")
            calls = (_call(use.get("id"), use.get("name"), use.get("input")) for use in uses)
            yield assistant(_texts(content), _texts([one.get("thinking", "") for one in thinking]), calls)
            continue
        results, content = _of_type(_blocks(message), "tool_result")
        for result in results:
            yield _told("tool", result.get("content"), result.get("tool_use_id"))
        yield _told(role, content)


def _responses(body: Body) -> Iterator[ChatMessage]:
    if body.get("instructions"):
        yield _told("system", body["instructions"])
    yield _told("system", tools.namespace_notes(body))
    given = body.get("input")
    items = given if isinstance(given, list) else [{"role": "user", "content": given}]
    for is_reply, neighbours in itertools.groupby(items, _is_of_a_reply):
        if is_reply:
            yield _responses_reply(list(neighbours))
        else:
            yield from map(_responses_input, neighbours)


def _is_of_a_reply(item: Any) -> bool:
    return dig(item, "role") == "assistant" or dig(item, "type") in ("reasoning", *_CALLS)


def _responses_input(item: Any) -> ChatMessage:
    match dig(item, "type"):
        case "additional_tools":  # `tools.functions` has them.
            return ChatMessage("system")
        case "function_call_output" | "custom_tool_call_output":
            return _told("tool", item.get("output"), item.get("call_id"))
        case "message" | None:
            return _told(dig(item, "role"), dig(item, "content"))
        case other:
            raise unsupported("item", other)


def _responses_reply(items: list[Any]) -> ChatMessage:
    thinking, rest = _of_type(items, "reasoning")
    calls, messages = _of_type(rest, *_CALLS)
    thoughts = (part for item in thinking for part in list_at(item, "summary") or list_at(item, "content"))
    return assistant(
        ("".join(_texts(message.get("content"))) for message in messages),
        _texts([dig(part, "text") or "" for part in thoughts]),
        map(_responses_call, calls),
    )


def _responses_call(item: Body) -> ToolCall:
    arguments = item.get("arguments") if item["type"] == "function_call" else {"input": item.get("input")}
    call = _call(item.get("call_id"), item.get("name"), arguments)
    return ToolCall(call.id, tools.full_name(item.get("namespace"), call.name), call.arguments)


_READERS: dict[str, Callable[[Body], Iterator[ChatMessage]]] = {
    "/chat/completions": _chat,
    "/api/chat": _chat,
    "/messages": _messages,
    "/responses": _responses,
}
