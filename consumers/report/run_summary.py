"""What a report needs of one run, read from its story lane alone."""

import hashlib
import re
from collections.abc import Hashable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from longplay.broker.source import Source
from longplay.consumers.report.scoring import Scoring, describe
from longplay.projections.formatting import UNKNOWN
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.errors import UsageError
from longplay.schemas.highest import stat_in
from longplay.schemas.model import ModelSettings

VERSION = 4  # Raise it when `read` changes its meaning, which discards what was cached.
_MOST_POINTS = 100

Point = tuple[float, float]


class RunSummary(Struct, frozen=True):
    """A run's scorecard, with what else a report shows or sorts it by."""

    card: Scorecard
    settings: dict[str, str]  # Whatever else makes the same model name another player.
    scoring: str
    can_be_won: bool
    has_clock: bool
    missing_stats: list[str]  # Those that the scoring needs and no sample had.
    logged_stats: list[str]
    curve: list[Point]  # The score at each change, by game seconds, or by turns without a clock.
    latencies_ms: list[int]
    ages_ms: list[int]
    series_tasks: tuple[tuple[str, str], ...] = ()

    @property
    def cluster(self) -> Hashable:
        """The run's seed, or else its id. Runs that share it are not independent."""
        return ("seed", str(self.card.seed)) if self.card.seeded else ("run", self.card.run)

    @property
    def alias(self) -> str:
        """The label that a series' file gave its model, which begins the entry's name."""
        entry = self.card.series.entry if self.card.series else ""
        label, bar, _ = entry.partition("|")
        names = (self.card.model, self.card.agent.name if self.card.agent else None)
        return label if bar and label not in names else ""

    @property
    def level(self) -> int | None:
        """The level in a campaign, whose entries' names end with it."""
        found = re.search(r"\|level (\d{1,9})$", self.card.series.entry) if self.card.series else None
        return int(found[1]) if found else None

    @property
    def turns(self) -> int:
        """The number of turns, with those that a fork took from its parent."""
        return self.card.turns + (self.card.parent.turn - 1 if self.card.parent else 0)


class _SummaryFold:
    """A run's scorecard, its score's curve, and the delays of its turns."""

    lane = "story"

    def __init__(self, scoring: Scoring | None) -> None:
        self.scorecard, self._scoring = ScorecardFold(), scoring
        self.curve: list[Point] = []
        self.latencies: list[int] = []
        self.ages: list[int] = []
        self._has_acted = False

    def apply(self, event: Event) -> None:
        match event.data:
            case events.RunStarted() as start if self._scoring:
                event = replace(event, data=self._scoring.applied_to(start))
            case events.ModelReplied(kept=True, purpose="play", latency_ms=latency):
                self.latencies.append(latency)
            case events.AgentCalled(latency_ms=latency):
                self.latencies.append(latency)
            case events.TurnStarted():
                self._has_acted = False
            case events.ToolFinished(age_ms=int(age)) if not self._has_acted:  # A turn's first action alone.
                self._has_acted = True
                self.ages.append(age)
        self.scorecard.apply(event)
        self._extend_curve()

    def _extend_curve(self) -> None:
        scorecard, curve = self.scorecard, self.curve
        if scorecard.start and scorecard.standing and scorecard.score is not None:
            turns = len(self.latencies) + (scorecard.start.parent.turn - 1 if scorecard.start.parent else 0)
            moment = scorecard.standing.clock if scorecard.start.game.clock else turns
            if moment is None or curve[-1:] == [(moment, scorecard.score)]:
                return
            while curve and curve[-1][0] >= moment:  # A rollback undid these.
                curve.pop()
            curve.append((moment, scorecard.score))


async def read(source: Source, abandoned: bool, scoring: Scoring | None = None) -> RunSummary:
    """A run's summary. With `scoring`, it is read as if it had started with that formula."""
    fold = await source.fold(_SummaryFold(scoring))
    if (card := fold.scorecard.result(abandoned)) is None:
        raise UsageError(
            f"{source.run} has no run.started event that this release can read. Upgrade Longplay."
        )
    start, seen = fold.scorecard.run, card.first_stats.keys()
    score, win = start.scenario.score, start.scenario.win
    needed = set(map(stat_in, start.scenario.terms))
    return RunSummary(
        card=card,
        settings=_player_settings(start, card),
        scoring=describe(score, win),
        can_be_won=win is not None,
        has_clock=start.game.clock,
        missing_stats=sorted(needed - seen),
        logged_stats=sorted(seen),
        curve=_thinned(fold.curve),
        latencies_ms=fold.latencies if card.is_model else [],
        ages_ms=fold.ages,
        series_tasks=start.series_tasks,
    )


def _player_settings(start: events.RunStarted, card: Scorecard) -> dict[str, str]:
    if not card.is_model:
        return {}
    settings = _settings(start.model)
    if agent := card.agent:  # It shapes its requests itself.
        own = {"command": agent.command or "none", "confinement": agent.confinement or UNKNOWN}
        return own | {name: settings[name] for name in ("vision", "server")}
    fallback = f"{start.fallback.name} {_digest(_settings(start.fallback))}" if start.fallback else "none"
    return settings | {"fallback": fallback}


def _settings(model: ModelSettings) -> dict[str, str]:
    """What sets a model's settings apart. Reports are shared, so an address or an extra body is hashed."""
    return {
        "effort": model.reasoning_effort or "default",
        "temperature": "default" if model.temperature is None else f"{model.temperature:.12g}",
        "vision": "on" if model.vision else "off",
        "max_output": str(model.max_output_tokens),
        "extra_body": _digest(model.extra_body) if model.extra_body else "none",
        "server": _digest(model.base_url.rstrip("/")) if model.base_url else "default",
    }


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:6]


def _thinned(curve: list[Point]) -> list[Point]:
    """A curve's ends and changes, or an even choice of them if they are too many."""
    last = len(curve) - 1
    changes = [point for at, point in enumerate(curve) if at in (0, last) or point[1] != curve[at - 1][1]]
    if len(changes) <= _MOST_POINTS:
        return changes
    return [changes[at * (len(changes) - 1) // (_MOST_POINTS - 1)] for at in range(_MOST_POINTS)]
