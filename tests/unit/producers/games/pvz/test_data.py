"""An owner's corrections to the data file."""

import msgspec
import pytest

from longplay.producers.games.pvz import data
from longplay.producers.games.pvz.game import GAME
from longplay.schemas.errors import UsageError


def test_corrections_change_only_what_they_name(tmp_path):
    (file := tmp_path / "mine.toml").write_text("[plants.peashooter]\nprice = 125")

    mine, shipped = data.corrected(file), data.shipped()

    assert mine.plants["peashooter"] == msgspec.structs.replace(shipped.plants["peashooter"], price=125)
    assert msgspec.structs.replace(mine, plants=shipped.plants) == shipped


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[board]\nsuns = 4", r"\[board\] key 'suns'"),
        ("board.sun = '0x5578'", "`int`, got `str` for `board.sun`"),
        ("pixels.menu = [900, 14]", r"<= 799 for `pixels.menu\[0\]`"),
        ("plants.peashoter.price = 1", "no plant 'peashoter'"),
        ("plants.peashooter.price = -1", "plant 'peashooter'"),
        ("plants.peashooter = 125", "plant 'peashooter'"),
        ("coin.x = 0xd6", "`coin.x` lies outside its record"),
        ("conveyor_levels = ['15']", "Write a level as"),
        ("format = 2", "format"),
        ("[board", "not valid TOML"),
        (None, "Cannot read"),
    ],
)
def test_a_wrong_correction_is_refused_by_name(tmp_path, text, words):
    file = tmp_path / "mine.toml"
    if text:
        file.write_text(text)
    with pytest.raises(UsageError, match=words):
        GAME.configured({"corrections": str(file)})
