"""Chat Completions, for any compatible server, with what OpenRouter adds to it."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from longplay.producers.models.anthropic import claude
from longplay.producers.models.chat import reasoning as chat_reasoning
from longplay.producers.models.chat.stream import ChatAssembler
from longplay.producers.models.history import CACHE_MARK, AssistantEntry, UserEntry, cache_marks, entries
from longplay.producers.models.openai import cache_key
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
from longplay.producers.models.wire import dig, present
from longplay.schemas.model import ModelSettings, Reply, Usage
from longplay.schemas.request import Request

PATH = "/chat/completions"
_MISTRAL = re.compile("mistral|mixtral|ministral|magistral|devstral|codestral|pixtral", re.IGNORECASE)
_MISTRAL_ID = re.compile("[A-Za-z0-9]{9}")
# Such as vLLM's `abort`, DeepSeek's `insufficient_system_resource` and Z.ai's `network_error`.
_ABORTED = re.compile("error|abort|cancel|interrupt|insufficient|overload|time_?out|fail", re.IGNORECASE)
# Left on, it cuts the middle out of a prompt that is too long, and says nothing.
_NO_COMPRESSION = {"id": "context-compression", "enabled": False}


def render(settings: ModelSettings, request: Request, images: Images) -> Body:
    options: Body = {"reasoning_effort": settings.reasoning_effort}
    if settings.provider == "openrouter":
        reasoning = present(effort=settings.reasoning_effort)
        options = {"reasoning": reasoning, "prompt_cache_key": cache_key(request.session)}
        if request.wire > 1:
            options["plugins"] = [_NO_COMPRESSION]
    if request.wire > 1:
        options["stream"] = True
        options["stream_options"] = None if _is_mistrals_api(settings) else {"include_usage": True}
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


def _is_mistrals_api(settings: ModelSettings) -> bool:
    """It rejects `stream_options`, and reports the usage unasked."""
    host = urlsplit(settings.base_url or "").hostname or ""
    alias = _MISTRAL.match(settings.model) and settings.model.endswith("-latest")
    return settings.provider == "chat" and bool(alias or host.endswith(".mistral.ai"))


def _entries(
    settings: ModelSettings, request: Request, images: Images
) -> Iterator[UserEntry | AssistantEntry]:
    routed = claude.is_routed(settings)
    budgeted = routed and claude.is_budgeted(settings, request.wire)
    ids = _MISTRAL_ID if request.wire > 1 and _MISTRAL.search(settings.model) else None
    return entries(request, images, settings, bound=routed and not budgeted, budgeted=budgeted, ids=ids)


def _messages(settings: ModelSettings, request: Request, images: Images) -> list[Body]:
    marked = claude.is_routed(settings)
    marks = cache_marks(request) if marked else set()
    messages: list[Body] = []
    if request.system.strip():
        system = _text(request.system) | ({"cache_control": CACHE_MARK} if marked else {})
        messages.append({"role": "system", "content": [system]})
    # A tool message holds only text, so its pictures wait here for the user message after the results.
    waiting: list[Body] = []
    last_text: Body = {}
    for at, entry in enumerate(_entries(settings, request, images)):
        if isinstance(entry, AssistantEntry):
            if waiting:
                messages.append({"role": "user", "content": waiting})
            messages.append(_said(entry))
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
    if waiting:
        messages.append({"role": "user", "content": waiting})
    if _MISTRAL.search(settings.model):
        messages = list(_alternating(messages))
    if request.wire > 1:
        chat_reasoning.fill_in(settings, request, messages)
    return messages if marked else [_plain(message) for message in messages]


def _alternating(messages: list[Body]) -> Iterator[Body]:
    """Mistral's servers reject a user message straight after a tool's."""
    for before, message in zip([{}, *messages], messages, strict=False):
        if (before.get("role"), message["role"]) == ("tool", "user"):
            yield {"role": "assistant", "content": [_text("...")]}
        yield message


def _text(text: str) -> Body:
    return {"type": "text", "text": text}


def _pictures(entry: UserEntry) -> list[Body]:
    return [{"type": "image_url", "image_url": {"url": image.url}} for image in entry.images]


def _plain(message: Body) -> Body:
    """Text as one string, which is all that some servers and chat templates take."""
    content = message["content"] or []
    if any(part["type"] != "text" for part in content):
        return message
    return message | {"content": "\n\n".join(part["text"] for part in content)}


def _said(entry: AssistantEntry) -> Body:
    message: Body = {"role": "assistant", "content": None}
    thinking: list[Body] = []
    text = ""
    for part in entry.parts:
        match part:
            case Thought({"type": "thinking"} as item):
                thinking.append(item)
            case Thought({chat_reasoning.TAGGED: tagged}):
                text = tagged
            case Thought(item):
                message |= item
            case Text(words) if words.strip():
                text += words
            case ToolUse(call, extra):
                function = {"name": call.name, "arguments": call.arguments}
                calls = message.setdefault("tool_calls", [])
                calls.append({"id": call.id, "type": "function", "function": function, **extra})
    message["content"] = [*thinking, _text(text)] if text else thinking or None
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


def assembler() -> ChatAssembler:
    return ChatAssembler()


def error(body: Any) -> Any:
    choice = dig(body, "choices", 0)
    if stated := dig(body, "error") or dig(choice, "error"):
        return stated
    if _ABORTED.search(reason := str(dig(choice, "finish_reason"))) and "malformed" not in reason.lower():
        return f"The server ended the reply early, for the reason `{reason}`."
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
    if reason.startswith(("content_filter", "refusal", "safety", "sensitive")):
        return "refused", "The provider's content filter stopped the reply."
    return CUT_OFF if reason in ("length", "model_length", "max_tokens") else FINISHED


def _parts(message: Any) -> Iterator[Part]:
    if not isinstance(message, dict):
        raise misshapen("message", message)
    yield from chat_reasoning.in_fields(message)
    content = message.get("content")
    for part in content if isinstance(content, list) else ():
        if dig(part, "type") == "thinking":
            yield chat_reasoning.in_part(part)
    thought, text = chat_reasoning.in_tags(_content(content))
    if thought:
        yield thought
    yield Text(text)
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
