"""Anthropic's Messages API."""

import json
from collections.abc import Iterator
from typing import Any

from longplay.producers.models.anthropic import claude
from longplay.producers.models.anthropic.stream import MessagesAssembler
from longplay.producers.models.history import CACHE_MARK, AssistantEntry, UserEntry, cache_marks, entries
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
from longplay.producers.models.provider import Body, Images
from longplay.producers.models.wire import dig, present, without
from longplay.schemas.model import ModelSettings, Reply, Usage
from longplay.schemas.request import Request

PATH = "/v1/messages"
_STOPS: dict[str, Stop] = {
    "max_tokens": CUT_OFF,
    "pause_turn": ("cut_off", "The provider paused the reply."),
    "refusal": ("refused", "The model refused."),
    "schema_enforcement_failed": ("malformed", "The reply did not fit its schema."),
}


def render(settings: ModelSettings, request: Request, images: Images) -> Body:
    system = {"type": "text", "text": request.system, "cache_control": CACHE_MARK}
    return present(
        model=settings.model,
        max_tokens=settings.max_output_tokens,
        temperature=settings.temperature,
        stream=request.wire > 1 or None,
        **claude.thinking(settings, request.wire),
        tools=[
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ],
        system=[system] if request.system.strip() else None,
        messages=_messages(settings, request, images),
    )


def _messages(settings: ModelSettings, request: Request, images: Images) -> list[Body]:
    marks = cache_marks(request)
    budgeted = claude.is_budgeted(settings, request.wire)
    messages: list[Body] = []
    for at, entry in enumerate(entries(request, images, settings, bound=not budgeted, budgeted=budgeted)):
        role, blocks = (
            ("assistant", [*_said(entry)]) if isinstance(entry, AssistantEntry) else ("user", _heard(entry))
        )
        if at in marks and blocks[-1]["type"] not in ("thinking", "redacted_thinking"):
            blocks[-1]["cache_control"] = CACHE_MARK
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": role, "content": blocks})
    return messages


def _heard(entry: UserEntry) -> list[Body]:
    content: list[Body] = [{"type": "text", "text": entry.text}]
    for image in entry.images:
        source = {"type": "base64", "media_type": image.media_type, "data": image.data}
        content.append({"type": "image", "source": source})
    if entry.call is None:
        return content
    result = {"type": "tool_result", "tool_use_id": entry.call.id, "content": content}
    # The API takes no image in an error result. The text starts with the status anyway.
    return [result | {"is_error": True} if entry.is_error and not entry.images else result]


def _said(entry: AssistantEntry) -> Iterator[Body]:
    for part in entry.parts:
        match part:
            case Thought(item):
                yield item
            case Text(text, extra) if text.strip():
                yield {"type": "text", **extra, "text": text}
            case ToolUse(call, extra):
                fields = {"id": call.id, "name": call.name, "input": json.loads(call.arguments)}
                yield {"type": "tool_use", **extra, **fields}


def usage(settings: ModelSettings, body: Any) -> tuple[Usage | None, float | None]:
    names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
    fresh, read, written, output = (dig(body, "usage", name) for name in names)
    prompt = [fresh, read or 0, written or 0]
    if not all(type(count) is int and count >= 0 for count in prompt):
        return None, None
    return make_usage(sum(prompt), read, written, output), None


def assembler() -> MessagesAssembler:
    return MessagesAssembler()


def error(body: Any) -> Any:
    if dig(body, "stop_reason") == "model_context_window_exceeded":
        return "The reply filled the model's context window."
    return dig(body, "error") or (None if isinstance(dig(body, "content"), list) else body)


def read(settings: ModelSettings, body: Body, sent: Body) -> Reply:
    stop = _STOPS.get(str(body.get("stop_reason")), FINISHED)
    return make_reply(settings.name, _parts(body["content"]), stop, *usage(settings, body))


def _parts(content: list[Any]) -> Iterator[Part]:
    for block in content:
        match block:
            case {"type": "text", "text": str(text)}:
                yield Text(text, without(block, "type", "text"))
            case {"type": "tool_use"}:
                extra = without(block, "type", "id", "name", "input")
                yield tool_use(block.get("id"), block.get("name"), block.get("input"), extra)
            case {"type": "thinking", "thinking": str(thinking)}:
                yield Thought(block, thinking)
            case {"type": str(kind)} if kind != "text":
                yield Thought(block)
            case _:
                raise misshapen("content block", block)
