"""Compare players: scores with intervals, wins, cost and speed."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from longplay.consumers.report import files, page
from longplay.consumers.report.given_anchors import GivenAnchors
from longplay.consumers.report.selection import FILTERS, RunSelection
from longplay.ops.cli.options import Formula, Json, Milestones, Nats, Patterns, RunsOrAll, WinRule
from longplay.ops.cli.output import NO_RUNS, print_json, say
from longplay.ops.display.text import report_lines
from longplay.ops.run.report import check_files, make_report, save_file, scoring_from
from longplay.ops.run.sources import Sources
from longplay.schemas.errors import UsageError

_Output = Annotated[Path | None, Option(metavar="FILE", help="Write this file; - is standard output.")]
_Anchors = Annotated[
    list[str] | None, Option(metavar="GAME/SCENARIO=SCORE", help="In place of what is known. It may repeat.")
]
_STDOUT = Path("-")


async def report(
    runs: RunsOrAll = None,
    series: Annotated[str | None, Option(metavar="NAME", help="This series, and the runs named.")] = None,
    game: Patterns = None,
    scenario: Patterns = None,
    model: Patterns = None,
    prompt: Patterns = None,
    seed: Patterns = None,
    fingerprint: Patterns = None,
    across: Annotated[
        list[str] | None,
        Option(metavar="PART", help="Compare runs whose prompt, tools, rules or wording differ."),
    ] = None,
    formula: Formula = None,
    win: WinRule = None,
    milestones: Milestones = None,
    floor: _Anchors = None,
    reference: _Anchors = None,
    html: _Output = None,
    csv: _Output = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    _check_outputs([path for path in (html, csv) if path], as_json)
    patterns = zip(FILTERS, (game, scenario, model, prompt, seed, fingerprint), strict=True)
    filters: dict[str, Sequence[str]] = {name: given or () for name, given in patterns}
    anchors = GivenAnchors.from_words(floor or (), reference or ())
    scoring = scoring_from(formula, win, milestones or ())
    selection = RunSelection(series, filters, across or (), scoring, anchors)
    async with Sources(nats) as known:
        made = await make_report(known, runs or [], selection)
    if html:
        _save(html, page.as_file(made))
    if csv:
        _save(csv, files.as_csv(made))
    if as_json:
        print_json(made)
    elif not made.runs:
        say(NO_RUNS)
    elif _STDOUT not in (html, csv):
        print("\n".join(report_lines(made)))


def _check_outputs(paths: Sequence[Path], as_json: bool) -> None:
    if paths.count(_STDOUT) + as_json > 1:
        raise UsageError(
            "Two of --html, --csv and --json would go to the same place. Give each its own file."
        )
    check_files([path for path in paths if path != _STDOUT])


def _save(path: Path, data: bytes) -> None:
    if path == _STDOUT:
        sys.stdout.buffer.write(data)
        return
    save_file(path, data)
    if path.is_file():
        say(f"Wrote {path}.")
