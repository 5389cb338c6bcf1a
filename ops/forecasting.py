"""`longplay odds`: which runs to learn from, and the results as tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from rich.console import Console
from rich.progress import track

from longplay.consumers.catalog import scorecards
from longplay.consumers.report.estimates import Estimate
from longplay.consumers.report.selection import RunSelection
from longplay.ops.cli import output
from longplay.ops.run.sources import sources
from longplay.projections.formatting import money, number
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.series import replacements
from longplay.projections.win_probability import unit_of
from longplay.replay import archive
from longplay.replay.odds import fitting, histories
from longplay.replay.odds.backtest import Backtest
from longplay.replay.odds.histories import History
from longplay.schemas.endings import counts
from longplay.schemas.errors import UsageError
from longplay.schemas.odds import Odds


class Data(Struct, frozen=True):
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
    left_out: dict[str, int]


async def gather(
    url: str | None,
    runs: Sequence[str],
    series: str | None,
    filters: Mapping[str, Sequence[str] | None],
    stats: Sequence[str],
) -> tuple[Data, list[History]]:
    choice = RunSelection(series, {name: patterns or () for name, patterns in filters.items()})
    async with sources(url) as known:
        named = {(source := await known.find(run)).run: source for run in runs}
        if named:
            cards = [
                card for source in named.values() if (card := (await source.fold(ScorecardFold())).result())
            ]
        else:
            cards = await scorecards(
                await known.log(), known.home.derived, archive.archived(known.home.archive)
            )
        choice.check(cards := choice.in_series(cards))
        chosen, console = list(filter(choice.worth_reading, cards)), Console(stderr=True)
        replaced = {card.run for card in chosen if card.ending and counts(card.ending)} & replacements(
            cards
        ).keys()
        read = [
            "replaced in their series"
            if card.run in replaced
            else await histories.read(named.get(card.run) or await known.find(card.run), card)
            for card in track(
                chosen, "Reading", console=console, transient=True, disable=not console.is_terminal
            )
        ]
    found = [history for history in read if isinstance(history, History)]
    return _describe(found, Counter(why for why in read if isinstance(why, str)), stats), found


def _describe(found: list[History], left_out: Counter[str], stats: Sequence[str]) -> Data:
    if not found:
        raise UsageError(
            f"No run has a win or a loss to learn from (left out: {_counts(left_out) or 'none'}). "
            "Play a scenario that can be won, on several seeds."
        )
    cards = [history.card for history in found]
    if len(games := sorted({card.game for card in cards})) > 1:
        raise UsageError(f"These runs are of several games: {', '.join(games)}. Choose one with --game.")
    if len({history.start.scenario.win for history in found}) > 1:
        raise UsageError(
            "These runs differ in what counts as a win. Choose with --scenario, or name the runs."
        )
    return Data(
        game=games[0],
        scenarios=sorted({card.scenario for card in cards}),
        models=sorted({card.model for card in cards}),
        fingerprints=sorted({card.fingerprint for card in cards}),
        unit=unit_of(found[0].start.game),
        stats=fitting.choose_stats(found, stats),
        wins=sum(history.won for history in found),
        losses=sum(not history.won for history in found),
        families=len(histories.families(found)),
        left_out=dict(left_out),
    )


def print_fit(data: Data, judged: fitting.Validation, odds: Odds, path: Path | None, as_json: bool) -> None:
    if as_json:
        output.print_json({"data": data, "validation": judged, "odds": odds, "file": path})
        return
    _print_data(data)
    unknown = f"{judged.unknown_positions:,} with no estimate"
    print(f"\nOn held-out runs: {judged.positions:,} positions, and {unknown}.")
    output.print_table(
        ("", "BRIER", "LOG LOSS"),
        [
            ("Odds", f"{judged.brier:.3f}", f"{judged.log_loss:.3f}"),
            ("Base rate", f"{judged.base_brier:.3f}", f"{judged.base_log_loss:.3f}"),
        ],
    )
    proven = judged.skill.low is not None and judged.skill.low > 0
    doubt = "" if proven else " These runs do not show that the odds beat the base rate."
    print(f"Brier skill: {_share(judged.skill.value)} (95% interval: {_interval(judged.skill)}).{doubt}\n")
    output.print_table(
        ("CHANCE", "POSITIONS", "RUNS", "MEAN CHANCE", "WON"),
        [
            (
                f"{one.low:.0%} to {one.high:.0%}",
                f"{one.positions:,}",
                one.runs,
                *map(_share, (one.chance, one.won)),
            )
            for one in judged.calibration
        ],
    )
    print(
        f"\nWrote the odds, fitted to all of the runs, to {path}."
        if path
        else "\nAdd -o FILE to keep the odds."
    )


def print_backtests(data: Data, results: Sequence[Backtest], as_json: bool) -> None:
    if as_json:
        output.print_json({"data": data, "rules": results})
        return
    _print_data(data)
    print()
    saved = f"{data.unit.upper()} SAVED", "REAL SECONDS SAVED", "COST SAVED"
    output.print_table(
        ("BELOW", "AFTER", "GRACE", "WINS CUT", "95% INTERVAL", "LOSSES CUT", *saved),
        [
            (
                *(f"{value:g}" for value in (one.rule.below, one.rule.after, one.rule.grace)),
                f"{len(one.wins_cut)} of {data.wins}",
                _interval(one.wins_cut_rate),
                f"{one.losses_cut} of {data.losses}",
                f"{number(round(one.time_saved))} ({_share(one.time_saved_share)})",
                number(round(one.real_seconds_saved)),
                money(one.usd_saved),
            )
            for one in results
        ],
    )


def _print_data(data: Data) -> None:
    rows = {
        "Game": f"{data.game}: {', '.join(data.scenarios)}",
        "Players": ", ".join(data.models),
        "Benchmarks": f"{len(data.fingerprints)} fingerprints are pooled" * (len(data.fingerprints) > 1),
        "Runs": f"{data.wins} wins and {data.losses} losses, in {data.families} independent families",
        "Left out": _counts(data.left_out),
        "Inputs": ", ".join([data.unit, *data.stats]),
    }
    output.print_table((), [row for row in rows.items() if row[1]], header=False)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {why}" for why, count in counts.items())


def _share(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.0%}"


def _interval(estimate: Estimate) -> str:
    return "none" if estimate.low is None else f"{_share(estimate.low)} to {_share(estimate.high)}"
