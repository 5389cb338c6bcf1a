"""A canvas for text and shapes, measured in the units of a 1920x1080 picture and drawn at any scale."""

import bisect
import functools
import itertools
import unicodedata
from collections.abc import Callable, Sequence
from typing import Literal

from PIL import Image, ImageDraw, ImageFont

Face = Literal["sans", "bold", "mono", "mono bold", "wide"]
Colour = str | tuple[int, ...]
Point = tuple[float, float]
_Painter = Callable[[ImageDraw.ImageDraw, list[Point], float], None]  # It is given points and their zoom.
Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

# Pillow looks for these in the system's font folders: Linux's first, then those of macOS and Windows.
_FILES: dict[Face, tuple[str, ...]] = {
    "sans": ("DejaVuSans.ttf", "LiberationSans-Regular.ttf", "Arial.ttf", "segoeui.ttf"),
    "bold": ("DejaVuSans-Bold.ttf", "LiberationSans-Bold.ttf", "Arial Bold.ttf", "segoeuib.ttf"),
    "mono": ("DejaVuSansMono.ttf", "LiberationMono-Regular.ttf", "Menlo.ttc", "consola.ttf"),
    "mono bold": ("DejaVuSansMono-Bold.ttf", "LiberationMono-Bold.ttf", "Menlo.ttc", "consolab.ttf"),
    "wide": ("NotoSansCJK-Regular.ttc", "wqy-microhei.ttc", "Arial Unicode.ttf", "msyh.ttc"),
}
_SMOOTH = 3  # How much larger a shape is drawn before it is shrunk.


@functools.lru_cache(maxsize=128)
def _font(face: Face, size: int) -> Font:
    """The first of a face's files that this machine has, or else Pillow's own font."""
    for name in _FILES[face]:
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue  # Not on this machine.
    return _font("sans", size) if face == "wide" else ImageFont.load_default(size)


def _face_for(text: str, face: Face) -> Face:
    """The face that can show a text. Chinese, Japanese and Korean need a font of their own."""
    if not text.isascii() and any(c.isalpha() and unicodedata.east_asian_width(c) == "W" for c in text):
        return "wide"
    return face


@functools.lru_cache(maxsize=4096)
def _advance(character: str, face: Face, size: int) -> float:
    return _font(_face_for(character, face), size).getlength(character)


@functools.lru_cache(maxsize=256)
def _edges(text: str, face: Face, size: int) -> list[float]:
    """The widths of a text's first 0, 1, 2... characters."""
    return list(itertools.accumulate((_advance(character, face, size) for character in text), initial=0))


@functools.lru_cache(maxsize=512)
def _lettering(text: str, face: Face, size: int) -> tuple[Image.Image, float]:
    """The text as a mask with a margin of half its size, and its width."""
    font = _font(_face_for(text, face), size)
    width = font.getlength(text)
    mask = Image.new("L", (int(width) + size + 1, size * 2))
    ImageDraw.Draw(mask).text((size // 2, size + size // 2), text, 255, font, "ls")
    return mask, width


def even(value: float) -> int:
    """The nearest even number. H.264 needs even sides and offsets."""
    return round(value / 2) * 2


class Canvas:
    """An image to draw on. Text must be on one line and printable, as `one_line` makes it."""

    def __init__(self, size: tuple[int, int], scale: float, background: Colour, clear: bool = False) -> None:
        self.image = Image.new("RGBA" if clear else "RGB", size, background)
        self._scale, self._draw = scale, ImageDraw.Draw(self.image)

    @classmethod
    def sized(cls, width: float, height: float, scale: float, background: Colour = "#0b0e1400") -> "Canvas":
        """A transparent canvas, for something that is laid over the game."""
        return cls((max(2, even(width * scale)), max(2, even(height * scale))), scale, background, clear=True)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float,
        colour: Colour,
        face: Face = "sans",
        align: float = 0,
    ) -> float:
        """Draws a line whose top is at y, and returns its width.

        `align` is 0 to start at x, 0.5 to centre on it, and 1 to end there.
        """
        pixels = self._pixels(size)
        mask, width = _lettering(text, face, pixels)
        left, top = round(x * self._scale - align * width), round(y * self._scale)
        self._draw.bitmap((left - pixels // 2, top - pixels // 2), mask, colour)
        return width / self._scale

    def width(self, text: str, size: float, face: Face = "sans") -> float:
        return _edges(text, face, self._pixels(size))[-1] / self._scale

    def fit(self, text: str, width: float, size: float, face: Face = "sans") -> str:
        """The text, cut short with an ellipsis if it is too wide."""
        if self._fitting(text, width, size, face) == len(text):
            return text
        return text[: self._fitting(text, width - self.width("…", size, face), size, face)].rstrip() + "…"

    def wrap(self, text: str, width: float, size: float, most: int, face: Face = "sans") -> list[str]:
        """The text as `most` lines at most. The last is cut short if need be."""
        lines: list[str] = []
        while text and len(lines) < most - 1:
            end = max(1, self._fitting(text, width, size, face))
            space = text.rfind(" ", 0, end + 1)
            if end < len(text) and space > end // 2:
                end = space
            lines.append(text[:end])
            text = text[end:].lstrip()
        return [*lines, self.fit(text, width, size, face)] if text else lines

    def _fitting(self, text: str, width: float, size: float, face: Face) -> int:
        """How many of the text's characters fit in the width."""
        return bisect.bisect(_edges(text, face, self._pixels(size)), width * self._scale, 1) - 1

    def _pixels(self, size: float) -> int:
        return max(4, round(size * self._scale))

    def box(self, x: float, y: float, width: float, height: float, colour: Colour, radius: float = 0) -> None:
        left, top, right, bottom = (round(side * self._scale) for side in (x, y, x + width, y + height))
        corners = left, top, max(left, right - 1), max(top, bottom - 1)
        self._draw.rounded_rectangle(corners, round(radius * self._scale), colour)

    def circle(self, x: float, y: float, radius: float, colour: Colour, line: float | None = None) -> None:
        """Draws a disc, or a ring if `line` gives its width."""

        def draw(on: ImageDraw.ImageDraw, corners: list[Point], zoom: float) -> None:
            fill = None if line else 255
            on.ellipse(corners, fill, outline=255, width=max(1, round((line or 0) * zoom)))

        self._smooth([(x - radius, y - radius), (x + radius, y + radius)], 1, colour, draw)

    def polygon(self, points: Sequence[Point], colour: Colour) -> None:
        self._smooth(points, 1, colour, lambda on, corners, _: on.polygon(corners, 255))

    def line(self, points: Sequence[Point], colour: Colour, width: float) -> None:
        def draw(on: ImageDraw.ImageDraw, path: list[Point], zoom: float) -> None:
            on.line(path, 255, round(width * zoom), "curve")

        self._smooth(points, width, colour, draw)

    def stroke(self, start: Point, end: Point, colour: Colour, width: float) -> None:
        """Draws a straight line without smoothing, which would be slow for one that crosses the picture."""
        path = [(x * self._scale, y * self._scale) for x, y in (start, end)]
        self._draw.line(path, colour, max(1, round(width * self._scale)))

    def _smooth(self, points: Sequence[Point], margin: float, colour: Colour, draw: _Painter) -> None:
        """Has `draw` paint a larger mask, and shrinks that, since Pillow does not smooth edges."""
        scale, zoom = self._scale, self._scale * _SMOOTH
        left, top = (int((min(values) - margin) * scale) for values in zip(*points, strict=True))
        right, bottom = (int((max(values) + margin) * scale) + 2 for values in zip(*points, strict=True))
        mask = Image.new("L", ((right - left) * _SMOOTH, (bottom - top) * _SMOOTH))
        moved = [(x * zoom - left * _SMOOTH, y * zoom - top * _SMOOTH) for x, y in points]
        draw(ImageDraw.Draw(mask), moved, zoom)
        self._draw.bitmap((left, top), mask.reduce(_SMOOTH), colour)
