import itertools

import pytest

from longplay.producers.backends.desktop.memory import stable
from longplay.producers.game import UnreadableError


def test_stable_wants_two_equal_reads_in_a_row():
    assert stable(iter([1, 2, 3, 3]).__next__) == 3
    with pytest.raises(UnreadableError) as caught:
        stable(itertools.count().__next__)
    assert caught.value.status == "torn"
