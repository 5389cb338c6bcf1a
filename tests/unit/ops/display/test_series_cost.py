"""A series' cost in words."""

from types import SimpleNamespace

import pytest

from longplay.ops.display.progress import spent


@pytest.mark.parametrize(
    ("recorded", "cost", "unrecorded", "said"),
    [
        (0, 0, 0, "$0.00"),
        (2, 2, 1, "$3.00"),
        (0, None, 0, "unknown"),
        (2, None, 1, "$3.00 plus an unknown amount"),
    ],
)
def test_an_unknown_cost_is_not_zero_and_hides_no_other(recorded, cost, unrecorded, said):
    assert spent(SimpleNamespace(spent=recorded, cost=cost), unrecorded) == said
