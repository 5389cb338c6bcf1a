"""The check that each gesture passes on its way to the game."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from longplay.producers.game import InputBlockedError
from longplay.producers.host.clock import TIME_IS_UP, GameClock, Hold
from longplay.producers.host.footage import Recorder
from longplay.schemas.events import Body, InputSent, PersonIntervened, ToolCalled
from longplay.schemas.game import Input
from longplay.schemas.text import one_line


@dataclass
class InputGuard:
    """Logs each gesture with the call that sends it, and refuses those that must not be sent."""

    stop_file: Path  # The local stop: while it exists, no input is sent.
    post: Callable[[Body], None]
    recorder: Recorder
    clock: GameClock | None = None  # None while the game starts.
    call: ToolCalled | None = None  # The one whose input is being sent.
    _is_stop_logged: bool = False

    @contextlib.contextmanager
    def sending_for(self, call: ToolCalled) -> Iterator[None]:
        """Gestures belong to this call meanwhile. It may lie within another."""
        outer, self.call = self.call, call
        try:
            yield
        finally:
            self.call = outer

    def announce(self, gesture: Input) -> None:
        """What a game gets as `Launch.announce`."""
        call = self.call
        if refusal := self._refusal(call):
            raise InputBlockedError(refusal)
        self.recorder.expect_change(by_input=True)
        self.post(InputSent(gesture, call.call_id if call else None))

    def local_stop(self) -> str | None:
        """What to tell the model, if a person has stopped input on this machine. Each stop is logged once."""
        try:
            reason = one_line(self.stop_file.read_text("utf-8", "replace"), 300)
        except FileNotFoundError:
            self._is_stop_logged = False
            return None
        if not self._is_stop_logged:
            self._is_stop_logged = True
            self.post(PersonIntervened(f"Input was blocked on the game's machine. {reason}".strip()))
        return "Input is stopped on the game's machine."

    def _refusal(self, call: ToolCalled | None) -> str | None:
        if self.clock and self.clock.is_worked_by_this_thread():
            return None  # The pause key always passes, so that no budget burns.
        if stop := self.local_stop():
            return stop
        if call and self.clock and self.clock.is_held(Hold.TIME_UP):
            return TIME_IS_UP
        return None
