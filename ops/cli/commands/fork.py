"""Play on from a past turn, under another model or prompt. The game and context are the parent's."""

from typing import Annotated

from typer import Option

from longplay.ops.cli import options
from longplay.ops.cli.playing import print_outcome, terminal
from longplay.ops.config import settings
from longplay.ops.run import playing


async def fork(
    run: options.RunOrFile,
    turn: Annotated[int, Option(help="Start where this turn did, or else at the last save before it.")],
    from_save: Annotated[
        bool, Option("--from-save", help="Start at that save, and make none of the parent's play again.")
    ] = False,
    model: Annotated[str | None, Option("--model", "-m", help="Default: the parent's.")] = None,
    agent: options.AgentName = None,
    agent_model: options.AgentModel = None,
    prompt: Annotated[str | None, Option(metavar="NAME[@V]", help="Default: the parent's.")] = None,
    run_id: options.RunId = None,
    max_turns: Annotated[int | None, Option(help="End after this turn.")] = None,
    max_cost: options.MaxCost = None,
    context_tokens: options.ContextTokens = None,
    base_url: options.BaseUrl = None,
    price: options.Price = None,
    vision: options.Vision = None,
    reasoning_effort: options.Effort = None,
    rule: options.RuleValues = None,
    game: options.OtherGame = None,
    game_option: options.GameOptions = None,
    display: options.DisplayName = None,
    host: options.HostName = None,
    quiet: options.Quiet = False,
    nats: options.Nats = None,
    as_json: options.Json = False,
) -> None:
    flags = settings.flags_from(locals())
    caller = terminal(nats, quiet)
    card = await playing.fork(caller, run, turn, flags, game, run_id, from_save)
    print_outcome(card, caller.home, as_json, quiet)
