"""The overlay's two windows on an X display: unmanaged, shaped, and with no area that takes input."""

import contextlib
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from PIL.Image import Image
from Xlib import X, Xatom, display, error
from Xlib.ext import shape

from longplay.consumers.overlay import panel
from longplay.projections.overlay import Box
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.text import one_line

# The desktop back end sets this on a display that it captures whole, covering windows included.
_CAPTURED_WHOLE = "_LONGPLAY_CAPTURED_WHOLE"


@contextlib.contextmanager
def connect(name: str) -> Iterator["X11WindowSystem"]:
    """The window system of the display with this name."""
    try:
        # Without the prefix, python-xlib tries TCP when the local socket is missing.
        connection = display.Display(f"unix/{name}" if name.startswith(":") else name)
    except (error.DisplayError, error.ConnectionClosedError, OSError) as problem:
        raise UsageError(
            f"Cannot open X display {name!r} ({one_line(str(problem))}). Check its name and XAUTHORITY."
        ) from None
    try:
        yield X11WindowSystem(connection, name)
    except error.ConnectionClosedError:
        raise LongplayError(f"The display {name} has gone.") from None
    finally:
        with contextlib.suppress(error.ConnectionClosedError):
            connection.close()


class X11WindowSystem:
    """A `WindowSystem` on an open connection to an X display."""

    def __init__(self, connection: Any, name: str) -> None:
        self._x, self._name, self._root = connection, name, connection.screen().root
        if not connection.has_extension("SHAPE") or connection.screen().root_depth != 24:
            raise UsageError(
                f"Display {name} lacks SHAPE or 24-bit colour. Use the page of `longplay serve`."
            )
        self._refuse_hidden_display()
        self._pixels = self._root.create_pixmap(*panel.SIZE, 24)
        self._graphics = self._pixels.create_gc()
        self._panel = self._create("panel", 0)
        self._box = self._create("box", int.from_bytes(bytes(panel.BOX_COLOUR)))
        self._panel.shape_rectangles(shape.SO.Set, shape.SK.Bounding, X.Unsorted, 0, 0, panel.outline())
        self._places: dict[int, Box | None] = {}

    def size(self) -> tuple[int, int]:
        geometry = self._root.get_geometry()
        return geometry.width, geometry.height

    def place_of(self, game: int) -> Box | None:
        window = self._x.create_resource_object("window", game)
        try:
            corner, geometry = self._root.translate_coords(window, 0, 0), window.get_geometry()
        except (error.BadWindow, error.BadDrawable):
            return None
        return corner.x, corner.y, geometry.width, geometry.height

    def paint(self, picture: Image) -> None:
        """Makes the picture the window's background, which the server redraws by itself."""
        self._pixels.put_pil_image(self._graphics, 0, 0, picture)
        self._panel.change_attributes(background_pixmap=self._pixels)
        self._panel.clear_area()

    def arrange(self, game: int | None, corner: tuple[int, int] | None, box: Box | None) -> None:
        self._refuse_hidden_display()
        if game is not None:
            self._stack_on(game)
        if box and box != self._places.get(self._box.id):
            sides = panel.frame(*box[2:])
            self._box.shape_rectangles(shape.SO.Set, shape.SK.Bounding, X.Unsorted, 0, 0, sides)
        self._put(self._panel, (*corner, *panel.SIZE) if corner else None)
        self._put(self._box, box)
        self._x.sync()
        for _ in range(self._x.pending_events()):  # Every client is told of a change of keyboard.
            self._x.next_event()

    def _create(self, name: str, colour: int) -> Any:
        window = self._root.create_window(
            0, 0, *panel.SIZE, 0, X.CopyFromParent, override_redirect=True, background_pixel=colour
        )
        window.shape_rectangles(shape.SO.Set, shape.SK.Input, X.Unsorted, 0, 0, [])
        window.set_wm_name(f"Longplay overlay {name}")
        window.set_wm_class("longplay-overlay", "Longplay")
        kind, value = map(self._x.intern_atom, ("_NET_WM_WINDOW_TYPE", "_NET_WM_WINDOW_TYPE_NOTIFICATION"))
        window.change_property(kind, Xatom.ATOM, 32, [value])
        return window

    def _put(self, window: Any, place: Box | None) -> None:
        if place == self._places.get(window.id):
            return
        self._places[window.id] = place
        if place is None:
            window.unmap()
        else:
            x, y, width, height = place
            window.configure(x=x, y=y, width=width, height=height)
            window.map()

    def _stack_on(self, game: int) -> None:
        """Stacks both just above the game's frame, so that what covers it, such as a lock, covers them."""
        frame = self._x.create_resource_object("window", game)
        with contextlib.suppress(error.BadWindow):  # It has just gone, and the next round hides these.
            while (parent := frame.query_tree().parent) != self._root:
                frame = parent
            order, wanted = self._root.query_tree().children, [frame, self._panel, self._box]
            if frame in order and order[order.index(frame) :][:3] != wanted:
                for below, window in pairwise(wanted):
                    gone = error.CatchError(error.BadWindow, error.BadMatch)
                    window.configure(sibling=below, stack_mode=X.Above, onerror=gone)

    def _refuse_hidden_display(self) -> None:
        if self._root.get_property(self._x.get_atom(_CAPTURED_WHOLE), X.AnyPropertyType, 0, 0):
            raise UsageError(
                f"{self._name} is a game's hidden display, where the model would see the overlay. "
                "Start the run with --display to play on one of your own."
            )
