"""A run's credit in words: the sentences on where its score was earned, and the cells of its table."""

import math
from collections.abc import Sequence

from longplay.consumers.credit.schema import Credit, Point, Stretch
from longplay.consumers.credit.stretches import USUAL_REPEATS, has_spread, scores_of
from longplay.projections.formatting import UNKNOWN, clock, counted, number
from longplay.schemas.endings import outcome_of

LONGEST_IN_SECONDS = 300
_MOST = 0.8  # Of the gains.
_SHORT, _EARLY = 0.5, 0.25  # Of the run.


def signed(value: float | None) -> str:
    """A change, with its sign. One that is too small for two decimals keeps its first digits."""
    if value is None:
        return UNKNOWN
    size = f"{abs(value):.2g}" if 0 < abs(value) < 0.01 else number(abs(value))
    return size if value == 0 else f"{'+' if value > 0 else '-'}{size}"


def amount(stretch: Stretch) -> str:
    """Its credit, with a question mark if that may be noise."""
    return signed(stretch.credit) + ("?" if stretch.verdict == "unclear" else "")


def turns(first: int, last: int) -> str:
    return f"turn {first}" if first >= last else f"turns {first} to {last}"


def turn_range(stretch: Stretch) -> str:
    first, last = stretch.first_turn, stretch.last_turn
    return str(first) if first >= last else f"{first}-{last}"


def time_range(credit: Credit, stretch: Stretch) -> str:
    """Its game time, if the game has a clock: in seconds for a short run, and else as on a watch."""
    start, end = stretch.from_seconds, stretch.to_seconds
    if not credit.has_clock:
        return ""
    if (credit.points[-1].game_seconds or 0) <= LONGEST_IN_SECONDS:
        return f"{number(start)}-{number(end)} s"
    return f"{clock(start)}-{clock(end)}"


def interval(stretch: Stretch) -> str:
    return "" if stretch.low is None else f"{signed(stretch.low)} to {signed(stretch.high)}"


def heading(credit: Credit) -> str:
    seed = "" if credit.seed is None else f", seed {credit.seed}"
    return f"{credit.model} in {credit.game}, scenario {credit.scenario}{seed}. Score: {credit.scoring}."


def summary(credit: Credit) -> str:
    """What the run added to the baseline's score, and where."""
    start = credit.points[0]
    alone = "alone" if start.turn == 1 else f"from turn {start.turn}"
    scored = f"The run scored {number(credit.score)}"
    if start.value is None:
        first = f"{scored}, and what {credit.baseline} scores {alone} is unknown."
    elif has_spread(start):
        reach = f"from {number(min(scores_of(start)))} to {number(max(scores_of(start)))}"
        first = f"{scored}, and {credit.baseline} {alone} {number(start.value)} on average, {reach}."
    else:
        difference = signed(credit.score - start.value)
        first = (
            f"{scored}, and {credit.baseline} {alone} {number(start.value)}, a difference of {difference}."
        )
    return " ".join([first, *_findings(credit)])


def _findings(credit: Credit) -> list[str]:
    gains, losses, unclear = (
        [stretch for stretch in credit.stretches if stretch.verdict == verdict]
        for verdict in ("gain", "loss", "unclear")
    )
    found = []
    is_ahead = credit.baseline_score is not None and credit.score > credit.baseline_score
    clear = "clear " if unclear or credit.baseline_score is None else ""
    if gains and is_ahead and not unclear:
        found.append(_where_gained(credit, gains))
    elif gains:
        found.append(f"The largest {clear}gain {_of_largest(gains)}")
    if losses:
        found.append(f"The largest {clear}loss {_of_largest(losses)}")
    if unclear:
        which = "No stretch's" if not (gains or losses) else "No other stretch's"
        found.append(f"{which} credit can be told from noise with {counted(credit.repeats, 'repeat')}.")
    elif not found and credit.baseline_score is not None:
        found.append("No stretch added or lost anything.")
    return found


def _of_largest(stretches: Sequence[Stretch]) -> str:
    top = max(stretches, key=lambda stretch: abs(stretch.credit or 0))
    return f"is {signed(top.credit)}, in {turns(top.first_turn, top.last_turn)}."


def _where_gained(credit: Credit, gains: Sequence[Stretch]) -> str:
    """Names the shortest part of the run that holds most of the gains, if there is a short one."""
    total = sum(stretch.credit or 0 for stretch in gains)
    parts = (gains[start:end] for start in range(len(gains)) for end in range(start + 1, len(gains) + 1))
    enough = [part for part in parts if sum(one.credit or 0 for one in part) >= _MOST * total]
    part = min(enough, key=lambda part: _share(credit, part))
    share, gained = _share(credit, part), sum(stretch.credit or 0 for stretch in part)
    if share > _SHORT and len(part) > 1:
        return f"The gains are spread through the run. The largest {_of_largest(gains)}"
    how_much = "All" if len(part) == len(gains) else f"{min(gained / total, 0.99):.0%}"
    where = turns(part[0].first_turn, part[-1].last_turn) + _place(credit, part)
    return f"{how_much} of the gain was earned in {where}."


def _place(credit: Credit, part: Sequence[Stretch]) -> str:
    """Where in the run these stretches lie, as in ", the first 10% of the turns"."""
    first, last = credit.stretches[0], credit.stretches[-1]
    share, reached = _share(credit, part), _share(credit, [first, part[-1]])
    if part[0] is first and part[-1] is last:
        return ""
    place = "the first " if part[0] is first else "the last " if part[-1] is last else ""
    if not place and reached <= _EARLY:
        place, share = "within the first ", math.ceil(100 * reached) / 100
    return f", {place}{max(share, 0.01):.0%} of the {'game time' if credit.has_clock else 'turns'}"


def _share(credit: Credit, part: Sequence[Stretch]) -> float:
    """How much of the run lies from the first of these stretches to the last."""

    def length(first: Stretch, last: Stretch) -> float:
        if credit.has_clock:
            return (last.to_seconds or 0) - (first.from_seconds or 0)
        return last.last_turn + 1 - first.first_turn

    return length(part[0], part[-1]) / (length(credit.stretches[0], credit.stretches[-1]) or 1)


def notes_on_forks(credit: Credit) -> list[str]:
    """What a reader must know of the forks that failed or were forfeited, and of noise."""
    notes = [_unknown_value(credit, point) for point in credit.points if point.value is None]
    endings = (fork.ending for point in credit.points for fork in point.forks if fork.score is not None)
    if forfeits := [ending for ending in endings if ending and outcome_of(ending) == "model_failure"]:
        how = f"{counted(len(forfeits), 'fork')} ({', '.join(sorted(set(forfeits)))})"
        notes.append(f"{credit.baseline} forfeited {how}. A forfeit counts with the score that it had.")
    if any(stretch.verdict == "unclear" for stretch in credit.stretches):
        more = max(USUAL_REPEATS, 4 * credit.repeats)
        notes.append(
            f"Forks from one point can end differently, so a credit marked ? may be noise. "
            f"More repeats, such as --repeats {min(more, 100)}, tell more."
        )
    return notes


def _unknown_value(credit: Credit, point: Point) -> str:
    problem = next(fork.problem for fork in point.forks if fork.score is None)
    effect = "the first stretch has no credit" if point is credit.points[0] else "its stretches are joined"
    return f"The value at turn {point.turn} is unknown, so {effect}. Its fork is not valid: {problem}"
