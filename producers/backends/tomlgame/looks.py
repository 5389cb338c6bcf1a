"""One look at a desktop game, whose fields come from its memory or from what it shows."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from longplay.producers.backends.desktop.memory import ProcessMemory
from longplay.producers.backends.desktop.screen.camera import Box, Camera, Shot, crop
from longplay.producers.backends.desktop.screen.ocr import Ocr
from longplay.producers.backends.desktop.written_files import WrittenFile
from longplay.producers.backends.fields.reader import Values
from longplay.producers.backends.tomlgame import sources
from longplay.producers.backends.tomlgame.definition import Field
from longplay.producers.backends.tomlgame.fields import DesktopFieldReader
from longplay.producers.backends.tomlgame.functions import Function
from longplay.producers.game import UnreadableError
from longplay.schemas.expressions import Expression, UnknownError, evaluate

if TYPE_CHECKING:
    from PIL.Image import Image

T = TypeVar("T")


def whole_numbers(parts: Sequence[Expression], values: Values) -> list[int]:
    """The parts' values, rounded. Raises UnknownError."""
    return [evaluate(f"round(({part}\n))", values) for part in parts]


class AnyFieldReader(DesktopFieldReader):
    """Reads all of a running game's fields. `files` and `functions` go by the name of their field."""

    def __init__(
        self,
        memory: ProcessMemory | None,
        fields: Mapping[str, Field],
        camera: Camera,
        files: Mapping[str, WrittenFile],
        functions: Mapping[str, Function],
    ) -> None:
        super().__init__(memory, fields)
        self.camera, self._files, self._functions = camera, files, functions
        self.regions: dict[str, Box] = {}  # Where each field was last read.
        self._ocr = Ocr()
        self._colours: dict[tuple[str, int], str | float] = {}  # By the field, and a hash of the pixels.

    def read(self, name: str, values: Values) -> Any:
        field = self.fields[name]
        if field.source is None:
            return super().read(name, values)
        assert isinstance(values, Look)
        try:
            return self._interpreted(self._from_source(name, field, values), field, values)
        except UnreadableError as error:
            if error.status == "torn":
                values.is_changing = True
            raise UnknownError(f"`{name}` is unknown. {error}") from None

    def _from_source(self, name: str, field: Field, look: "Look") -> Any:
        if field.python:
            return self._functions[name](look)
        if field.title:
            return sources.from_text(field, look.once("title", self.camera.window.title))
        if field.file:
            how = field.encoding, isinstance(field.json, str), field.max_age or None
            return sources.from_text(
                field, look.once((field.file, how), partial(self._files[name].text, *how))
            )
        box = sources.box_of(whole_numbers(field.region or (), look))
        crop(look.shot.image, box)  # It raises for a box that is not in the window.
        self.regions[name] = box
        read = partial(self._text if field.ocr else self._colour, name, look)
        if not field.cells:
            return read(look.shot.region(box))
        columns, rows = whole_numbers(field.cells, look)
        return sources.from_cells(field, look.shot.region(box), columns, rows, read)

    def _colour(self, name: str, look: "Look", region: "Image") -> Any:
        field, key = self.fields[name], (name, hash(region.tobytes()))
        if (value := self._colours.get(key)) is None:
            value = sources.from_colours(field, sources.palette_of(field, look.constants), region)
            if len(self._colours) > sources.MOST_CELLS:
                self._colours.clear()
            self._colours[key] = value
        return value

    def _text(self, name: str, look: "Look", region: "Image") -> Any:
        field = self.fields[name]
        if (lines := self._ocr.lines(region, field.alphabet or "", look.seconds_left())) is None:
            raise UnreadableError("torn", "Its text has not been read yet.")
        return sources.from_lines(field, lines)


class Look(Values):
    """One look at the game, with one picture. It waits for OCR for at most `seconds`, if those are given."""

    _reader: AnyFieldReader

    def __init__(
        self, reader: AnyFieldReader, given: Mapping[str, Any], seconds: float | None = None
    ) -> None:
        super().__init__(reader, given)
        self.constants = given
        self.is_changing = False  # A field was unknown, and may be known in a moment.
        self._deadline = None if seconds is None else time.monotonic() + seconds
        self._taken: dict[object, Any] = {}

    @property
    def shot(self) -> Shot:
        return self.once("shot", self._reader.camera.shot)

    def pixels(self, region: Sequence[int] | None = None) -> "Image":
        """A region of the look's picture, or all of it. While that is doubtful, the caller is unknown."""
        width, height = self.shot.image.size
        return self.shot.region(sources.box_of(list(region or (0, 0, width - 1, height - 1))))

    def once(self, key: object, take: Callable[[], T]) -> T:
        """What `take` gave, or raised, when this look first asked for it."""
        if key not in self._taken:
            try:
                self._taken[key] = take()
            except UnreadableError as error:
                self._taken[key] = error
        if isinstance(self._taken[key], UnreadableError):
            raise self._taken[key]
        taken: T = self._taken[key]
        return taken

    def seconds_left(self) -> float | None:
        return None if self._deadline is None else max(0, self._deadline - time.monotonic())

    def read_sources(self) -> None:
        """Reads each field that may be slow, so that nobody need hold a lock for that."""
        for name, field in self._reader.fields.items():
            if field.source:
                self.get(name)

    def is_sure(self, name: str) -> bool:
        """Whether a field is known, or is unknown for some other reason than a screen that cannot be read."""
        return self.get(name) is not None or not (self.is_changing or self._has_failed())

    def _has_failed(self) -> bool:
        return isinstance(self._taken.get("shot"), UnreadableError)

    def with_new_memory(self) -> "Look":
        """A look at the memory as it is now, with this one's picture, title and files."""
        look = Look(self._reader, self._given, seconds=0)
        look._taken = self._taken
        return look

    def is_outdated(self) -> bool:
        """Whether anything that was read so far has since changed."""
        return self._has_changed(lambda field: field.value is None)

    def is_torn(self) -> bool:
        """Whether what was read from memory has since changed. Every other source checks that itself."""
        return self._has_changed(lambda field: field.is_in_memory)

    def _has_changed(self, counts: Callable[[Field], bool]) -> bool:
        fresh = Look(self._reader, self._given, seconds=0)
        read = [name for name in self._found if counts(self._reader.fields[name])]
        return any(self.get(name) != fresh.get(name) for name in read)
