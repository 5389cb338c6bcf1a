import itertools

import pytest

from longplay.producers.backends.desktop.memory import match_offsets, parse_signature, stable
from longplay.producers.game import UnreadableError


def test_stable_wants_two_equal_reads_in_a_row():
    assert stable(iter([1, 2, 3, 3]).__next__) == 3
    with pytest.raises(UnreadableError) as caught:
        stable(itertools.count().__next__)
    assert caught.value.status == "torn"


def test_a_wildcard_matches_any_byte_and_matches_may_overlap():
    assert list(match_offsets(parse_signature("2E ?? 2E"), b"x.\n.\0.ax")) == [1, 3]
