"""The game's interface: its keys, gestures in the pixels of 1920x1080, and the samples that confirm them."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from longplay.producers.backends.desktop.controls import Button, Controls, GestureStep
from longplay.producers.backends.desktop.keys import Chord
from longplay.producers.backends.stream.reader import StreamReader
from longplay.producers.game import InputBlockedError, ToolError
from longplay.producers.games.stronghold.data import SCREEN, StrongholdData
from longplay.producers.games.stronghold.observation import DEMOLISHING, PLACING, Observation

Position = tuple[float, float]
TRY_AGAIN = "Observe, then try again."


@dataclass
class Interface:
    """Input to the game, and samples of its effect. `keys` has the chord for each of the game's actions."""

    controls: Controls
    reader: StreamReader[Observation]
    data: StrongholdData
    keys: Mapping[str, str]

    def __post_init__(self) -> None:
        self.controls.settle = self._settle

    def look(self) -> Observation:
        """A sample taken after all the input so far."""
        return self.reader.after(time.monotonic()).seen

    def until(self, holds: Callable[[Observation], object], seconds: float = 0) -> Observation | None:
        """The first sample in which it holds. None if none comes in the usual time of an effect."""
        return self.reader.until(holds, seconds or self.data.seconds.effect)

    def expect(
        self, holds: Callable[[Observation], object], otherwise: str, remedy: str = TRY_AGAIN
    ) -> Observation:
        """As `until`, but the tool fails with the text `otherwise` if it does not come to hold."""
        seen = self.until(holds)
        if seen is None:
            raise ToolError("failed", otherwise, remedy)
        return seen

    def move(self, position: Position) -> None:
        self.controls.move(*self._scaled(position))

    def click(self, position: Position, then: float = 0, button: Button = "left") -> None:
        """Clicks, and waits `then` seconds for what no sample shows, such as a menu sliding in."""
        self.controls.click(*self._scaled(position), button)
        time.sleep(then)

    def press(self, action: str) -> None:
        """Presses the key that is bound to one of the game's actions."""
        if action not in self.keys:
            text = f"The game has no key for {action} that can be sent."
            raise ToolError("refused", text, "Do without it. The game's owner must bind that key.")
        self.controls.key(self.keys[action], trusted=True)

    def tidy(self) -> Observation:
        """Closes any panel and leaves any mode. Returns a sample that shows this."""
        seen = self.look()
        for _ in range(3):
            if _is_tidy(seen):
                break
            self.click(self.data.pixels.dismiss, button="right")
            seen = self.until(_is_tidy) or self.look()
        if not _is_tidy(seen):
            raise ToolError("failed", "A right click did not close the open panel or mode.", TRY_AGAIN)
        return seen

    def open_panel(self, action: str, building: str) -> Observation:
        """Opens a building's panel with its hotkey."""
        types = self.data.types_of(building)
        self.tidy()
        self.press(action)
        not_open = f"The {building}'s panel did not open."
        self.expect(lambda seen: seen.selected_building and seen.selected_building.type in types, not_open)
        time.sleep(self.data.seconds.panel)
        return self.look()

    def _scaled(self, position: Position) -> tuple[int, int]:
        width, height = self.controls.window.size
        return (
            min(width - 1, round(position[0] * width / SCREEN[0])),
            min(height - 1, round(position[1] * height / SCREEN[1])),
        )

    def _settle(self, step: GestureStep) -> None:
        seconds = self.data.seconds
        time.sleep({"move": seconds.move, "press": seconds.press, "key": seconds.key}.get(step.kind, 0))


def _is_tidy(seen: Observation) -> bool:
    return seen.selected_building is None and seen.mode not in (PLACING, DEMOLISHING)


def read_hotkeys(folder: Path, given: Mapping[str, str]) -> dict[str, str]:
    """The owner's key bindings: a chord for each action that has one which can be sent. Those `given` win."""
    try:
        text = (folder / "settings.cfg").read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:  # The tool that needs a key then says how to give it.
        text = ""
    found = {}
    for line in text.partition("||KEYS||")[2].splitlines():
        action, *bindings = line.strip().split(":")
        if chord := _first_chord(bindings):
            found[action] = chord
    return found | dict(given)


def _first_chord(bindings: list[str]) -> str | None:
    """The first of the bindings that can be sent. They have Unity's names, as in "Alpha1,ctrl"."""
    for binding in filter(None, bindings):
        key, *held = binding.split(",")
        key = "=" if key == "Equals" else key.removeprefix("Alpha").removesuffix("Arrow")
        try:
            chord = Chord.parse("+".join((*held, key)))
        except InputBlockedError:  # Such as a key of the number pad.
            continue
        if not chord.is_system_shortcut:
            return str(chord)
    return None
