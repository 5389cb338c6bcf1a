"""Finding the runs of a dataset: their results, which of them pass its filters, and their seeds."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from longplay.consumers.report.scoring import Scoring
from longplay.ops.run.choosing import ChosenRun, opened
from longplay.ops.run.sources import Sources
from longplay.projections.scorecard import Scorecard
from longplay.projections.series import as_placed, replacements
from longplay.replay.training.examples import why_no_examples
from longplay.schemas import events
from longplay.schemas.errors import UsageError, unknown


@dataclass(frozen=True)
class Candidate:
    """A run that was chosen. `unusable` says why it can have no rows, whatever the filters are."""

    chosen: ChosenRun
    card: Scorecard
    unusable: str | None


def milestones_in(texts: Sequence[str]) -> tuple[list[str], list[str]]:
    """The name in each text, and those texts that are `NAME: CONDITION` and not only a name."""
    return [text.partition(":")[0].strip() for text in texts], [text for text in texts if ":" in text]


def check_milestones(names: Sequence[str], scoring: Scoring | None, cards: Sequence[Scorecard]) -> None:
    """Refuses a milestone, or a stat of one, that none of the runs has."""
    if scoring:
        scoring.check({stat for card in cards for stat in card.first_stats})
    known = dict.fromkeys(one.name for card in cards for one in card.milestones)
    for name in names:
        if name not in known:
            raise UsageError(f"{unknown('milestone', name, known)} Or write 'NAME: CONDITION'.")


async def candidate(known: Sources, chosen: ChosenRun, scoring: Scoring | None) -> Candidate:
    """The run with its scorecard, as a report with this scoring has it."""
    async with opened(known, chosen) as source, contextlib.aclosing(source.events("story")) as story:
        card = (await known.result(source, scoring)).card
        starts = (event.data async for event in story if isinstance(event.data, events.RunStarted))
        return Candidate(chosen, card, why_no_examples(await anext(starts)))


async def in_their_series(known: Sources, runs: list[Candidate]) -> list[Candidate]:
    """The runs, of which those that a later attempt has replaced are not valid."""
    if not any(run.card.series and not run.chosen.file for run in runs):
        return runs
    replaced = replacements(await known.scorecards())
    return [
        run if run.chosen.file else Candidate(run.chosen, as_placed(run.card, replaced), run.unusable)
        for run in runs
    ]


class UnplacedError(Exception):
    """A run belongs on neither side of a split. The message is the reason for leaving it out."""


async def split_key(known: Sources, card: Scorecard, runs: Sequence[Candidate]) -> str:
    """What a run is split by: its seed, or else the id of its first ancestor. Raises UnplacedError.

    A run's ancestors are a fork's parent, the run whose calls a rerun makes, and theirs.
    """
    chosen, seen = {run.card.run: run.card for run in runs}, {card.run}
    if card.seed is not None:
        while (name := _origin_of(card)) in chosen.keys() - seen:
            if str(chosen[name].seed) != str(card.seed):
                raise UnplacedError("it goes back to a run with another seed, so it fits neither file")
            card = chosen[name]
            seen.add(name)
        return str(card.seed)
    while name := _origin_of(card):
        origin = chosen.get(name) or await _in_home(known, name)
        if origin is None or name in seen:
            raise UnplacedError("it has no seed, and the run that it forks or repeats is not here")
        card = origin
        seen.add(name)
    return card.run


def _origin_of(card: Scorecard) -> str:
    """The id of the run that this one forks or repeats. It is empty if there is none."""
    if card.parent:
        return card.parent.run
    provider, _, repeated = card.model.partition(":")
    return repeated if provider == "rerun" else ""


async def _in_home(known: Sources, run: str) -> Scorecard | None:
    try:
        source = await known.find_run(run)
    except UsageError:  # The home has no such run.
        return None
    return (await known.result(source, None)).card
