import pytest

from longplay.schemas.conditions import Condition, check_milestones, parse_milestone
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Milestone

STATS = {"gold": 10, "men": 3, "debt": 0, "wood planks": 2, "iron-ore": 5, "hero.hp": 7, "max(gold)": 40}
STATS |= {"def": 1, "party.0.hp": 2, "µ": 3}


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("gold >= 10", True),
        ("gold > 10", False),
        ("gold > 3 * men and not debt", True),
        ("0 < men < gold / 4", False),
        ("(gold - 1) % men == 0 or debt != 0", True),
        ("-gold <= -1e1", True),
        ("\"wood planks\" + 'iron-ore' == hero.hp", True),
        ("max(gold) > gold", True),
        ("men", True),
        ("gold = +010 and def + party.0.hp + µ == 6", True),
        ("gold >= 1\nand men\xa0>= 1", True),
        ("gems >= 0", None),
        ("not gems", None),
        ("not (gems > 0)", None),
        ("gems == 0 and gold > 0", None),
        ("gems == 0 and gold < 0", False),
        ("gems == 0 or gold > 0", True),
        ("gems == 0 or gold < 0", None),
        ("max(men) > 0", None),
        ("not gold / debt > 1", None),
    ],
)
def test_a_condition_is_true_false_or_unknown(text, holds):
    assert Condition(text).holds(STATS) is holds


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("gold >= 1", "has no name"),
        (": gold >= 1", "cannot name"),
        ("a\x1b[2J: gold >= 1", "cannot name"),
        ("a:", "is not a condition"),
        ("a: gold => 1", "is not a condition"),
        ("a: gold#2 > 1", "is not a condition"),
        ("a: wood planks > 1", "Quote a stat"),
        ("a: 1 < 2", "names no stat"),
        ("a: gold ** 99 > 1", "not allowed"),
        ("a: sum(n for n in range(gold))", "is not a condition"),
        ("a: open('x')", "not allowed"),
        ("a: gold > 0" + " and gold > 0" * 50, "longer than 500"),
        ("a: " + "-" * 400 + "gold", "levels of operators"),
    ],
)
def test_a_bad_milestone_is_refused_with_the_reason(text, said):
    with pytest.raises(UsageError, match=said):
        parse_milestone(text)


def test_a_milestone_is_a_name_and_a_condition():
    assert parse_milestone(" First gold : gold >= 1 ") == Milestone("First gold", "gold >= 1")


@pytest.mark.parametrize(
    ("milestones", "said"),
    [
        ([Milestone("a", "men"), Milestone("a", "gold")], "Two milestones are called 'a'"),
        ([Milestone("a", "max(glod) > 1")], "Milestone 'a': Unknown stat 'glod'. Did you mean 'gold'.*men"),
        ([Milestone("a", "iron-ore > 1")], 'Write "iron-ore" in quotes'),
        ([Milestone(str(n), "men") for n in range(101)], "more than 100"),
    ],
)
def test_a_games_milestones_are_checked_together(milestones, said):
    with pytest.raises(UsageError, match=said):
        check_milestones(milestones, STATS)
