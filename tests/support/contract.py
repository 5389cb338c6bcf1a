"""The contract suite, for a game's own tests."""

from longplay.producers.contract.suite import examine


def failures(findings):
    return {found.name: found.problem for found in findings if found.tried and found.problem}


def keeps_the_contract(game, scenario=None, display=None):
    """Asserts that no check fails. Returns the names of those that were not tried."""
    findings = list(examine(game, scenario, display))
    assert failures(findings) == {}, failures(findings)
    return {found.name for found in findings if not found.tried}
