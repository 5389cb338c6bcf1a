"""A series of runs. Its events are in the scope `_series-NAME`, and hold no key and no path."""

from typing import Any

from longplay.schemas.base import Count, Positive, Value
from longplay.schemas.endings import Ending
from longplay.schemas.events.body import Body
from longplay.schemas.events.runs import Parent
from longplay.schemas.game import Seed
from longplay.schemas.rules import Whole


class SeriesLine(Value, frozen=True):
    """One contender on one seed: a single run, the episodes of a learner, or a whole campaign."""

    model: str  # Its label.
    prompt: str
    scenarios: tuple[str, ...]  # A campaign's levels, or else one.
    seed: Seed | None
    repeat: int = 1
    block: int = 0  # The lines of a block meet the same game, and are played together.
    episodes: int = 1
    campaign: bool = False
    free: bool = False  # A baseline, which needs no share of the cap.


class Campaign(Value, frozen=True):
    """What follows a lost level. With neither rollback, a retry starts the level anew."""

    retries: Whole = 2
    rollback_turns: Count | None = None
    rollback_seconds: Positive | None = None


class SeriesDefinition(Value, frozen=True):
    """All that may not change once a series has begun."""

    game: str
    order: tuple[SeriesLine, ...]
    settings: dict[str, Any] = {}  # By name. One that could hold a path or a key is only a hash.
    benchmark: dict[str, str] = {}  # A hash of each part of the benchmark, over all the runs.
    campaign: Campaign | None = None


class SeriesLimits(Value, frozen=True):
    """What may change. It decides how far the series gets, not how a run is played."""

    max_cost: Positive | None = None
    run_max_cost: Positive | None = None
    parallel: Count = 1
    attempts: Count = 2
    request_timeout: Positive | None = None  # If set, it replaces that of the rules.


class SeriesStarted(Body, frozen=True):
    """A series is defined."""

    kind = "series.started"
    writers = ("series",)
    definition: SeriesDefinition
    limits: SeriesLimits


class SeriesChanged(Body, frozen=True):
    """These limits hold from here on."""

    kind = "series.changed"
    writers = ("series",)
    limits: SeriesLimits
    reason: str


class SeriesRewound(Body, frozen=True):
    """The operator chose the save from which a campaign tries a lost level again."""

    kind = "series.rewound"
    writers = ("series",)
    to: Parent
    reason: str


class SeriesResumed(Body, frozen=True):
    """The command was given again. Stopped runs go on, and lost ones get their attempts afresh."""

    kind = "series.resumed"
    writers = ("series",)


class SeriesLaunched(Body, frozen=True):
    """A run is about to be started or resumed, and may spend `allowance` in all."""

    kind = "series.launched"
    writers = ("series",)
    run: str
    line: int  # Its place in the order.
    scenario: str
    episode: int
    attempt: int
    allowance: float | None = None
    parent: Parent | None = None


class SeriesCollected(Body, frozen=True):
    """How a launched run stands, now that nothing plays it. With no `ending`, it was interrupted."""

    kind = "series.collected"
    writers = ("series",)
    run: str
    ending: Ending | None = None
    spent_usd: float = 0  # As the cap counts it: with the debrief, and unbilled requests at their worst.
    cost_known: bool = True
    score: float | None = None
    won: bool | None = None
    debriefed: bool = False
    playbook: str = ""
    reached: tuple[int, float | None] = (0, None)  # A turn and the game's clock.
    saves: tuple[tuple[int, float | None], ...] = ()  # The same, for a level that may be rolled back.
    resumable: bool = True  # If not, a run that does not count is replaced, whatever its ending.
    void: bool = False  # It reached an ending that counts, and its score cannot be trusted.


class SeriesWithdrew(Body, frozen=True):
    """A launched run never began, and is no attempt."""

    kind = "series.withdrew"
    writers = ("series",)
    run: str


class SeriesPaused(Body, frozen=True):
    """The command ended with runs left to play."""

    kind = "series.paused"
    writers = ("series",)
    reason: str


class SeriesFinished(Body, frozen=True):
    """Every line has been played."""

    kind = "series.finished"
    writers = ("series",)
