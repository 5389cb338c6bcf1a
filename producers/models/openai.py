"""`openai:NAME`: OpenAI's Responses API, with nothing stored on the server."""

import hashlib
from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict

from longplay.producers.models import parts
from longplay.producers.models.api import search, stream
from longplay.producers.models.api.provider import ApiProvider
from longplay.producers.models.history import AssistantEntry, UserEntry, entries
from longplay.producers.models.lenient_json import dig, present, without
from longplay.producers.models.parts import Part, ShapeError, Stop, Text, Thought, ToolUse
from longplay.producers.models.provider import Body, Images
from longplay.schemas.model import Usage
from longplay.schemas.request import Request


class ResponsesAssembler(stream.Assembler):
    """Builds a response from its events. It needs no deltas, since each item comes again whole."""

    def __init__(self) -> None:
        self._items: list[Any] = []
        self._response: Body | None = None

    def add(self, event: Any) -> None:
        match event:
            case {"type": "response.output_item.done", "item": item}:
                self._items.append(item)
            case {
                "type": "response.completed" | "response.incomplete" | "response.failed" as ending,
                "response": dict(response),
            }:
                self._response = response | {"status": response.get("status") or ending.partition(".")[2]}
            case _ if error := stream.stated_error(event):
                self._response = {"error": error}
        self.closed = self._response is not None

    def whole(self) -> Body | None:
        """Some servers leave the items out of the last event, and some send them only there."""
        if self._response is None:
            return None
        listed = self._response.get("output")
        if isinstance(listed, list) and len(listed) >= len(self._items):
            return self._response
        return self._response | {"output": self._items}


class ResponsesSearch(search.WebSearch):
    fields = {
        "tools": [{"type": "web_search"}],
        "max_tool_calls": search.MAX_SEARCHES,
        "include": ["web_search_call.action.sources"],
    }
    sources = {
        "Sources": ("output", "content", "annotations", "url"),
        "Pages found": ("output", "action", "sources", "url"),
    }

    def count(self, response: Body) -> int:
        """Opening a page and looking within it are calls too, but are not charged."""
        calls = [item for item in search.each(response, "output") if dig(item, "type") == "web_search_call"]
        return sum(dig(call, "action", "type") in ("search", None) for call in calls)


class OpenAIProvider(ApiProvider):
    default_url = "https://api.openai.com/v1"
    key_variable = "OPENAI_API_KEY"
    price_list = "openai"
    official = True
    path = "/responses"
    reply_field = "output"
    assembler = ResponsesAssembler
    web_search = ResponsesSearch()

    def write(self, request: Request, images: Images) -> Body:
        items: list[Body] = []
        for entry in entries(request, images, self.settings):
            items += _user_items(entry) if isinstance(entry, UserEntry) else _reply_items(entry, request.wire)
        return present(
            model=self.settings.model,
            store=False,
            stream=True if request.wire > 1 else None,
            prompt_cache_key=cache_key(request.session),
            max_output_tokens=self.settings.max_output_tokens,
            temperature=self.settings.temperature,
            reasoning=present(effort=self.settings.reasoning_effort),
            instructions=request.system,
            # A strict schema cannot have optional arguments.
            tools=[{"type": "function", **asdict(tool), "strict": False} for tool in request.tools],
            input=items,
        )

    def parts_of(self, response: Body, sent: Body) -> Iterator[Part]:
        for item in response["output"]:
            match item:
                case {"type": "message"}:
                    yield Text(_texts(item.get("content"), ""), without(item, "type", "role", "content"))
                case {"type": "function_call"}:
                    extra = without(item, "type", "call_id", "name", "arguments")
                    yield ToolUse.read(item.get("call_id"), item.get("name"), item.get("arguments"), extra)
                case {"type": "reasoning"}:
                    yield Thought(without(item), _texts(item.get("summary") or item.get("content"), "\n"))
                case {"type": str()}:
                    yield Thought(without(item))
                case _:
                    raise ShapeError("output item", item)

    def stop_of(self, response: Body, sent: Body) -> Stop:
        for item in response["output"]:
            if (refusal := dig(item, "content", 0, "refusal")) is not None:
                return "refused", f"The model refused: {refusal}"
        reason, usage = dig(response, "incomplete_details", "reason"), self.usage_of(response)
        if reason == "content_filter":
            return parts.FILTERED
        # llama.cpp calls a reply completed even when the limit cut it.
        if reason == "max_output_tokens" or (usage and usage.output == self.settings.max_output_tokens):
            return parts.CUT_OFF
        if response.get("status") == "incomplete":
            return "cut_off", f"The reply is incomplete: {reason}."
        return parts.FINISHED

    def usage_of(self, response: Any) -> Usage | None:
        return read_usage(dig(response, "usage"))

    def error_of(self, response: Any) -> Any:
        status, reason = dig(response, "status"), dig(response, "incomplete_details", "reason")
        if status in ("failed", "cancelled", "queued", "in_progress"):
            return response.get("error") or f"The response is {status}."
        if status == "incomplete" and reason not in (None, "content_filter", "max_output_tokens"):
            return response.get("error") or f"The server ended the reply early, for the reason `{reason}`."
        return super().error_of(response)


def cache_key(session: str) -> str:
    """The session, within the 64 characters that OpenAI takes."""
    return session if len(session) <= 64 else hashlib.sha256(session.encode()).hexdigest()


def input_content(entry: UserEntry) -> list[Body]:
    pictures = [{"type": "input_image", "image_url": image.url, "detail": "auto"} for image in entry.images]
    return [{"type": "input_text", "text": entry.text}, *pictures]


def read_usage(counts: Any) -> Usage | None:
    details = dig(counts, "input_tokens_details")
    read, written = dig(details, "cached_tokens"), dig(details, "cache_write_tokens")
    return parts.make_usage(dig(counts, "input_tokens"), read, written, dig(counts, "output_tokens"))


def _user_items(entry: UserEntry) -> list[Body]:
    if entry.call is None:
        return [{"role": "user", "content": input_content(entry)}]
    output = input_content(entry) if entry.images else entry.text
    return [{"type": "function_call_output", "call_id": entry.call.id, "output": output}]


def _reply_items(entry: AssistantEntry, wire: int) -> list[Body]:
    """An earlier reply. The API rejects reasoning without the item that followed it, which may be lost."""
    items: list[Body] = []
    for part in entry.parts:
        if wire > 1 and not isinstance(part, Thought) and not part.extra:
            while items and items[-1]["type"] == "reasoning" and "id" in items[-1]:
                items.pop()
        match part:
            case Thought(item):
                items.append(item)
            case ToolUse(call, extra):
                fields = {"call_id": call.id, "name": call.name, "arguments": call.arguments}
                items.append({"type": "function_call", **extra, **fields})
            case Text(text, extra):
                content = [{"type": "output_text", "text": text, "annotations": []}] if extra else text
                items.append({"type": "message", "role": "assistant", **extra, "content": content})
    return items


def _texts(content: Any, separator: str) -> str:
    texts = [dig(part, "text") for part in content] if isinstance(content, list) else [content or ""]
    if not all(isinstance(text, str) for text in texts):
        raise ShapeError("content", content)
    return separator.join(texts)
