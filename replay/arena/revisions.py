"""Runs that an earlier importer read differently. The log is never rewritten, so each gets a successor."""

from longplay.broker.log import Log
from longplay.broker.source import LoggedRun
from longplay.consumers.run_location import Archive, has_start
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas.events import RunStarted, RunSuperseded

# An imported run's `longplay`. Raise it whenever the same folder comes to give other events.
REVISION = 2
IMPORTER = f"importer {REVISION}"


async def choose_id(log: Log, archive: Archive, name: str) -> tuple[str, list[str]]:
    """The id under which this importer keeps the run `name`, and those of imports that it must supersede."""
    folds = {}
    for run in (name, *(f"{name[:60]}-{number}" for number in range(2, REVISION + 1))):
        opener = None if await has_start(log, run) else archive.get(run)
        folds[run] = await (opener() if opener else LoggedRun(log, run)).fold(ScorecardFold())
    free = [run for run, fold in folds.items() if fold.start is None]
    earlier = [run for run, fold in folds.items() if fold.start and _is_outdated(fold.start)]
    current = [run for run in folds if run not in free and run not in earlier]
    candidates = [*current, *free, name]
    return candidates[0], [run for run in earlier if not folds[run].superseded_by]


async def supersede(log: Log, run: str, by: str) -> str:
    """Marks a run as superseded, and returns what to tell the user."""
    await (await log.claim(run, "operator")).append(RunSuperseded(by))
    return f"It takes the place of {run}, from an earlier release. That run is kept, and no longer counts."


def _is_outdated(start: RunStarted) -> bool:
    number = start.longplay.removeprefix("importer ") or "1"
    return start.imported is not None and number.isdecimal() and int(number) < REVISION
