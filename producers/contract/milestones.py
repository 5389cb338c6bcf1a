"""The check of a game's milestones."""

from longplay.producers import milestones
from longplay.producers.backends.desktop.first_run import NoChanceError, require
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
    opening = as_own_highest(stats)
    held = ", ".join(repr(one.name) for one in scenario.milestones if Condition(one.when).holds(opening))
    if held and game.starts_from_users_save:
        raise NoChanceError(f"Your save has already reached {held}.")
    require(not held, f"A milestone holds before play: {held}. Make its condition harder.")
