"""How an outside agent's calls and notes enter a history. No agent cuts that, so it keeps itself short."""

from msgspec import Struct

from longplay.projections.history import History
from longplay.schemas import events
from longplay.schemas.request import AssistantMessage, Message, UserMessage
from longplay.schemas.text import clip

MOST_MESSAGES = 600
MOST_NOTES = 50
_NOTE_BYTES = 4096
_NOTE = "Your note: "
_CUT = "Earlier turns are left out."


def add_calls(history: History, called: events.AgentCalled, is_too_large: bool) -> None:
    """Adds a turn's calls. A full history first loses its older half."""
    if is_too_large or len(history.entries) > MOST_MESSAGES:
        history.cut("evict", history.exchanges() // 2, _CUT)
    history.add(AssistantMessage(called.reason, called.calls))


class WaitingNotes(Struct):
    """The notes that are not in the history yet, since nothing may come between a call and its result."""

    texts: list[str] = []

    def add(self, text: str) -> None:
        self.texts = [*self.texts, _NOTE + clip(text, _NOTE_BYTES)][-MOST_NOTES:]

    def move_to(self, history: History) -> None:
        while self.texts:
            history.add(UserMessage(self.texts.pop(0)))
            places = [at for at, entry in enumerate(history.entries) if _is_note(entry.message)]
            if len(places) > MOST_NOTES:
                del history.entries[places[0]]


def _is_note(message: Message) -> bool:
    return isinstance(message, UserMessage) and message.text.startswith(_NOTE)
