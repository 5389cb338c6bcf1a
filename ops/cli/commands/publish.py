"""Commands that publish a series."""

import re
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from longplay.ops.cli.options import Json, Nats, blocking, until_terminated
from longplay.schemas.errors import UsageError

app = Typer()
bundles = Typer(help="Check or upload a folder from `longplay publish`.")
app.add_typer(bundles, name="bundle")

_Bundle = Annotated[Path, Argument(metavar="DIR", help="A folder from `longplay publish`.")]


@app.command()
@blocking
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
    hide: Annotated[list[str] | None, Option(metavar="TEXT", help="Replace this too. It may repeat.")] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="TEXT", help="What holds this is not private. It may repeat.")
    ] = None,
    redact: Annotated[bool, Option("--redact", help="Replace secrets, rather than stop at one.")] = False,
    unfinished: Annotated[
        bool, Option("--unfinished", help="Allow a series with runs left to play.")
    ] = False,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Write a series as a bundle to give away. It has tables, logs, images, videos, a report and a card."""
    from longplay.consumers.video import render
    from longplay.ops import publishing
    from longplay.ops.cli import output as display
    from longplay.replay.publishing import bundle
    from longplay.replay.publishing.scrubber import Private

    if any(len(text.strip()) < 3 for text in (hide or []) + (keep or [])):
        raise UsageError("--hide and --keep would match almost anywhere. Give each at least 3 characters.")
    if licence is not None and not re.fullmatch(r"[a-z0-9][a-z0-9.+-]{0,63}", licence):
        raise UsageError(f"{licence!r} is not a licence's id. Write it in lower case, as in cc-by-4.0.")
    asked = Private(hide=tuple(hide or ()), keep=tuple(keep or ()), redact=redact)
    folder = output or Path(series)
    video = render.Options(width=width) if videos else None
    options = bundle.Options(video, licence, lambda step: print(step, file=sys.stderr))
    made = await until_terminated(publishing.publish(nats, series, folder, asked, options, unfinished))
    if made is None:
        raise KeyboardInterrupt
    if as_json:
        display.print_json(
            {"folder": folder, "files": len(made.files), "bytes": made.size, "runs": made.runs}
        )
        return
    print(f"Wrote {len(made.runs)} runs to {folder}: {len(made.files)} files, {_megabytes(made.size)}.")
    print(
        f"Scrubbed {sum(run.scrubbed_events for run in made.runs):,} events. Look at the pictures yourself."
    )
    for run in made.runs:
        if not run.verified:
            print(f"Run {run.run} does not verify, and the card says so. See `longplay verify {run.run}`.")


@bundles.command()
def check(folder: _Bundle, as_json: Json = False) -> None:
    """Check every file of a bundle against its manifest."""
    from longplay.ops.cli import output as display
    from longplay.replay.publishing import manifest

    found = manifest.check(folder)
    if as_json:
        display.print_json(found)
    elif found.ok:
        print(f"All {found.files} files of {folder} match its manifest.")
    found.require(folder)


@bundles.command()
def upload(
    folder: _Bundle,
    repo: Annotated[str, Argument(metavar="OWNER/NAME", help="A dataset on the Hugging Face Hub.")],
    public: Annotated[bool, Option("--public", help="Anyone may see it. Default: private.")] = False,
    confirm: Annotated[bool, Option("--confirm", help="Really upload. Default: a dry run.")] = False,
    as_json: Json = False,
) -> None:
    """Upload a bundle to Hugging Face. A dry run unless confirmed."""
    from longplay.ops.cli import output as display
    from longplay.replay.publishing import hub

    done = hub.upload(folder, repo, public, confirm)
    what = f"{done.files} files, {_megabytes(done.bytes)}, to the {'public' if public else 'private'} dataset"
    if as_json:
        display.print_json(done)
    elif done.url:
        print(f"Uploaded {what} {done.url}")
    else:
        print(f"A dry run: nothing was sent. Add --confirm to upload {what} {repo}.")


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
