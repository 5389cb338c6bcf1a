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
    ("formula", "weights", "constant"),
    [
        ("+def - 07*in + or/4 + true", {"def": 1, "in": -7, "or": 0.25, "true": 1}, 0),
        ("party.0.hp + µ + x² + max( class )", {"party.0.hp": 1, "µ": 1, "x²": 1, "max(class)": 1}, 0),
        ("-5*a/3 + 1.", {"a": -5 / 3}, 1),
        ("(a + 'iron-ore' - 3) / 2 - -a", {"a": 1.5, "iron-ore": 0.5}, -1.5),
        (" + ".join("a" * 1000), {"a": 1000}, 0),
    ],
    ids=lambda given: str(given)[:30],
)
def test_a_formula_is_any_sum_over_any_names(formula, weights, constant):
    score = scoring.from_words(formula, None).score

    assert (score.weights, score.constant) == (weights, constant)


@pytest.mark.parametrize(
    ("rule", "win"),
    [
        ("def = -3", Win("def", -3, -3)),
        ("100 <= max('iron ore')", Win("max(iron ore)", 100)),
        ("1 <= a <= 9 and a >= 2", Win("a", 2, 9)),
    ],
)
def test_a_range_of_one_stat_is_the_win_that_a_scenario_would_declare(rule, win):
    assert scoring.from_words(None, rule).win == win


@pytest.mark.parametrize("rule", ["", "1 < 2", "a >= 2 and a <= 1", "a >= 1e999", "open(a)"])
def test_a_bad_win_rule_is_refused(rule):
    with pytest.raises(UsageError, match="The win rule"):
        scoring.from_words(None, rule)


@pytest.mark.parametrize(
    "formula", ["", "5", "a*b", "a b", "2a", "a+", "a/0", "a**2", "1e999*a", "2/a", "1,5*a", "a#b", "a > 1"]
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
