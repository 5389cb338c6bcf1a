"""The contract suite, for a game's own tests."""

from longplay.producers.contract.suite import examine

WARSIM_STAND_IN = (
    "print('Welcome to Warsim\\n1) Start a New Game')\n"
    "while input() is not None:\n"
    "    print('KINGDOM MENU\\nYear 1\\nGold: 500, Men: 30\\nLands: 4\\nPublic Opinion: 55')\n"
)


def failures(findings):
    return {found.name: found.problem for found in findings if found.tried and found.problem}


def keeps_the_contract(game, scenario=None, display=None):
    """Asserts that no check fails. Returns the names of those that were not tried."""
    findings = list(examine(game, scenario, display))
    assert failures(findings) == {}, failures(findings)
    return {found.name for found in findings if not found.tried}
