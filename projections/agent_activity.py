"""What displays show of an outside agent: whether it is there, why it called, and what it noted."""

from msgspec import Struct

from longplay.schemas import events
from longplay.schemas.text import clip

MODEL_FACING = False
_TEXT_BYTES = 4096
_MOST_NOTES = 20


class Note(Struct, frozen=True):
    """A note of an outside agent's own."""

    turn: int
    text: str


class AgentActivity(Struct):
    """An outside agent's presence and its latest words. Its size is bounded."""

    is_outside: bool = False
    is_absent: bool = False  # It has yet to join, or has left.
    turn: int = 0  # Of its last calls,
    given_reason: str = ""  # and the reason that it gave for them.
    written: dict[int, str] = {}  # What its model last wrote for that turn and for the next.
    notes: list[Note] = []  # The newest.
    note_count: int = 0

    def apply(self, data: object) -> None:
        match data:
            case events.RunStarted(model=model):
                self.is_outside = self.is_absent = model.is_agent
            case events.AgentLeft() | events.RunResumed() | events.RoleRestarted(role="agent"):
                self.is_absent = self.is_outside
            case events.AgentJoined():
                self.is_absent = False
            case events.AgentCalled(turn=turn, reason=reason):
                self.is_absent, self.turn, self.given_reason = False, turn, clip(reason.strip(), _TEXT_BYTES)
                self.written = {turn: self.written.get(turn, "")}
            case events.ModelReplied(purpose="metered", turn=turn, reply=reply) if turn >= self.turn:
                if text := reply.text.strip() or reply.reasoning.strip():
                    self.written[turn] = clip(text, _TEXT_BYTES)
            case events.AgentNoted(turn=turn, text=text):
                self.notes = [*self.notes, Note(turn, clip(text, _TEXT_BYTES))][-_MOST_NOTES:]
                self.note_count += 1

    @property
    def reason(self) -> str:
        """The reason for its last calls, or else what its model wrote, which may be logged after them."""
        return self.given_reason or self.written.get(self.turn, "")
