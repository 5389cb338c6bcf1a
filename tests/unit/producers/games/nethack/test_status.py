"""The hero's status in words."""

import pytest

from longplay.producers.games.nethack.status import Status

BLANK = Status(*[0] * len(Status._fields))._replace(hunger=1)


def test_only_what_is_out_of_the_ordinary_is_a_condition():
    ill = BLANK._replace(hunger=3, load=1, condition_bits=0x121)
    assert BLANK.conditions() == []
    assert ill.conditions() == ["Weak", "Burdened", "Turning to stone", "Blind", "Confused"]


@pytest.mark.parametrize(
    ("number", "plain", "shown"), [(18, 18, "18"), (20, 19, "18/02"), (118, 21, "18/**"), (125, 25, "25")]
)
def test_strength_is_written_as_the_game_writes_it(number, plain, shown):
    assert f"St:{shown} " in BLANK._replace(strength=number, plain_strength=plain).words()
