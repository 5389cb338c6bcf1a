"""Learn the chance to win, and test rules for giving up."""

import itertools
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import track
from typer import Option, Typer

from longplay.consumers.report.estimates import Estimate
from longplay.consumers.report.selection import RunSelection
from longplay.ops.cli.options import Json, Nats, Patterns, RunsOrAll, blocking
from longplay.ops.cli.output import print_fields, print_json, print_table
from longplay.ops.run import odds_data, odds_file
from longplay.ops.run.sources import Sources
from longplay.projections.formatting import money, number
from longplay.projections.win_probability import Cutoff
from longplay.replay.odds import fitting
from longplay.replay.odds.backtest import Backtest
from longplay.replay.odds.backtest import backtest as try_cutoff
from longplay.replay.odds.histories import RunHistory
from longplay.schemas.errors import UsageError
from longplay.schemas.rules import Rules

odds = Typer()

_Series = Annotated[str | None, Option(metavar="NAME", help="Only this series' runs.")]
_Stats = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="A stat to use; repeat it. Default: those that vary and are mostly known."),
]


@odds.command()
@blocking
async def fit(
    runs: RunsOrAll = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write the odds.")] = None,
    series: _Series = None,
    game: Patterns = None,
    scenario: Patterns = None,
    model: Patterns = None,
    stat: _Stats = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Fit the odds to past runs, and judge them on held-out ones."""
    if output:
        odds_file.check_output(output)
    data, histories = await _read(nats, runs, series, stat, game=game, scenario=scenario, model=model)
    validation = fitting.validate(fitting.hold_out(histories, data.stats))
    fitted = fitting.fit(histories, data.stats)
    if output:
        odds_file.save(output, fitted)
    if as_json:
        print_json({"data": data, "validation": validation, "odds": fitted, "file": output})
        return
    _print_data(data)
    _print_validation(validation)
    if output:
        print(f"\nWrote the odds, fitted to all of the runs, to {output}.")
    else:
        print("\nAdd -o FILE to keep the odds.")


@odds.command()
@blocking
async def backtest(
    runs: RunsOrAll = None,
    below: Annotated[
        list[float] | None, Option(metavar="CHANCE", help="abandon_below. Default: 0.05, 0.1, 0.2 and 0.3.")
    ] = None,
    after: Annotated[list[float] | None, Option(metavar="TIME", help="abandon_after. Default: 10.")] = None,
    grace: Annotated[
        list[float] | None, Option(metavar="TIME", help="abandon_grace. Default: 0 and 90.")
    ] = None,
    series: _Series = None,
    game: Patterns = None,
    scenario: Patterns = None,
    model: Patterns = None,
    stat: _Stats = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Count the wins that a rule would cut, and the time saved. It uses held-out runs.

    TIME is game seconds, or turns in a game with no clock. Repeat the options to try each combination.
    """
    usual = Cutoff.of(Rules())
    below, after, grace = below or [0.05, 0.1, 0.2, 0.3], after or [usual.after], grace or [0, usual.grace]
    if not all(0 < chance <= 1 for chance in below):
        raise UsageError("--below takes a chance above 0 and up to 1. For 30%, write 0.3.")
    if not all(0 <= time <= 1e12 for time in after + grace):
        raise UsageError("--after and --grace take game seconds or turns. Give a number from 0 up.")
    data, histories = await _read(nats, runs, series, stat, game=game, scenario=scenario, model=model)
    forecasts = fitting.hold_out(histories, data.stats)
    combinations = itertools.product(*(sorted(set(values)) for values in (below, after, grace)))
    results = [try_cutoff(forecasts, Cutoff(*values)) for values in combinations]
    if as_json:
        print_json({"data": data, "rules": results})
        return
    _print_data(data)
    saved = f"{data.unit.upper()} SAVED", "REAL SECONDS SAVED", "COST SAVED"
    columns = ("BELOW", "AFTER", "GRACE", "WINS CUT", "95% INTERVAL", "LOSSES CUT", *saved)
    print_table(columns, [_backtest_row(result, data) for result in results])


async def _read(
    nats: str | None, runs: RunsOrAll, series: _Series, stats: _Stats, **filters: Sequence[str] | None
) -> tuple[odds_data.OddsData, list[RunHistory]]:
    """Reads the chosen runs, with a progress bar on a terminal."""
    selection = RunSelection(series, {name: patterns or () for name, patterns in filters.items()})
    console = Console(stderr=True)
    bar = partial(
        track, description="Reading", console=console, transient=True, disable=not console.is_terminal
    )
    async with Sources(nats) as known:
        return await odds_data.gather(known, runs or [], selection, stats or [], bar)


def _print_data(data: odds_data.OddsData) -> None:
    fingerprints = len(data.fingerprints)
    print_fields(
        {
            "Game": f"{data.game}: {', '.join(data.scenarios)}",
            "Players": ", ".join(data.models),
            "Benchmarks": f"{fingerprints} fingerprints are pooled" if fingerprints > 1 else "",
            "Runs": f"{data.wins} wins and {data.losses} losses, in {data.families} independent families",
            "Left out": odds_data.in_words(data.left_out),
            "Inputs": ", ".join([data.unit, *data.stats]),
        }
    )
    print()


def _print_validation(judged: fitting.Validation) -> None:
    unknown = f"{judged.unknown_positions:,} with no estimate"
    print(f"On held-out runs: {judged.positions:,} positions, and {unknown}.")
    fitted = ("Odds", f"{judged.brier:.3f}", f"{judged.log_loss:.3f}")
    base = ("Base rate", f"{judged.base_brier:.3f}", f"{judged.base_log_loss:.3f}")
    print_table(("", "BRIER", "LOG LOSS"), [fitted, base])
    proven = judged.skill.low is not None and judged.skill.low > 0
    doubt = "" if proven else " These runs do not show that the odds beat the base rate."
    print(f"Brier skill: {_share(judged.skill.value)} (95% interval: {_interval(judged.skill)}).{doubt}\n")
    bands = []
    for one in judged.calibration:
        band = f"{one.low:.0%} to {one.high:.0%}"
        bands.append((band, f"{one.positions:,}", one.runs, _share(one.chance), _share(one.won)))
    print_table(("CHANCE", "POSITIONS", "RUNS", "MEAN CHANCE", "WON"), bands)


def _backtest_row(result: Backtest, data: odds_data.OddsData) -> tuple[str, ...]:
    return (
        *(f"{value:g}" for value in (result.rule.below, result.rule.after, result.rule.grace)),
        f"{len(result.wins_cut)} of {data.wins}",
        _interval(result.wins_cut_rate),
        f"{result.losses_cut} of {data.losses}",
        f"{number(round(result.time_saved))} ({_share(result.time_saved_share)})",
        number(round(result.real_seconds_saved)),
        money(result.usd_saved),
    )


def _share(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.0%}"


def _interval(estimate: Estimate) -> str:
    return "none" if estimate.low is None else f"{_share(estimate.low)} to {_share(estimate.high)}"
