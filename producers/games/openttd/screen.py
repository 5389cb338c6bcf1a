"""The game's windows: where they are, from memory, and real clicks and keys that work them."""

import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import TypeVar

from longplay.producers.backends.desktop.controls import Controls, Step
from longplay.producers.backends.desktop.memory import stable
from longplay.producers.games.openttd import layout
from longplay.producers.games.openttd.layout import Widget, WindowKind
from longplay.producers.games.openttd.world import World
from longplay.schemas.errors import LongplayError

T = TypeVar("T")
Point = tuple[int, int]

_ALWAYS_OPEN = (WindowKind.MAP, WindowKind.TOOLBAR, WindowKind.STATUS_BAR, WindowKind.TOOLTIP)
_MOST_WINDOWS = 256
_FRAMES_FOR_A_GESTURE = 50
_SILENT_SECONDS = 30


class MissedError(LongplayError):
    """The game did not respond to a gesture as it should."""


def contains(box: SimpleNamespace, point: Point) -> bool:
    return bool(0 <= point[0] - box.left < box.width and 0 <= point[1] - box.top < box.height)


class Screen:
    """Waits are counted in the game's frames, not in seconds, so a busy machine only slows them."""

    def __init__(self, world: World, controls: Controls) -> None:
        self.world = world
        self.controls = controls
        controls.settle = self._settle

    def frames(self, count: int = 1) -> None:
        """The game draws one of its interface's random numbers just before each look at its input."""
        for _ in range(count):
            seen, deadline = self.world.get("_interactive_random", "Q"), time.monotonic() + _SILENT_SECONDS
            while self.world.get("_interactive_random", "Q") == seen:
                if time.monotonic() > deadline:
                    raise LongplayError(f"The game has drawn nothing for {_SILENT_SECONDS} s.")
                time.sleep(0.002)

    def look_for(self, look: Callable[[], T | None], frames: int = _FRAMES_FOR_A_GESTURE) -> T | None:
        for _ in range(frames):
            if found := look():
                return found
            self.frames()
        return look()

    def expect(self, look: Callable[[], T | None], what: str) -> T:
        """The first true value of `look`. `what` ends "The game did not ...". An error message ends it."""
        self.look_for(lambda: look() or self.find(WindowKind.ERROR))
        if not (found := look()):
            raise MissedError(f"The game did not {what}.")
        return found

    def windows(self) -> list[SimpleNamespace]:
        """From back to front."""
        return stable(self._windows)

    def find(self, kind: WindowKind, number: int | None = None) -> SimpleNamespace | None:
        matches = (w for w in reversed(self.windows()) if w.kind == kind and number in (None, w.number))
        return next(matches, None)

    def window(self, kind: WindowKind, number: int | None = None) -> SimpleNamespace:
        return self.expect(lambda: self.find(kind, number), f"show its {kind.name.lower()} window")

    def window_at(self, point: Point) -> SimpleNamespace | None:
        return next((window for window in reversed(self.windows()) if contains(window, point)), None)

    def box(self, widget: Widget) -> SimpleNamespace:
        """Its place on the screen, in the foremost window of its kind."""
        window = self.window(widget.window)
        box = self.world.record(self._address(window, widget.index), layout.WIDGET)
        box.left, box.top, box.window = box.left + window.left, box.top + window.top, window
        return box

    def centre(self, widget: Widget) -> Point:
        box = self.box(widget)
        return box.left + box.width // 2, box.top + box.height // 2

    def press(self, widget: Widget) -> None:
        self.click_in(self.window(widget.window), self.centre(widget))

    def choose(self, widget: Widget) -> None:
        """Makes sure that a button which stays down is down."""
        if not self.box(widget).flags & layout.LOWERED:
            self.press(widget)
            self.expect(lambda: self.box(widget).flags & layout.LOWERED, "take up the tool")

    def click_in(self, window: SimpleNamespace, point: Point) -> None:
        if (top := self.window_at(point)) is None or top.address != window.address:
            raise MissedError("Another of the game's windows is in the way.")
        self.controls.click(*point)

    def scrollbar(self, rows: Widget) -> SimpleNamespace:
        """That of a list, which is always the next widget."""
        return self.world.record(self._address(self.window(rows.window), rows.index + 1), layout.SCROLLBAR)

    def row(self, rows: Widget, index: int) -> Point:
        """Scrolls a row of a list into view, and returns the middle of its left edge."""
        bar, box = self.scrollbar(rows), self.box(rows)
        while not bar.first <= index < bar.first + bar.shown:
            wanted = index if index < bar.first else index - bar.shown + 1
            self.controls.scroll(*self.centre(rows), max(-100, min(100, bar.first - wanted)))
            if (moved := self.scrollbar(rows)).first == bar.first:
                raise MissedError("The game did not scroll its list.")
            bar = moved
        return box.left, box.top + int((index - bar.first + 0.5) * box.window.row_height)

    def pick(self, rows: Widget, index: int) -> None:
        (left, y), box = self.row(rows, index), self.box(rows)
        self.click_in(box.window, (left + box.width // 2, y))

    def open(self, key: str, kind: WindowKind) -> SimpleNamespace:
        self.controls.key(key, trusted=True)
        return self.window(kind)

    def close(self, window: SimpleNamespace) -> None:
        self.click_in(window, (window.left + layout.CLOSE_BOX[0], window.top + layout.CLOSE_BOX[1]))
        self.expect(lambda: not self.find(window.kind, window.number), "close a window")

    def tidy(self) -> None:
        """Closes every window and pop-up, which also puts down any building tool."""
        for key in ("shift+delete", "escape", "shift+delete"):  # A text field keeps Delete until Escape.
            if self._is_tidy():
                return
            self.controls.key(key, trusted=True)
        if not self.look_for(self._is_tidy):
            raise MissedError("The game did not close its windows.")

    def _is_tidy(self) -> bool:
        return all(window.kind in _ALWAYS_OPEN for window in self.windows())

    def _address(self, window: SimpleNamespace, index: int) -> int:
        return self.world.memory.follow(window.widgets + 8 * index)

    def _windows(self) -> list[SimpleNamespace]:
        memory, found = self.world.memory, []
        head = memory.address(layout.WINDOW_LIST)
        node = memory.follow(head)
        for _ in range(_MOST_WINDOWS):
            if node == head:
                break
            node, _, window = memory.values(node, "QQQ")
            if window:  # A window that has just closed leaves an empty node.
                found.append(self.world.record(window, layout.WINDOW))
        return found

    def _settle(self, step: Step) -> None:
        """Returns once the game has handled the step, and all of the frame in which it did."""
        if step.kind == "move":
            self.look_for(lambda: self.world.get("_cursor", "ii") == step.point)
        elif step.detail in ("left", "right") and step.kind != "key":
            symbol, down = f"_{step.detail}_button_down", step.kind == "press"
            self.look_for(lambda: self.world.get(symbol, "?") == down)
        else:
            self.frames(2)
        self.frames()
