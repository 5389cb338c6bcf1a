"""What is never given to Tesseract."""

import pytest
from PIL import Image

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
