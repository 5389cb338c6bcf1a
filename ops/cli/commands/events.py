"""Print a run's events, one JSON object a line."""

import sys
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from typer import Option

from longplay.ops.cli.options import Nats, RunOrFile
from longplay.ops.cli.output import complain
from longplay.ops.run.sources import Sources
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.errors import unknown
from longplay.schemas.events import KINDS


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
    out, epochs, has_printed = sys.stdout.buffer, EpochFilter(), False
    async with Sources(nats) as known:
        source = await known.find(run)
        out.write(opening)
        async for batch in known.raw_batches(source, lane, follow):
            for event in batch if ignored else filter(epochs.admits, batch):
                is_named = not kind or any(fnmatchcase(event.kind, pattern) for pattern in kind)
                if is_named and lane in (None, event.lane):
                    out.write(separator + event.line() if has_printed else event.line())
                    has_printed = True
            out.flush()
    out.write(closing)
    for pattern in kind or ():
        if not has_printed and not any(fnmatchcase(name, pattern) for name in KINDS):
            complain(unknown("kind", pattern, KINDS))
