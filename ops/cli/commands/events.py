"""Print a run's events, one JSON object a line."""

import sys
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from typer import Option

from longplay.ops.cli.options import Nats, RunOrFile
from longplay.ops.cli.output import complain
from longplay.ops.run.sources import sources
from longplay.replay.folding import live
from longplay.schemas.envelope import Event
from longplay.schemas.errors import unknown
from longplay.schemas.events import KINDS, Lane


@dataclass
class _Printer:
    """Writes the events of some kinds and of one lane, with a separator between two."""

    kinds: list[str]
    lane: Lane | None
    separator: bytes
    has_printed: bool = False

    def write(self, event: Event) -> None:
        if self.lane in (None, event.lane) and any(fnmatchcase(event.kind, kind) for kind in self.kinds):
            if self.has_printed:
                sys.stdout.buffer.write(self.separator)
            sys.stdout.buffer.write(event.line())
            self.has_printed = True


async def events(
    run: RunOrFile,
    kind: Annotated[
        list[str] | None, Option(help="Only this kind, or these: tool.called, 'model.*'.")
    ] = None,
    lane: Annotated[Literal["story", "feed"] | None, Option(help="`story` leaves the samples out.")] = None,
    follow: Annotated[bool, Option("--follow", "-f", help="Go on until the run ends.")] = False,
    ignored: Annotated[
        bool, Option("--ignored", help="Also repeats, and what fenced-out processes wrote.")
    ] = False,
    nats: Nats = None,
    as_json: Annotated[bool, Option("--json", help="Print them as one list.")] = False,
) -> None:
    opening, separator, closing = (b"[", b",", b"]\n") if as_json else (b"", b"", b"")
    out, printer = sys.stdout.buffer, _Printer(kind or ["*"], lane, separator)
    async with sources(nats) as known:
        source = await known.find(run)
        out.write(opening)
        if ignored:
            raw = live(source, None, lambda: known.abandoned(source)) if follow else source.raw_batches(lane)
            async for batch in raw:
                for event in batch:
                    printer.write(event)
                out.flush()
        else:
            await known.read(source, lane, printer.write, out.flush if follow else None)
    out.write(closing)
    for pattern in printer.kinds:
        if not printer.has_printed and not any(fnmatchcase(name, pattern) for name in KINDS):
            complain(unknown("kind", pattern, KINDS))
