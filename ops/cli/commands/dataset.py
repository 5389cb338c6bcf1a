"""Write runs as chat rows to train a model on."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from longplay.consumers.report.selection import FILTERS
from longplay.ops.cli.options import Formula, Hide, Json, Keep, Nats, Patterns, Quiet, Redact, WinRule
from longplay.ops.cli.output import megabytes, print_result, printable
from longplay.ops.process.signals import until_terminated
from longplay.ops.run import privacy
from longplay.ops.run.choosing import RunChoice
from longplay.ops.run.dataset import Dataset, DatasetPlan, write_dataset
from longplay.ops.run.dataset_runs import milestones_in
from longplay.ops.run.report import scoring_from
from longplay.ops.run.sources import Sources
from longplay.projections.formatting import counted
from longplay.replay.training.pitfalls import replies
from longplay.replay.training.selection import RunFilter, Split
from longplay.replay.training.writing import RowForm
from longplay.schemas.text import one_line


async def dataset(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.jsonl", help="The file to write.")],
    runs: Annotated[
        list[str] | None, Argument(metavar="[RUN]...", help="Run ids, export files, or patterns of either.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Every run.")] = False,
    series: Annotated[str | None, Option(metavar="NAME", help="This series, and the runs named.")] = None,
    game: Patterns = None,
    scenario: Patterns = None,
    model: Patterns = None,
    prompt: Patterns = None,
    seed: Patterns = None,
    fingerprint: Patterns = None,
    outcome: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only won, lost, or this outcome or ending. It may repeat."),
    ] = None,
    min_score: Annotated[float | None, Option(metavar="SCORE", help="Only runs with at least this.")] = None,
    max_score: Annotated[float | None, Option(metavar="SCORE", help="Only runs with at most this.")] = None,
    milestone: Annotated[
        list[str] | None,
        Option(metavar="'NAME[: CONDITION]'", help="Only runs that reached this, and each other one given."),
    ] = None,
    formula: Formula = None,
    win: WinRule = None,
    invalid: Annotated[bool, Option("--invalid", help="Also runs that are not valid.")] = False,
    test_share: Annotated[
        float | None, Option(metavar="SHARE", help="Put about this share of the seeds in a test file.")
    ] = None,
    test_seed: Annotated[
        list[str] | None, Option(metavar="SEED", help="Put this seed in a test file. It may repeat.")
    ] = None,
    per_turn: Annotated[
        bool, Option("--per-turn", help="A row for each reply, with `prompt` and `completion`.")
    ] = False,
    pictures: Annotated[
        bool, Option(help="Without them, a script's rows are text, and replies that saw one are left out.")
    ] = True,
    reasoning: Annotated[bool, Option(help="Keep reasoning that was logged as plain text.")] = True,
    hide: Hide = None,
    keep: Keep = None,
    redact: Redact = False,
    force: Annotated[bool, Option("--force", help="Overwrite a file that is no dataset.")] = False,
    quiet: Quiet = False,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    patterns = zip(FILTERS, (game, scenario, model, prompt, seed, fingerprint), strict=True)
    choice = RunChoice(tuple(runs or ()), series, {name: tuple(given or ()) for name, given in patterns})
    milestones, conditions = milestones_in(milestone or ())
    plan = DatasetPlan(
        output=output,
        choice=choice,
        every=every,
        filter=RunFilter(outcome or (), min_score, max_score, milestones, invalid),
        scoring=scoring_from(formula, win, conditions),
        split=Split(test_share, test_seed or ()),
        form=RowForm(per_turn, pictures, reasoning),
        private=privacy.as_asked(hide or (), keep or (), redact),
        force=force,
        quiet=quiet,
    )
    async with Sources(nats) as known:
        made = await until_terminated(write_dataset(known, plan))
    if made is None:
        raise KeyboardInterrupt
    print_result(made, printable("\n".join(_summary(made))), as_json)


def _summary(made: Dataset) -> Iterator[str]:
    for file in made.files:
        pictures = f", and {counted(file.pictures, 'picture')}" if file.pictures else ""
        yield (
            f"Wrote {file.path}: {replies(file.replies)} of {counted(file.runs, 'run')} "
            f"in {counted(file.rows, 'row')}, {megabytes(file.bytes)}{pictures}."
        )
    if len(made.replies) > 1:
        yield "By model: " + ", ".join(f"{count} of {model}" for model, count in made.replies.items()) + "."
    if made.unseeded:
        yield f"{counted(len(made.unseeded), 'run')} had no seed, so ids were used for the split."
    runs = defaultdict(list)
    for run, reason in made.runs_left_out.items():
        runs[reason].append(run)
    for reason, names in runs.items():
        yield f"Left out {counted(len(names), 'run')} ({one_line(', '.join(names), 60)}): {reason}."
    for reason, count in made.replies_left_out.items():
        yield f"Left out {replies(count)}: {reason}."
    if any(file.pictures for file in made.files):
        yield "Pictures are not scrubbed. Look at them before you share them."
    yield from made.warnings
