"""What follows when an agent program quits before its run has ended: another start, or an ending."""

from dataclasses import dataclass

from longplay.schemas.events import RunFinished
from longplay.schemas.rules import Rules

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30
_TRIES_IF_IT_NEVER_WORKED = 2


@dataclass(frozen=True)
class Quit:
    """What happened between one start of the program and its exit."""

    code: int
    last_words: str = ""
    connected: bool = False
    called: bool = False
    request_failed: bool = False  # A metered one.
    provider_is_down: bool = False  # None was answered, for trouble that should pass. The meter limits that.


@dataclass
class Restarts:
    """Counts the starts in a row without a call."""

    rules: Rules
    idle: int = 0  # All of them, which sets the pause.
    silent: int = 0  # Those that were the agent's own choice. A failure breaks their row.
    failed: int = 0

    @property
    def pause(self) -> float:
        """The seconds to wait before the next start."""
        return min(_LONGEST_PAUSE, _FIRST_PAUSE * 2.0 ** min(self.idle, 10))

    def ending_after(self, last: Quit, has_ever_called: bool) -> RunFinished | None:
        """Counts a quit. Returns the run's ending, or None to start the program again."""
        if last.called:
            self.idle = self.silent = self.failed = 0
            return None
        self.idle += 1
        if last.provider_is_down:
            return None
        most_silent = self.rules.turn.max_silent_replies
        if most_silent and has_ever_called and last.connected and not (last.code or last.request_failed):
            self.silent += 1
            detail = f"The agent was started {_times(self.silent)}, and quit without a call."
            return RunFinished("no_tool_calls", detail) if self.silent >= most_silent else None
        self.silent, self.failed = 0, self.failed + 1
        most_failed = self.rules.watchdogs.max_restarts
        if not has_ever_called:
            most_failed = min(most_failed, _TRIES_IF_IT_NEVER_WORKED)
        return RunFinished("agent_failed", self._failure(last)) if self.failed >= most_failed else None

    def _failure(self, last: Quit) -> str:
        lack = "made no call" if last.connected else "did not connect to the game"
        said = f"Its last words were `{last.last_words}`." if last.last_words else "It printed nothing."
        return f"The agent failed {_times(self.failed)}. It {lack}, and exited with code {last.code}. {said}"


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times in a row"
