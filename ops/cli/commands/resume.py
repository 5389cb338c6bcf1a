"""Go on with a run that was stopped, failed or was killed."""

from typing import Annotated

from typer import Option

from longplay.ops.cli import options
from longplay.ops.cli.playing import print_outcome, terminal
from longplay.ops.config.settings import parse_assignments
from longplay.ops.run import playing
from longplay.ops.run.resume import ResumeOverrides


async def resume(
    run: options.Run,
    max_cost: options.MaxCost = None,
    request_timeout: options.RequestTimeout = None,
    context_tokens: options.ContextTokens = None,
    max_output_tokens: options.MaxOutputTokens = None,
    no_vision: Annotated[bool, Option("--no-vision", help="Send no more screenshots.")] = False,
    host: Annotated[str | None, Option(metavar="NAME", help="Another waiting host, or `local`.")] = None,
    game: options.OtherGame = None,
    game_option: options.GameOptions = None,
    reason: Annotated[str, Option(help="Why, for the log and the scorecard.")] = "",
    display: options.DisplayName = None,
    quiet: options.Quiet = False,
    nats: options.Nats = None,
    as_json: options.Json = False,
) -> None:
    caller = terminal(nats, quiet)
    overrides = ResumeOverrides(request_timeout, context_tokens, max_output_tokens, no_vision)
    card = await playing.resume(
        caller,
        run,
        max_cost=max_cost,
        overrides=overrides,
        host=host,
        game=game,
        game_options=parse_assignments(game_option or []),
        display=display,
        reason=reason,
    )
    print_outcome(card, caller.home, as_json, quiet)
