"""A new formula for old runs, in words and in TOML."""

import pytest

from longplay.consumers.report import scoring
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Win


def test_a_formula_reads_the_same_in_words_and_in_toml():
    file = b'[score]\nweights = { gold = -1, "a.b" = 2.5e3 }\nconstant = 4\n[win]\nstat = "x"\nat_most = 0'
    made = scoring.from_toml(file, "f.toml")
    assert made == scoring.from_words("-gold+a.b*2e3 + 500 * a.b + 4", "x<=0")
    assert made.win == Win("x", None, 0)
    assert scoring.describe(made.score, made.win) == "- gold + 2500*a.b + 4; won if x <= 0"


@pytest.mark.parametrize(
    "formula", ["", "5", "a*b", "a b", "2a", "a+", "a/0", "a**2", "1e999*a", "(a)", "1,5*a"]
)
def test_anything_but_a_sum_is_refused(formula):
    with pytest.raises(UsageError):
        scoring.from_words(formula, None)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "format = 2",
        "[score]\nweights = {}",
        "[score]\nweights = {a = nan}",
        "[scor]",
        "[win]\nstat = 'a'",
    ],
)
def test_a_bad_file_is_refused_by_name(text):
    with pytest.raises(UsageError, match=r"f\.toml"):
        scoring.from_toml(text.encode(), "f.toml")
