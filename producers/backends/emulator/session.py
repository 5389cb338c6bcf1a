"""A running emulated game. A wait steps it as fast as it can go, and while unpaused a thread keeps time."""

import contextlib
import json
import math
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from longplay.broker.blobs import name_of
from longplay.producers.backends.emulator.machine import HeldControls, Machine
from longplay.producers.game import ClockSession, GameExitedError, Launch, Reading, Result
from longplay.schemas.base import Stats
from longplay.schemas.events import ControlsHeld, EmulatorStarted
from longplay.schemas.game import Input

if TYPE_CHECKING:
    from PIL.Image import Image

SCALE = 4  # A screenshot's size, in multiples of a screen that is at most `_NARROW` pixels wide.
_NARROW, _WIDE_SCALE = 160, 3
_LOGGED_EVERY = 60  # Frames. Each frame that is observed is logged too.
_MOST_CATCH_UP_SECONDS = 0.25  # After a longer hold-up the game is late, rather than unplayably fast.


class EmulatorSession(ClockSession):
    """A machine behind a lock. Events are posted under it, so an input is logged before its effects."""

    can_be_black = True

    def __init__(self, machine: Machine, launch: Launch, speed: float) -> None:
        self._machine, self._launch, self._rate = machine, launch, machine.frame_rate
        self.pid = machine.pid
        self._period = 1 / (self._rate * speed)
        self._planned: dict[int, HeldControls] = {}  # By the frame from which they are to be held.
        self._changed = threading.Condition()
        self._paused = True
        self._next_frame_at = 0.0  # On `time.monotonic`.
        self._end_reason: str | None = None
        save_name = None
        if launch.save is not None:
            machine.load(launch.save)
            save_name = name_of(launch.save)
            if machine.messages:  # Those on display were told before the save.
                machine.messages.arrived(unfinished_too=True)
        self._note_messages()
        first = machine.shown()
        launch.post(EmulatorStarted(save_name, first.frame, first.screen, first.ram))
        threading.Thread(target=self._run, name="emulator", daemon=True).start()

    def read(self) -> Reading:
        with self._locked() as machine:
            machine.check()
            return self._reading(machine.values())

    def glance(self, stats: Collection[str]) -> Reading:
        with self._locked() as machine:
            return self._reading(machine.some_values(stats))

    def observe(self) -> Result:
        with self._locked() as machine:
            shown = machine.shown()
            self._launch.post(shown)
            status = "The game is over." if machine.over else f"Held: {self._in_words(machine.held)}."
            head = f"Frame {shown.frame}. {status}"
            state = machine.text() or (json.dumps(shown.values) if shown.values else "")
            self._note_messages(unfinished_too=True)
            if messages := self.inbox.take().lines():
                state += f"\n{json.dumps({'messages': messages}, ensure_ascii=False)}"
        return Result("ok", f"{head}\n{state}".rstrip(), picture=True, screen=head)

    def showing(self) -> Sequence[str] | None:
        with self._locked() as machine:
            self._note_messages()
            return machine.messages.showing() if machine.messages else None

    def capture(self) -> "Image":
        from PIL import Image  # It is slow to import, and few commands capture.

        with self._locked() as machine:
            image = Image.frombytes("RGB", machine.size, machine.screen())
        scale = SCALE if image.width <= _NARROW else _WIDE_SCALE
        return image.resize((image.width * scale, image.height * scale), Image.Resampling.NEAREST)

    def hold(self, controls: HeldControls) -> Result:
        """Sets all the controls, from this frame until the next call."""
        self._launch.announce(Input("buttons", detail=self._in_words(controls)))
        with self._locked() as machine:
            self._hold(controls)
            text = f"From frame {machine.frame}. Held: {self._in_words(controls)}."
        return Result("ok", text, screen=text)

    def play(self, stretches: Iterable[tuple[HeldControls, int]], afterwards: HeldControls) -> int:
        """Holds each of the controls for exactly its frames. Returns how many frames of them were played."""
        with self._locked() as machine:
            first = last = machine.frame
            for controls, frames in stretches:
                self._planned[last] = controls
                last += frames
            self._planned[last] = afterwards
        try:
            if self._launch.pass_time:
                self._launch.pass_time(last / self._rate)
            else:
                self.advance(last / self._rate, lambda: False)
        finally:
            with self._locked() as machine:
                self._planned.clear()
                if machine.held != afterwards:
                    self._hold(afterwards)
                played = min(machine.frame, last) - first
        return played

    def set_paused(self, paused: bool) -> None:
        with self._locked():
            if self._paused and not paused:
                self._next_frame_at = time.monotonic() + self._period
            self._paused = paused
            self._changed.notify_all()

    def advance(self, to: float, stop: Callable[[], bool]) -> None:
        """Runs to the first frame at or after `to`. It asks `stop` at every frame, so early ends repeat."""
        self.set_paused(True)
        last = math.ceil(to * self._rate - 1e-6)
        self._next_frame_at = time.monotonic() + self._period
        while not stop():
            with self._locked() as machine:
                if machine.frame >= last or machine.over:
                    return
                self._step()
            if self._launch.real_time:
                time.sleep(max(0, self._next_frame_at - self._period - time.monotonic()))

    def skip_to(self, to: float) -> None:
        """Runs a paused game to the first frame at or after `to`, at full speed in a real-time run too."""
        last = math.ceil(to * self._rate - 1e-6)
        while True:
            with self._locked() as machine:
                if machine.frame >= last or machine.over:
                    return
                self._step()

    def save(self) -> bytes:
        with self._locked() as machine:
            return machine.save()

    def close(self) -> None:
        with self._changed:
            self._end_reason = self._end_reason or "The emulator was closed."
            self._machine.close()
            self._changed.notify_all()

    @contextlib.contextmanager
    def _locked(self) -> Iterator[Machine]:
        with self._changed:
            if self._end_reason:
                raise GameExitedError(self._end_reason)
            yield self._machine

    def _reading(self, stats: Stats) -> Reading:
        machine = self._machine
        state = {"frame": machine.frame, "held": machine.held}
        phase = "over" if machine.over else "playing"
        return Reading(stats, state, machine.frame / self._rate, self._paused, machine.over, phase=phase)

    def _in_words(self, controls: HeldControls) -> str:
        return ", ".join(f"{name} {str(value).lower()}" for name, value in controls.items())

    def _hold(self, controls: HeldControls) -> None:
        self._machine.held = dict(controls)
        self._launch.post(ControlsHeld(self._machine.frame, self._machine.held))

    def _note_messages(self, unfinished_too: bool = False) -> None:
        if messages := self._machine.messages:
            for text in messages.arrived(unfinished_too):
                self.inbox.add(text, self._machine.frame / self._rate)

    def _step(self) -> None:
        planned = self._planned.pop(self._machine.frame, None)
        if planned is not None and planned != self._machine.held:
            self._hold(planned)
        self._machine.step()
        self._note_messages()
        self._next_frame_at = max(
            self._next_frame_at + self._period, time.monotonic() - _MOST_CATCH_UP_SECONDS
        )
        if self._machine.frame % _LOGGED_EVERY == 0:
            self._launch.post(self._machine.shown())

    def _run(self) -> None:
        """The thread that steps the machine in real time while it is not paused."""
        try:
            while True:
                with self._locked() as machine:
                    seconds_early = self._next_frame_at - time.monotonic()
                    if self._paused or machine.over:
                        self._changed.wait()
                    elif seconds_early > 0:
                        self._changed.wait(seconds_early)
                    else:
                        self._step()
        except Exception as error:  # noqa: BLE001 - The next call raises it. Closing ends the thread so too.
            self._end_reason = self._end_reason or f"The emulator failed: {error!r}."
