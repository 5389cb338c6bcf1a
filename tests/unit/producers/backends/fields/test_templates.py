import pytest

from longplay.producers.backends.fields.templates import fill
from longplay.schemas.expressions import UnknownError


class Scope(dict):
    def __missing__(self, name):
        raise UnknownError(name)


SCOPE = Scope(gold=12, name="Ada")


def test_a_template_says_unknown_or_raises():
    assert fill("{{{name}}} has {gold + 1} and {lost}.", SCOPE) == "{Ada} has 13 and unknown."
    with pytest.raises(UnknownError):
        fill("{lost}", SCOPE, missing=None)
