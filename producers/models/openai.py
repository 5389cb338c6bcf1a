"""OpenAI's Responses API, with nothing stored on the server."""

import hashlib
from collections.abc import Iterator
from typing import Any

from longplay.producers.models.history import AssistantEntry, UserEntry, entries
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
from longplay.producers.models.responses_stream import ResponsesAssembler
from longplay.producers.models.wire import dig, present, without
from longplay.schemas.model import ModelSettings, Reply, Usage
from longplay.schemas.request import Request

PATH = "/responses"


def render(settings: ModelSettings, request: Request, images: Images) -> Body:
    return present(
        model=settings.model,
        store=False,
        stream=request.wire > 1 or None,
        prompt_cache_key=cache_key(request.session),
        max_output_tokens=settings.max_output_tokens,
        temperature=settings.temperature,
        reasoning=present(effort=settings.reasoning_effort),
        instructions=request.system,
        tools=[
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters,
                "strict": False,  # A strict schema cannot have optional arguments.
            }
            for tool in request.tools
        ],
        input=[
            item
            for entry in entries(request, images, settings)
            for item in (
                _items(entry, request.wire) if isinstance(entry, AssistantEntry) else [_heard(entry)]
            )
        ],
    )


def cache_key(session: str) -> str:
    """The session, within the 64 characters that OpenAI takes."""
    return session if len(session) <= 64 else hashlib.sha256(session.encode()).hexdigest()


def content(entry: UserEntry) -> list[Body]:
    pictures = [{"type": "input_image", "image_url": image.url, "detail": "auto"} for image in entry.images]
    return [{"type": "input_text", "text": entry.text}, *pictures]


def _heard(entry: UserEntry) -> Body:
    if entry.call is None:
        return {"role": "user", "content": content(entry)}
    output = content(entry) if entry.images else entry.text
    return {"type": "function_call_output", "call_id": entry.call.id, "output": output}


def _items(entry: AssistantEntry, wire: int) -> list[Body]:
    """The API rejects reasoning without the item that followed it, which a changed reply may have lost."""
    items: list[Body] = []
    for part in entry.parts:
        if wire > 1 and not isinstance(part, Thought) and not part.extra:
            while items and items[-1]["type"] == "reasoning" and "id" in items[-1]:
                items.pop()
        items.append(_said(part))
    return items


def _said(part: Part) -> Body:
    match part:
        case Thought(item):
            return item
        case ToolUse(call, extra):
            fields = {"call_id": call.id, "name": call.name, "arguments": call.arguments}
            return {"type": "function_call", **extra, **fields}
        case Text(text, extra):
            content = [{"type": "output_text", "text": text, "annotations": []}] if extra else text
            return {"type": "message", "role": "assistant", **extra, "content": content}


def usage(settings: ModelSettings, body: Any) -> tuple[Usage | None, float | None]:
    counts = dig(body, "usage")
    cached = (dig(counts, "input_tokens_details", name) for name in ("cached_tokens", "cache_write_tokens"))
    return make_usage(
        dig(counts, "input_tokens"), next(cached), next(cached), dig(counts, "output_tokens")
    ), None


def assembler() -> ResponsesAssembler:
    return ResponsesAssembler()


def error(body: Any) -> Any:
    if dig(body, "status") in ("failed", "cancelled", "queued", "in_progress"):
        return body.get("error") or f"The response is {body['status']}."
    reason = dig(body, "incomplete_details", "reason")
    if dig(body, "status") == "incomplete" and reason not in (None, "content_filter", "max_output_tokens"):
        return body.get("error") or f"The server ended the reply early, for the reason `{reason}`."
    return dig(body, "error") or (None if isinstance(dig(body, "output"), list) else body)


def read(settings: ModelSettings, body: Body, sent: Body) -> Reply:
    tokens, _ = usage(settings, body)
    # llama.cpp calls a reply completed even when the limit cut it.
    at_limit = tokens is not None and tokens.output == settings.max_output_tokens
    return make_reply(settings.name, _parts(body["output"]), _stop(body, at_limit), tokens)


def _stop(body: Body, at_limit: bool) -> Stop:
    for item in body["output"]:
        if (refusal := dig(item, "content", 0, "refusal")) is not None:
            return "refused", f"The model refused: {refusal}"
    reason = dig(body, "incomplete_details", "reason")
    if reason == "content_filter":
        return "refused", "The provider's content filter stopped the reply."
    if at_limit or reason == "max_output_tokens":
        return CUT_OFF
    return (
        ("cut_off", f"The reply is incomplete: {reason}.") if body.get("status") == "incomplete" else FINISHED
    )


def _parts(output: list[Any]) -> Iterator[Part]:
    for item in output:
        match item:
            case {"type": "message"}:
                yield Text(_texts(item.get("content"), ""), without(item, "type", "role", "content"))
            case {"type": "function_call"}:
                extra = without(item, "type", "call_id", "name", "arguments")
                yield tool_use(item.get("call_id"), item.get("name"), item.get("arguments"), extra)
            case {"type": "reasoning"}:
                yield Thought(without(item), _texts(item.get("summary") or item.get("content"), "\n"))
            case {"type": str()}:
                yield Thought(without(item))
            case _:
                raise misshapen("output item", item)


def _texts(content: Any, separator: str) -> str:
    texts = [dig(part, "text") for part in content] if isinstance(content, list) else [content or ""]
    if not all(isinstance(text, str) for text in texts):
        raise misshapen("content", content)
    return separator.join(texts)
