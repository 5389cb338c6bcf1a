"""The part of a context that grows with play and is cut: its messages, each with its size."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from longplay.projections import tokens
from longplay.projections.tokens import Estimator
from longplay.schemas.events import CutKind
from longplay.schemas.model import Call
from longplay.schemas.request import AssistantMessage, Message, ResultMessage, UserMessage
from longplay.schemas.text import clip

UNCHANGED = "The state is the same as in the last observation."
_PRUNED = "\n[screenshot removed]"

Incoming = UserMessage | ResultMessage  # What a model is told, as against what it says.


class Entry(Struct):
    """A message in the context."""

    message: Message
    tokens: int  # A high estimate.
    least: int = 0  # A low one.
    counted: bool = False  # It was part of the last request that the server counted.
    shows_game: bool = False
    spare_picture: bool = False  # The model did not ask for it, so a later one of the reply replaces it.
    repeats: Incoming | None = None  # The observation that UNCHANGED stands for.


class History(Struct):
    """The messages after the pinned ones. It is cut by exchanges: a reply, and all up to the next."""

    estimator: Estimator = Estimator()
    renderer: int = 1
    entries: list[Entry] = []
    edition: int = 0  # Raised by each change that takes text out of what was sent.

    def entry(self, message: Message, at_least: int = 0) -> Entry:
        """A message with its estimates. A reply has no low one, since a chat template may drop its text."""
        least = 0 if isinstance(message, AssistantMessage) else tokens.at_least(message.text)
        return Entry(message, max(at_least, self.estimator.message(message)), least)

    def add(self, message: Message) -> None:
        self.entries.append(self.entry(message))

    def last(self, exchanges: int) -> list[Entry]:
        """The newest exchanges. With none, the harness's latest words remain."""
        start = len(self.entries)
        if exchanges == 0:
            while start and isinstance(self.entries[start - 1].message, UserMessage):
                start -= 1
        while start and exchanges:
            start -= 1
            if isinstance(self.entries[start].message, AssistantMessage):
                exchanges -= 1
        return self.entries[start:]

    def exchanges(self) -> int:
        return sum(isinstance(entry.message, AssistantMessage) for entry in self.entries)

    def pictures(self) -> int:
        messages = (entry.message for entry in self.entries)
        return sum(len(message.pictures) for message in messages if isinstance(message, Incoming))

    # Adding without repeating

    def add_once(self, whole: Incoming, shows_game: bool, asked_for: bool) -> None:
        """Adds a result or an observation, less what it would repeat. The answer to a move is always news."""
        message = self._with_one_picture(whole) if whole.pictures else whole
        if shows_game and (asked_for or isinstance(message, UserMessage)):
            message = self._without_repetition(message)
        entry = self.entry(message)
        entry.shows_game, entry.spare_picture = shows_game, bool(message.pictures) and not asked_for
        entry.repeats = None if message.text == whole.text else whole
        self.entries.append(entry)

    def _with_one_picture(self, message: Incoming) -> Incoming:
        """Takes out the reply's earlier pictures that nobody asked for, and the message's if it repeats."""
        for entry in self.last(1):
            if isinstance(entry.message, AssistantMessage):
                continue
            if entry.spare_picture:
                if entry.counted:
                    self.edition += 1
                entry.message, entry.spare_picture = replace(entry.message, pictures=()), False
                entry.tokens = self.estimator.message(entry.message)
            elif entry.message.pictures == message.pictures:
                message = replace(message, pictures=())
        return message

    def _without_repetition(self, message: Incoming) -> Incoming:
        """The message, or UNCHANGED if its text is that of the last observation."""
        newest_first = self.entries[::-1]
        last = next((entry.repeats or entry.message for entry in newest_first if entry.shows_game), None)
        if last is None or last.text != message.text:
            return message
        incoming = (entry.message for entry in newest_first if isinstance(entry.message, Incoming))
        last_pictures = next((earlier.pictures for earlier in incoming if earlier.pictures), ())
        if message.pictures == last_pictures:
            message = replace(message, pictures=())
        return replace(message, text=UNCHANGED)

    # Cutting

    def cut(self, kind: CutKind, amount: int, note: str = "") -> None:
        """Keeps `amount` exchanges after the note, or that many pictures, or that many bytes of each text."""
        entries = self._standing_alone(self.last(amount)) if kind == "evict" else self.entries
        messages = [entry.message for entry in entries]
        if kind != "prune" or any(map(_loses_reasoning_in_a_cut, entries)):
            self.edition += 1
        if kind == "prune":
            messages = _pruned(messages, amount)
        elif kind == "clip":
            messages = [self._clipped(message, amount) for message in messages]
        self.entries = [self._changed(*pair) for pair in zip(entries, messages, strict=True)]
        if note and kind == "evict":
            self.entries.insert(0, self.entry(UserMessage(note)))

    def forget_pictures(self) -> None:
        """Removes every screenshot and every note of one, for a model that has no vision from now on."""
        self.cut("prune", 0)
        for at, entry in enumerate(self.entries):
            text = entry.message.text.removesuffix(_PRUNED)
            self.entries[at] = self._changed(entry, replace(entry.message, text=text))

    def _standing_alone(self, entries: list[Entry]) -> list[Entry]:
        """The entries with their first observation in full, as the one that it repeated is leaving."""
        first = next((at for at, entry in enumerate(entries) if entry.shows_game), None)
        if first is not None and (whole := entries[first].repeats):
            entries[first] = replace(self.entry(whole), shows_game=True)
        return entries

    def _changed(self, entry: Entry, message: Message) -> Entry:
        """A new entry for the message that a cut has made of this one."""
        if message == entry.message:
            return replace(entry, message=rebased(message))
        reasoning_bytes = message.clipped if isinstance(message, AssistantMessage) else 0
        reasoning = min(entry.tokens, int(reasoning_bytes / self.estimator.bytes_per_token))
        new = self.entry(rebased(message), reasoning)
        return replace(entry, message=new.message, tokens=new.tokens, least=new.least, counted=False)

    def _clipped(self, message: Message, max_bytes: int) -> Message:
        if not isinstance(message, AssistantMessage):
            return replace(message, text=clip(message.text, max_bytes))
        calls = tuple(
            Call(call.id, call.name[:64], "{}" if len(call.arguments) > max_bytes else call.arguments)
            for call in message.calls
        )
        short = AssistantMessage(clip(message.text, max_bytes), calls)
        if self.renderer < 2 or message.native is None:
            return short
        return replace(short, native=message.native, clipped=min(max_bytes, message.clipped or max_bytes))


def rebased(message: Message) -> Message:
    """The message, marked if it is a reply as no longer following what it answered."""
    if isinstance(message, AssistantMessage) and not message.rebased:
        return replace(message, rebased=True)
    return message


def _loses_reasoning_in_a_cut(entry: Entry) -> bool:
    """Whether it has reasoning that a cut takes out, since some APIs bind that to all before it."""
    message = entry.message
    has_reasoning = isinstance(message, AssistantMessage) and bool(message.native) and not message.rebased
    return entry.counted and has_reasoning


def _pruned(messages: Sequence[Message], keep: int) -> list[Message]:
    """The messages, of which only the newest `keep` with pictures still have them."""
    result: list[Message] = []
    for message in reversed(messages):
        if isinstance(message, Incoming) and message.pictures:
            if keep <= 0:
                message = replace(message, pictures=(), text=message.text + _PRUNED)
            keep -= 1
        result.append(message)
    return result[::-1]
