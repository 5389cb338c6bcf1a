import pytest
from PIL import Image, ImageDraw

from longplay.producers.games.stronghold.data import shipped
from longplay.producers.games.stronghold.screens import mismatch
from stand_ins.stronghold import menus


@pytest.mark.parametrize("size", [(1920, 1080), (1280, 720), (2560, 1440)])
def test_only_the_menu_and_the_dialog_are_taken_for_themselves(size):
    found = {}
    for screen in (*menus.OPENING, "main", "notice", "load", "options", "save", "map"):
        picture = Image.new("RGB", (1920, 1080))
        for colour, x, y, w, h in menus.boxes(screen, 0):
            ImageDraw.Draw(picture).rectangle((x, y, x + w, y + h), f"#{colour:06x}")
        for name in ("main_menu", "load_dialog"):
            if mismatch(picture.resize(size, Image.Resampling.NEAREST), name, shipped().screens) is None:
                found[screen] = name

    assert found == {"main": "main_menu", "load": "load_dialog"}
