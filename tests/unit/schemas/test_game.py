"""Scores as data."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from longplay.schemas.game import Score

quick = settings(max_examples=100, deadline=None, derandomize=True, database=None)


@quick
@given(st.dictionaries(st.sampled_from("ab"), st.integers(-(10**400), 10**400) | st.floats()))
def test_a_score_is_a_finite_number_or_unknown(stats):
    score = Score("", {"a": 2.0, "b": -1.0}).of(stats)

    assert score is None or (math.isfinite(score) and len(stats) == 2)
