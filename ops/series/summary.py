"""A series in words: what it would play, and what came of it."""

import sys
from collections import defaultdict
from statistics import fmean
from typing import Any

from longplay.ops.cli.output import print_table
from longplay.projections import schedule
from longplay.projections.formatting import money, number
from longplay.projections.series import Series, SeriesRun


def title_of(outing: SeriesRun) -> str:
    parts = [outing.model, f"prompt {outing.prompt}" * (outing.prompt != "default"), outing.scenario]
    parts += [
        f"seed {outing.seed}" * (outing.seed is not None),
        f"episode {outing.episode}" * (outing.episode > 1),
    ]
    parts += [f"from turn {outing.parent.turn} of {outing.parent.run}" if outing.parent else ""]
    return ", ".join(filter(None, [*parts, f"attempt {outing.attempt}" * (outing.attempt > 1)]))


def result_of(outing: SeriesRun) -> str:
    if not outing.counts:
        return f"did not finish: {outing.ending or 'interrupted'}"
    verb = {True: "won", False: "lost", None: "ended"}[outing.won]
    return f"{verb}: {outing.ending}, score {number(outing.score)}"


def preview(name: str, series: Series) -> dict[str, Any]:
    """What a dry run prints. `order` holds the lines with something left to play."""
    done, most = schedule.extent(series)
    waiting = [step.line for step in schedule.remaining(series)]
    under_way = [one.launch.line for one in series.tries.values() if one.active]
    return {
        "name": name,
        "game": series.definition.game,
        "runs_done": done,
        "runs_at_most": most,
        "spent_usd": series.cost,
        "limits": series.limits,
        "order": [series.definition.order[line] for line in under_way + waiting],
    }


def print_preview(name: str, series: Series) -> None:
    plan, limits = preview(name, series), series.limits
    rows = [
        (
            line.model,
            line.prompt,
            " > ".join(line.scenarios),
            "-" if line.seed is None else line.seed,
            line.repeat,
            line.episodes,
        )
        for line in plan["order"]
    ]
    if rows:
        print_table(("model", "prompt", "scenario", "seed", "repeat", "episodes"), rows)
        print()
    left = f"{'at most ' * bool(series.definition.campaign)}{plan['runs_at_most'] - plan['runs_done']}"
    caps = [
        f"{money(limits.max_cost)} in all" * bool(limits.max_cost),
        f"{money(limits.run_max_cost)} a run" * bool(limits.run_max_cost),
    ]
    cap = " and ".join(filter(None, caps))
    print(f"Runs to play: {left}, {limits.parallel} at a time. Cost cap: {cap or 'none'}.")
    if series.tries:
        print(f"Runs done: {plan['runs_done']}. Cost so far: {money(series.cost)}.")


def print_summary(name: str, series: Series) -> None:
    groups: dict[tuple[str, str, str], list[SeriesRun]] = defaultdict(list)
    for outing in map(series.outing, series.tries):
        groups[outing.scenario, outing.model, outing.prompt].append(outing)
    levels = list(series.definition.settings["scenarios"])
    ordered = sorted(groups, key=lambda key: (levels.index(key[0]), key))
    columns = ("scenario", "model", "prompt", "runs", "won", "mean score", "not counted", "cost")
    print_table(columns, [(*key, *_figures(groups[key])) for key in ordered])
    print()
    for history in series.histories():
        if history and (line := series.definition.order[history[0].launch.line]).campaign:
            last, won = series.outing(history[-1].launch.run), sum(bool(one.result.won) for one in history)
            print(f"Won {won} of {len(line.scenarios)} levels, up to run {last.run}: {title_of(last)}")
    for change in series.changes:
        print(f"Changed: {change}")
    state = "finished" if series.finished else "paused"
    done, _ = schedule.extent(series)
    spent = f"Spent, as the cap counts it: {money(series.cost)}."
    print(f"The series {name} is {state}. Runs that count: {done}. {spent}")
    print(f"For the statistics: longplay report --series {name}")
    sys.stdout.flush()


def _figures(outings: list[SeriesRun]) -> tuple[Any, ...]:
    counted = [one for one in outings if one.counts]
    scores = [one.score for one in counted if one.score is not None]
    decided = [one.won for one in counted if one.won is not None]
    costs = [one.spent_usd for one in outings if one.spent_usd is not None]
    return (
        len(counted),
        sum(decided) if decided else "-",
        number(fmean(scores) if scores else None),
        len(outings) - len(counted),
        money(sum(costs) if len(costs) == len(outings) else None),
    )
