"""A terminal's ANSI text as styled parts, and as the dashboard's page is told of it."""

import pytest
from rich.style import Style

from longplay.consumers.video.ansi import styled_parts
from longplay.consumers.web import turns
from longplay.projections.timeline import LastView, Timeline


def test_a_style_holds_across_lines_until_it_is_reset():
    assert styled_parts("a\x1b[1mb\nc\x1b[0m d") == [
        ("a", Style()),
        ("b\nc", Style(bold=True)),
        (" d", Style()),
    ]


@pytest.mark.parametrize(
    "noise",
    [
        "\r",
        "\x00\x07\x7f",
        "\x1b[2J",
        "\x1b]0;title\x07",
        "\x1b]8;;javascript:1\x1b\\",
        f"\x1b[{'1' * 5000}m",
    ],
    ids=["return", "controls", "erase", "title", "link", "long number"],
)
def test_all_but_styles_is_dropped(noise):
    parts = styled_parts(f"<b>[red]{noise}\tend")
    assert "".join(text for text, _ in parts) == "<b>[red]\tend"
    assert not any(style for _, style in parts)


@pytest.mark.parametrize(
    ("codes", "colour", "background"),
    [("32;44", "#57c773", "#539bf5"), ("7", "#0a0c0e", "#c9d1d9"), ("7;31", "#0a0c0e", "#f47067")],
)
def test_the_page_gets_text_and_css_apart(codes, colour, background):
    timeline = Timeline(screen=LastView(1, 0, None, f"\x1b[{codes}m<b>"))
    ((text, css),) = turns.moment(timeline)["screen"]["terminal"]
    properties = dict(rule.split(": ") for rule in css.split("; "))
    assert (text, properties["color"], properties["background-color"]) == ("<b>", colour, background)
