"""Loading a save from the main menu. Each click is sent only to a screen that was recognised."""

import time

from longplay.broker.system.polling import poll
from longplay.producers.game import UnreadableError
from longplay.producers.games.stronghold import screens
from longplay.producers.games.stronghold.interface import Interface
from longplay.producers.games.stronghold.observation import Observation
from longplay.schemas.errors import LongplayError

_TRIES = 2  # A window that takes the focus for a moment may take a click or a key with it.
_POLL_SECONDS = 0.1
_CHECK_THE_PIXELS = "Check the `load` pixels in the data file."


class LoadDialog:
    """The way from the main menu into a save. Use it inside the window's `keeping_focus`."""

    def __init__(self, ui: Interface) -> None:
        self._ui, self._window = ui, ui.controls.window
        self._pixels, self._seconds = ui.data.pixels, ui.data.seconds

    def load(self, name: str) -> Observation:
        """Loads the one save that has this name, and returns the first sample of it."""
        self._open()
        for tried in range(_TRIES):
            if not self._search(name, erase=tried * len(name)):
                problem = "The search for the save did not take its name."
            elif seen := self._confirm():
                return seen
            else:
                problem = f"The save did not load in {self._seconds.load:g} s."
            if not self._shows("load_dialog"):
                break
        raise LongplayError(f"{problem} {_CHECK_THE_PIXELS}")

    def _open(self) -> None:
        if not screens.poll_in_front(self._window, lambda: self._shows("main_menu"), self._seconds.menu):
            raise LongplayError(
                f"The game is not at its main menu. {self._why_not('main_menu')} "
                "Close the game, or correct the data file."
            )

        def open_dialog() -> bool | None:
            if self._shows("main_menu"):  # It shows before it takes input.
                self._ui.click(self._pixels.load)
            return poll(lambda: self._shows("load_dialog"), 2 * self._seconds.menu, _POLL_SECONDS)

        if not screens.poll_in_front(self._window, open_dialog, self._seconds.load):
            raise LongplayError(
                f"The Load dialog did not open. {self._why_not('load_dialog')} {_CHECK_THE_PIXELS}"
            )
        time.sleep(self._seconds.menu)  # It fades in, and lists every save.

    def _search(self, name: str, erase: int) -> bool:
        """Whether the search took the name. If not, the first row is one of the owner's saves."""
        ui, seconds = self._ui, self._seconds
        ui.click(self._pixels.load_search, seconds.field)
        for key in ["end", *["backspace"] * erase] if erase else ():
            ui.controls.key(key, trusted=True)
        time.sleep(seconds.field)
        if not self._shows("load_dialog"):  # A Backspace that misses the search closes it.
            return False
        has_changed = screens.watch_line(self._window, self._pixels.load_search[1], 2 * seconds.menu)
        ui.controls.type(name, trusted=True)
        time.sleep(seconds.menu)
        return bool(screens.poll_in_front(self._window, has_changed, seconds.save)) and self._shows(
            "load_dialog"
        )

    def _confirm(self) -> Observation | None:
        self._ui.click(self._pixels.load_row, self._seconds.tab)
        self._ui.click(self._pixels.load_confirm)
        clicked_at = time.monotonic()
        return screens.poll_in_front(
            self._window, lambda: self._ui.reader.after(clicked_at, 0).seen, self._seconds.load
        )

    def _shows(self, screen: screens.Screen) -> bool:
        return self._why_not(screen) is None

    def _why_not(self, screen: screens.Screen) -> str | None:
        try:
            picture = self._window.capture()
        except UnreadableError:  # A game may be minimised when it loses the focus.
            self._window.verify()
            picture = self._window.capture()
        return screens.mismatch(picture, screen, self._ui.data.screens)
