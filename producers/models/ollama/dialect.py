"""The JSON of Ollama's /api/chat.

A model's template decides what of a request the model reads, and drops the rest without a word. The messages
are laid out so that the common templates drop nothing.
"""

import json
import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from longplay.producers.models.chat import reasoning
from longplay.producers.models.history import AssistantEntry, UserEntry, entries
from longplay.producers.models.ollama import options
from longplay.producers.models.parts import (
    CUT_OFF,
    FINISHED,
    Part,
    Stop,
    Text,
    Thought,
    ToolUse,
    make_reply,
    make_usage,
    misshapen,
    tool_use,
)
from longplay.producers.models.provider import Body, Images, ProviderError
from longplay.producers.models.wire import dig, present
from longplay.schemas.model import ModelSettings, Reply, Usage
from longplay.schemas.request import Request

PATH = "/api/chat"
_APART = "apart"  # Marks a reply of a model whose template shows a message's text or its calls, never both.
_PICTURE_TAG = re.compile(r"\[(img(-\d+)?)\]")  # Ollama puts a picture in its place, in anyone's text.
_MOST_REPEATS = 30  # Past this many of one token in a row, Ollama ends the stream with no last line.
_SILENT_TOKENS = 8  # A reply that says nothing may still count its stop token and empty thinking tags.


def render(settings: ModelSettings, request: Request, images: Images) -> Body:
    tools = [
        {
            "type": "function",
            "function": {"name": t.name, "description": t.description, "parameters": t.parameters},
        }
        for t in request.tools
    ]
    messages = [_message("system", request.system)] if request.system.strip() else []
    messages += _messages(list(entries(request, images, settings)))
    return present(messages=messages, tools=tools) | options.fields(settings)


def _messages(history: list[UserEntry | AssistantEntry]) -> Iterator[Body]:
    """A user message follows all results: some templates show the tools only in a last user message."""
    said = (part for entry in history if isinstance(entry, AssistantEntry) for part in entry.parts)
    apart = any(isinstance(part, Text) and part.extra.get(_APART) for part in said)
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
    """Each picture has one to itself. Some models drop a result's pictures, and some refuse two at once."""
    pictures = [image.data for image in entry.images]
    if entry.call:
        return [
            _message("user", f"This picture is from {entry.call.name}.", images=[one]) for one in pictures
        ]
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
    return _message(
        "assistant", opening + "\n".join(texts), thinking=_escaped("\n".join(thoughts)), tool_calls=calls
    )


def _message(role: str, text: str, **others: Any) -> Body:
    return {"role": role, "content": _escaped(text), **present(**others)}


def _escaped(text: str) -> str:
    return _PICTURE_TAG.sub(r"[\1 ]", text)


class Lines:
    """Joins a stream's lines into the body that Ollama sends when it does not stream."""

    def __init__(self) -> None:
        self.closed = False
        self._last: Body = {}
        self._pieces: dict[str, list[str]] = {"content": [], "thinking": []}
        self._calls: list[Any] = []
        self._recent: deque[str] = deque(maxlen=_MOST_REPEATS)

    def add(self, event: Any) -> None:
        if not isinstance(message := dig(event, "message"), dict):
            self._last, self.closed = {"error": dig(event, "error") or event}, True
            return
        written = ""
        for name, pieces in self._pieces.items():
            if isinstance(piece := message.get(name), str):
                pieces.append(piece)
                written += piece
        self._recent.append(written.strip())
        if calls := message.get("tool_calls"):
            self._calls += calls if isinstance(calls, list) else [calls]
        self._last, self.closed = event, event.get("done") is True

    def whole(self) -> Body | None:
        ending = self._last
        if not self.closed:
            if len(self._recent) < _MOST_REPEATS or len(set(self._recent)) > 1:
                return None
            ending = {"done": True, "done_reason": "repeating"}
        texts = {name: "".join(pieces) for name, pieces in self._pieces.items()}
        return ending | {"message": texts | {"tool_calls": self._calls}}


def assembler() -> Lines:
    return Lines()


def usage(settings: ModelSettings, body: Any) -> tuple[Usage | None, float | None]:
    """Ollama does not say how much of a prompt came from its cache."""
    return make_usage(dig(body, "prompt_eval_count"), 0, 0, dig(body, "eval_count") or 0), None


def error(body: Any) -> Any:
    return dig(body, "error") or (None if dig(body, "done") is True else body)


def read(settings: ModelSettings, body: Body, sent: Body, text_apart: bool = False) -> Reply:
    """Raises an `overflow` if the window, and not the output limit, ended the reply."""
    tokens, _ = usage(settings, body)
    limit = dig(sent, "options", "num_predict")
    if body.get("done_reason") == "length" and tokens and tokens.output < limit:
        window = dig(sent, "options", "num_ctx")
        if window is None or tokens.prompt + tokens.output >= window - _SILENT_TOKENS:
            message = f"Ollama's window was full after {tokens.prompt} tokens in and {tokens.output} out."
            raise ProviderError("overflow", message, usage=tokens)
    return make_reply(settings.name, _parts(body.get("message"), text_apart), _stop(body, tokens), tokens)


def _stop(body: Body, tokens: Usage | None) -> Stop:
    if body.get("done_reason") == "length":
        return CUT_OFF
    if body.get("done_reason") == "repeating":
        return "malformed", "The reply repeated one token until Ollama stopped it."
    shown = any(dig(body, "message", name) for name in ("content", "thinking", "tool_calls"))
    if tokens and tokens.output > _SILENT_TOKENS and not shown:
        return "malformed", f"Ollama could not read the reply's {tokens.output} tokens as a call to a tool."
    return FINISHED


def _parts(message: Any, text_apart: bool) -> Iterator[Part]:
    if not isinstance(message, dict):
        raise misshapen("message", message)
    thinking, text, calls = (
        message.get("thinking") or "",
        message.get("content") or "",
        message.get("tool_calls") or [],
    )
    if not (isinstance(thinking, str) and isinstance(text, str) and isinstance(calls, list)):
        raise misshapen("message", message)
    if thinking:
        yield Thought({"reasoning": thinking}, thinking)  # The name that it has in runs of wire 1.
    tagged, text = reasoning.in_tags(text)  # Ollama leaves these where a template does not name them.
    if tagged:
        yield tagged
    yield Text(text, {_APART: True} if text_apart else {})
    for call in calls:
        yield tool_use(dig(call, "id"), dig(call, "function", "name"), dig(call, "function", "arguments"), {})
