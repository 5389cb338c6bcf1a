"""The contract and the first-run check, against the stand-in."""

import re

import pytest

from longplay.producers.contract.suite import examine
from support.contract import failures, keeps_the_contract

pytestmark = pytest.mark.heavy


def test_it_keeps_the_contract_and_its_first_run_check_finds_nothing(pvz):
    pvz.reset(24, "TITLE", speed=3, waves=20, start_sun=2000)

    untried = keeps_the_contract(pvz.game(), "3-4")

    assert untried == {
        "win and loss",
        "repeats from its seed",
        "restores its save",
        "baseline survives a restore",
        "notices a crash",
    }


@pytest.mark.parametrize(
    ("wrong", "finding", "words"),
    [
        ("plants.peashooter.price = 125", "price of peashooter", "took 100 sun, not 125"),
        ("zombie.health = 0xcc", "zombies", "with health 0"),
        ("board.wave = 0x5598", "wave", "Check `board.wave`"),
        ("board.sun = 0x5574", "sun", "`board.sun` went from 0 to 0"),
        ("plant.health = 0x44", "plants", "`plant.health` 0"),
        ("cells.yard.step = [80, 85]", "plant", r"click was for row 4.* in row 3, column \d instead"),
        ("pixels.shovel = [[600, 90], [1, 1], [1, 1], [1, 1], [1, 1]]", "shovel", "`pixels.shovel`"),
        ("pixels.coin = [90, 90]", "collect_sun", "`pixels.coin`"),
        ("pixels.restart = [500, 390]", "opens", "did not restart the level"),
    ],
)
def test_the_first_run_check_catches_a_wrong_offset_pixel_or_price(pvz, wrong, finding, words):
    pvz.reset(6, "MENU", speed=5, waves=20, start_sun=1000)
    game = pvz.game(f"seconds = {{ input = 0, dialog = 0, screen = 5, check = 20 }}\n{wrong}")

    found = next((one for one in examine(game, "1-6") if one.name == finding and one.problem), None)

    assert found and re.search(words, failures([found])[finding])
