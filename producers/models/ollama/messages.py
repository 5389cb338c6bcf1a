"""A request for Ollama's /api/chat.

A model's template decides what of a request the model reads, and drops the rest without a word. The messages
are laid out so that the common templates drop nothing.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from longplay.producers.models.chat import reasoning
from longplay.producers.models.chat.messages import function_tools
from longplay.producers.models.history import AssistantEntry, Entry, UserEntry, entries
from longplay.producers.models.lenient_json import present
from longplay.producers.models.ollama import options
from longplay.producers.models.parts import Text, Thought, ToolUse
from longplay.producers.models.provider import Body, Images
from longplay.schemas.model import ModelSettings
from longplay.schemas.request import Request

APART = "apart"  # Marks a reply of a model whose template shows a message's text or its calls, never both.
_PICTURE_TAG = re.compile(r"\[(img(-\d+)?)\]")  # Ollama puts a picture in its place, in anyone's text.


def write(settings: ModelSettings, request: Request, images: Images) -> Body:
    messages = [_message("system", request.system)] if request.system.strip() else []
    messages += _messages(list(entries(request, images, settings)))
    return present(messages=messages, tools=function_tools(request)) | options.fields(settings)


def _messages(history: list[Entry]) -> Iterator[Body]:
    """The messages. One from the user follows all results, as some templates show the tools only there."""
    replied = (part for entry in history if isinstance(entry, AssistantEntry) for part in entry.parts)
    apart = any(isinstance(part, Text) and part.extra.get(APART) for part in replied)
    waiting: list[Body] = []  # User messages, which come once the results have ended.
    for entry, following in zip(history, [*history[1:], None], strict=True):
        if isinstance(entry, AssistantEntry):
            reply = _reply(entry)
            if apart and reply["content"].strip() and "tool_calls" in reply:
                waiting.append(_message("user", f"With that call, you wrote:\n{reply['content']}"))
                reply["content"] = ""
            yield reply
            continue
        if entry.call:
            yield _message("tool", entry.text, tool_name=entry.call.name, tool_call_id=entry.call.id)
        waiting += _user_messages(entry)
        if not isinstance(following, UserEntry):
            yield from waiting or [_message("user", "Go on.")]
            waiting = []


def _user_messages(entry: UserEntry) -> list[Body]:
    """A message for each picture. Some models drop a result's pictures, and some refuse two at once."""
    pictures = [image.data for image in entry.images]
    if entry.call:
        caption = f"This picture is from {entry.call.name}."
        return [_message("user", caption, images=[one]) for one in pictures]
    others = [_message("user", "This is one more picture.", images=[one]) for one in pictures[1:]]
    return [_message("user", entry.text, images=pictures[:1]), *others]


def _reply(entry: AssistantEntry) -> Body:
    opening, texts, thoughts, calls = "", [], [], []
    for part in entry.parts:
        match part:
            case Thought({"reasoning": str(thought)} | {"reasoning_content": str(thought)}):
                thoughts.append(thought)
            case Thought({reasoning.TAGGED: str(tagged)}):
                opening += tagged
            case Text(text) if text.strip():
                texts.append(text)
            case ToolUse(call):
                function = {"name": call.name, "arguments": json.loads(_escaped(call.arguments))}
                calls.append({"id": call.id, "function": function})
    thinking = _escaped("\n".join(thoughts))
    return _message("assistant", opening + "\n".join(texts), thinking=thinking, tool_calls=calls)


def _message(role: str, text: str, **others: Any) -> Body:
    return {"role": role, "content": _escaped(text), **present(**others)}


def _escaped(text: str) -> str:
    return _PICTURE_TAG.sub(r"[\1 ]", text)
