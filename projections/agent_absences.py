"""What an agent that connects by itself has gained by leaving or crashing, which makes a run not valid."""

from collections.abc import Iterator

from msgspec import Struct

from longplay.schemas import events

MODEL_FACING = False


class AgentAbsences(Struct):
    """The pauses and rollbacks that were the agent's own doing.

    A program that Longplay starts gains neither: it cannot think once it has quit, and its game stays open.
    """

    via: events.Transport | None = None
    has_called: bool = False
    is_away: bool = False
    has_crashed: bool = False  # In the process that also supervised the game, and since its last call.
    returns: int = 0  # How often it called again after being away.
    rollbacks: int = 0

    def apply(self, data: object, was_finished: bool) -> None:
        match data:
            case events.AgentJoined(via=via):
                self.via = via
            case events.AgentLeft(answered=answered):
                # One that drops a call over HTTP has not seen the game, which runs again when it is back.
                self.is_away = self.is_away or answered or self.via != "http"
            case events.RunResumed() if self.via == "python" and not was_finished:
                self.is_away = self.has_crashed = True
            case events.GameOpened(rolled_back=rolled_back):
                if rolled_back and self.has_crashed and self.has_called:
                    self.rollbacks += 1
                self.has_crashed = False
            case events.AgentCalled():
                if self.is_away and self.has_called:
                    self.returns += 1
                self.has_called, self.is_away, self.has_crashed = True, False, False

    def invalid_reasons(self, real_time: bool) -> Iterator[str]:
        if self.rollbacks:
            yield (
                "The agent's own process was killed, and that undid some of its play. "
                "Start it with --model 'agent:COMMAND', so that its game outlives it."
            )
        if self.returns and real_time:
            times = "once" if self.returns == 1 else f"{self.returns} times"
            yield (
                f"The agent left {times} and played on, so it could think while a game in real time stood "
                "still. Keep one session open, or start it with --model 'agent:COMMAND'."
            )
