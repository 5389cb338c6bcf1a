"""When a role's failures end its run."""

import pytest

from longplay.ops.process import roles
from longplay.ops.process.supervisor import ending_after
from longplay.schemas.rules import WatchdogRules


@pytest.mark.parametrize(
    ("code", "failures", "max_restarts", "ending"),
    [
        (1, 2, 2, None),
        (1, 3, 2, "crash_loop"),
        (-9, 1, 0, "killed"),
        (roles.REFUSED, 1, 2, "killed"),
        (roles.STORE_FULL, 1, 2, "store_full"),
        (roles.GAME_LOST, 5, 2, None),
        (roles.GAME_LOST, 6, 2, "crash_loop"),
    ],
)
def test_a_role_is_started_again_only_while_that_may_help(code, failures, max_restarts, ending):
    end = ending_after("host", code, failures, WatchdogRules(max_restarts=max_restarts))

    assert (end.ending if end else None) == ending
