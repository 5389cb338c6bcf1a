import pytest

from longplay.producers.game import Seen
from longplay.producers.games.pvz import baseline

LAWN = """Level 1-1, day. Wave 1 of 2. Sun 100.
Cards: peashooter 100 ready.
Row 2 (grass, mower): empty | normal at 5.0 (270)
Undefended rows: 2."""


@pytest.mark.parametrize(
    "seen",
    [Seen("wait", True, LAWN), Seen("wait", False, f"partial: {LAWN}\nThe wait ended early.")],
    ids=["whole", "ended early"],
)
def test_it_defends_a_threatened_row_after_any_wait(seen):
    move = baseline.play([seen], {})

    assert move.calls[0] == ("plant", {"plant": "peashooter", "row": 2, "column": 2})
