"""The events of a Messages stream, assembled into one message."""

from typing import Any

from longplay.producers.models.api.stream import Assembler, Pieces, joined, stated_error
from longplay.producers.models.lenient_json import dig, list_at, loads, present, without
from longplay.producers.models.provider import Body

MODEL_FACING = False
_GROWING = ("text", "thinking", "signature", "partial_json")


class MessagesAssembler(Assembler):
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
