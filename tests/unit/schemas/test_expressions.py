import pytest

from longplay.schemas import expressions
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.expressions import UnknownError, attempt, evaluate


class Scope(dict):
    def __missing__(self, name):
        raise UnknownError(name)


SCOPE = Scope(gold=12, name="Ada", rows=[[1, 2], [3, 4]], units=[{"hp": 5, "foe": None}, {"hp": 9, "foe": 1}])
SCOPE |= {"holes": [None, 0, 3], "blank": [None, 0]}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + gold * 2 // 5 - -1", 6),
        ("gold / 8", 1.5),
        ("gold & 0xc > 0", True),
        ("(gold >> 2 | 1 << 3) ^ 1", 10),
        ("1 < gold <= 11", False),
        ("'a' in name and name not in ['Bo']", True),
        ("'rich' if gold > 10 else 'poor'", "rich"),
        ("gold > 99 or false or name", "Ada"),
        ("rows[1][0] + units[1].hp", 12),
        ("[n for row in rows for n in row if n % 2]", [1, 3]),
        ("[gold for gold in range(2)] + [gold]", [0, 1, 12]),
        ("first(u.hp for u in units if known(u.foe))", 9),
        ("join('-', [clamp(gold, 0, 5), abs(-1), round(1.26, 1), int(2.9)])", "5-1-1.3-2"),
        ("max(min(gold, 3), sum(rows[0]), len(name) + 1)", 4),
        ("all(rows[0]) and not any([])", True),
        ("lost > 0 or gold > 0", True),
        ("lost > 0 and gold > 99", False),
        ("known(lost)", False),
        ("[n for n in holes if known(n)]", [0, 3]),
        ("any(holes) and not all(holes)", True),
        ("round(gold, -99999999999)", 0),
        ("trim('  a   b ')", "a b"),
        (7, 7),
    ],
)
def test_an_expression_is_worked_out_as_in_python(text, value):
    assert evaluate(text, SCOPE) == value


@pytest.mark.parametrize(
    "text",
    [
        *("lost + 1", "not lost", "lost > 0 and gold > 0", "lost > 0 or gold > 99", "units[0].foe == 0"),
        *("rows[2]", "rows[-1]", "gold / 0", "first([])", "max([])", "range(99999999)"),
        *("sum(holes)", "max(holes)", "min(holes)", "first(holes)", "join('', holes)", "any(blank)"),
        *("[n == 0 for n in holes]", "range(5)[-1]"),
        "sum(len(range(900000)) for x in range(900000))",
        "[known(range(1500000)) for x in range(3)]",
    ],
)
def test_what_cannot_be_had_is_unknown_and_not_zero(text):
    assert attempt(text, SCOPE) is None


@pytest.mark.parametrize("text", ["name + 1", "name * 1000", "name % gold", "gold.hp", "join(rows, '-')"])
def test_types_that_do_not_fit_are_an_error_that_quotes_the_expression(text):
    with pytest.raises(LongplayError, match=r"` cannot be worked out"):
        evaluate(text, SCOPE)


@pytest.mark.parametrize(
    "text",
    [
        *("open('file')", "name.upper()", "name.__class__", "lambda: 1", "2 ** 9", "f'{gold}'", "rows[0:1]"),
        *("gold = 1", "gold && 1", "", "None", "len(rows, 1)", "[a for a, b in rows]", "(gold := 1)"),
        pytest.param("+".join("1" * 900), id="long"),
    ],
)
def test_anything_else_of_python_is_refused_at_load(text):
    with pytest.raises(UsageError):
        expressions.check(text, SCOPE, {"hp"})
