"""Writing a bundle: a series as a folder that can be given away, all made from the scrubbed logs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import msgspec

from longplay.broker.source import Source
from longplay.broker.system import disk
from longplay.consumers.report.files import as_json, report_files
from longplay.consumers.report.schema import Report
from longplay.consumers.video import render
from longplay.projections.series import Summary
from longplay.replay.archive import SUFFIX
from longplay.replay.export import Export
from longplay.replay.frames import FindGame
from longplay.replay.publishing import card, game_files, logs, manifest, tables
from longplay.replay.publishing.manifest import BundleManifest
from longplay.replay.publishing.scrubber import Scrubber
from longplay.replay.video import render_run
from longplay.schemas.errors import UsageError


@dataclass(frozen=True)
class BundleOptions:
    """What else a bundle holds, and who is told of each step."""

    video: render.Options | None = None
    licence: str | None = None
    progress: Callable[[str], None] = lambda step: None


def check_target(folder: Path) -> None:
    """Refuses a folder that a bundle cannot be written to."""
    if not folder.parent.is_dir():
        raise UsageError(f"Cannot write {folder}. Name a new folder within one that exists.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir()) or folder.samefile(".")):
        raise UsageError(f"{folder} exists already. Name a new folder, or delete that one.")


async def write(
    series: Summary,
    sources: Sequence[Source],
    scrubber: Scrubber,
    folder: Path,
    options: BundleOptions,
    finder: Callable[[Source], FindGame],
) -> BundleManifest:
    """Writes `folder` whole or not at all. What a secret can block comes before the slow videos.

    `finder` tells how to find a run's game, in which an emulated run is played again for its video.
    """
    place = f"the series {series.name}"
    scrubbed = scrubber.value(msgspec.json.decode(msgspec.json.encode(series)), place, "series.json")
    disk.remove_abandoned(folder.resolve())
    with disk.replacing(folder.resolve()) as top:
        (top / "logs").mkdir(parents=True)
        (top / "series.json").write_bytes(as_json(scrubbed))
        runs, exports = [], []
        for at, source in enumerate(sources, 1):
            options.progress(f"Log {at} of {len(sources)}: {source.run}")
            path = top / "logs" / f"{source.run}{SUFFIX}"
            runs.append(await logs.write(source, path, scrubber))
            exports.append(Export(path))
        altered = await game_files.write(sources, exports, top)
        options.progress("The tables and the report")
        rows = await tables.write(exports, top / "tables")
        reports = await report_files(exports, series.name, links=f"logs/{{}}{SUFFIX}")
        for name, data in reports.items():
            (top / name).write_bytes(data)
        if options.video:
            (top / "videos").mkdir()
            for at, (source, log) in enumerate(zip(sources, exports, strict=True), 1):
                options.progress(f"Video {at} of {len(exports)}: {log.run}")
                await render_run(log, top / "videos" / f"{log.run}.mp4", options.video, finder(source))
        report = msgspec.json.decode(reports["report.json"], type=Report)
        folders = [path.name for path in top.iterdir()]
        summary = msgspec.convert(scrubbed, Summary)
        text = card.render(summary, report, runs, rows, folders, options.licence, altered)
        (top / "README.md").write_text(text, encoding="utf-8")
        made = BundleManifest(manifest.FORMAT, version("longplay"), series.name, runs, manifest.hashes(top))
        (top / manifest.NAME).write_bytes(as_json(made))
    return made
