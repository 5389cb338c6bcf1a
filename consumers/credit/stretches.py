"""From the forks' final scores to the credit of each stretch.

Repeats are paired by their number, since the forks of one number share their random moves.
"""

import itertools
import math
import statistics
from collections.abc import Sequence
from typing import Literal
from urllib.parse import quote, urlsplit

from longplay.consumers.credit.schema import Finish, Play, Point, Stretch
from longplay.consumers.report.estimates import CONFIDENCE
from longplay.schemas.errors import UsageError

USUAL_REPEATS = 5  # With fewer, equal scores may be chance.
_ROUNDING = 1e-12  # As a share of the largest score.

Verdict = Literal["gain", "loss", "none", "unclear", "unknown"]


def value_of(forks: Sequence[Finish]) -> float | None:
    """The mean score. If a fork is not valid it is unknown, since the others would be a biased sample."""
    scores = [fork.score for fork in forks if fork.score is not None]
    return statistics.mean(scores) if scores and len(scores) == len(forks) else None


def scores_of(point: Point) -> list[float]:
    return [fork.score for fork in point.forks if fork.score is not None]


def has_spread(point: Point) -> bool:
    return len(set(scores_of(point))) > 1


def bounds(points: Sequence[Point]) -> list[Point]:
    """The points between which stretches lie: the first, and all others whose value is known."""
    return [points[0], *(point for point in points[1:] if point.value is not None)]


def dashboard_address(given: str) -> str:
    """The dashboard's address without what may be secret in it, such as the token of a pasted link."""
    refusal = UsageError("--dashboard is not the address of a web page. Write it as http://HOST:PORT.")
    try:
        parts = urlsplit(given)
    except ValueError:
        raise refusal from None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise refusal
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def turn_url(dashboard: str, run: str, turn: int) -> str:
    return f"{dashboard}/runs/{quote(run, safe='')}/turns/{turn}"


def stretches_of(
    points: Sequence[Point], plays: Sequence[Play], noisy: bool, run: str, dashboard: str
) -> list[Stretch]:
    """The stretches between the `bounds` of the points. `plays` has what was done in each."""
    pairs = list(itertools.pairwise(bounds(points)))
    repeats = max(len(point.forks) for point in points)
    all_agree = repeats > 1 and not any(map(has_spread, points))
    trusts_equals = not noisy or all_agree or repeats >= USUAL_REPEATS
    found = []
    for (start, end), play in zip(pairs, plays, strict=True):
        credit, reach = _difference(start, end, len(pairs))
        has_interval = credit is not None and reach is not None
        found.append(
            Stretch(
                first_turn=start.turn,
                last_turn=end.turn - 1,
                from_seconds=start.game_seconds,
                to_seconds=end.game_seconds,
                credit=credit,
                low=(credit or 0) - (reach or 0) if has_interval else None,
                high=(credit or 0) + (reach or 0) if has_interval else None,
                verdict=_verdict(credit, reach, trusts_equals),
                score_change=None if start.score is None or end.score is None else end.score - start.score,
                calls=play.calls,
                failed_calls=play.failed_calls,
                did=play.did,
                said=play.said,
                url=turn_url(dashboard, run, start.turn),
            )
        )
    return found


def _difference(start: Point, end: Point, comparisons: int) -> tuple[float | None, float | None]:
    """A stretch's credit, and how far its interval reaches to each side if its repeats differ."""
    if start.value is None or end.value is None:
        return None, None
    before = scores_of(start)
    after = scores_of(end) or [end.value] * len(before)
    gaps = [later - earlier for earlier, later in zip(before, after, strict=True)]
    rounding = _ROUNDING * max(map(abs, before + after))
    credit = end.value - start.value if abs(end.value - start.value) > rounding else 0.0
    if max(gaps) - min(gaps) <= rounding:
        return credit, None
    from scipy.special import stdtrit  # It is slow to import, and most forks repeat exactly.

    # Bonferroni's correction: of ten plain 95% intervals, one would often show noise as credit.
    quantile = float(stdtrit(len(gaps) - 1, 1 - (1 - CONFIDENCE) / 2 / comparisons))
    return credit, quantile * statistics.stdev(gaps) / math.sqrt(len(gaps))


def _verdict(credit: float | None, reach: float | None, trusts_equals: bool) -> Verdict:
    if credit is None:
        return "unknown"
    is_clear = trusts_equals if reach is None else abs(credit) > reach
    if not is_clear:
        return "unclear"
    if credit == 0:
        return "none"
    return "gain" if credit > 0 else "loss"
