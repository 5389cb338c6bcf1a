"""The budget that a fork needs."""

import pytest

from longplay.replay.fork import Checkpoint, require_budget
from longplay.schemas.errors import UsageError
from longplay.schemas.rules import BudgetRules


def test_a_forks_turns_go_on_from_its_parents():
    at_turn_3 = Checkpoint(3, 20, "parent:agent:1:9", True)

    require_budget(BudgetRules(max_turns=3), BudgetRules(max_turns=4), at_turn_3)
    with pytest.raises(UsageError, match="--max-turns 3 or more"):
        require_budget(BudgetRules(max_turns=2), BudgetRules(max_turns=4), at_turn_3)
