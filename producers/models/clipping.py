"""An earlier reply's reasoning, cut down for a request that was too large.

Plain text is shortened. Reasoning that is signed or encrypted cannot be changed, so it is left out.
"""

import json
from typing import Any

from longplay.producers.models.lenient_json import dig, present, without
from longplay.producers.models.parts import Part, Text, Thought, ToolUse
from longplay.schemas.text import clip, encodable


def clipped(parts: list[Part], max_bytes: int) -> list[Part]:
    """The parts, with about this many bytes of reasoning at most."""
    items = (part.item if isinstance(part, Thought) else part.extra.get("extra_content") for part in parts)
    reasoning = json.dumps([item for item in items if item], ensure_ascii=False)
    if len(reasoning.encode(errors="replace")) <= max_bytes:
        return parts
    kept: list[Part] = []
    for part in parts:
        # OpenAI rejects an item's id without the reasoning that came before it.
        match part:
            case Thought(item) if "type" not in item:
                kept.append(Thought(_fields(item, max_bytes)))
            case Text(text, extra) if text.strip():
                kept.append(Text(text, {} if "id" in extra else extra))
            case ToolUse(call, extra):
                kept.append(ToolUse(call, without(extra, "id", "status", "extra_content")))
    return kept


def _fields(item: dict[str, Any], max_bytes: int) -> dict[str, Any]:
    """Reasoning that is held in fields of a message, as in Chat Completions."""
    texts = {name: clip(encodable(text), max_bytes) for name, text in item.items() if isinstance(text, str)}
    details = item.get("reasoning_details")
    if not isinstance(details, list):
        return texts
    shortened = (_detail(detail, max(1, max_bytes // len(details))) for detail in details)
    return texts | present(reasoning_details=[*filter(None, shortened)])


def _detail(detail: Any, max_bytes: int) -> Any:
    """One of OpenRouter's `reasoning_details`, or None if it must be left out."""
    if dig(detail, "type") == "reasoning.encrypted" and "gemini" in str(dig(detail, "format")):
        return detail  # Gemini rejects a call without it.
    if isinstance(dig(detail, "text"), str) and not detail.get("signature"):
        return detail | {"text": clip(encodable(detail["text"]), max_bytes)}
    return None
