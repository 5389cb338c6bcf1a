"""The game's interface: gestures in the pixels of 1920x1080, and the samples that confirm them."""

import time
from collections.abc import Callable, Mapping
from typing import Literal

from longplay.producers.backends.desktop.controls import Button, Controls, Step
from longplay.producers.backends.stream.reader import StreamReader
from longplay.producers.games.stronghold.data import SCREEN, StrongholdData
from longplay.producers.games.stronghold.observation import DEMOLISHING, PLACING, Observation
from longplay.schemas.errors import LongplayError

Position = tuple[float, float]
TRY_AGAIN = "Observe, then try again."


class SetbackError(LongplayError):
    """A tool cannot go on. It is `refused` only if nothing in the settlement was tried."""

    def __init__(self, status: Literal["refused", "invalid", "failed"], text: str, remedy: str) -> None:
        super().__init__(text)
        self.status, self.remedy = status, remedy


class Interface:
    def __init__(
        self,
        controls: Controls,
        reader: StreamReader[Observation],
        data: StrongholdData,
        keys: Mapping[str, str],
    ) -> None:
        self.controls, self.reader, self.data, self.keys = controls, reader, data, keys
        controls.settle = self._settle

    def look(self) -> Observation:
        """A sample taken after all the input so far."""
        return self.reader.after(time.monotonic()).seen

    def until(self, holds: Callable[[Observation], object], seconds: float = 0) -> Observation | None:
        sample = self.reader.until(holds, seconds or self.data.seconds.effect)
        return sample.seen if sample else None

    def move(self, spot: Position) -> None:
        self.controls.move(*self._scaled(spot))

    def click(self, spot: Position, then: float = 0, button: Button = "left") -> None:
        """`then` is a wait for what no sample shows, such as a menu sliding in."""
        self.controls.click(*self._scaled(spot), button)
        time.sleep(then)

    def press(self, action: str) -> None:
        if action not in self.keys:
            text = f"The game has no key for {action} that can be sent."
            raise SetbackError("refused", text, "Do without it. The game's owner must bind that key.")
        self.controls.key(self.keys[action], trusted=True)

    def tidy(self) -> Observation:
        """Closes any panel, and leaves any mode."""
        seen = self.look()
        for _ in range(3):
            if _is_tidy(seen):
                break
            self.click(self.data.pixels.dismiss, button="right")
            seen = self.until(_is_tidy) or self.look()
        if not _is_tidy(seen):
            raise SetbackError("failed", "A right click did not close the open panel or mode.", TRY_AGAIN)
        return seen

    def open_panel(self, action: str, building: str) -> Observation:
        """With the building's hotkey."""
        types = self.data.types_of(building)
        self.tidy()
        self.press(action)
        if not self.until(lambda seen: seen.selected_building and seen.selected_building.type in types):
            raise SetbackError("failed", f"The {building}'s panel did not open.", TRY_AGAIN)
        time.sleep(self.data.seconds.panel)
        return self.look()

    def _scaled(self, spot: Position) -> tuple[int, int]:
        width, height = self.controls.window.size
        return (
            min(width - 1, round(spot[0] * width / SCREEN[0])),
            min(height - 1, round(spot[1] * height / SCREEN[1])),
        )

    def _settle(self, step: Step) -> None:
        seconds = self.data.seconds
        time.sleep({"move": seconds.move, "press": seconds.press, "key": seconds.key}.get(step.kind, 0))


def _is_tidy(seen: Observation) -> bool:
    return seen.selected_building is None and seen.mode not in (PLACING, DEMOLISHING)
