"""Play models against games, prompts, scenarios and seeds. Give the command again to go on."""

import sys
from collections import defaultdict
from statistics import fmean
from typing import Annotated

from msgspec.structs import asdict
from typer import Argument, Option

from longplay.ops.cli.options import Json, Nats, Quiet, RequestTimeout
from longplay.ops.cli.output import print_json, print_table
from longplay.ops.config.home import Home
from longplay.ops.config.settings import read_text
from longplay.ops.display.progress import SeriesProgress, spent, title_of, upper_bound
from longplay.ops.display.text import conclusion_lines
from longplay.ops.process.signals import interruptions
from longplay.ops.series import findings, starter
from longplay.ops.series.playing import lines_left, play_series
from longplay.projections import schedule
from longplay.projections.formatting import money, number
from longplay.projections.series import Series, SeriesRun
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import SeriesLine


async def series(
    path: Annotated[str, Argument(metavar="FILE.toml", help="Or `starter`. See `longplay manual series`.")],
    model: Annotated[
        list[str] | None, Option("--model", "-m", help="A player, in place of the file's. It may repeat.")
    ] = None,
    base_url: Annotated[
        list[str] | None, Option(metavar="[MODEL=]URL", help="The server of one --model, or of all models.")
    ] = None,
    price: Annotated[
        list[str] | None, Option(metavar="[MODEL=]IN,OUT", help="Likewise, in USD a million tokens.")
    ] = None,
    print_file: Annotated[
        bool, Option("--print-file", help="Print the file, to copy and change it.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check everything and print the order. Store nothing.")
    ] = False,
    name: Annotated[
        str | None, Option(help="Default: the file's `name`, else its own, with a hash of any --model.")
    ] = None,
    max_cost: Annotated[float | None, Option(metavar="USD", help="For the whole series.")] = None,
    request_timeout: RequestTimeout = None,
    parallel: Annotated[int | None, Option(metavar="N", help="Runs at a time.")] = None,
    rollback: Annotated[
        str | None, Option(metavar="RUN:TURN", help="Try a campaign's lost level again from this save.")
    ] = None,
    reason: Annotated[str | None, Option(help="Why a limit changes or a level is rolled back.")] = None,
    quiet: Quiet = False,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    if print_file:
        print(read_text(starter.file_of(path)), end="")
        return
    flags = {"name": name, "max_cost": max_cost, "parallel": parallel, "base_url": base_url, "price": price}
    chosen, home = starter.series_from(path, flags | {"models": model or None}), Home(nats)
    state, why_unfinished = await play_series(
        home,
        chosen,
        interruptions,
        lambda series_log: SeriesProgress(series_log, quiet),
        dry_run=dry_run,
        rollback=rollback,
        reason=reason,
        request_timeout=request_timeout,
    )
    if dry_run:
        _print_preview(chosen.name, state, as_json)
        return
    if not as_json:
        _print_summary(chosen.name, state)
    report = await findings.report_of(home, chosen.name, state, quiet)
    if as_json:
        print_json(asdict(state.summary(chosen.name)) | {"verdict": report.verdict if report else None})
    elif report:
        for line in conclusion_lines(report, most_tables=1):
            print(line)
    if why_unfinished:
        raise LongplayError(f"{why_unfinished} To go on, give the same command again.")


def _print_preview(name: str, state: Series, as_json: bool) -> None:
    """Prints what a series would play: the lines that have something left, and its limits."""
    limits, (done, most) = state.limits, schedule.extent(state)
    order = lines_left(state)
    if as_json:
        figures = {"runs_done": done, "runs_at_most": most, "spent_usd": state.cost}
        print_json({"name": name, "game": state.definition.game, **figures, "limits": limits, "order": order})
        return
    if order:
        print_table(("model", "prompt", "scenario", "seed", "repeat", "episodes"), map(_line_row, order))
        print()
    caps = {"in all": limits.max_cost, "a run": limits.run_max_cost}
    cap = " and ".join(f"{money(usd)} {scope}" for scope, usd in caps.items() if usd)
    left = upper_bound(state, most - done)
    print(f"Runs to play: {left}, {limits.parallel} at a time. Cost cap: {cap or 'none'}.")
    if state.attempts:
        print(f"Runs done: {done}. Cost so far: {spent(state)}.")


def _line_row(line: SeriesLine) -> tuple[object, ...]:
    seed = "-" if line.seed is None else line.seed
    return (
        line.model,
        line.prompt,
        " > ".join(map(line.task, line.scenarios)),
        seed,
        line.repeat,
        line.episodes,
    )


def _print_summary(name: str, state: Series) -> None:
    groups: dict[tuple[str, str, str], list[SeriesRun]] = defaultdict(list)
    for run in map(state.listing, state.attempts):
        groups[state.task_of(run.run), run.model, run.prompt].append(run)
    scenarios = list(state.definition.settings.get("games") or state.definition.settings["scenarios"])
    ordered = sorted(groups, key=lambda key: (scenarios.index(key[0]), key))
    columns = ("scenario", "model", "prompt", "runs", "won", "mean score", "not counted", "cost")
    print_table(columns, [(*key, *_figures(groups[key])) for key in ordered])
    print()
    for line, history in zip(state.definition.order, state.histories(), strict=True):
        if history and line.campaign:
            last = history[-1].launch.run
            won = sum(1 for attempt in history if attempt.result.won)
            print(f"Won {won} of {len(line.scenarios)} levels, up to run {last}: {title_of(state, last)}")
    for change in state.changes:
        print(f"Changed: {change}")
    status = "finished" if state.finished else "paused"
    done, _ = schedule.extent(state)
    cost = f"Spent, as the cap counts it: {spent(state)}."
    print(f"The series {name} is {status}. Runs that count: {done}. {cost}")
    print(f"For the statistics: longplay report --series {name}")
    sys.stdout.flush()


def _figures(runs: list[SeriesRun]) -> tuple[object, ...]:
    """The last five columns of the summary."""
    counted = [run for run in runs if run.counts]
    scores = [run.score for run in counted if run.score is not None]
    decided = [run.won for run in counted if run.won is not None]
    costs = [run.spent_usd for run in runs if run.spent_usd is not None]
    return (
        len(counted),
        sum(decided) if decided else "-",
        number(fmean(scores) if scores else None),
        len(runs) - len(counted),
        money(sum(costs) if len(costs) == len(runs) else None),
    )
