"""The API's functions that read runs. Each takes a run's id, or an export file."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Generator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar, Unpack

from longplay.consumers.report import files, page
from longplay.consumers.report.given_anchors import GivenAnchors
from longplay.consumers.report.selection import FILTERS, RunSelection
from longplay.ops.api.background import BackgroundLoop, complete
from longplay.ops.api.keywords import PathName, Where, checked, texts
from longplay.ops.api.results import Report, Scorecards
from longplay.ops.api.scorecard import Scorecard
from longplay.ops.display.status import showing_time
from longplay.ops.run.events import event_batches
from longplay.ops.run.export import export_run
from longplay.ops.run.report import check_files, make_report, save_file, scorecard_of, scoring_from
from longplay.ops.run.sources import Sources
from longplay.ops.run.verify import verify_run
from longplay.replay.verify import Verification
from longplay.schemas.envelope import Event
from longplay.schemas.errors import UsageError

T = TypeVar("T")
Patterns = str | Sequence[str] | None


@checked
def runs(**where: Unpack[Where]) -> Scorecards:
    """The scorecards of all runs, oldest first. `.df()` makes a dataframe of them."""

    async def work(known: Sources) -> Scorecards:
        cards = await known.scorecards()
        known.home.warn_of_damage()
        return Scorecards(map(Scorecard.of, cards))

    return _read("Reading the runs", work, where)


@checked
def score(
    run: PathName,
    *,
    score: PathName | None = None,
    win: str | None = None,
    milestone: Patterns = None,
    **where: Unpack[Where],
) -> Scorecard:
    """A run's scorecard. `score="gold + 10*men"` and `win="gold >= 100"` judge it again from its stats."""
    scoring = scoring_from(None if score is None else str(score), win, texts(milestone))

    async def work(known: Sources) -> Scorecard:
        return Scorecard.of(await scorecard_of(known, str(run), scoring))

    return _read(f"Reading {run}", work, where)


@checked
def report(
    runs: PathName | Sequence[PathName] | None = None,
    *,
    series: str | None = None,
    game: Patterns = None,
    scenario: Patterns = None,
    model: Patterns = None,
    prompt: Patterns = None,
    seed: int | str | Sequence[int | str] | None = None,
    fingerprint: Patterns = None,
    across: Patterns = None,
    score: PathName | None = None,
    win: str | None = None,
    milestone: Patterns = None,
    floor: Patterns = None,
    reference: Patterns = None,
    html: PathName | None = None,
    csv: PathName | None = None,
    **where: Unpack[Where],
) -> Report:
    """Compares the players of some runs or a series, or with neither, of every run.

    Each filter takes a pattern, which may hold `*`, or a list of them. `html` and `csv` name files to write.
    """
    chosen = dict(zip(FILTERS, (game, scenario, model, prompt, seed, fingerprint), strict=True))
    for name, given in (chosen | {"runs": runs}).items():
        if given == []:  # It must not stand for every run, as it may when a dataframe's filter left none.
            raise UsageError(f"`{name}` is an empty list. Name at least one, or leave it out.")
    filters: dict[str, Sequence[str]] = {name: texts(given) for name, given in chosen.items()}
    scoring = scoring_from(None if score is None else str(score), win, texts(milestone))
    anchors = GivenAnchors.from_words(texts(floor), texts(reference))
    selection = RunSelection(series, filters, texts(across), scoring, anchors)
    outputs = [(Path(path), render) for path, render in ((html, page.as_file), (csv, files.as_csv)) if path]
    check_files([path for path, _ in outputs])
    made = _read("Reading the runs", lambda known: make_report(known, texts(runs), selection), where)
    for path, render in outputs:
        save_file(path, render(made))
    return Report.of(made)


@checked
def events(
    run: PathName,
    *,
    kind: Patterns = None,
    lane: Literal["story", "feed"] | None = None,
    follow: bool = False,
    ignored: bool = False,
    **where: Unpack[Where],
) -> Generator[Event, None, None]:
    """A run's events in order, read as they are asked for. `follow` goes on until the run ends.

    `kind` is a pattern such as `"model.*"`, or a list of them. `lane="story"` leaves the samples out.
    """
    batches: asyncio.Queue[list[Event] | Exception | None] = asyncio.Queue(1)

    async def produce() -> None:
        try:
            async with _sources(where) as known:
                source = await known.find(str(run))
                await batches.put([])
                found = event_batches(known, source, texts(kind), lane, follow, ignored)
                async with contextlib.aclosing(found):
                    async for batch in found:
                        await batches.put(batch)
        except Exception as error:  # noqa: BLE001 - The caller's thread raises it.
            await batches.put(error)
        else:
            await batches.put(None)

    def consume() -> Generator[Any, None, None]:
        with BackgroundLoop() as loop:
            loop.start(produce())
            is_first = True
            while (batch := loop.wait(batches.get(), stops_itself=False)) is not None:
                if isinstance(batch, Exception):
                    raise batch
                yield from [None] if is_first else batch
                is_first = False

    stream = consume()
    next(stream)  # So that a run which does not exist is an error here, and not at the first event.
    return stream


@checked
def verify(
    run: PathName,
    *,
    rerun: bool = False,
    game: PathName | None = None,
    game_option: Mapping[str, Any] | None = None,
    **where: Unpack[Where],
) -> Verification:
    """Checks that a run's log is whole. The result has `ok`, and lists the `problems`.

    With `rerun`, its calls are made again in a fresh game. The result's `rerun` says what came of that.
    """
    named = None if game is None else str(game)

    async def work(known: Sources) -> Verification:
        return await verify_run(known, str(run), named, game_option, rerun)

    return _read(None if rerun else f"Verifying {run}", work, where)


@checked
def export(
    run: PathName, output: PathName | None = None, *, slim: bool = False, **where: Unpack[Where]
) -> Path:
    """Writes a run to one portable file, and returns its path. `slim` leaves out the footage."""
    path = None if output is None else Path(output)
    return _read(f"Exporting {run}", lambda known: export_run(known, str(run), path, slim), where).file


def _read(label: str | None, work: Callable[[Sources], Awaitable[T]], where: Where) -> T:
    """The result of `work`, which has no `label` if it shows its own progress."""

    async def read() -> T:
        async with _sources(where) as known:
            return await work(known)

    return complete(showing_time(label, read()) if label else read())


def _sources(where: Where) -> Sources:
    return Sources(where.get("nats"), where.get("home"))
