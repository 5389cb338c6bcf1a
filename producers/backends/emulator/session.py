"""A machine as a running game: stepped as fast as it can be, or, while unpaused, in time on a thread."""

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

SCALE = 4
_LOGGED_EVERY = 30  # Frames. Each frame that is observed is logged too.
_MOST_CATCH_UP_SECONDS = 0.25  # After a longer hold-up the game is late, rather than unplayably fast.


class EmulatorSession(ClockSession):
    """Events are posted under the lock, so an input is in the log before any frame that it shaped."""

    def __init__(self, machine: Machine, launch: Launch, frame_rate: float, speed: float) -> None:
        self._machine, self._launch, self._rate = machine, launch, frame_rate
        self._period = 1 / (frame_rate * speed)
        self._changed = threading.Condition()
        self._paused = True
        self._due = 0.0  # When the next frame is, in real time.
        self._gone: str | None = None
        if launch.save is not None:
            machine.load(launch.save)
        first, save = machine.shown(), None if launch.save is None else name_of(launch.save)
        launch.post(EmulatorStarted(save, first.frame, first.screen, first.ram))
        threading.Thread(target=self._run, name="emulator", daemon=True).start()

    def read(self) -> Reading:
        with self._alone() as machine:
            state, over = {"frame": machine.frame, "held": machine.held}, machine.over
            clock, phase = machine.frame / self._rate, "over" if over else "playing"
            return Reading(machine.values(), state, clock, self._paused, over, phase=phase)

    def observe(self) -> Result:
        with self._alone() as machine:
            self._launch.post(shown := machine.shown())
            head = f"Frame {shown.frame}. {'The game is over.' if machine.over else _held(machine.held)}"
        return Result("ok", f"{head}\n{json.dumps(shown.values)}", picture=True)

    def capture(self) -> "Image":
        from PIL import Image

        with self._alone() as machine:
            image = Image.frombytes("RGB", machine.size, machine.screen())
        return image.resize((image.width * SCALE, image.height * SCALE), Image.Resampling.NEAREST)

    def hold(self, controls: HeldControls) -> Result:
        self._launch.announce(Input("buttons", detail=_words(controls)))
        with self._alone() as machine:
            machine.held = dict(controls)
            self._launch.post(ControlsHeld(machine.frame, machine.held))
            return Result("ok", f"From frame {machine.frame}. {_held(controls)}")

    def set_paused(self, paused: bool) -> None:
        with self._alone():
            if self._paused and not paused:
                self._due = time.monotonic() + self._period
            self._paused = paused
            self._changed.notify_all()

    def advance(self, to: float, stop: Callable[[], bool]) -> None:
        """Ends on the first frame at or after `to`. `stop` is asked at every frame, so it ends alike too."""
        self.set_paused(True)
        last = math.ceil(to * self._rate - 1e-6)
        self._due = time.monotonic() + self._period
        while not stop():
            with self._alone() as machine:
                if machine.frame >= last or machine.over:
                    return
                self._step()
            if self._launch.real_time:
                time.sleep(max(0, self._due - self._period - time.monotonic()))

    def save(self) -> bytes:
        with self._alone() as machine:
            return machine.save()

    def close(self) -> None:
        with self._changed:
            self._gone = self._gone or "The emulator was closed."
            self._changed.notify_all()

    @contextlib.contextmanager
    def _alone(self) -> Iterator[Machine]:
        with self._changed:
            if self._gone:
                raise GameExitedError(self._gone)
            yield self._machine

    def _step(self) -> None:
        self._machine.step()
        self._due = max(self._due + self._period, time.monotonic() - _MOST_CATCH_UP_SECONDS)
        if self._machine.frame % _LOGGED_EVERY == 0:
            self._launch.post(self._machine.shown())

    def _run(self) -> None:
        try:
            while True:
                with self._alone() as machine:
                    if self._paused or machine.over:
                        self._changed.wait()
                    elif (early := self._due - time.monotonic()) > 0:
                        self._changed.wait(early)
                    else:
                        self._step()
        except Exception as error:  # noqa: BLE001 - The next call raises it. Closing ends the thread so too.
            self._gone = self._gone or f"The emulator failed: {error!r}."


def _words(controls: HeldControls) -> str:
    return ", ".join(f"{name} {str(value).lower()}" for name, value in controls.items())


def _held(controls: HeldControls) -> str:
    return f"Held: {_words(controls)}."
