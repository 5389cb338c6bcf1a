"""What is never given to Tesseract, and what is given to it again."""

import pytest
from PIL import Image, ImageDraw

from longplay.producers.backends.desktop.screen import ocr
from longplay.producers.game import UnreadableError


@pytest.mark.parametrize(
    ("mark", "words"),
    [
        ((0, 5, 20, 15), "cut off"),
        ((20, 5, 58, 15), "cut off"),
        ((20, 10, 40, 20), "cut off"),
        ((20, 9, 22, 11), "too small"),
    ],
)
@pytest.mark.parametrize(("paper", "ink"), [("white", "black"), ("navy", "yellow")])
def test_a_mark_that_may_not_be_a_whole_text_is_doubtful(mark, words, paper, ink):
    region = Image.new("RGB", (60, 20), paper)
    region.paste(ink, mark)

    with pytest.raises(UnreadableError, match=words):
        ocr.read_lines(region)


def test_a_blank_region_has_an_empty_text():
    assert {line.text for line in ocr.read_lines(Image.new("RGB", (60, 20), "grey"))} == {""}


def test_a_text_for_which_tesseract_was_too_slow_is_read_again(monkeypatch):
    region, reader = Image.new("RGB", (80, 30), "white"), ocr.Ocr()
    ImageDraw.Draw(region).text((20, 4), "120", "black", font_size=18)

    with monkeypatch.context() as patch, pytest.raises(UnreadableError, match="did not read it"):
        patch.setattr(ocr, "_TESSERACT_SECONDS", 0)
        reader.lines(region, "", None)

    assert reader.lines(region, "", None)[0].text == "120"
