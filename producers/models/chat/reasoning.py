"""The shapes in which Chat Completions servers write reasoning, and what they demand back."""

import json
import re
from collections.abc import Iterator
from typing import Any

from longplay.producers.models.lenient_json import dig, present
from longplay.producers.models.parts import Thought, own_natives
from longplay.producers.models.provider import Body
from longplay.schemas.model import ModelSettings
from longplay.schemas.request import Request

TAGGED = "tagged_reasoning"  # In a thought's item: text in tags, which goes back at the start of the content.
SIGNATURE = ("extra_content", "google", "thought_signature")  # The path to Gemini's, in a message or a call.
_FIELDS = ("reasoning_details", "reasoning_content", "reasoning")
_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
}
_DEMAND_THE_FIELD = re.compile(r"deepseek|kimi|moonshot|\bmimo\b", re.IGNORECASE)
_REJECT_THE_FIELD = ("groq.com", "cerebras.ai")  # They serve some of those models.
_NO_REASONING = " "  # Some servers reject an empty string.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def in_fields(message: Body) -> Iterator[Thought]:
    """The reasoning beside a message's content. It goes back under the names that it had."""
    details, content, reasoning = (message.get(name) for name in _FIELDS)
    item = present(reasoning_details=details, reasoning_content=content) or present(reasoning=reasoning)
    if not item and content == "":
        item = {"reasoning_content": ""}  # It shows that the server knows the field.
    if dig(message, *SIGNATURE):
        item["extra_content"] = message["extra_content"]
    if item:
        yield Thought(item, _text_of(content) or _text_of(reasoning) or _text_of(details, "\n"))


def in_part(part: Body) -> Thought:
    """One of Mistral's `thinking` parts."""
    return Thought(part, _text_of(part.get("thinking")))


def in_tags(text: str) -> tuple[Thought | None, str]:
    """The reasoning that opens a text, and the rest of the text.

    A chat template may have written `<think>` itself, and the output limit may have cut the closing tag.
    """
    opening = next((tag for tag in _TAGS if text.lstrip().startswith(tag)), "")
    inside, closing, rest = text.partition(_TAGS.get(opening, "</think>"))
    if not opening and (not closing or "<think>" in inside):
        return None, text
    rest = rest.lstrip()
    readable = inside.lstrip().removeprefix(opening).strip()
    return Thought({TAGGED: text[: len(text) - len(rest)]}, readable), rest


def _text_of(value: Any, separator: str = "") -> str:
    if isinstance(value, list):
        return separator.join(filter(None, map(_text_of, value)))
    if isinstance(value, dict):
        return _text_of(value.get("text") or value.get("summary"))
    return value if isinstance(value, str) else ""


def fill_in(
    messages: list[Body], request: Request, settings: ModelSettings, host: str, is_gateway: bool
) -> None:
    """Gives each reply the placeholders that this server demands where it has no reasoning of its own.

    The model's name says which server it is, or else what the model has written in this history does.
    A gateway keeps Gemini's signatures in `reasoning_details`, and takes no `extra_content`.
    """
    own = [slot for native in own_natives(request, settings.name) for slot in json.loads(native.json)]
    needs_field = _needs_field(settings, host, own)
    has_signed = any(dig(slot, "call", *SIGNATURE) for slot in own)
    needs_signature = has_signed or ("gemini" in settings.model.lower() and not is_gateway)
    for message in messages:
        if message["role"] != "assistant":
            continue
        if needs_field and not any(message.get(name) for name in _FIELDS):
            message["reasoning_content"] = _NO_REASONING
        if needs_signature and "tool_calls" in message:
            message["tool_calls"][0].setdefault("extra_content", _NO_SIGNATURE)


def _needs_field(settings: ModelSettings, host: str, own: list[Body]) -> bool:
    if any(dig(slot, "thought", "reasoning_content") is not None for slot in own):
        return True
    if host.endswith(_REJECT_THE_FIELD):
        return False
    switched_on = dig(settings.extra_body, "thinking", "type") == "enabled"
    return switched_on or bool(_DEMAND_THE_FIELD.search(f"{settings.model} {host}"))
