"""The command that renders a run's video."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from longplay.ops.cli.options import Json, Nats, RunOrFile, blocking, until_terminated
from longplay.schemas.errors import UsageError

app = Typer()


@app.command()
@blocking
async def video(
    run: RunOrFile,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.mp4", help="Default: RUN.mp4.")
    ] = None,
    turns: Annotated[str | None, Option(metavar="A-B", help="Only these turns: 3-5, 3- or 3.")] = None,
    unedited: Annotated[bool, Option("--unedited", help="Show all of it at real speed.")] = False,
    width: Annotated[int, Option(metavar="PIXELS", help="The video is 16:9.")] = 1920,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Render a run as an MP4, from its log alone."""
    import dataclasses

    from rich import progress
    from rich.console import Console

    from longplay.consumers.video.render import Options, render
    from longplay.ops.cli import output as display
    from longplay.ops.run.sources import sources

    options = Options(None if turns is None else _turns(turns), unedited, width)
    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    bar = progress.Progress("Rendering", *columns, console=Console(stderr=True), refresh_per_second=4)
    task = bar.add_task("")

    def show(done: float, total: float) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()  # Only now, so that a refusal is the only line.

    async with sources(nats) as known:
        source = await known.find(run)
        output = output or Path(f"{source.run}.mp4")
        options = dataclasses.replace(options, running=not await known.abandoned(source))
        try:
            made = await until_terminated(render(source, output, options, show))
        finally:
            if bar.live.is_started:
                bar.stop()
    if made is None:
        raise KeyboardInterrupt
    if as_json:
        display.print_json({"run": source.run, "file": str(output), **dataclasses.asdict(made)})
    else:
        print(f"Wrote {made.seconds:,.0f} s of video, in {made.chapters} chapters, to {output}.")


def _turns(text: str) -> tuple[int, int]:
    first, dash, last = text.partition("-")
    try:
        return int(first), int(last) if last else 10**18 if dash else int(first)
    except ValueError:
        raise UsageError(f"--turns {text!r} is not a range of turns. Write 3-5, 3- or 3.") from None
