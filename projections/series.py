"""Where a series stands: each run that it has launched, and how that run ended."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from longplay.projections.scorecard import Scorecard
from longplay.schemas import events
from longplay.schemas.endings import Ending, counts, outcome_of
from longplay.schemas.game import Seed


def entry(line: events.SeriesLine, scenario: str) -> str:
    """What the episodes and attempts of one line in one scenario share."""
    level = [f"level {line.scenarios.index(scenario) + 1}"] if line.campaign else []
    seed = "" if line.seed is None else str(line.seed)
    return "|".join([line.model, line.prompt, scenario, seed, str(line.repeat), *level])


def replacements(cards: Iterable[Scorecard]) -> dict[str, str]:
    """For each run whose place in its series a later attempt has taken, the last such attempt.

    An imported run keeps its result: another harness may have retried what was the model's own failure.
    """
    placed = [(place, card.run) for card in cards if (place := card.series) and not card.imported]
    placed.sort(key=lambda pair: pair[0].attempt)
    last = {replace(place, attempt=1): (place.attempt, run) for place, run in placed}
    found = {}
    for place, run in placed:
        attempt, holder = last[replace(place, attempt=1)]
        if attempt > place.attempt:
            found[run] = holder
    return found


def as_placed(card: Scorecard, replaced: Mapping[str, str]) -> Scorecard:
    """A run that its series has replaced is no result, even if somebody played it to its end since."""
    if card.run not in replaced:
        return card
    card = replace(card, replaced_by=replaced[card.run])
    if not card.valid:
        return card
    why = f"Its series replaced it with {card.replaced_by}, which stands for its place."
    return replace(card, valid=False, invalid_reasons=[why], won=None)


def is_void(card: Scorecard) -> bool:
    """Whether a run ended with a score that cannot be trusted, as when its log has lost events."""
    return bool(card.damage) or (
        card.ending is not None and counts(card.ending) and card.score is not None and not card.valid
    )


class Attempt(Struct):
    """One run of a line."""

    launch: events.SeriesLaunched
    result: events.SeriesCollected  # Its latest, which is out of date while it is `active`.
    active: bool = True
    recent: bool = True  # Launched since the command was last given.
    rewound: events.Parent | None = None

    @property
    def place(self) -> tuple[int, str, int]:
        """What its attempts share."""
        return self.launch.line, self.launch.scenario, self.launch.episode

    @property
    def counts(self) -> bool:
        return bool(self.result.ending and counts(self.result.ending) and not self.result.void)

    @property
    def lost(self) -> bool:
        """To the infrastructure, or with its game, so that another attempt takes its place."""
        if self.active or self.counts:
            return False
        ending = self.result.ending
        if self.result.void:
            return True
        return not self.result.resumable or (ending is not None and outcome_of(ending) == "infrastructure")


class SeriesRun(Struct, frozen=True):
    """A run, as the summary lists it."""

    run: str
    entry: str
    model: str
    prompt: str
    scenario: str
    seed: Seed | None
    episode: int
    attempt: int
    parent: events.Parent | None
    counts: bool
    ending: Ending | None
    score: float | None
    won: bool | None
    spent_usd: float | None


class Summary(Struct, frozen=True):
    """docs/series.md explains each field."""

    name: str
    status: Literal["unfinished", "paused", "finished"]
    finished: bool
    reason: str
    spent_usd: float | None
    limits: events.SeriesLimits
    changes: list[str]
    runs: list[SeriesRun]
    definition: events.SeriesDefinition


class Series(Struct):
    """The fold of a series' own scope."""

    definition: events.SeriesDefinition = events.SeriesDefinition("", ())
    limits: events.SeriesLimits = events.SeriesLimits()
    tries: dict[str, Attempt] = {}  # By run, oldest first.
    launches: int = 0
    changes: list[str] = []
    end: events.SeriesPaused | events.SeriesFinished | None = None

    def apply(self, data: events.Body | events.Unknown) -> None:
        match data:
            case events.SeriesStarted() if not self.started:
                self.definition, self.limits = data.definition, data.limits
            case events.SeriesChanged():
                changed = differences(self.limits, data.limits)
                self.changes.append(f"{changed}: {data.reason}" if changed else data.reason)
                self.limits = data.limits
            case events.SeriesRewound(to=to):
                self.changes.append(f"{to.run} rolled back to turn {to.turn}: {data.reason}")
                self.tries[to.run].rewound, self.end = to, None
            case events.SeriesResumed():
                self.end = None
                for earlier in self.tries.values():
                    earlier.recent = False
            case events.SeriesLaunched(run=run):
                known = self.tries.get(run)
                self.launches += known is None
                self.tries[run] = Attempt(data, known.result if known else events.SeriesCollected(run))
            case events.SeriesCollected(run=run):
                self.tries[run].result, self.tries[run].active = data, False
            case events.SeriesWithdrew(run=run):
                del self.tries[run]
            case events.SeriesPaused() | events.SeriesFinished():
                self.end = data

    @property
    def started(self) -> bool:
        return bool(self.definition.order)

    @property
    def finished(self) -> bool:
        return isinstance(self.end, events.SeriesFinished)

    @property
    def spent(self) -> float:
        """As the cap counts it, failed runs and debriefs included."""
        return sum(one.result.spent_usd for one in self.tries.values())

    @property
    def cost(self) -> float | None:
        return round(self.spent, 10) if all(one.result.cost_known for one in self.tries.values()) else None

    def histories(self) -> list[list[Attempt]]:
        """The runs of each line."""
        found: list[list[Attempt]] = [[] for _ in self.definition.order]
        for one in self.tries.values():
            found[one.launch.line].append(one)
        return found

    def replacement(self, run: str) -> str | None:
        """The later attempt that has taken a run's place."""
        own = self.tries[run]
        for one in reversed(self.tries.values()):
            if one.place == own.place and one.launch.attempt > own.launch.attempt:
                return one.launch.run
        return None

    def corrections(self, name: str, cards: Iterable[Scorecard]) -> Iterator[events.SeriesCollected]:
        """The results that the runs' own logs have overtaken, as after a resume or a debrief by hand.

        Of a run that was replaced, only the cost changes.
        """
        for card in cards:
            if not (card.series and card.series.series == name and (one := self.tries.get(card.run))):
                continue
            result = one.result
            spent = (card.cost_usd or 0) if card.spent_usd is None else card.spent_usd
            if spent > round(result.spent_usd, 10):
                result = replace(result, spent_usd=spent)
            if card.spent_usd is None:
                result = replace(result, cost_known=False)
            ended_anew = card.status == "finished" and card.ending != result.ending
            if ended_anew and not (one.counts or self.replacement(card.run)):
                result = replace(result, ending=card.ending, score=card.score, won=card.won)
            if not self.replacement(card.run):
                result = replace(result, void=is_void(card))
            if result != one.result:
                yield result

    def summary(self, name: str) -> Summary:
        return Summary(
            name=name,
            status="finished" if self.finished else "paused" if self.end else "unfinished",
            finished=self.finished,
            reason=self.end.reason if isinstance(self.end, events.SeriesPaused) else "",
            spent_usd=self.cost,
            limits=self.limits,
            changes=list(self.changes),
            runs=[self.outing(run) for run in self.tries],
            definition=self.definition,
        )

    def outing(self, run: str) -> SeriesRun:
        one = self.tries[run]
        launch, result, line = one.launch, one.result, self.definition.order[one.launch.line]
        return SeriesRun(
            run=run,
            entry=entry(line, launch.scenario),
            model=line.model,
            prompt=line.prompt,
            scenario=launch.scenario,
            seed=line.seed,
            episode=launch.episode,
            attempt=launch.attempt,
            parent=launch.parent,
            counts=one.counts,
            ending=None if one.active and not one.counts else result.ending,
            score=result.score,
            won=result.won,
            spent_usd=result.spent_usd if result.cost_known else None,
        )


def differences(old: events.SeriesLimits, new: events.SeriesLimits) -> str:
    return ", ".join(
        f"{name} {was or 'none'} to {now or 'none'}"
        for name, was in asdict(old).items()
        if (now := getattr(new, name)) != was
    )
