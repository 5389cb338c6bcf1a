"""Which runs a report is about."""

import pytest

from longplay.consumers.report import selection
from longplay.schemas.errors import UsageError


def test_filters_that_exclude_each_other_are_refused():
    with pytest.raises(UsageError, match="No run matches"):
        selection.RunSelection(None, {"game": ["toy"]}).report([])
