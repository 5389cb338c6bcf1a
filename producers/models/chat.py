"""Chat Completions, for any compatible server, with what OpenRouter adds to it."""

import re
from collections.abc import Iterator
from typing import Any

from longplay.producers.models.history import CACHE_MARK, Heard, Said, cache_marks, entries
from longplay.producers.models.parts import (
    CUT_OFF,
    FINISHED,
    Part,
    Stop,
    Text,
    Thought,
    ToolUse,
    dollars,
    make_reply,
    make_usage,
    misshapen,
    tool_use,
)
from longplay.producers.models.provider import Body, Images
from longplay.producers.models.responses import cache_key
from longplay.producers.models.wire import dig, present
from longplay.schemas.model import ModelSettings, Reply, Usage
from longplay.schemas.request import Request

PATH = "/chat/completions"
_MISTRAL = re.compile("mistral|mixtral|ministral|magistral|devstral|codestral|pixtral", re.IGNORECASE)


def render(settings: ModelSettings, request: Request, images: Images) -> Body:
    options: Body = {"reasoning_effort": settings.reasoning_effort}
    if settings.provider == "openrouter":
        reasoning = present(effort=settings.reasoning_effort)
        options = {"reasoning": reasoning, "prompt_cache_key": cache_key(request.session)}
    return present(
        model=settings.model,
        max_tokens=None if "max_completion_tokens" in settings.extra_body else settings.max_output_tokens,
        temperature=settings.temperature,
        **options,
        tools=[
            {
                "type": "function",
                "function": {"name": t.name, "description": t.description, "parameters": t.parameters},
            }
            for t in request.tools
        ],
        messages=_messages(settings, request, images),
    )


def _messages(settings: ModelSettings, request: Request, images: Images) -> list[Body]:
    claude = settings.provider == "openrouter" and settings.model.lstrip("~").startswith("anthropic/")
    marks = cache_marks(request) if claude else set()
    messages: list[Body] = []
    if request.system.strip():
        system = _text(request.system) | ({"cache_control": CACHE_MARK} if claude else {})
        messages.append({"role": "system", "content": [system]})
    # A tool message holds only text, so its pictures wait here for the user message after the results.
    waiting: list[Body] = []
    last_text: Body = {}
    for at, entry in enumerate(entries(request, images, settings, bound=claude)):
        if isinstance(entry, Said):
            messages += [{"role": "user", "content": waiting}] * bool(waiting) + [_said(entry)]
            waiting = []
            last_text = dig(messages[-1], "content", -1) or last_text
        elif entry.call is None:
            waiting += [last_text := _text(entry.text), *_pictures(entry)]
        else:
            last_text = _text(entry.text)
            messages.append({"role": "tool", "tool_call_id": entry.call.id, "content": [last_text]})
            if entry.images:
                waiting += [_text(f"The picture from {entry.call.name}:"), *_pictures(entry)]
        if at in marks:
            last_text["cache_control"] = CACHE_MARK
    messages += [{"role": "user", "content": waiting}] * bool(waiting)
    if _MISTRAL.search(settings.model):
        messages = list(_alternating(messages))
    return messages if claude else [_plain(message) for message in messages]


def _alternating(messages: list[Body]) -> Iterator[Body]:
    """Mistral's servers reject a user message straight after a tool's."""
    for before, message in zip([{}, *messages], messages, strict=False):
        if (before.get("role"), message["role"]) == ("tool", "user"):
            yield {"role": "assistant", "content": [_text("...")]}
        yield message


def _text(text: str) -> Body:
    return {"type": "text", "text": text}


def _pictures(entry: Heard) -> list[Body]:
    return [{"type": "image_url", "image_url": {"url": image.url}} for image in entry.images]


def _plain(message: Body) -> Body:
    """Text as one string, which is all that some servers and chat templates take."""
    content = message["content"] or []
    if any(part["type"] != "text" for part in content):
        return message
    return message | {"content": "\n\n".join(part["text"] for part in content)}


def _said(entry: Said) -> Body:
    message: Body = {"role": "assistant", "content": None}
    for part in entry.parts:
        match part:
            case Thought(item):
                message |= item
            case Text(text) if text.strip():
                message["content"] = [_text(text)]
            case ToolUse(call, extra):
                function = {"name": call.name, "arguments": call.arguments}
                calls = message.setdefault("tool_calls", [])
                calls.append({"id": call.id, "type": "function", "function": function, **extra})
    return message


def usage(settings: ModelSettings, body: Any) -> tuple[Usage | None, float | None]:
    counts = dig(body, "usage")
    prompt, output, total = (dig(counts, f"{name}_tokens") for name in ("prompt", "completion", "total"))
    if type(prompt) is type(output) is type(total) is int:
        output = max(output, total - prompt)  # Some servers count reasoning in the total alone.
    details = dig(counts, "prompt_tokens_details")
    tokens = make_usage(prompt, dig(details, "cached_tokens"), dig(details, "cache_write_tokens"), output)
    billed = dollars(dig(counts, "cost")) if settings.provider == "openrouter" else None
    if billed is not None and dig(counts, "is_byok"):  # With one's own key, `cost` is only the fee.
        upstream = dollars(dig(counts, "cost_details", "upstream_inference_cost"))
        billed = None if upstream is None else billed + upstream
    return tokens, billed


def assembler() -> None:
    return None


def error(body: Any) -> Any:
    choice = dig(body, "choices", 0)
    if stated := dig(body, "error") or dig(choice, "error"):
        return stated
    if dig(choice, "finish_reason") == "error":
        return "The reply ended in an error."
    return None if choice is not None and isinstance(body["choices"], list) else body


def read(settings: ModelSettings, body: Body, sent: Body) -> Reply:
    choice = dig(body, "choices", 0)
    parts = _parts(dig(choice, "message"))
    return make_reply(settings.name, parts, _stop(choice), *usage(settings, body))


def _stop(choice: Any) -> Stop:
    reason = str(dig(choice, "finish_reason")).lower()
    if refusal := dig(choice, "message", "refusal"):
        return "refused", f"The model refused: {refusal}"
    if "malformed" in reason:
        return "malformed", "The server could not parse the model's tool call."
    if reason.startswith(("content_filter", "refusal")):
        return "refused", "The provider's content filter stopped the reply."
    return CUT_OFF if reason in ("length", "model_length", "max_tokens") else FINISHED


def _parts(message: Any) -> Iterator[Part]:
    if not isinstance(message, dict):
        raise misshapen("message", message)
    # Servers name their reasoning in three ways. The fullest one goes back under the name that it had.
    names = [name for name in ("reasoning_details", "reasoning_content", "reasoning") if message.get(name)]
    if names:
        readable = next((message[name] for name in names if isinstance(message[name], str)), "")
        yield Thought({names[0]: message[names[0]]}, readable)
    yield Text(_content(message.get("content")))
    calls = message.get("tool_calls") or []
    if not isinstance(calls, list):
        raise misshapen("tool calls", calls)
    for call in calls:
        extra = present(extra_content=dig(call, "extra_content"))  # Gemini's thought signature.
        yield tool_use(
            dig(call, "id"), dig(call, "function", "name"), dig(call, "function", "arguments"), extra
        )


def _content(content: Any) -> str:
    if isinstance(content, list):
        texts = [dig(part, "text") for part in content if dig(part, "type") != "thinking"]
    else:
        texts = ["" if content is None else content]
    if not all(isinstance(text, str) for text in texts):
        raise misshapen("content", content)
    return "".join(texts)
