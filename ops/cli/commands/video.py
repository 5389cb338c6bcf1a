"""Render a run as an MP4, from its log. A game in an emulator is played again, with its sound."""

import dataclasses
from pathlib import Path
from typing import Annotated

from rich import progress
from rich.console import Console
from typer import Option

from longplay.consumers.video.render import Options
from longplay.ops.cli.options import GameOptions, Json, Nats, OtherGame, RunOrFile
from longplay.ops.cli.output import print_result
from longplay.ops.config.settings import parse_assignments
from longplay.ops.process.signals import until_terminated
from longplay.ops.run.sources import Sources
from longplay.ops.run.verify import game_finder
from longplay.replay.video import render_run
from longplay.schemas.errors import UsageError

_ANY_LATER_TURN = 10**18


async def video(
    run: RunOrFile,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.mp4", help="Default: RUN.mp4.")
    ] = None,
    turns: Annotated[str | None, Option(metavar="A-B", help="Only these turns: 3-5, 3- or 3.")] = None,
    unedited: Annotated[bool, Option("--unedited", help="Show all of it at real speed.")] = False,
    width: Annotated[int, Option(metavar="PIXELS", help="The video is 16:9.")] = 1920,
    game: OtherGame = None,
    game_option: GameOptions = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    options = Options(None if turns is None else _range_of(turns), unedited, width)
    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    bar = progress.Progress("Rendering", *columns, console=Console(stderr=True), refresh_per_second=4)
    task = bar.add_task("")

    def show(done: float, total: float) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()  # Only now, so that a refusal is the only line.

    async with Sources(nats) as known:
        source = await known.find(run)
        output = output or Path(f"{source.run}.mp4")
        options = dataclasses.replace(options, running=not await known.abandoned(source))
        find_game = game_finder(known.home, source, game, parse_assignments(game_option or []))
        try:
            rendering = render_run(
                source, output, options, find_game, show, must_replay=bool(game or game_option)
            )
            made = await until_terminated(rendering)
        finally:
            if bar.live.is_started:
                bar.stop()
    if made is None:
        raise KeyboardInterrupt
    what = "video with sound" if made.sound else "video"
    words = f"Wrote {made.seconds:,.0f} s of {what}, in {made.chapters} chapters, to {output}."
    print_result({"run": source.run, "file": output, **dataclasses.asdict(made)}, words, as_json)


def _range_of(turns: str) -> tuple[int, int]:
    first, dash, last = turns.partition("-")
    try:
        if dash:
            return int(first), int(last or _ANY_LATER_TURN)
        return int(first), int(first)
    except ValueError:
        raise UsageError(f"--turns {turns!r} is not a range of turns. Write 3-5, 3- or 3.") from None
