"""Print a run's events, one JSON object a line."""

import sys
from typing import Annotated, Literal

from typer import Option

from longplay.ops.cli.options import Nats, RunOrFile
from longplay.ops.run.events import event_batches
from longplay.ops.run.sources import Sources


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
    out, has_printed = sys.stdout.buffer, False
    async with Sources(nats) as known:
        source = await known.find(run)
        out.write(opening)
        async for batch in event_batches(known, source, kind or (), lane, follow, ignored):
            for event in batch:
                out.write(separator + event.line() if has_printed else event.line())
                has_printed = True
            out.flush()
    out.write(closing)
