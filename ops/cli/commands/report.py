"""The command that compares runs."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from longplay.ops.cli.options import Json, Nats, blocking
from longplay.schemas.errors import UsageError

if TYPE_CHECKING:
    from longplay.consumers.report.scoring import Scoring

app = Typer()

Formula = Annotated[
    str | None,
    Option("--score", metavar="SUM|FILE.toml", help="Score again from the logged stats: 'gold + 10*men'."),
]
WinRule = Annotated[str | None, Option("--win", metavar="BOUND", help="Judge wins again: 'gold >= 100'.")]
_Filter = Annotated[list[str] | None, Option(metavar="PATTERN", help="Only these. It may hold * and repeat.")]
_Output = Annotated[Path | None, Option(metavar="FILE", help="Write this file; - is standard output.")]


def scoring_from(formula: str | None, win: str | None) -> "Scoring | None":
    from longplay.consumers.report import scoring

    if formula is None or not formula.lower().endswith(".toml"):
        return None if formula is None and win is None else scoring.from_words(formula, win)
    try:
        given = scoring.from_toml(Path(formula).read_bytes(), formula)
    except OSError as error:
        raise UsageError(
            f"Cannot read {formula}: {error.strerror}. Name a TOML file, or write a sum."
        ) from None
    return scoring.Scoring(given.score, scoring.from_words(None, win).win or given.win)


@app.command()
@blocking
async def report(
    runs: Annotated[
        list[str] | None, Argument(metavar="[RUN]...", help="Run ids or export files. Default: every run.")
    ] = None,
    series: Annotated[str | None, Option(metavar="NAME", help="This series, and the runs named.")] = None,
    game: _Filter = None,
    scenario: _Filter = None,
    model: _Filter = None,
    prompt: _Filter = None,
    seed: _Filter = None,
    fingerprint: _Filter = None,
    across: Annotated[
        list[str] | None,
        Option(metavar="PART", help="Compare runs whose prompt, tools, rules or wording differ."),
    ] = None,
    formula: Formula = None,
    win: WinRule = None,
    html: _Output = None,
    csv: _Output = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Compare players: scores with intervals, wins, cost and speed."""
    from longplay.consumers.report import files, page
    from longplay.consumers.report.selection import FILTERS, RunSelection
    from longplay.ops import reporting
    from longplay.ops.cli import output

    outputs = [(path, write) for path, write in ((html, page.render), (csv, files.as_csv)) if path]
    piped = reporting.check_outputs([path for path, _ in outputs], as_json)
    patterns = zip(FILTERS, (game, scenario, model, prompt, seed, fingerprint), strict=True)
    choice = RunSelection(
        series, {name: given or () for name, given in patterns}, across or (), scoring_from(formula, win)
    )
    made = await reporting.make(nats, runs or [], choice)
    for path, write in outputs:
        reporting.save(path, write(made))
    if as_json:
        output.print_json(made)
    elif not made.runs:
        print("No runs yet. Try: longplay run trek --model baseline:script", file=sys.stderr)
    elif not piped:
        reporting.print_report(made)
