"""The check of a game's milestones."""

from longplay.producers import milestones
from longplay.producers.backends.desktop.first_run import require
from longplay.producers.contract.driver import SessionDriver
from longplay.schemas.conditions import Condition
from longplay.schemas.highest import as_own_highest


def has_milestones_to_reach(driver: SessionDriver) -> None:
    """Each is well formed, uses only stats that the game has, and does not hold at the start."""
    game, stats = driver.subject.game, driver.read().stats
    (scenario,) = milestones.in_play(game, [driver.subject.scenario])
    milestones.in_play(game, driver.spec.scenarios)
    milestones.check_stats(game, scenario, opening=stats)
    if (named := game.stat_names(scenario.name)) is not None:
        unnamed = ", ".join(sorted(stats.keys() - set(named)))
        require(not unnamed, f"Its `stat_names` lacks {unnamed}. Add what a reading has.")
    for one in scenario.milestones:
        holds = Condition(one.when).holds(as_own_highest(stats))
        require(not holds, f"Milestone {one.name!r} holds before play. Make its condition harder.")
