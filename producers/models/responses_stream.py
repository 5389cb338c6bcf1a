"""The events of a Responses stream, assembled into one response."""

from typing import Any

from longplay.producers.models.api.stream import stated_error
from longplay.producers.models.provider import Body

MODEL_FACING = False


class ResponsesAssembler:
    """A `stream.Assembler`. It needs no deltas, since each item comes again whole when it is done."""

    def __init__(self) -> None:
        self.closed = False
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
            case _ if error := stated_error(event):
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
