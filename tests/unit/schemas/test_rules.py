"""The groups of rules, and their flat form."""

import msgspec
import pytest

from longplay.schemas.rules import GROUPS, BenchmarkRules, OperationalRules, Rules


def test_each_rule_is_in_exactly_one_group():
    grouped = [name for group in GROUPS.values() for name in group.__struct_fields__]

    assert sorted(grouped) == sorted(set(Rules.__struct_fields__))


@pytest.mark.parametrize("name", GROUPS)
def test_each_group_says_whether_it_is_part_of_the_fingerprint(name):
    assert issubclass(GROUPS[name], BenchmarkRules) != issubclass(GROUPS[name], OperationalRules)
    assert type(getattr(Rules(), name)) is GROUPS[name]


def test_rules_are_stored_flat_and_read_by_group():
    rules = msgspec.json.decode(b'{"max_calls": 3, "stall_seconds": 7}', type=Rules)

    assert (rules.turn.max_calls, rules.watchdogs.stall_seconds) == (3, 7)
    assert msgspec.to_builtins(rules) == msgspec.to_builtins(Rules()) | {"max_calls": 3, "stall_seconds": 7}


def test_a_changed_copy_does_not_keep_the_groups_of_its_original():
    rules = Rules(max_calls=3)

    assert rules.turn.max_calls == 3
    assert rules.changed(max_calls=4).turn.max_calls == 4
