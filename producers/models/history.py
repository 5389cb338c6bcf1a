"""A request's messages, made acceptable to any API whichever model wrote them.

Each entry depends only on the messages before it, so a longer history extends the shorter one.
"""

import base64
import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from longplay.producers.models.lenient_json import acceptable_arguments, dig, present, without
from longplay.producers.models.parts import Part, Text, Thought, ToolUse, restore
from longplay.producers.models.provider import Images
from longplay.schemas.model import Call, ModelSettings
from longplay.schemas.request import AssistantMessage, Request, ResultMessage, UserMessage
from longplay.schemas.text import clip, encodable

_EMPTY = "(empty)"
CACHE_MARK = {"type": "ephemeral"}
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


@dataclass(frozen=True)
class Base64Image:
    media_type: str
    data: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


@dataclass(frozen=True)
class UserEntry:
    """A user message or, with a `call`, that call's result. The text is never blank."""

    text: str
    images: list[Base64Image]
    call: Call | None = None
    is_error: bool = False


@dataclass(frozen=True)
class AssistantEntry:
    """An earlier reply. It has a call or a text that is not blank."""

    parts: list[Part]


Entry = UserEntry | AssistantEntry
# What an API asks of earlier reasoning. `bound` reasoning is valid only after the very messages that it
# answered. With a `budgeted` model it is not, but the last reply's must go back whole.
Thinking = Literal["free", "bound", "budgeted"]


def entries(
    request: Request,
    images: Images,
    settings: ModelSettings,
    thinking: Thinking = "free",
    id_form: re.Pattern[str] | None = None,
) -> Iterator[Entry]:
    """One entry for each message. `id_form` is the form of a call's id, for a server that takes only one.

    With no tools on offer, calls and results become prose, as some APIs take neither without tools.
    """
    used_ids: set[str] = set()
    unanswered: list[Call] = []
    last = next((m for m in reversed(request.messages) if isinstance(m, AssistantMessage)), None)
    for message in request.messages:
        if isinstance(message, AssistantMessage):
            parts = _parts(message, settings.name, used_ids, id_form) if request.tools else _as_prose(message)
            if message.clipped and not (thinking == "budgeted" and message is last):
                parts = _clipped(parts, message.clipped)
            if thinking == "bound" and message.rebased:
                parts = [part for part in parts if not isinstance(part, Thought)]
            unanswered = [part.call for part in parts if isinstance(part, ToolUse)]
            yield AssistantEntry(parts if message.calls or message.text.strip() else [Text(_EMPTY)])
            continue
        text = message.text if message.text.strip() else _EMPTY
        shown = _images(message, images) if settings.vision else []
        if isinstance(message, UserMessage):
            yield UserEntry(text, shown)
        elif request.tools:
            yield UserEntry(text, shown, unanswered.pop(0), message.is_error)
        else:
            yield UserEntry(f"Result of {message.name}:\n{text}", shown)


def cache_marks(request: Request) -> set[int]:
    """The indexes of the messages that end the pinned opening, the previous request and this one."""
    replies = [at for at, message in enumerate(request.messages) if isinstance(message, AssistantMessage)]
    lengths = [request.pinned, *replies[-1:], len(request.messages)]
    return {length - 1 for length in lengths if length > 0}


def _images(message: UserMessage | ResultMessage, images: Images) -> list[Base64Image]:
    return [
        Base64Image(picture.media_type, base64.b64encode(images[picture.blob.sha256]).decode())
        for picture in message.pictures
    ]


def _parts(
    message: AssistantMessage, model: str, used_ids: set[str], id_form: re.Pattern[str] | None
) -> list[Part]:
    """A reply's parts, with calls that the server takes. It adds their ids to `used_ids`."""
    native = message.native if message.native and message.native.model == model else None
    if id_form is None and native is None:
        id_form = _PORTABLE_ID
    calls = []
    for call in message.calls:
        call_id = call.id
        while call_id in used_ids or (id_form and not id_form.fullmatch(call_id)):
            call_id = hashlib.sha256(f"{len(used_ids)} {call_id}".encode()).hexdigest()[:9]
        used_ids.add(call_id)
        name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name[:64]) or "_"
        calls.append(Call(call_id, name, acceptable_arguments(call.arguments)))
    return restore(message, calls, native)


def _as_prose(message: AssistantMessage) -> list[Part]:
    lines = [message.text, *(f"Called {call.name} with {call.arguments}" for call in message.calls)]
    return [Text("\n".join(filter(None, lines)))]


def _clipped(parts: list[Part], max_bytes: int) -> list[Part]:
    """The parts, with about this many bytes of reasoning at most, for a request that was too large.

    Plain text is shortened. Reasoning that is signed or encrypted cannot be changed, so it is left out.
    """
    items = (part.item if isinstance(part, Thought) else part.extra.get("extra_content") for part in parts)
    reasoning = json.dumps([item for item in items if item], ensure_ascii=False)
    if len(reasoning.encode(errors="replace")) <= max_bytes:
        return parts
    kept: list[Part] = []
    for part in parts:
        # OpenAI rejects an item's id without the reasoning that came before it.
        match part:
            case Thought(item) if "type" not in item:
                kept.append(Thought(_clipped_fields(item, max_bytes)))
            case Text(text, extra) if text.strip():
                kept.append(Text(text, {} if "id" in extra else extra))
            case ToolUse(call, extra):
                kept.append(ToolUse(call, without(extra, "id", "status", "extra_content")))
    return kept


def _clipped_fields(item: dict[str, Any], max_bytes: int) -> dict[str, Any]:
    """Reasoning that is held in fields of a message, as in Chat Completions."""
    texts = {name: clip(encodable(text), max_bytes) for name, text in item.items() if isinstance(text, str)}
    details = item.get("reasoning_details")
    if not isinstance(details, list):
        return texts
    shortened = (_clipped_detail(detail, max(1, max_bytes // len(details))) for detail in details)
    return texts | present(reasoning_details=[*filter(None, shortened)])


def _clipped_detail(detail: Any, max_bytes: int) -> Any:
    """One of OpenRouter's `reasoning_details`, or None if it must be left out."""
    if dig(detail, "type") == "reasoning.encrypted" and "gemini" in str(dig(detail, "format")):
        return detail  # Gemini rejects a call without it.
    if isinstance(dig(detail, "text"), str) and not detail.get("signature"):
        return detail | {"text": clip(encodable(detail["text"]), max_bytes)}
    return None
