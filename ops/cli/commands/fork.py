"""Play on from a past turn, under another model or prompt. The game and context are the parent's."""

import math
from typing import Annotated

from typer import Option

from longplay.ops.cli import options, playing
from longplay.ops.cli.output import say
from longplay.ops.config import settings
from longplay.ops.run.fork import prepare_fork
from longplay.ops.run.sources import Sources


async def fork(
    run: options.RunOrFile,
    turn: Annotated[int, Option(help="Branch from the checkpoint at or before this turn.")],
    model: Annotated[str | None, Option("--model", "-m", help="Default: the parent's.")] = None,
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
    display: options.DisplayName = None,
    host: options.HostName = None,
    quiet: options.Quiet = False,
    nats: options.Nats = None,
    as_json: options.Json = False,
) -> None:
    flags = settings.flags_from(locals())
    async with Sources(nats) as known, known.home.connect(math.inf) as log:
        home, parent = known.home, await known.find(run)
        if not game:
            playing.enter_folder_of(home, parent.run)
        prepared = await prepare_fork(home, log, parent, turn, flags, game=game)
        branch = prepared.start.parent
        if branch and branch.turn != turn:
            say(f"The last checkpoint before turn {turn} is that of turn {branch.turn}.")
        card = await playing.play(home, log, prepared, run_id, quiet)
    playing.print_outcome(card, home, as_json, quiet)
