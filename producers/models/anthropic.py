"""`anthropic:NAME`: Anthropic's Messages API."""

import itertools
import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from longplay.producers.models import claude, history, parts
from longplay.producers.models.api.provider import ApiProvider
from longplay.producers.models.api.search import MAX_SEARCHES, WebSearch, each
from longplay.producers.models.api.stream import Assembler, Pieces, joined, stated_error
from longplay.producers.models.failures import WINDOW_FILLED
from longplay.producers.models.history import CACHE_MARK, AssistantEntry, UserEntry
from longplay.producers.models.lenient_json import dig, list_at, loads, present, token_count, without
from longplay.producers.models.parts import Part, ShapeError, Stop, Text, Thought, ToolUse
from longplay.producers.models.provider import Body, Images
from longplay.schemas.model import Reply, Usage
from longplay.schemas.request import Request

_STOPS: dict[str, Stop] = {
    "max_tokens": parts.CUT_OFF,
    "pause_turn": ("cut_off", "The provider paused the reply."),
    "refusal": ("refused", "The model refused."),
    "schema_enforcement_failed": ("malformed", "The reply did not fit its schema."),
}
_GROWING = ("text", "thinking", "signature", "partial_json")  # A block's fields that come in deltas.


class MessagesAssembler(Assembler):
    """Builds a message from its events."""

    def __init__(self) -> None:
        self._blocks: list[Body] = []
        self._by_index: dict[str, Body] = {}
        self._ending: Body = {}
        self._usage: Body = {}
        self._error: Any = None

    def add(self, event: Any) -> None:
        index = str(dig(event, "index"))
        match event:
            case {"type": "message_start", "message": {"usage": dict(usage)}}:
                self._usage = without(usage, "output_tokens")  # That count is of the first event alone.
            case {"type": "content_block_start", "content_block": dict(block)}:
                self._by_index[index] = block
                self._blocks.append(block)
            case {"type": "content_block_delta", "delta": dict(delta)} if index in self._by_index:
                _grow(self._by_index[index], delta)
            case {"type": "content_block_start" | "content_block_delta"}:
                self._error = "The reply's stream has a delta with no block."
            case {"type": "message_delta", "delta": dict(delta)}:
                self._ending |= without(delta)
                if isinstance(usage := event.get("usage"), dict):
                    self._usage |= without(usage)  # The counts are totals so far.
            case {"type": "message_stop"}:
                self.closed = True
            case _:
                self._error = stated_error(event)
        if self._error:
            self.closed = True

    def whole(self) -> Body | None:
        if not (self._ending.get("stop_reason") or self._error):
            return None
        content = [_finished(joined(block)) for block in self._blocks]
        return {**self._ending, "content": content, **present(usage=self._usage, error=self._error)}


def _grow(block: Body, delta: Body) -> None:
    for name in _GROWING:
        piece, start = delta.get(name), block.get(name)
        if isinstance(piece, str):
            if not isinstance(start, Pieces):
                block[name] = Pieces([start] if isinstance(start, str) else [])
            block[name].append(piece)
    if "citation" in delta:
        block["citations"] = [*list_at(block, "citations"), delta["citation"]]


def _finished(block: Body) -> Body:
    """The block with its call's input. That stays text if it is not JSON, as when the output limit cut it."""
    written = block.pop("partial_json", None)
    if isinstance(written, str) and written.strip():
        block["input"] = loads(written, otherwise=written)
    return block


class MessagesSearch(WebSearch):
    fields = {"tools": [{"type": "web_search_20250305", "name": "web_search", "max_uses": MAX_SEARCHES}]}
    sources = {"Sources": ("content", "citations", "url"), "Pages found": ("content", "content", "url")}

    def count(self, response: Body) -> Any:
        counted = dig(response, "usage", "server_tool_use", "web_search_requests")
        searched = "server_tool_use" in each(response, "content", "type")
        return 0 if counted is None and not searched else counted

    def continuation(self, sent: Body, response: Body) -> Body | None:
        if response.get("stop_reason") != "pause_turn":
            return None
        return sent | {"messages": [*sent["messages"], {"role": "assistant", "content": response["content"]}]}

    def text(self, response: Body, reply: Reply) -> str:
        """Joins the blocks into which the API splits a sentence wherever a citation begins or ends."""
        if reply.status == "malformed":
            return reply.text
        runs = itertools.groupby(each(response, "content"), lambda block: dig(block, "type") == "text")
        passages = ["".join(str(block.get("text")) for block in run) for is_text, run in runs if is_text]
        return "\n".join(passages)


class AnthropicProvider(ApiProvider):
    default_url = "https://api.anthropic.com"
    key_variable = "ANTHROPIC_API_KEY"
    price_list = "anthropic"
    sdk = "anthropic"
    official = True
    path = "/v1/messages"
    models_path = "/v1/models"
    reply_field = "content"
    assembler = MessagesAssembler
    web_search = MessagesSearch()

    def check(self) -> None:
        super().check()
        if "thinking" not in self.settings.extra_body:
            claude.check_effort(self.settings)

    def write(self, request: Request, images: Images) -> Body:
        settings = self.settings
        fields = claude.thinking_fields(settings, request.wire)
        has_budget = dig(fields | settings.extra_body, "thinking", "type") == "enabled"
        system = {"type": "text", "text": request.system, "cache_control": CACHE_MARK}
        entries = history.entries(request, images, settings, "budgeted" if has_budget else "bound")
        return present(
            model=settings.model,
            max_tokens=settings.max_output_tokens,
            temperature=settings.temperature,
            stream=True if request.wire > 1 else None,
            **fields,
            tools=[
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in request.tools
            ],
            system=[system] if request.system.strip() else None,
            messages=_messages(entries, history.cache_marks(request)),
        )

    def parts_of(self, response: Body, sent: Body) -> Iterator[Part]:
        for block in response["content"]:
            match block:
                case {"type": "text", "text": str(text)}:
                    yield Text(text, without(block, "type", "text"))
                case {"type": "tool_use"}:
                    extra = without(block, "type", "id", "name", "input")
                    yield ToolUse.read(block.get("id"), block.get("name"), block.get("input"), extra)
                case {"type": "thinking", "thinking": str(thinking)}:
                    yield Thought(block, thinking)
                case {"type": str(kind)} if kind != "text":
                    yield Thought(block)
                case _:
                    raise ShapeError("content block", block)

    def stop_of(self, response: Body, sent: Body) -> Stop:
        return _STOPS.get(str(response.get("stop_reason")), parts.FINISHED)

    def usage_of(self, response: Any) -> Usage | None:
        names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
        fresh, read, written, output = (dig(response, "usage", name) for name in names)
        prompt = [fresh, read or 0, written or 0]
        if not all(type(count) is int and count >= 0 for count in prompt):
            return None
        return parts.make_usage(sum(prompt), read, written, output)

    def error_of(self, response: Any) -> Any:
        if dig(response, "stop_reason") == "model_context_window_exceeded":
            return WINDOW_FILLED
        return super().error_of(response)

    async def _listed_window(self) -> tuple[int, str] | None:
        described = await self.endpoint.look_up(f"{self.models_path}/{quote(self.settings.model, safe='')}")
        tokens = token_count(dig(described, "max_input_tokens"))
        return (tokens, "the Models API") if tokens else None


def _messages(entries: Iterator[history.Entry], cache_marks: set[int]) -> list[Body]:
    """The messages, with entries in a row from one side joined into one."""
    messages: list[Body] = []
    for at, entry in enumerate(entries):
        if isinstance(entry, UserEntry):
            role, blocks = "user", _user_blocks(entry)
        else:
            role, blocks = "assistant", list(_reply_blocks(entry))
        if at in cache_marks and blocks[-1]["type"] not in ("thinking", "redacted_thinking"):
            blocks[-1]["cache_control"] = CACHE_MARK
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": role, "content": blocks})
    return messages


def _user_blocks(entry: UserEntry) -> list[Body]:
    content: list[Body] = [{"type": "text", "text": entry.text}]
    for image in entry.images:
        source = {"type": "base64", "media_type": image.media_type, "data": image.data}
        content.append({"type": "image", "source": source})
    if entry.call is None:
        return content
    result: Body = {"type": "tool_result", "tool_use_id": entry.call.id, "content": content}
    # The API takes no image in an error result. The text starts with the status anyway.
    if entry.is_error and not entry.images:
        result["is_error"] = True
    return [result]


def _reply_blocks(entry: AssistantEntry) -> Iterator[Body]:
    for part in entry.parts:
        match part:
            case Thought(item):
                yield item
            case Text(text, extra) if text.strip():
                yield {"type": "text", **extra, "text": text}
            case ToolUse(call, extra):
                fields = {"id": call.id, "name": call.name, "input": json.loads(call.arguments)}
                yield {"type": "tool_use", **extra, **fields}
