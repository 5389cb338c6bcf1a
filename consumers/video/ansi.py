"""A terminal's ANSI text as styled parts, for the video and the dashboard."""

import re

from rich.ansi import AnsiDecoder
from rich.color import parse_rgb_hex
from rich.color_triplet import ColorTriplet
from rich.style import Style
from rich.terminal_theme import TerminalTheme

# What Rich would get wrong: it shows a command that ends in a bell, fails on a number of thousands of
# digits, and takes a carriage return for the erasure of its line.
_NOT_FOR_RICH = re.compile(r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|\x1b\[[0-9;]{1000,}m|\r")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def styled_parts(ansi: str) -> list[tuple[str, Style]]:
    """The text, cut where its style changes. All other sequences and control characters are dropped."""
    text = AnsiDecoder().decode_line(_NOT_FOR_RICH.sub("", ansi))
    parts, done = [], 0
    for start, end, style in text.spans:
        assert isinstance(style, Style)
        parts += [(text.plain[done:start], Style.null()), (text.plain[start:end], style)]
        done = end
    parts.append((text.plain[done:], Style.null()))
    return [(_CONTROLS.sub("", part), style) for part, style in parts if part]


def theme(background: str, foreground: str, normal: str, bright: str) -> TerminalTheme:
    """A terminal's colours, from hex codes. `normal` and `bright` hold eight each."""
    return TerminalTheme(
        parse_rgb_hex(background),
        parse_rgb_hex(foreground),
        [parse_rgb_hex(code) for code in normal.split()],
        [parse_rgb_hex(code) for code in bright.split()],
    )


def colours(style: Style, theme: TerminalTheme) -> tuple[ColorTriplet, ColorTriplet]:
    """The foreground and the background in which a style is shown."""
    front = style.color.get_truecolor(theme) if style.color else theme.foreground_color
    back = style.bgcolor.get_truecolor(theme, foreground=False) if style.bgcolor else theme.background_color
    return (back, front) if style.reverse else (front, back)
