"""Write a series as a bundle to give away. It has tables, logs, images, videos, a report and a card."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from longplay.consumers.video import render
from longplay.ops.cli.options import Hide, Json, Keep, Nats, Redact
from longplay.ops.cli.output import megabytes, print_json, say
from longplay.ops.process.signals import until_terminated
from longplay.ops.run import privacy
from longplay.ops.series import publishing
from longplay.replay.publishing import bundle
from longplay.schemas.errors import UsageError


async def publish(
    series: Annotated[str, Argument(metavar="SERIES", help="A series' name.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="A new folder. Default: SERIES.")
    ] = None,
    licence: Annotated[
        str | None, Option("--license", metavar="ID", help="For the card, such as cc-by-4.0.")
    ] = None,
    videos: Annotated[bool, Option(help="Render a video of each run.")] = True,
    width: Annotated[int, Option(metavar="PIXELS", help="Of the videos.")] = 1280,
    hide: Hide = None,
    keep: Keep = None,
    redact: Redact = False,
    unfinished: Annotated[
        bool, Option("--unfinished", help="Allow a series with runs left to play.")
    ] = False,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    private = privacy.as_asked(hide or (), keep or (), redact)
    if licence is not None and not re.fullmatch(r"[a-z0-9][a-z0-9.+-]{0,63}", licence):
        raise UsageError(f"{licence!r} is not a licence's id. Write it in lower case, as in cc-by-4.0.")
    folder = output or Path(series)
    options = bundle.BundleOptions(render.Options(width=width) if videos else None, licence, say)
    made = await until_terminated(publishing.publish(nats, series, folder, private, options, unfinished))
    if made is None:
        raise KeyboardInterrupt
    if as_json:
        print_json({"folder": folder, "files": len(made.files), "bytes": made.size, "runs": made.runs})
        return
    scrubbed = sum(run.scrubbed_events for run in made.runs)
    print(f"Wrote {len(made.runs)} runs to {folder}: {len(made.files)} files, {megabytes(made.size)}.")
    print(f"Scrubbed {scrubbed:,} events. Look at the pictures yourself.")
    for run in made.runs:
        if not run.verified:
            print(f"Run {run.run} does not verify, and the card says so. See `longplay verify {run.run}`.")
