"""Which runs a report is about, and reading them from a home."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec
from msgspec import Struct

from longplay.broker import snapshots
from longplay.broker.log import Log
from longplay.consumers.report import run_summary
from longplay.consumers.report.given_anchors import NO_ANCHORS, GivenAnchors
from longplay.consumers.report.report import ACROSS, build
from longplay.consumers.report.run_summary import RunSummary
from longplay.consumers.report.schema import Report
from longplay.consumers.report.scoring import Scoring
from longplay.consumers.run_location import Archive, locate, why_absent
from longplay.projections.scorecard import Scorecard
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.model import IDLE

FILTERS = ("game", "scenario", "model", "prompt", "seed", "fingerprint")


@dataclass(frozen=True)
class RunSelection:
    """The runs that a report is asked for. A run must match one pattern of each filter that has any."""

    series: str | None
    filters: dict[str, Sequence[str]]
    across: Sequence[str] = ()
    scoring: Scoring | None = None
    anchors: GivenAnchors = NO_ANCHORS

    def __post_init__(self) -> None:
        for part in self.across:
            if part not in ACROSS:
                raise unknown("part to compare across", part, ACROSS)

    def in_series(self, cards: Sequence[Scorecard]) -> list[Scorecard]:
        """The runs of the chosen series, or all if none is chosen."""
        if self.series is None:
            return list(cards)
        if self.series not in series_names(cards):
            raise unknown("series", self.series, series_names(cards))
        return [card for card in cards if card.series and card.series.series == self.series]

    def matches(self, card: Scorecard) -> bool:
        """Whether a run passes every filter."""
        return self._matches(card, FILTERS)

    def worth_reading(self, card: Scorecard) -> bool:
        """Whether the report may need a run. An idle one serves for growth even if it is not shown."""
        if card.model == IDLE:
            return self._matches(card, ("game", "scenario"))
        return self._matches(card, filter(self._is_on_logged_card, FILTERS))

    def check(self, cards: Sequence[Scorecard]) -> None:
        """Refuses a pattern that matches no run at all, even beside one that does."""
        for name, patterns in self.filters.items():
            for pattern in patterns:
                fits = any(_fits(card, name, pattern) for card in cards)
                if cards and not fits and self._is_on_logged_card(name):
                    played = sorted({str(getattr(card, name)) for card in cards})
                    raise UsageError(f"No run matches. {unknown(name, pattern, played)}")

    def report(self, runs: Sequence[RunSummary]) -> Report:
        shown = [run for run in runs if self.matches(run.card)]
        if not shown and any(self.filters.values()):
            raise UsageError("No run matches all of these filters. Leave one out.")
        if self.scoring:
            self.scoring.check({stat for run in shown for stat in run.logged_stats})
        all_games = not (self.filters.get("game") or self.filters.get("scenario"))
        return build(shown, self.series, self.across, self._scores_again, runs, self.anchors, all_games)

    @property
    def _scores_again(self) -> bool:
        return self.scoring is not None and self.scoring.changes_result

    def _is_on_logged_card(self, name: str) -> bool:
        """Whether a filter can be tried before a run is read. A new formula gives a new fingerprint."""
        return not (self._scores_again and name == "fingerprint")

    def _matches(self, card: Scorecard, names: Iterable[str]) -> bool:
        given = [name for name in names if self.filters.get(name)]
        return all(any(_fits(card, name, pattern) for pattern in self.filters[name]) for name in given)


def _fits(card: Scorecard, name: str, pattern: str) -> bool:
    value = str(getattr(card, name))
    short = re.sub(r"@\d+$", "", value) if name == "prompt" else value  # A name stands for all its versions.
    glob = f"{pattern}*" if name == "fingerprint" else pattern
    return pattern in (value, short) or fnmatchcase(value, glob)


def series_names(cards: Iterable[Scorecard]) -> list[str]:
    return sorted({card.series.series for card in cards if card.series})


class _CachedSummary(Struct):
    key: str  # A hash of the scorecard, which changes whenever the run does.
    run: RunSummary


async def from_home(
    log: Log, derived: Path, archive: Archive, cards: Iterable[Scorecard], scoring: Scoring | None
) -> list[RunSummary]:
    """The summaries of a home's runs. That of a finished run is cached, unless it is scored again."""
    runs = []
    for card in cards:
        path = derived / "report" / f"{card.run}.json"
        key = hashlib.sha256(msgspec.json.encode([run_summary.VERSION, card])).hexdigest()
        cacheable = scoring is None and card.status != "running"
        cached = snapshots.load(path, _CachedSummary) if cacheable else None
        if cached is None or cached.key != key:
            if (source := await locate(log, archive, card.run)) is None:
                raise UsageError(await why_absent(log, card.run))
            cached = _CachedSummary(key, await run_summary.read(source, card.status != "running", scoring))
            if cacheable:
                snapshots.try_save(path, cached)
        runs.append(cached.run)
    return runs
