"""The game's windows: where they are, from memory, and real clicks and keys that work them."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import TypeVar

from longplay.broker.system.polling import poll
from longplay.producers.backends.desktop.controls import Controls, GestureStep
from longplay.producers.backends.desktop.memory import stable
from longplay.producers.game import ToolError
from longplay.producers.games.openttd import windows
from longplay.producers.games.openttd.windows import Widget, WindowKind
from longplay.producers.games.openttd.world import World
from longplay.schemas.errors import LongplayError

T = TypeVar("T")
Point = tuple[int, int]

_ALWAYS_OPEN = (WindowKind.MAP, WindowKind.TOOLBAR, WindowKind.STATUS_BAR, WindowKind.TOOLTIP)
_HELD = {
    "left": "_left_button_down",
    "right": "_right_button_down",
    "ctrl": "_ctrl_pressed",
    "shift": "_shift_pressed",
}
_MOST_WINDOWS = 256
_FRAMES_FOR_A_GESTURE = 250  # Half a second, at the rate that openttd.cfg sets.
_SILENT_SECONDS = 30


def missed(text: str) -> ToolError:
    """The error for a gesture to which the game did not respond as it should."""
    return ToolError("failed", text, "Look before you try again.")


def contains(box: SimpleNamespace, point: Point) -> bool:
    return bool(0 <= point[0] - box.left < box.width and 0 <= point[1] - box.top < box.height)


class Screen:
    """The game's windows. Waits are counted in frames, not in seconds, so a busy machine only slows them."""

    def __init__(self, world: World, controls: Controls) -> None:
        self.world = world
        self.controls = controls
        self._kinds = {world.layout.constant(kind): kind for kind in WindowKind}
        self.steps = 0  # Of gestures, that the game has handled.
        controls.settle = self._settle

    def frames(self, count: int = 1) -> None:
        """Waits for that many of the game's frames."""
        for _ in range(count):
            self._next_frame()

    def look_for(self, look: Callable[[], T | None], frames: int = _FRAMES_FOR_A_GESTURE) -> T | None:
        """The first true value of `look`, which is called once a frame. A false one if there is none."""
        for _ in range(frames):
            if found := look():
                return found
            self.frames()
        return look()

    def wait_for(self, look: Callable[[], object]) -> None:
        """Waits until a gesture has had its effect, has brought an error message, or has had its time."""
        self.look_for(lambda: look() or self.find(WindowKind.ERROR))

    def expect(self, look: Callable[[], T | None], what: str) -> T:
        """The first true value of `look`. `what` ends "The game did not ...". An error message ends it."""
        self.wait_for(look)
        found = look()
        if not found:
            raise missed(f"The game did not {what}.")
        return found

    def windows(self) -> list[SimpleNamespace]:
        """The open windows, from back to front."""
        return stable(self._windows)

    def find(self, kind: WindowKind, number: int | None = None) -> SimpleNamespace | None:
        """The foremost window of that kind, if one is open."""
        for window in reversed(self.windows()):
            if window.kind == kind and number in (None, window.number):
                return window
        return None

    def window(self, kind: WindowKind, number: int | None = None) -> SimpleNamespace:
        """The foremost window of that kind, once it is open."""
        return self.expect(lambda: self.find(kind, number), f"show its {kind.name.lower()} window")

    def box(self, widget: Widget) -> SimpleNamespace:
        """A widget's place on the screen, in the foremost window of its kind."""
        window = self.window(widget.window)
        box = self.world.record(self._address(widget), windows.WIDGET)
        box.left += window.left
        box.top += window.top
        box.window = window
        return box

    def centre(self, widget: Widget) -> Point:
        box = self.box(widget)
        return box.left + box.width // 2, box.top + box.height // 2

    def press(self, widget: Widget) -> None:
        self._click_in(self.window(widget.window), self.centre(widget))

    def ensure(self, holds: Callable[[], object], button: Widget, what: str) -> None:
        """Presses a button that toggles something, unless that is as wanted already."""
        if not holds():
            self.press(button)
            self.expect(holds, what)

    def choose(self, button: Widget) -> None:
        """Makes sure that a button which stays down is down."""
        self.ensure(lambda: self.box(button).flags & windows.LOWERED, button, "take up the tool")

    def _click_in(self, window: SimpleNamespace, point: Point) -> None:
        covering = [other.address for other in self.windows() if contains(other, point)]
        if not covering or covering[-1] != window.address:
            raise missed("Another of the game's windows is in the way.")
        self.controls.click(*point)

    def scrollbar(self, rows: Widget) -> SimpleNamespace:
        """The scrollbar of a list, which is always the next widget."""
        return self.world.record(self._address(rows, 1), windows.SCROLLBAR)

    def row(self, rows: Widget, index: int) -> Point:
        """Scrolls a row of a list into view, and returns the middle of its left edge."""
        bar, box = self.scrollbar(rows), self.box(rows)
        while not bar.first <= index < bar.first + bar.shown:
            wanted = index if index < bar.first else index - bar.shown + 1
            self.controls.scroll(*self.centre(rows), max(-100, min(100, bar.first - wanted)))
            moved = self.scrollbar(rows)
            if moved.first == bar.first:
                raise missed("The game did not scroll its list.")
            bar = moved
        return box.left, box.top + int((index - bar.first + 0.5) * box.window.row_height)

    def pick(self, rows: Widget, index: int) -> None:
        """Clicks a row of a list."""
        left, y = self.row(rows, index)
        box = self.box(rows)
        self._click_in(box.window, (left + box.width // 2, y))

    def pick_from_menu(self, button: Widget, index: int, count: int) -> None:
        """Opens a button's menu of `count` lines by the arrow at its right end, and clicks one of them."""
        box = self.box(button)
        self._click_in(box.window, (box.left + box.width - 5, box.top + box.height // 2))
        menu = self.window(WindowKind.MENU)
        self._click_in(
            menu, (menu.left + menu.width // 2, menu.top + int(menu.height * (index + 0.5) / count))
        )
        self.expect(lambda: not self.find(WindowKind.MENU), "take the choice from its menu")

    def open_alone(self, key: str, kind: WindowKind) -> SimpleNamespace:
        """Closes every window, and opens one with its key."""
        self.tidy()
        self.controls.key(key, trusted=True)
        return self.window(kind)

    def close(self, window: SimpleNamespace) -> None:
        self._click_in(window, (window.left + windows.CLOSE_BOX[0], window.top + windows.CLOSE_BOX[1]))
        self.expect(lambda: not self.find(window.kind, window.number), "close a window")

    def tidy(self) -> None:
        """Closes every window and pop-up, which also puts down any building tool."""
        for key in ("shift+delete", "escape", "shift+delete"):  # A text field keeps Delete until Escape.
            if self._is_tidy():
                return
            self.controls.key(key, trusted=True)
        if not self.look_for(self._is_tidy):
            raise missed("The game did not close its windows.")

    def _next_frame(self) -> None:
        # The game draws one of its interface's random numbers just before each look at its input.
        before = self.world.get("_interactive_random", "Q")
        if not poll(lambda: self.world.get("_interactive_random", "Q") != before, _SILENT_SECONDS, 0.002):
            raise LongplayError(f"The game has drawn nothing for {_SILENT_SECONDS} s.")

    def _is_tidy(self) -> bool:
        return all(window.kind in _ALWAYS_OPEN for window in self.windows())

    def _address(self, widget: Widget, later: int = 0) -> int:
        """The address of a widget, or of one that is so many places later."""
        place = self.world.layout.constant(widget.name) + later
        world, table = self.world, self.world.inside(self.window(widget.window), windows.WIDGETS)
        if world.layout.size(windows.WIDGETS) == 8:  # A pointer to an array.
            return world.memory.follow(world.memory.follow(table) + 8 * place)
        return world.mapped(table, place)

    def _windows(self) -> list[SimpleNamespace]:
        """Walks the game's std::list of windows, whose nodes hold the next, the previous and a window."""
        memory, found = self.world.memory, []
        head = self.world.address("_z_windows")
        node = memory.follow(head)
        for _ in range(_MOST_WINDOWS):
            if node == head:
                break
            node, _, window = memory.values(node, "QQQ")
            if window:  # A window that has just closed leaves an empty node.
                found.append(self.world.record(window, windows.WINDOW))
                found[-1].kind = self._kinds.get(found[-1].kind)  # None for one that Longplay never works.
        return found

    def _settle(self, step: GestureStep) -> None:
        """Returns once the game has handled the step, and all of the frame in which it did."""
        if step.kind == "move":
            self.look_for(lambda: self.world.get("_cursor", "ii") == step.point)
        elif step.detail in _HELD and step.kind != "key":
            self.look_for(lambda: self.world.get(_HELD[step.detail], "?") == (step.kind == "press"))
        else:
            self.frames(2)
        self.frames()
        self.steps += 1
