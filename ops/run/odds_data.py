"""Finding the past runs from which the odds are learnt."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct

from longplay.consumers.report.selection import RunSelection
from longplay.ops.run.sources import Sources
from longplay.projections.agent_formatting import set_up
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.projections.series import replacements
from longplay.projections.win_probability import unit_of
from longplay.replay.odds import fitting, histories
from longplay.replay.odds.histories import RunHistory
from longplay.schemas.endings import counts
from longplay.schemas.errors import UsageError


class OddsData(Struct, frozen=True):
    """What a fit or a back-test rests on."""

    game: str
    scenarios: list[str]
    models: list[str]
    fingerprints: list[str]
    unit: str
    stats: list[str]
    wins: int
    losses: int
    families: int
    left_out: dict[str, int]  # How many runs, by the reason.


async def gather(
    known: Sources,
    references: Sequence[str],
    selection: RunSelection,
    stats: Sequence[str],
    track: Callable[[list[Scorecard]], Iterable[Scorecard]],
) -> tuple[OddsData, list[RunHistory]]:
    """Reads the selected runs, of those named or else of all. `track` wraps them to show progress."""
    named = {source.run: source for source in [await known.find(reference) for reference in references]}
    if named:
        folds = [await source.fold(ScorecardFold()) for source in named.values()]
        cards = list(filter(None, (fold.result() for fold in folds)))
    else:
        cards = await known.scorecards()
    cards = selection.in_series(cards)
    selection.check(cards)
    replaced, found, left_out = replacements(cards), [], Counter[str]()
    for card in track(list(filter(selection.worth_reading, cards))):
        if card.run in replaced and card.ending and counts(card.ending):
            left_out["replaced in their series"] += 1
            continue
        history = await histories.read(named.get(card.run) or await known.find(card.run), card)
        if isinstance(history, RunHistory):
            found.append(history)
        else:
            left_out[history] += 1
    return describe(found, left_out, stats), found


def in_words(left_out: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {why}" for why, count in left_out.items())


def _player(card: Scorecard) -> str:
    """A player's name. Agents of one name that were set up in different ways are named apart."""
    return f"{card.model} ({set_up(card.agent)})" if card.agent else card.model


def describe(found: list[RunHistory], left_out: Counter[str], stats: Sequence[str]) -> OddsData:
    """Sums the runs up. Raises unless they are all of one game and one idea of a win."""
    if not found:
        raise UsageError(
            f"No run has a win or a loss to learn from (left out: {in_words(left_out) or 'none'}). "
            "Play a scenario that can be won, on several seeds."
        )
    cards = [history.card for history in found]
    games = sorted({card.game for card in cards})
    if len(games) > 1:
        raise UsageError(f"These runs are of several games: {', '.join(games)}. Choose one with --game.")
    if len({history.start.scenario.win for history in found}) > 1:
        raise UsageError(
            "These runs differ in what counts as a win. Choose with --scenario, or name the runs."
        )
    return OddsData(
        game=games[0],
        scenarios=sorted({card.scenario for card in cards}),
        models=sorted(set(map(_player, cards))),
        fingerprints=sorted({card.fingerprint for card in cards}),
        unit=unit_of(found[0].start.game),
        stats=fitting.choose_stats(found, stats),
        wins=sum(history.won for history in found),
        losses=sum(not history.won for history in found),
        families=len(histories.families(found)),
        left_out=dict(left_out),
    )
