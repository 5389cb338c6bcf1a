"""Exporting a run, as both the command line and the Python API do."""

from dataclasses import dataclass
from pathlib import Path

from longplay.ops.run.sources import Sources
from longplay.replay.export import check_replaceable, write
from longplay.replay.slim import Slim


@dataclass(frozen=True)
class Exported:
    """A file that was written, with its run and the number of its events."""

    run: str
    file: Path
    events: int


async def export_run(known: Sources, reference: str, output: Path | None, slim: bool) -> Exported:
    """Writes a run to one file. A `slim` one has no footage."""
    source = await known.find(reference)
    output = output or Path(f"{source.run}.longplay")
    if slim:
        source = Slim(source)
    await check_replaceable(output, source)
    manifest = await write(source, output)
    return Exported(source.run, output, manifest.events)
