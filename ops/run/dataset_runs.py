"""Finding the runs of a dataset: their results, which of them pass its filters, and their seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from longplay.consumers.report.scoring import Scoring
from longplay.consumers.run_location import locate
from longplay.ops.run.choosing import ChosenRun, card_of, opened
from longplay.ops.run.sources import Sources
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.projections.series import as_placed, replacements
from longplay.replay.export import Export
from longplay.replay.training.examples import why_no_examples
from longplay.schemas import events
from longplay.schemas.conditions import check_milestones, parse_milestone
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import Milestone


@dataclass(frozen=True)
class Candidate:
    """A run that was chosen. `unusable` says why it can have no rows, whatever the filters are."""

    chosen: ChosenRun
    card: Scorecard
    unusable: str | None


@dataclass(frozen=True)
class Milestones:
    """The milestones that a dataset asks for: the `names` of all, and those `given` with a condition."""

    names: tuple[str, ...]
    given: tuple[Milestone, ...]

    @classmethod
    def parse(cls, texts: Sequence[str]) -> "Milestones":
        """Each text is a declared name, or `NAME: CONDITION`. Raises UsageError."""
        given = tuple(parse_milestone(text) for text in texts if ":" in text)
        check_milestones(given)
        declared = (text.strip() for text in texts if ":" not in text)
        return cls((*declared, *(one.name for one in given)), given)

    def check(self, cards: Sequence[Scorecard]) -> None:
        """Refuses a name, or a stat, that none of the runs has."""
        check_milestones(self.given, {stat for card in cards for stat in card.first_stats})
        known = dict.fromkeys(one.name for card in cards for one in card.milestones)
        for name in self.names:
            if name not in known:
                raise UsageError(f"{unknown('milestone', name, known)} Or write 'NAME: CONDITION'.")


async def candidate(
    known: Sources, chosen: ChosenRun, scoring: Scoring | None, milestones: Milestones
) -> Candidate:
    """The run with its scorecard, as if it had started with this scoring and these milestones."""
    fold = ScorecardFold()
    async with opened(known, chosen) as source:
        abandoned = await known.abandoned(source)
        async for event in source.events("story"):
            if isinstance(start := event.data, events.RunStarted):
                start = scoring.applied_to(start) if scoring else start
                event = replace(event, data=_with_milestones(start, milestones.given))
            fold.apply(event)
    if (card := fold.result(abandoned)) is None:
        raise UsageError(f"Run {chosen.run} has no start that this release can read. Upgrade Longplay.")
    return Candidate(chosen, card, why_no_examples(fold.run))


def _with_milestones(start: events.RunStarted, given: Sequence[Milestone]) -> events.RunStarted:
    names = {one.name for one in given}
    declared = (one for one in start.scenario.milestones if one.name not in names)
    return replace(start, scenario=replace(start.scenario, milestones=(*given, *declared)))


async def in_their_series(known: Sources, runs: list[Candidate]) -> list[Candidate]:
    """The runs, of which those that a later attempt has replaced are not valid."""
    if not any(run.card.series and not run.chosen.file for run in runs):
        return runs
    replaced = replacements(await known.scorecards())
    return [
        run if run.chosen.file else Candidate(run.chosen, as_placed(run.card, replaced), run.unusable)
        for run in runs
    ]


async def split_key(known: Sources, card: Scorecard, runs: Sequence[Candidate]) -> str | None:
    """What a run is split by: its seed, or else the id of its first ancestor. None if that is not here."""
    if card.seed is not None:
        return str(card.seed)
    seen = {card.run}
    while card.parent:
        name = card.parent.run
        parent = next((run.card for run in runs if run.card.run == name), None) or await _in_home(known, name)
        if parent is None or name in seen:
            return None
        card = parent
        seen.add(name)
    return card.run


async def _in_home(known: Sources, run: str) -> Scorecard | None:
    source = await locate(await known.log(), known.home.archived(), run)
    if isinstance(source, Export):
        source.close()
    return await card_of(known, ChosenRun(run)) if source else None
