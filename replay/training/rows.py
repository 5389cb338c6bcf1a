"""Packing examples into as few rows as will keep each reply after the very context that it saw."""

from dataclasses import dataclass, field
from typing import Any

from longplay.replay.training.conversation import ChatMessage
from longplay.replay.training.examples import Example

_MOST_OPEN = 8  # An outside agent may hold several conversations at once, and a fallback has its own.


@dataclass
class Row:
    """A conversation that ends with a reply. The replies that are not in `trained` are only context."""

    tools: list[dict[str, Any]]
    messages: list[ChatMessage] = field(default_factory=list)
    trained: dict[int, tuple[int, str]] = field(default_factory=dict)  # By its index: turn and model.

    @classmethod
    def of(cls, example: Example) -> "Row":
        row = cls(example.context.tools)
        row.extend(example)
        return row

    def leads_to(self, example: Example) -> bool:
        """Whether the example's context is this row, and then more."""
        seen, last = example.context.messages, len(self.messages) - 1
        return (
            len(seen) > len(self.messages)
            and seen[last].says_the_same(self.messages[last])
            and seen[:last] == self.messages[:last]
            and example.context.tools == self.tools
        )

    def extend(self, example: Example) -> None:
        """Adds a reply. The one before it takes the form in which this one saw it."""
        self.messages = [*example.context.messages, example.reply]
        self.trained[len(self.messages) - 1] = example.turn, example.model


class RowPacker:
    """Takes a run's examples in order. `lost_reasoning` counts the replies whose reasoning no row has."""

    def __init__(self) -> None:
        self._open: list[Row] = []  # The one that grew last comes last.
        self.lost_reasoning = 0

    def add(self, example: Example) -> list[Row]:
        """Returns the rows that are given up as finished."""
        at = next((at for at in reversed(range(len(self._open))) if self._open[at].leads_to(example)), None)
        if at is None:
            self._open.append(Row.of(example))
        else:
            row = self._open.pop(at)
            last = len(row.messages) - 1
            if row.messages[last].reasoning and not example.context.messages[last].reasoning:
                self.lost_reasoning += 1
            row.extend(example)
            self._open.append(row)
        finished, self._open = self._open[:-_MOST_OPEN], self._open[-_MOST_OPEN:]
        return finished

    def finish(self) -> list[Row]:
        finished, self._open = self._open, []
        return finished
