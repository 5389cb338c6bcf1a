"""Commands for the chance to win."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from longplay.ops.cli.options import Json, Nats, blocking
from longplay.schemas.errors import UsageError

app = Typer()
odds = Typer(help="Learn the chance to win, and test rules for giving up.")
app.add_typer(odds, name="odds")

_Runs = Annotated[
    list[str] | None, Argument(metavar="[RUN]...", help="Run ids or export files. Default: every run.")
]
_Series = Annotated[str | None, Option(metavar="NAME", help="Only this series' runs.")]
_Filter = Annotated[list[str] | None, Option(metavar="PATTERN", help="Only these. It may hold * and repeat.")]
_Stats = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="A stat to use; repeat it. Default: those that vary and are mostly known."),
]


@odds.command()
@blocking
async def fit(
    runs: _Runs = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write the odds.")] = None,
    series: _Series = None,
    game: _Filter = None,
    scenario: _Filter = None,
    model: _Filter = None,
    stat: _Stats = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Fit the odds to past runs, and judge them on held-out ones."""
    from longplay.ops import forecasting
    from longplay.ops.run import odds_file
    from longplay.replay.odds import fitting

    if output:
        odds_file.check_output(output)
    filters = {"game": game, "scenario": scenario, "model": model}
    data, histories = await forecasting.gather(nats, runs or [], series, filters, stat or [])
    validation = fitting.validate(fitting.hold_out(histories, data.stats))
    fitted = fitting.fit(histories, data.stats)
    if output:
        odds_file.save(output, fitted)
    forecasting.print_fit(data, validation, fitted, output, as_json)


@odds.command()
@blocking
async def backtest(
    runs: _Runs = None,
    below: Annotated[
        list[float] | None, Option(metavar="CHANCE", help="abandon_below. Default: 0.05, 0.1, 0.2 and 0.3.")
    ] = None,
    after: Annotated[list[float] | None, Option(metavar="TIME", help="abandon_after. Default: 10.")] = None,
    grace: Annotated[
        list[float] | None, Option(metavar="TIME", help="abandon_grace. Default: 0 and 90.")
    ] = None,
    series: _Series = None,
    game: _Filter = None,
    scenario: _Filter = None,
    model: _Filter = None,
    stat: _Stats = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Count the wins that a rule would cut, and the time saved. It uses held-out runs.

    TIME is game seconds, or turns in a game with no clock. Repeat the options to try each combination.
    """
    import itertools

    from longplay.ops import forecasting
    from longplay.projections.win_probability import Cutoff
    from longplay.replay.odds import fitting
    from longplay.replay.odds.backtest import backtest
    from longplay.schemas.rules import Rules

    usual = Cutoff.of(Rules())
    below, after, grace = below or [0.05, 0.1, 0.2, 0.3], after or [usual.after], grace or [0, usual.grace]
    if not all(0 < chance <= 1 for chance in below):
        raise UsageError("--below takes a chance above 0 and up to 1. For 30%, write 0.3.")
    if not all(0 <= time <= 1e12 for time in after + grace):
        raise UsageError("--after and --grace take game seconds or turns. Give a number from 0 up.")
    filters = {"game": game, "scenario": scenario, "model": model}
    data, histories = await forecasting.gather(nats, runs or [], series, filters, stat or [])
    forecasts = fitting.hold_out(histories, data.stats)
    rules = itertools.product(*(sorted(set(values)) for values in (below, after, grace)))
    forecasting.print_backtests(data, [backtest(forecasts, Cutoff(*rule)) for rule in rules], as_json)
