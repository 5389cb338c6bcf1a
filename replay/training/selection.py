"""Which runs go into a dataset, and into which of its files."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from longplay.projections.scorecard import Scorecard
from longplay.schemas.endings import Ending, Outcome
from longplay.schemas.errors import UsageError, unknown

OUTCOMES = ("won", "lost", *get_args(Outcome), *get_args(Ending))


@dataclass(frozen=True)
class RunFilter:
    """A run must have one of the `outcomes`, if any are given, and all of the `milestones`, by name."""

    outcomes: Sequence[str] = ()
    min_score: float | None = None
    max_score: float | None = None
    milestones: Sequence[str] = ()
    invalid: bool = False  # Whether a run that is not valid may pass.

    def __post_init__(self) -> None:
        for outcome in self.outcomes:
            if outcome not in OUTCOMES:
                raise unknown("outcome", outcome, dict.fromkeys(OUTCOMES))
        if any(bound is not None and not math.isfinite(bound) for bound in (self.min_score, self.max_score)):
            raise UsageError("--min-score and --max-score must be finite numbers.")

    def why_not(self, card: Scorecard) -> str | None:
        """Why a run is left out, if it is."""
        if card.status == "running":
            return "it is still running, so a rollback may yet undo its turns"
        if not (card.valid or self.invalid):
            return (
                f"it is not valid ({card.ending if card.outcome == 'stopped' else card.invalid_reasons[0]})"
            )
        result = {True: "won", False: "lost", None: None}[card.won]
        if self.outcomes and {result, card.outcome, card.ending}.isdisjoint(self.outcomes):
            return f"its outcome is not {' or '.join(self.outcomes)}"
        return self._why_not_its_score(card.score) or self._why_not_its_milestones(card)

    def _why_not_its_score(self, score: float | None) -> str | None:
        if score is None:
            return None if self.min_score is None and self.max_score is None else "its score is unknown"
        if self.min_score is not None and score < self.min_score:
            return f"its score is below {self.min_score:.12g}"
        if self.max_score is not None and score > self.max_score:
            return f"its score is above {self.max_score:.12g}"
        return None

    def _why_not_its_milestones(self, card: Scorecard) -> str | None:
        reached = {one.name: one.reached for one in card.milestones}
        for name in self.milestones:
            if reached.get(name) is None:
                return f"it is unknown whether it reached {name!r}"
            if not reached[name]:
                return f"it did not reach {name!r}"
        return None


@dataclass(frozen=True)
class Split:
    """The seeds of the test file: a share of all, or those named. A seed's side depends on nothing else."""

    share: float | None = None
    seeds: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.share is not None and self.seeds:
            raise UsageError("--test-share and --test-seed both choose the test's seeds. Give one of them.")
        if self.share is not None and not 0 < self.share < 1:
            raise UsageError("--test-share must be above 0 and below 1, as in 0.1.")

    @property
    def is_wanted(self) -> bool:
        return self.share is not None or bool(self.seeds)

    def is_test(self, key: str) -> bool:
        """`key` is a run's seed. Without one, it is the id of the run, or of its first ancestor."""
        if self.share is None:
            return key in self.seeds
        return int.from_bytes(hashlib.sha256(key.encode()).digest()[:8]) < self.share * 2**64
