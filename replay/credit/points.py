"""Where a run is forked for its credit, and when those forks end."""

import itertools
from collections.abc import Sequence

from msgspec import Struct

from longplay.projections.formatting import counted, number
from longplay.projections.scorecard import Scorecard
from longplay.replay.credit.outline import Outline, TurnStart
from longplay.schemas.endings import counts
from longplay.schemas.errors import UsageError
from longplay.schemas.game import BUDGET_SLACK

_LEAST_ADDED_CAP = 1000  # Turns, for a run that has no limit of its own.


class Horizon(Struct, frozen=True):
    """The budget of every fork. `note` says why, where it is not simply the run's."""

    game_seconds: float | None = None
    max_turns: int | None = None
    note: str = ""
    is_added: bool = False  # The run had no limit, so the note matters only if a fork reaches this one.
    steps: int | None = None  # An environment's, at the end. A fork has a turn for each that is left.

    def budget_at(self, start: TurnStart, keeps_player: bool) -> dict[str, float | None]:
        """A fork's budget as rules. The parent's own baseline knows by itself which turns were free."""
        turns = self.max_turns and self.max_turns + (0 if keeps_player else start.free_turns)
        if self.steps is not None:
            turns = start.turn - 1 + self.steps - (start.steps or 0)
        return {"game_seconds": self.game_seconds, "max_turns": turns}


def horizon_of(outline: Outline, card: Scorecard) -> Horizon:
    """The end that the run was played for, or for one that was cut short, the place that it reached.

    With a clock or steps it is never a turn, since a baseline's turns last another time than the player's.
    """
    budget, seconds = outline.scorecard.run.rules.budget, outline.clock
    is_complete = card.ending is not None and counts(card.ending)
    state = "is still playing" if card.status == "running" else f"was cut short ({card.ending})"
    if seconds is not None:
        if is_complete and budget.game_seconds and card.ending != "turn_cap":
            return Horizon(budget.game_seconds)
        if is_complete:
            state = "reached its turn cap" if card.ending == "turn_cap" else "has no budget of game time"
        return Horizon(
            seconds, note=f"The run {state}, so the forks end at {number(seconds)} game seconds too."
        )
    if outline.steps is not None and (card.ending == "turn_cap" or not is_complete):
        state = "reached its turn cap" if is_complete else state
        note = f"The run {state} at step {outline.steps}, so a fork has one turn for each step up to that."
        return Horizon(note=note, steps=outline.steps)
    if not is_complete:
        turns = outline.last_turn - outline.free_turns
        return Horizon(None, turns, f"The run {state}, so the forks end after turn {turns} too.")
    if budget.max_turns:
        return Horizon(None, budget.max_turns)
    turns = max(2 * outline.last_turn, _LEAST_ADDED_CAP)
    return Horizon(None, turns, f"The run has no turn cap, and a fork was ended after turn {turns}.", True)


def forkable(outline: Outline, exact_turns: Sequence[int], horizon: Horizon) -> list[TurnStart]:
    """The starts at which a fork is exact and has something left to play. The first may be a new game."""
    exact = {outline.starts[0].turn, *exact_turns}

    def has_room(start: TurnStart) -> bool:
        if horizon.game_seconds is not None:
            return (start.clock or 0) < horizon.game_seconds - BUDGET_SLACK
        if horizon.steps is not None:
            return (start.steps or 0) < horizon.steps
        return start.turn <= (horizon.max_turns or 0)

    return [start for start in outline.kept_starts() if start.turn in exact and has_room(start)]


def spread(starts: Sequence[TurnStart], count: int, outline: Outline) -> list[TurnStart]:
    """Up to `count` of the starts, from the first on, evenly by game time, or by turns without a clock.

    Where long turns leave some over, those halve the stretches that have the most turns.
    """
    by_moment = {_moment(start): start for start in reversed(starts)}  # Of turns at one time, the first.
    moments = sorted(by_moment)
    begin, end = _moment(starts[0]), outline.last_turn + 1 if outline.clock is None else outline.clock
    targets = (begin + (end - begin) * step / count for step in range(count))
    chosen = {min(range(len(moments)), key=lambda at: abs(moments[at] - target)) for target in targets}
    while len(chosen) < min(count, len(moments)):
        gaps = itertools.pairwise([*sorted(chosen), len(moments)])
        low, high = max(gaps, key=lambda gap: gap[1] - gap[0])
        chosen.add((low + high) // 2)
    return sorted((by_moment[moments[at]] for at in chosen), key=lambda start: start.turn)


def _moment(start: TurnStart) -> float:
    return start.turn if start.clock is None else start.clock


def require_turns(turns: Sequence[int], outline: Outline) -> None:
    """Raises unless the run has played each of these turns."""
    first, last = outline.starts[0].turn, outline.last_turn
    for turn in turns:
        if not first <= turn <= last:
            run = outline.scorecard.name
            raise UsageError(f"Run {run} has no turn {turn}. Give --turns from {first} to {last}.")


def at_turns(starts: Sequence[TurnStart], turns: Sequence[int]) -> tuple[list[TurnStart], list[str]]:
    """The first start and the last one at or before each turn, with a note for each that had to move."""
    chosen, notes = {starts[0].turn: starts[0]}, []
    for turn in sorted(set(turns)):
        start = max((start for start in starts if start.turn <= turn), key=lambda start: start.turn)
        chosen[start.turn] = start
        if start.turn != turn:
            notes.append(f"No point can lie at turn {turn}, so it is at turn {start.turn}.")
    return list(chosen.values()), notes


def note_on_fewer(found: int, wanted: int, outline: Outline) -> list[str]:
    """Says so if a run with turns enough has fewer points than were asked for."""
    if found >= min(wanted, len({_moment(start) for start in outline.kept_starts()})):
        return []
    return [f"Only {counted(found, 'point')} of this run can be forked exactly."]
