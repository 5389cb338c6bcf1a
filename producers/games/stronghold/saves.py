"""Loading and saving through the game's menus.

The game only ever gets copies under new names. So a search finds one row, and the name that the save
dialog starts with is never that of the owner's file. No sample shows a menu, so the window confirms
each step.
"""

import logging
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from longplay.broker.system.polling import poll
from longplay.producers.games.stronghold import screens
from longplay.producers.games.stronghold.interface import Interface
from longplay.producers.games.stronghold.loading import LoadDialog
from longplay.producers.games.stronghold.observation import Observation, Tile
from longplay.schemas.errors import LongplayError, UsageError

if TYPE_CHECKING:
    from PIL.Image import Image

logger = logging.getLogger("longplay")
_PREFIX = "longplay"
_LONGEST_NAME = 32
_POLL_SECONDS = 0.1
_LIKENESS = 6  # The mean difference in brightness, of 255, below which two pictures show the same screen.
_STILLNESS = 1  # And below which a dialog has stopped filling.


class SessionState(msgspec.Struct):
    """What a session knows beyond the game's own save. A checkpoint is one line of this, then that file."""

    origin: int | None = None  # The tick at which the budget began.
    views: dict[str, Tile] = {}
    built: dict[str, Tile] = {}  # The newest of each kind.
    format: int = 1


def pack(state: SessionState, file: bytes) -> bytes:
    return msgspec.json.encode(state) + b"\n" + file


def unpack(checkpoint: bytes) -> tuple[SessionState, bytes]:
    line, _, file = checkpoint.partition(b"\n")
    with suppress(ValueError):
        state = msgspec.json.decode(line, type=SessionState)
        if state.format == 1:
            return state, file
    raise LongplayError("The checkpoint is damaged, or is from a newer Longplay. Upgrade Longplay.")


class SaveMenus:
    """The game's load and save dialogs. `scratch` is a folder for copies of the owner's saves."""

    def __init__(self, ui: Interface, folder: Path, scratch: Path) -> None:
        self._ui, self._folder = ui, folder / "Saves"
        self._backup = _SaveBackup(self._folder, scratch / "saves")
        self._pixels, self._seconds = ui.data.pixels, ui.data.seconds

    def read(self, name: str) -> bytes:
        """The owner's save from which a scenario starts."""
        path = self._folder / f"{name}.sav"
        try:
            return path.read_bytes()
        except OSError as error:
            raise UsageError(
                f"Cannot read {path}: {error.strerror}. Save a game under that name, "
                "or name a save of your own under [scenarios] in `corrections`."
            ) from None

    def load(self, file: bytes) -> Observation:
        """Loads a save from the main menu, and returns the first sample of it."""
        copy = self._new_path()
        copy.write_bytes(file)
        try:
            return LoadDialog(self._ui).load(copy.stem)
        finally:
            copy.unlink(missing_ok=True)

    def save(self) -> bytes:
        """Saves the game under a new name, and returns that file, which is then removed."""
        self._ui.tidy()
        path, playing = self._new_path(), self._picture()
        try:
            with self._backup.guarding():
                self._save_as(path.stem)
                if not self._wait_until(lambda: self._is_written(path)):
                    raise LongplayError("The game wrote no save. Check `save_confirm` in the data file.")
                return path.read_bytes()
        finally:
            self._leave_menus(playing)

    def _save_as(self, name: str) -> None:
        ui, pixels, seconds = self._ui, self._pixels, self._seconds
        with self._changing("save", "The options did not open"):
            ui.press("options")
        time.sleep(seconds.menu)
        with self._changing("save_name", "The save dialog did not open"):
            ui.click(pixels.save, seconds.menu)
        self._wait_until(self._is_still)  # It lists every save before it takes input.
        ui.click(pixels.save_name, seconds.field)
        ui.controls.key("end", trusted=True)
        for _ in range(_LONGEST_NAME):
            ui.controls.key("backspace", trusted=True)
        time.sleep(seconds.field)
        with self._changing("save_name", "The save dialog did not take the name"):
            ui.controls.type(name, trusted=True)
        time.sleep(seconds.field)
        ui.click(pixels.save_confirm)

    @contextmanager
    def _changing(self, control: str, problem: str) -> Iterator[None]:
        """Checks that the input sent inside changes the window's line on which this one of [pixels] lies."""
        has_changed = screens.watch_line(self._ui.controls.window, getattr(self._pixels, control)[1])
        yield
        if not self._wait_until(has_changed):
            raise LongplayError(f"{problem}. Check `{control}` and the pixels before it in the data file.")

    def _wait_until(self, holds: Callable[[], bool]) -> bool:
        return bool(poll(holds, self._seconds.save, _POLL_SECONDS))

    def _is_still(self) -> bool:
        earlier = self._picture()
        time.sleep(self._seconds.field)
        return self._shows(earlier, _STILLNESS)

    def _is_written(self, path: Path) -> bool:
        """Whether the file is there, and has stopped growing."""
        size = path.stat().st_size if path.exists() else 0
        if not size:
            return False
        time.sleep(self._seconds.menu)
        return path.stat().st_size == size

    def _leave_menus(self, playing: "Image") -> None:
        """Goes back to the picture `playing`. Two presses close the dialog and the options."""
        for _ in range(2):
            if not self._wait_until(lambda: self._shows(playing)):
                self._ui.press("options")

    def _new_path(self) -> Path:
        return self._folder / f"{_PREFIX}{secrets.token_hex(4)}.sav"

    def _picture(self) -> "Image":
        return self._ui.controls.window.capture().convert("L").resize((64, 36))

    def _shows(self, earlier: "Image", likeness: float = _LIKENESS) -> bool:
        from PIL import ImageChops, ImageStat  # It is slow to import, and few commands get here.

        return ImageStat.Stat(ImageChops.difference(earlier, self._picture())).mean[0] < likeness


class _SaveBackup:
    """Keeps the owner's saves as they were, whichever name the game's dialog writes to."""

    def __init__(self, saves: Path, copies: Path) -> None:
        self._saves, self._copies = saves, copies
        self._copied: dict[Path, tuple[int, int] | None] = {}  # A save is copied again only if it changed.

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """Afterwards, puts back each save that changed, and removes the new ones of Longplay's."""
        before = {path: _stamp(path) for path in self._saves.glob("*.sav") if path.is_file()}
        self._copies.mkdir(exist_ok=True)
        for path, stamp in before.items():
            if stamp != self._copied.get(path):
                shutil.copy2(path, self._copies / path.name)
        self._copied = before
        try:
            yield
        finally:
            for path, stamp in before.items():
                if stamp != _stamp(path):
                    logger.warning("The game wrote over %s, which is being put back.", path)
                    draft = shutil.copy2(self._copies / path.name, path.with_suffix(".longplay"))
                    Path(draft).replace(path)
            for path in set(self._saves.glob(f"*{_PREFIX}*.sav")) - before.keys():
                path.unlink()


def _stamp(path: Path) -> tuple[int, int] | None:
    """A file's size and time, which tell whether it has changed. None if it is gone."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns
