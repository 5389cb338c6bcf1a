"""Go on with a run that was stopped, failed or was killed."""

import math
from typing import Annotated

from typer import Option

from longplay.ops.cli import options, playing
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.display.progress import show_progress
from longplay.ops.process.signals import interruptions
from longplay.ops.run.resume import ResumeOverrides, resume_run


async def resume(
    run: options.Run,
    max_cost: options.MaxCost = None,
    request_timeout: options.RequestTimeout = None,
    context_tokens: options.ContextTokens = None,
    max_output_tokens: options.MaxOutputTokens = None,
    no_vision: Annotated[bool, Option("--no-vision", help="Send no more screenshots.")] = False,
    host: Annotated[str | None, Option(metavar="NAME", help="Another waiting host, or `local`.")] = None,
    game: options.OtherGame = None,
    reason: Annotated[str, Option(help="Why, for the log and the scorecard.")] = "",
    display: options.DisplayName = None,
    quiet: options.Quiet = False,
    nats: options.Nats = None,
    as_json: options.Json = False,
) -> None:
    home = Home(nats)
    async with home.connect(math.inf) as log:
        if not game:
            playing.enter_folder_of(home, run)
        with interruptions() as interrupted:
            card = await resume_run(
                home,
                log,
                run,
                interrupted,
                None if quiet else show_progress,
                max_cost=max_cost,
                overrides=ResumeOverrides(request_timeout, context_tokens, max_output_tokens, no_vision),
                host=host,
                launch=LaunchConfig(game) if game else None,
                display=display,
                reason=reason,
            )
    playing.print_outcome(card, home, as_json, quiet)
