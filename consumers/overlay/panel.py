"""The window's panel and box as pictures, for any window system. They look as the page's do."""

import contextlib
import math
from bisect import bisect_right
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from longplay.projections import formatting
from longplay.projections.overlay import Box, Feed

SIZE = (660, 176)
BOX_COLOUR, BOX_LINE = (255, 31, 31), 4

_LEFT, _RIGHT = 18, SIZE[0] - 18
_RADIUS, _MARGIN = 12, 24
_BACK, _LINE, _TEXT, _SOFT, _DIM = "#11161f", "#2c3646", "#f2f5f9", "#ccd5e1", "#9aa7b8"
_COLOURS = {"blue": "#62b0ff", "green": "#4ade80", "yellow": "#facc15", "red": "#ff6b6b"}
_PHASE_COLOURS = {
    **dict.fromkeys(("acting", "finished"), "green"),
    **dict.fromkeys(("absent", "outage", "held", "restoring", "stopping"), "yellow"),
}
_REGULAR_FONTS = ("Inter-Regular.otf", "segoeui.ttf", "DejaVuSans.ttf")
_BOLD_FONTS = ("Inter-SemiBold.otf", "seguisb.ttf", "DejaVuSans-Bold.ttf")

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


def corner(game: Box | None, screen: tuple[int, int]) -> tuple[int, int]:
    """The panel's corner: under the game if there is room, else over its lower edge; always on screen."""
    left, top, width, height = game or (0, 0, *screen)
    x, y = left + (width - SIZE[0]) // 2, top + height + _RADIUS
    if y + SIZE[1] > screen[1]:
        y = top + height - _MARGIN - SIZE[1]
    return max(0, min(x, screen[0] - SIZE[0])), max(0, min(y, screen[1] - SIZE[1]))


def outline() -> list[Box]:
    """The rounded panel as rectangles."""
    width, height = SIZE
    insets = [round(_RADIUS - math.sqrt(_RADIUS**2 - (_RADIUS - row - 0.5) ** 2)) for row in range(_RADIUS)]
    return [(inset, row, width - 2 * inset, height - 2 * row) for row, inset in enumerate(insets)]


def frame(width: int, height: int) -> list[Box]:
    """The box's four sides."""
    across = [(0, y, width, BOX_LINE) for y in (0, height - BOX_LINE)]
    return across + [(x, 0, BOX_LINE, height) for x in (0, width - BOX_LINE)]


def picture(feed: Feed) -> Image.Image:
    """The panel, which is dim and grey if the feed is stale."""
    image = Image.new("RGB", SIZE, _LINE)
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((1, 1, SIZE[0] - 2, SIZE[1] - 2), _RADIUS - 1, _BACK)
    for part in (_draw_heading, _draw_time, _draw_figures, _draw_move, _draw_words):
        part(draw, feed)
    if not feed.stale:
        return image
    return Image.blend(image, Image.new("RGB", SIZE, _BACK), 0.4).convert("L").convert("RGB")


def _draw_heading(draw: ImageDraw.ImageDraw, feed: Feed) -> None:
    phase: str = feed.phase
    if feed.phase == "finished":
        phase += f": {feed.ending}".replace("_", " ")
    elif feed.stale and not feed.ending:
        phase += " (stale)"
    colour = _COLOURS[_PHASE_COLOURS.get(feed.phase, "blue")]
    end = _write_right(draw, 29, phase, _font(13, bold=True), colour)
    label = "" if feed.is_model else "not a model"
    end -= _font(12).getlength(label) + 20
    x = _write(draw, _LEFT, 29, end, feed.model, _font(17, bold=True), _TEXT)
    _write(draw, x + 10, 29, _RIGHT, label, _font(12), _COLOURS["yellow"])


def _draw_time(draw: ImageDraw.ImageDraw, feed: Feed) -> None:
    spell = formatting.clock if feed.unit == "seconds" else formatting.number
    text = "unknown" if feed.used is None else spell(feed.used)
    if feed.unit == "turns":
        text = f"turn {text}"
    if feed.budget:
        text += f" of {spell(feed.budget)}"
    end = _write_right(draw, 49, text, _font(12), _DIM)
    length = max(0, round(end) - 10 - _LEFT)
    draw.rounded_rectangle((_LEFT, 42, _LEFT + length, 47), 3, _LINE)
    if feed.budget and feed.used and feed.used > 0:
        filled = round(length * min(1, feed.used / feed.budget))
        draw.rounded_rectangle((_LEFT, 42, _LEFT + filled, 47), 3, _COLOURS["blue"])


def _draw_figures(draw: ImageDraw.ImageDraw, feed: Feed) -> None:
    usd = feed.cost_usd
    figures = [
        ("SCORE", None if feed.score is None else formatting.number(feed.score), _TEXT),
        ("TURNS", formatting.number(feed.turns), _TEXT),
        ("CALLS", formatting.number(feed.tool_calls), _TEXT),
        ("COST", None if usd is None else formatting.at_least(usd, feed.cost_is_partial), _TEXT),
    ]
    if odds := feed.odds:
        # Rounded down, so that 49.9% does not show as a yellow 50%.
        chance = None if odds.probability is None else f"{math.floor(odds.probability * 100 + 1e-9)}%"
        figures.append(("WIN CHANCE", chance, _COLOURS[odds.colour] if odds.colour else _DIM))
    x, share = float(_LEFT), (_RIGHT - _LEFT) / (len(figures) + 0.4)
    for label, text, colour in figures:
        end = x + share * (1.4 if label == "SCORE" else 1)
        _write(draw, x, 70, end, label, _font(10), _DIM)
        if text:
            _write(draw, x, 92, end - 6, text, _font(19, bold=True), colour)
        else:
            _write(draw, x, 92, end - 6, "unknown", _font(19), _DIM)
        x = end


def _draw_move(draw: ImageDraw.ImageDraw, feed: Feed) -> None:
    draw.line((_LEFT, 104, _RIGHT, 104), _LINE)
    if action := feed.action:
        colour = _COLOURS["green" if action.status == "ok" else "yellow"]
        end = _write_right(draw, 126, action.status or "", _font(12), colour)
        _write(draw, _LEFT, 126, end - 10, action.text, _font(14, bold=True), _COLOURS["blue"])


def _draw_words(draw: ImageDraw.ImageDraw, feed: Feed) -> None:
    """The reason on two lines, or on one if a note needs the other."""
    font, reason = _font(13), feed.reason
    if note := feed.note:
        _write(draw, _LEFT, 146, _RIGHT, reason, font, _SOFT)
        x = _write(draw, _LEFT, 164, _RIGHT, f"Note, turn {note.turn}", font, _DIM)
        _write(draw, x + 8, 164, _RIGHT, note.text, font, _SOFT)
        return
    cut = _fitting(reason, font, _RIGHT - _LEFT)
    if cut < len(reason) and " " in reason[: cut + 1]:
        cut = reason.rindex(" ", 0, cut + 1) + 1  # The line breaks between two words.
    for y, line in ((146, reason[:cut]), (164, reason[cut:])):
        _write(draw, _LEFT, y, _RIGHT, line.strip(), font, _SOFT)


def _write(
    draw: ImageDraw.ImageDraw, x: float, y: int, end: float, text: str, font: Font, colour: str
) -> float:
    """Writes text from `x`, cut short if it would pass `end`. Returns where it ends."""
    if font.getlength(text) > end - x:
        text = text[: _fitting(text, font, end - x - font.getlength("…"))].rstrip() + "…"
    draw.text((round(x), y), text, colour, font, "ls")
    return x + font.getlength(text)


def _write_right(draw: ImageDraw.ImageDraw, y: int, text: str, font: Font, colour: str) -> float:
    """Writes text against the right edge. Returns where it begins."""
    draw.text((_RIGHT, y), text, colour, font, "rs")
    return _RIGHT - font.getlength(text)


def _fitting(text: str, font: Font, width: float) -> int:
    """How many characters fit."""
    return bisect_right(range(1, len(text) + 1), width, key=lambda count: font.getlength(text[:count]))


@cache
def _font(size: int, bold: bool = False) -> Font:
    for name in _BOLD_FONTS if bold else _REGULAR_FONTS:
        with contextlib.suppress(OSError):  # This machine lacks it.
            # With full shaping, Inter turns the x of "y1=4 x2=5" into a multiplication sign.
            return ImageFont.truetype(name, size, layout_engine=ImageFont.Layout.BASIC)
    return ImageFont.load_default(size)
