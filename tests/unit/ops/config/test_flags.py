"""Which of a command's arguments become settings."""

import pytest

from longplay.ops.config.settings import flags_from


def test_only_the_settings_that_were_given_are_taken():
    arguments = {"game": "trek", "name": "attic", "quiet": True, "max_cost": None, "vision": False}
    lists = {"rule": ["max_calls=2"], "game_option": ["speed=3"], "guide_image": ["a.png"]}

    assert flags_from(arguments | lists) == {
        "vision": False,
        "rules": {"max_calls": 2},
        "game": {"speed": 3},
        "guide_images": ["a.png"],
    }


@pytest.mark.parametrize(("typed", "seed"), [("7", 7), ("007", "007"), ("x", "x"), ("9" * 20, "9" * 20)])
def test_a_seed_is_a_number_only_if_it_reads_the_same_as_one(typed, seed):
    assert flags_from({"seed": typed}) == {"seed": seed}
