"""Writing runs as training data, as both the command line and the Python API do."""

import contextlib
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from longplay.broker.source import Source
from longplay.consumers.report.scoring import Scoring
from longplay.ops.display.steady import steady_progress
from longplay.ops.run import dataset_runs
from longplay.ops.run.choosing import ChosenRun, RunChoice, choose_runs, opened
from longplay.ops.run.dataset_runs import Candidate
from longplay.ops.run.privacy import what_is_private
from longplay.ops.run.sources import Sources
from longplay.projections.formatting import counted
from longplay.replay.publishing.scrubber import Private, Scrubber
from longplay.replay.training import examples, files, pitfalls
from longplay.replay.training.examples import CheckedLog, DamagedRunError
from longplay.replay.training.files import DatasetFile, DatasetWriter
from longplay.replay.training.selection import RunFilter, Split
from longplay.replay.training.writing import Counts, RowForm, RunWriter
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.events import Lane
from longplay.schemas.text import one_line

_MOST_REASONS = 3  # In the one line of an error.


@dataclass(frozen=True)
class DatasetPlan:
    """All that a user says of a dataset."""

    output: Path
    choice: RunChoice
    every: bool  # Every run is wanted, which no user should get by naming none.
    filter: RunFilter
    scoring: Scoring | None
    split: Split
    form: RowForm
    private: Private
    force: bool = False
    quiet: bool = False

    def __post_init__(self) -> None:
        is_named = bool(self.choice.runs) or self.choice.series is not None
        if self.every and is_named:
            raise UsageError("--all takes every run. Leave it out, or name no runs and no series.")
        if not (self.every or is_named or self.choice.is_filtered):
            raise UsageError("Name the runs, or give --all, --series or a filter such as --model.")
        if self.output.suffix != ".jsonl":
            raise UsageError(f"A dataset is JSON Lines, so end the name {self.output} with .jsonl.")

    @property
    def paths(self) -> list[Path]:
        """The file, or else the files for training and for testing."""
        if not self.split.is_wanted:
            return [self.output]
        return [self.output.with_suffix(f".{side}.jsonl") for side in ("train", "test")]


class Dataset(Struct):
    """What `longplay dataset` wrote, and what it left out."""

    files: list[DatasetFile]
    replies: dict[str, int]  # Those to train on, by the model that wrote them.
    warnings: list[str]  # What a trainer may get wrong with these files, and what to do about it.
    unseeded: list[str]  # The runs that had no seed to be split by.
    runs_left_out: dict[str, str]  # The reason, by the run.
    replies_left_out: dict[str, int]  # How many, by the reason.


async def write_dataset(known: Sources, plan: DatasetPlan) -> Dataset:
    """Writes the dataset whole or not at all. Raises if a file of it would have no rows."""
    for path in plan.paths:
        files.check_target(path, plan.force)
    job = _Job(known, plan)
    await job.choose()
    await job.split()
    scrubber = await job.check()
    with contextlib.ExitStack() as stack:
        writers = [stack.enter_context(files.collecting(path)) for path in plan.paths]
        await job.write(writers, scrubber)
        for path in plan.paths:  # Again, since the work may have taken long.
            files.check_target(path, plan.force)
        has_one_type = writers[-1].fits_types_of(writers[0])
        await files.publish(writers)
    counts = job.counts
    return Dataset(
        files=[writer.summary for writer in writers],
        replies=dict(counts.trained.most_common()),
        warnings=list(pitfalls.warnings(counts, plan.form, has_one_type)),
        unseeded=[run.card.run for run in job.runs if plan.split.is_wanted and run.card.seed is None],
        runs_left_out=job.left_out,
        replies_left_out=dict(counts.left_out.most_common()),
    )


class _Job:
    """The steps of one dataset. `runs` are those that are still in it."""

    def __init__(self, known: Sources, plan: DatasetPlan) -> None:
        self._known, self._plan = known, plan
        self._chosen: list[Candidate] = []
        self._keys: dict[str, str] = {}
        self._logs: dict[str, CheckedLog] = {}
        self.left_out: dict[str, str] = {}
        self.counts = Counts()

    @property
    def runs(self) -> list[Candidate]:
        return [run for run in self._chosen if run.card.run not in self.left_out]

    async def choose(self) -> None:
        known, plan = self._known, self._plan
        if not (chosen := await choose_runs(known, plan.choice)):
            raise UsageError("There are no runs yet. Try: longplay run trek --model baseline:script")
        async with self._progress("Reading the runs", len(chosen)) as step:
            for one in chosen:
                self._chosen.append(await dataset_runs.candidate(known, one, plan.scoring))
                step()
        self._chosen = await dataset_runs.in_their_series(known, self._chosen)
        dataset_runs.check_milestones(
            plan.filter.milestones, plan.scoring, [run.card for run in self._chosen]
        )
        for run in self._chosen:
            if run.card.damage:
                self._refuse(run, run.card.damage)
            elif reason := run.unusable or plan.filter.why_not(run.card):
                self.left_out[run.card.run] = one_line(reason, 200)
        self._require_runs()

    async def split(self) -> None:
        if not self._plan.split.is_wanted:
            return
        for run in self.runs:
            try:
                self._keys[run.card.run] = await dataset_runs.split_key(self._known, run.card, self._chosen)
            except dataset_runs.UnplacedError as error:
                self.left_out[run.card.run] = str(error)
        self._require_runs()
        keys = sorted(set(self._keys.values()))
        for seed in self._plan.split.seeds:
            if seed not in keys:
                raise UsageError(f"No run has the test seed {seed!r}. Theirs are: {_listed(keys)}.")
        self._require_both_sides({self._side(run) for run in self.runs})

    async def check(self) -> Scrubber:
        """Checks each log, and finds what is private in them."""
        async with self._progress("Checking the requests", self._turns) as step:
            for run in self.runs:
                try:
                    async with opened(self._known, run.chosen) as source:
                        self._logs[run.card.run] = await examples.check(source, step)
                except DamagedRunError as error:
                    self._refuse(run, str(error))
        self._require_runs()
        async with self._progress("Looking for private names", len(self.runs)) as step:
            sources = [_Unopened(self._known, run.chosen, step) for run in self.runs]
            return Scrubber(await what_is_private(self._known.home, sources, self._plan.private))

    async def write(self, writers: Sequence[DatasetWriter], scrubber: Scrubber) -> None:
        async with self._progress("Writing the rows", self._turns) as step:
            for run in self.runs:
                file, before = writers[self._side(run)], self.counts.trained.total()
                async with opened(self._known, run.chosen) as source:
                    writer = RunWriter(run.card, file, self._plan.form, scrubber, self.counts)
                    await writer.write(source, self._logs[run.card.run], step)
                if self.counts.trained.total() == before:
                    self.left_out[run.card.run] = "it has no reply to train on"
        self._require_runs()
        if self._plan.split.is_wanted:
            self._require_both_sides({self._side(run) for run in self.runs})

    @property
    def _turns(self) -> int:
        return sum(run.card.turns for run in self.runs)

    def _side(self, run: Candidate) -> int:
        """The index of the run's file."""
        return int(self._plan.split.is_wanted and self._plan.split.is_test(self._keys[run.card.run]))

    @contextlib.asynccontextmanager
    async def _progress(self, description: str, total: int) -> AsyncIterator[Callable[[], None]]:
        done = 0

        def step() -> None:
            nonlocal done
            done += 1
            show(min(done, total), total)

        async with steady_progress(description, self._plan.quiet) as show:
            yield step

    def _refuse(self, run: Candidate, damage: str) -> None:
        """Raises for a damaged run that was asked for by its name. Any other is left out."""
        name = run.card.run
        if run.chosen.file or name in self._plan.choice.runs:
            raise LongplayError(
                f"Nothing was written: run {name} is damaged. {damage} Leave it out of the dataset."
            )
        self.left_out[name] = f"its log is damaged. {damage.removesuffix('.')}"

    def _require_runs(self) -> None:
        if self.runs:
            return
        runs, replies = Counter(self.left_out.values()), self.counts.left_out
        reasons = [f"{counted(n, 'run')}: {reason}" for reason, n in runs.most_common(_MOST_REASONS)]
        reasons += [f"{n:,} of the replies: {reason}" for reason, n in replies.most_common(_MOST_REASONS)]
        is_invalid = any(reason.startswith("it is not valid") for reason in runs)
        remedy = "Add --invalid to take such runs." if is_invalid else "Choose other runs or filters."
        raise UsageError(f"There are no rows to write. Left out {'; '.join(reasons)}. {remedy}")

    def _require_both_sides(self, sides: set[int]) -> None:
        if len(sides) == 2:
            return
        keys = sorted({self._keys[run.card.run] for run in self.runs})
        remedy = "Name the test's seeds with --test-seed." if len(keys) > 1 else "Add runs of other seeds."
        raise UsageError(
            f"The {'train' if 1 in sides else 'test'} file would be empty, "
            f"as the seeds of all runs ({_listed(keys)}) go to the other. {remedy}"
        )


def _listed(keys: Sequence[str]) -> str:
    return one_line(", ".join(keys), 120)


class _Unopened(Source):
    """A run that is open only while it is read, since a thousand open exports would be too many."""

    def __init__(self, known: Sources, chosen: ChosenRun, when_read: Callable[[], None]) -> None:
        self.run, self._known, self._chosen, self._when_read = chosen.run, known, chosen, when_read

    async def raw_batches(
        self, lane: Lane | None = None, follow: bool = False
    ) -> AsyncGenerator[list[Event]]:
        async with opened(self._known, self._chosen) as source:
            async for batch in source.raw_batches(lane, follow):
                yield batch
        self._when_read()

    async def blob(self, blob: Blob) -> bytes:
        async with opened(self._known, self._chosen) as source:
            return await source.blob(blob)
