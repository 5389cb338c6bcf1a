"""A game's messages, kept from when it shows them until the model has been told."""

import difflib
import json
import threading
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from longplay.schemas.text import one_line

T = TypeVar("T", bound=Hashable)

MOST_MESSAGES = 20  # Different ones in an observation.
_LONGEST = 2000


@dataclass(frozen=True)
class GameMessage:
    """A text that a game has shown, perhaps several times."""

    text: str
    clock: float | None = None  # When the game last showed it, if that is known.
    times: int = 1


@dataclass(frozen=True)
class Batch:
    """Messages, oldest first, and how many earlier ones found no room."""

    messages: tuple[GameMessage, ...] = ()
    left_out: int = 0

    def merged_with(self, later: Iterable[GameMessage], left_out: int = 0) -> "Batch":
        """This batch and later messages. A text that comes again is counted, so it crowds out no other."""
        by_text = {message.text: message for message in self.messages}
        for message in later:
            earlier_times = by_text.pop(message.text).times if message.text in by_text else 0
            by_text[message.text] = replace(message, times=message.times + earlier_times)
        merged = tuple(by_text.values())
        dropped = sum(message.times for message in merged[:-MOST_MESSAGES])
        return Batch(merged[-MOST_MESSAGES:], self.left_out + left_out + dropped)

    @property
    def notes(self) -> list[str]:
        """The line that counts the messages that were left out, if any were."""
        return [f"({self.left_out} earlier messages left out)"] if self.left_out else []

    def lines(self) -> list[str]:
        """The messages as texts, for a game whose messages have their own dates or need none."""
        texts = (m.text if m.times == 1 else f"{m.text} ({m.times} times)" for m in self.messages)
        return [*self.notes, *texts]

    def records(self, now: float | None) -> list[Any]:
        """The messages as JSON values, each with its age in game seconds."""
        records: list[Any] = [*self.notes]
        for message in self.messages:
            record: dict[str, Any] = {"text": message.text}
            if now is not None and message.clock is not None:
                record["seconds_ago"] = max(0, round(now - message.clock))
            if message.times > 1:
                record["times"] = message.times
            records.append(record)
        return records


class Inbox:
    """The messages that the model has yet to read. Safe to use from any thread.

    A game adds each message when it appears, and takes them all for each observation. The host then says
    which text reached the model, and whatever was taken for another is kept for the next observation.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._unread = Batch()
        self._taken = Batch()

    def add(self, text: str, clock: float | None = None) -> None:
        if line := tidied(text):
            with self._lock:
                self._unread = self._unread.merged_with([GameMessage(line, clock)])

    def take(self) -> Batch:
        """All unread messages, for an observation."""
        with self._lock:
            batch, self._unread = self._unread, Batch()
            self._taken = self._taken.merged_with(batch.messages, batch.left_out)
        return batch

    def take_one(self, text: str) -> None:
        """Takes one showing of a message that a tool's own result will quote."""
        with self._lock:
            rest = []
            for message in self._unread.messages:
                if message.text == tidied(text):
                    self._taken = self._taken.merged_with([replace(message, times=1)])
                    message = replace(message, times=message.times - 1)
                if message.times:
                    rest.append(message)
            self._unread = Batch(tuple(rest), self._unread.left_out)

    def keep_unless_in(self, told: str) -> None:
        """Makes what was taken unread again, unless it is in `told`, the text that reaches the model."""
        with self._lock:
            taken, self._taken = self._taken, Batch()
            missed = tuple(message for message in taken.messages if not mentions(told, message.text))
            is_counted = all(note in told for note in taken.notes)
            self.put_back(Batch(missed, 0 if is_counted else taken.left_out))

    def clear(self) -> None:
        """Drops all messages, which the player has been told in another copy of the game."""
        with self._lock:
            self._unread = self._taken = Batch()

    def put_back(self, earlier: Batch) -> None:
        """Adds messages that are older than all unread ones, such as those of an earlier session."""
        with self._lock:
            self._unread = earlier.merged_with(self._unread.messages, self._unread.left_out)


def tidied(text: str) -> str:
    """A message as the model is shown it."""
    return one_line(text, _LONGEST)


def mentions(text: str, message: str) -> int:
    """How often the message is in the text, as it stands or as JSON has it."""
    spellings = (message, json.dumps(message)[1:-1], json.dumps(message, ensure_ascii=False)[1:-1])
    return max(map(text.count, spellings))


def arrivals(before: Sequence[T], now: Sequence[T]) -> list[T]:
    """The items that have joined a list of messages, whether it scrolls up, scrolls down or has gaps."""
    if before == now:
        return []
    changes = difflib.SequenceMatcher(None, before, now, autojunk=False).get_opcodes()
    return [item for kind, _, _, start, end in changes if kind != "equal" for item in now[start:end]]
