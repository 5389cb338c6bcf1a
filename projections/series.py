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
    """The key that the episodes and attempts of one line in one scenario share."""
    level = [f"level {line.scenarios.index(scenario) + 1}"] if line.campaign else []
    seed = "" if line.seed is None else str(line.seed)
    return "|".join([line.model, line.prompt, line.task(scenario), seed, str(line.repeat), *level])


def replacements(cards: Iterable[Scorecard]) -> dict[str, str]:
    """For each run whose place in its series a later attempt has taken, the last such attempt.

    An imported run keeps its result: another harness may have retried what was the model's own failure.
    """
    placed = [(card.series, card.run) for card in cards if card.series and not card.imported]
    placed.sort(key=lambda pair: pair[0].attempt)
    last = {replace(place, attempt=1): (place.attempt, run) for place, run in placed}
    found = {}
    for place, run in placed:
        attempt, holder = last[replace(place, attempt=1)]
        if attempt > place.attempt:
            found[run] = holder
    return found


def as_placed(card: Scorecard, replaced: Mapping[str, str]) -> Scorecard:
    """A scorecard as its series sees it: a replaced run is no result, even if it was finished since."""
    if card.run not in replaced:
        return card
    card = replace(card, replaced_by=replaced[card.run])
    if not card.valid:
        return card
    why = f"Its series replaced it with {card.replaced_by}, which stands for its place."
    return replace(card, valid=False, invalid_reasons=[why], won=None, normalised_score=None)


def is_void(card: Scorecard) -> bool:
    """Whether a run ended with a score that cannot be trusted, as when its log has lost events."""
    has_result = card.ending is not None and counts(card.ending) and card.score is not None
    return bool(card.damage) or (has_result and not card.valid)


class Attempt(Struct):
    """One run of a line."""

    launch: events.SeriesLaunched
    result: events.SeriesCollected  # Its latest, which is out of date while it is `active`.
    active: bool = True
    recent: bool = True  # Launched since the command was last given.
    rewound: events.Parent | None = None

    @property
    def place(self) -> tuple[int, str, int]:
        """The line, scenario and episode, which a further attempt shares."""
        return self.launch.line, self.launch.scenario, self.launch.episode

    @property
    def counts(self) -> bool:
        return bool(self.result.ending and counts(self.result.ending) and not self.result.void)

    @property
    def lost(self) -> bool:
        """Whether it was lost to the infrastructure, or with its game, so that another takes its place."""
        if self.active or self.counts:
            return False
        if self.result.void or not self.result.resumable:
            return True
        ending = self.result.ending
        return ending is not None and outcome_of(ending) == "infrastructure" and not self.waits_for_its_agent

    @property
    def waits_for_its_agent(self) -> bool:
        """Whether its agent played, and then failed or fell silent. A new game would be a free retry."""
        turn, _ = self.result.reached
        first_turn = self.launch.parent.turn if self.launch.parent else 1
        return self.result.ending in ("agent_failed", "agent_silent") and turn > first_turn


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
    game: str = ""


class Summary(Struct, frozen=True):
    """A series as `longplay series --json` prints it. docs/reference/formats.md explains each field."""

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
    """Where a series stands, as the fold of its own scope."""

    definition: events.SeriesDefinition = events.SeriesDefinition("", ())
    limits: events.SeriesLimits = events.SeriesLimits()
    attempts: dict[str, Attempt] = {}  # By run, oldest first.
    launches: int = 0
    changes: list[str] = []
    end: events.SeriesPaused | events.SeriesFinished | None = None

    def apply(self, data: events.Body | events.Unknown) -> None:
        match data:
            case events.SeriesStarted() if not self.started:
                self.definition, self.limits = data.definition, data.limits
            case events.SeriesChanged():
                was, now = asdict(self.limits), asdict(data.limits)
                names = (name for name in was if was[name] != now[name])
                changed = ", ".join(
                    f"{name} {was[name] or 'none'} to {now[name] or 'none'}" for name in names
                )
                self.changes.append(f"{changed}: {data.reason}" if changed else data.reason)
                self.limits = data.limits
            case events.SeriesRewound(to=to):
                self.changes.append(f"{to.run} rolled back to {to.place}: {data.reason}")
                self.attempts[to.run].rewound, self.end = to, None
            case events.SeriesResumed():
                self.end = None
                for earlier in self.attempts.values():
                    earlier.recent = False
            case events.SeriesLaunched(run=run):
                if run not in self.attempts:
                    self.launches += 1
                    self.attempts[run] = Attempt(data, events.SeriesCollected(run))
                else:
                    self.attempts[run] = Attempt(data, self.attempts[run].result)
            case events.SeriesCollected(run=run):
                self.attempts[run].result, self.attempts[run].active = data, False
            case events.SeriesWithdrew(run=run):
                del self.attempts[run]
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
        """The USD spent as the cap counts them, failed runs and debriefs included."""
        return sum(attempt.result.spent_usd for attempt in self.attempts.values())

    @property
    def cost(self) -> float | None:
        """What was spent, or None if a part of that is unknown."""
        is_known = all(attempt.result.cost_known for attempt in self.attempts.values())
        return round(self.spent, 10) if is_known else None

    def histories(self) -> list[list[Attempt]]:
        """The runs of each line."""
        found: list[list[Attempt]] = [[] for _ in self.definition.order]
        for attempt in self.attempts.values():
            found[attempt.launch.line].append(attempt)
        return found

    def last_attempts(self) -> list[Attempt]:
        """The newest run of each line that has begun."""
        return [history[-1] for history in self.histories() if history]

    def replacement(self, run: str) -> str | None:
        """The later attempt that has taken a run's place."""
        own = self.attempts[run]
        for attempt in reversed(self.attempts.values()):
            if attempt.place == own.place and attempt.launch.attempt > own.launch.attempt:
                return attempt.launch.run
        return None

    def corrections(self, name: str, cards: Iterable[Scorecard]) -> Iterator[events.SeriesCollected]:
        """The results that the runs' own logs have overtaken, as after a resume or a debrief by hand.

        Of a run that was replaced, only the cost changes.
        """
        for card in cards:
            attempt = self.attempts.get(card.run)
            if not (attempt and card.series and card.series.series == name):
                continue
            result = attempt.result
            spent = (card.cost_usd or 0) if card.spent_usd is None else card.spent_usd
            if spent > round(result.spent_usd, 10):
                result = replace(result, spent_usd=spent)
            if card.spent_usd is None:
                result = replace(result, cost_known=False)
            if not self.replacement(card.run):
                result = replace(result, void=is_void(card))
                if card.status == "finished" and card.ending != result.ending and not attempt.counts:
                    result = replace(result, ending=card.ending, score=card.score, won=card.won)
            if result != attempt.result:
                yield result

    def summary(self, name: str) -> Summary:
        unfinished: Literal["paused", "unfinished"] = "paused" if self.end else "unfinished"
        return Summary(
            name=name,
            status="finished" if self.finished else unfinished,
            finished=self.finished,
            reason=self.end.reason if isinstance(self.end, events.SeriesPaused) else "",
            spent_usd=self.cost,
            limits=self.limits,
            changes=list(self.changes),
            runs=[self.listing(run) for run in self.attempts],
            definition=self.definition,
        )

    def task_of(self, run: str) -> str:
        """A run's scenario, with its game if the series has several."""
        launch = self.attempts[run].launch
        return self.definition.order[launch.line].task(launch.scenario)

    def listing(self, run: str) -> SeriesRun:
        attempt = self.attempts[run]
        launch, result, line = attempt.launch, attempt.result, self.definition.order[attempt.launch.line]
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
            counts=attempt.counts,
            ending=None if attempt.active and not attempt.counts else result.ending,
            score=result.score,
            won=result.won,
            spent_usd=result.spent_usd if result.cost_known else None,
            game=line.game or self.definition.game,
        )
