"""A running emulated game. A wait steps it as fast as it can go, and while unpaused a thread keeps time."""

import contextlib
import json
import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from longplay.broker.blobs import name_of
from longplay.producers.backends.emulator.machine import HeldControls, Machine
from longplay.producers.game import ClockSession, GameExitedError, Launch, Reading, Result
from longplay.schemas.events import ControlsHeld, EmulatorStarted
from longplay.schemas.game import Input

if TYPE_CHECKING:
    from PIL.Image import Image

SCALE = 4  # A screenshot's size, in multiples of the console's screen.
_LOGGED_EVERY = 30  # Frames. Each frame that is observed is logged too.
_MOST_CATCH_UP_SECONDS = 0.25  # After a longer hold-up the game is late, rather than unplayably fast.


class EmulatorSession(ClockSession):
    """A machine behind a lock. Events are posted under it, so an input is logged before its effects."""

    def __init__(self, machine: Machine, launch: Launch, frame_rate: float, speed: float) -> None:
        self._machine, self._launch, self._rate = machine, launch, frame_rate
        self._period = 1 / (frame_rate * speed)
        self._changed = threading.Condition()
        self._paused = True
        self._next_frame_at = 0.0  # On `time.monotonic`.
        self._end_reason: str | None = None
        save_name = None
        if launch.save is not None:
            machine.load(launch.save)
            save_name = name_of(launch.save)
        first = machine.shown()
        launch.post(EmulatorStarted(save_name, first.frame, first.screen, first.ram))
        threading.Thread(target=self._run, name="emulator", daemon=True).start()

    def read(self) -> Reading:
        with self._locked() as machine:
            state = {"frame": machine.frame, "held": machine.held}
            clock = machine.frame / self._rate
            over = machine.over
            phase = "over" if over else "playing"
            return Reading(machine.values(), state, clock, self._paused, over, phase=phase)

    def observe(self) -> Result:
        with self._locked() as machine:
            shown = machine.shown()
            self._launch.post(shown)
            status = "The game is over." if machine.over else _held(machine.held)
            head = f"Frame {shown.frame}. {status}"
            text = machine.text() or json.dumps(shown.values)
        return Result("ok", f"{head}\n{text}", picture=True)

    def capture(self) -> "Image":
        from PIL import Image  # It is slow to import, and few commands capture.

        with self._locked() as machine:
            image = Image.frombytes("RGB", machine.size, machine.screen())
        return image.resize((image.width * SCALE, image.height * SCALE), Image.Resampling.NEAREST)

    def hold(self, controls: HeldControls) -> Result:
        """Sets all the controls, from this frame until the next call."""
        self._launch.announce(Input("buttons", detail=_describe(controls)))
        with self._locked() as machine:
            machine.held = dict(controls)
            self._launch.post(ControlsHeld(machine.frame, machine.held))
            return Result("ok", f"From frame {machine.frame}. {_held(controls)}")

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

    def _step(self) -> None:
        self._machine.step()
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


def _describe(controls: HeldControls) -> str:
    return ", ".join(f"{name} {str(value).lower()}" for name, value in controls.items())


def _held(controls: HeldControls) -> str:
    return f"Held: {_describe(controls)}."
