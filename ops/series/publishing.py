"""Publishing a series: finding its runs, and writing their bundle."""

from pathlib import Path

from longplay.ops.run.privacy import what_is_private
from longplay.ops.run.sources import Sources
from longplay.ops.run.verify import game_finder
from longplay.ops.series import series_log
from longplay.replay.publishing import bundle
from longplay.replay.publishing.manifest import BundleManifest
from longplay.replay.publishing.scrubber import Private, Scrubber
from longplay.schemas.errors import UsageError


async def publish(
    url: str | None, name: str, folder: Path, asked: Private, options: bundle.BundleOptions, unfinished: bool
) -> BundleManifest:
    """Writes a series to a new folder. `asked` holds what the user wants hidden or kept."""
    bundle.check_target(folder)
    async with Sources(url) as known:
        log = await known.log()
        series = await series_log.lookup(known.home, log, name)
        await series_log.SeriesLog(log, name).require_idle()
        if not (series.finished or unfinished):
            raise UsageError(f"The series {name} is {series.status}. Finish it, or add --unfinished.")
        runs = [await known.find(run.run) for run in series.runs]
        if not runs:
            raise UsageError(f"The series {name} has no runs yet. Play it with `longplay series`.")
        for source in runs:
            if not await known.abandoned(source):
                raise UsageError(
                    f"Run {source.run} is still running. Wait, or use `longplay stop {source.run}`."
                )
        scrubber = Scrubber(await what_is_private(known.home, runs, asked))
        return await bundle.write(
            series, runs, scrubber, folder, options, lambda run: game_finder(known.home, run)
        )
