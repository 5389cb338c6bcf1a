"""A series of runs. Its events are in the scope `_series-NAME`, and hold no key and no path."""

from typing import Any

from longplay.schemas.base import Count, Positive, Value
from longplay.schemas.endings import Ending
from longplay.schemas.events.body import Body
from longplay.schemas.events.runs import Parent
from longplay.schemas.game import Seed
from longplay.schemas.rules import Whole


class SeriesLine(Value, frozen=True):
    """One player on one seed: a single run, a learner's episodes, or a whole campaign."""

    model: str  # The model's label.
    prompt: str
    scenarios: tuple[str, ...]  # A campaign's levels, or else one.
    seed: Seed | None
    repeat: int = 1
    block: int = 0  # The lines of a block meet the same game, and are played together.
    episodes: int = 1
    campaign: bool = False
    free: bool = False  # A baseline, which needs no share of the cap.
    game: str = ""  # Empty in a series of one game.

    def task(self, scenario: str) -> str:
        """One of its scenarios, by a name that no other of the series has."""
        return f"{self.game}/{scenario}" if self.game else scenario


class Campaign(Value, frozen=True):
    """What a campaign does after a lost level. Without either rollback, a retry starts the level again."""

    retries: Whole = 2
    rollback_turns: Count | None = None
    rollback_seconds: Positive | None = None


class SeriesDefinition(Value, frozen=True):
    """Everything about a series that may not change once it has begun."""

    game: str  # Several are joined by commas.
    order: tuple[SeriesLine, ...]
    settings: dict[str, Any] = {}  # By name. One that could hold a path or a key is only a hash.
    benchmark: dict[str, str] = {}  # A hash of each part of the benchmark, over all the runs.
    campaign: Campaign | None = None


class SeriesLimits(Value, frozen=True):
    """The limits of a series. They may change, since they do not affect how a run is played."""

    max_cost: Positive | None = None
    run_max_cost: Positive | None = None
    parallel: Count = 1
    attempts: Count = 2
    request_timeout: Positive | None = None  # If set, it replaces that of the rules.


class SeriesStarted(Body, frozen=True):
    """A series was defined."""

    kind = "series.started"
    writers = ("series",)
    definition: SeriesDefinition
    limits: SeriesLimits


class SeriesChanged(Body, frozen=True):
    """A series' limits changed."""

    kind = "series.changed"
    writers = ("series",)
    limits: SeriesLimits
    reason: str


class SeriesRewound(Body, frozen=True):
    """The operator chose the save for a campaign's retry."""

    kind = "series.rewound"
    writers = ("series",)
    to: Parent
    reason: str


class SeriesResumed(Body, frozen=True):
    """A series goes on.

    Stopped runs are resumed, and lost ones get a fresh set of attempts.
    """

    kind = "series.resumed"
    writers = ("series",)


class SeriesLaunched(Body, frozen=True):
    """A series is about to start or resume a run.

    The run may spend `allowance` in all.
    """

    kind = "series.launched"
    writers = ("series",)
    run: str
    line: int  # The index of its line in the series' order.
    scenario: str
    episode: int
    attempt: int
    allowance: float | None = None
    parent: Parent | None = None


class SeriesCollected(Body, frozen=True):
    """How a series' run ended, and what it spent.

    A run without an `ending` was interrupted.
    """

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
    reached: tuple[int, float | None] = (0, None)  # The last turn, and the game's clock then.
    saves: tuple[tuple[int, float | None], ...] = ()  # The same for each save that a retry may use.
    resumable: bool = True  # If not, a run that does not count is replaced, whatever its ending.
    void: bool = False  # It reached an ending that counts, but its score cannot be trusted.
    mid_turns: tuple[int, ...] = ()  # The turns in `saves` whose save lies within the turn before.

    def retry_from(self, turn: int) -> Parent:
        """Where a retry from one of the turns in `saves` begins."""
        mid_turn = turn in self.mid_turns
        return Parent(self.run, turn - 1 if mid_turn else turn, mid_turn, dict(self.saves)[turn])


class SeriesWithdrew(Body, frozen=True):
    """A launched run never began.

    It does not count as an attempt.
    """

    kind = "series.withdrew"
    writers = ("series",)
    run: str


class SeriesPaused(Body, frozen=True):
    """A series stopped with runs left to play."""

    kind = "series.paused"
    writers = ("series",)
    reason: str


class SeriesFinished(Body, frozen=True):
    """A series has played all its runs."""

    kind = "series.finished"
    writers = ("series",)
