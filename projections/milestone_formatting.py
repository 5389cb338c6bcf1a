"""A scorecard's milestones and its win, in words."""

from longplay.projections.formatting import at_least, number
from longplay.projections.scorecard import Scorecard
from longplay.schemas.milestones import MilestoneResult, Moment

MODEL_FACING = False


def lines(card: Scorecard) -> list[str]:
    """A count, a line for each milestone that was reached, in that order, and a line for the others."""
    if not card.milestones:
        return []
    reached = [one for one in card.milestones if one.reached]
    reached.sort(key=lambda one: (not one.inherited, one.turn or 0, one.game_seconds or 0))
    found = [f"{len(reached)} of {len(card.milestones)}"]
    found += [f"{one.name}: {_when_reached(one, card)}" for one in reached]
    for state, words in ((False, "not reached"), (None, "unknown")):
        if names := [one.name for one in card.milestones if one.reached is state]:
            found.append(f"{words}: {', '.join(names)}")
    return found


def _when_reached(one: MilestoneResult, card: Scorecard) -> str:
    is_first = one.turn == 0 and not (one.game_seconds or one.inherited)
    return "at the opening" if is_first else moment(one, card)


def moment(at: Moment | MilestoneResult, card: Scorecard) -> str:
    """What is known of a moment of the run, as in `turn 4, 12 s real, 3,000 tokens, $0.0200`."""
    if at.real_seconds is None:  # It is inherited.
        return "before the fork" if at.turn is None else f"turn {at.turn}, before the fork"
    parts = [f"turn {at.turn}"]
    if at.game_seconds is not None:
        parts.append(f"{number(at.game_seconds)} s in the game")
    parts.append(f"{number(at.real_seconds)} s real")
    if card.is_model and at.tokens is not None:
        parts.append(f"{number(at.tokens)} tokens")
    if card.is_model and at.cost_usd is not None:
        parts.append(at_least(at.cost_usd, at.unpriced_requests))
    return ", ".join(parts)
