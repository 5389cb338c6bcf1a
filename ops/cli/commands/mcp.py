"""Serve a game to an MCP client, which plays one run.

It speaks over stdio, or over streamable HTTP with --port. An unfinished --run-id goes on.
"""

import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from longplay.ops.cli import options
from longplay.ops.outside import mcp_relay
from longplay.schemas.errors import UsageError

if TYPE_CHECKING:
    from longplay.ops.outside.opening import Opening

_MAIN = "from longplay.ops.cli import main; main()"


async def mcp(
    game: options.GameName,
    agent: Annotated[str, Option(metavar="NAME", help="The agent's name in results.")],
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="Serve HTTP. 0 picks a free one.")
    ] = None,
    listen: Annotated[
        str | None, Option(metavar="ADDRESS", help="0.0.0.0 lets in other machines that have the token.")
    ] = None,
    model: Annotated[
        str | None, Option("--model", "-m", help="The agent's model: a label, or PROVIDER:NAME to meter it.")
    ] = None,
    scenario: options.Scenario = None,
    seed: options.Seed = None,
    run_id: Annotated[str | None, Option(help="Default over stdio: this command's unfinished run.")] = None,
    fork: Annotated[str | None, Option(metavar="RUN", help="Branch from this run or export.")] = None,
    turn: Annotated[int | None, Option(metavar="N", help="The turn to branch from.")] = None,
    game_seconds: options.GameSeconds = None,
    max_turns: options.MaxTurns = None,
    max_cost: options.MaxCost = None,
    base_url: options.BaseUrl = None,
    price: options.Price = None,
    vision: options.Vision = None,
    prompt: options.Prompt = None,
    guide_image: options.GuideImages = None,
    rule: options.RuleValues = None,
    view: options.ViewName = None,
    real_time: options.RealTime = None,
    plan_mode: options.PlanMode = None,
    odds: options.Odds = None,
    game_option: options.GameOptions = None,
    config: options.Config = None,
    display: options.DisplayName = None,
    host: options.HostName = None,
    quiet: options.Quiet = False,
    nats: options.Nats = None,
    as_json: options.Json = False,
    relayed: Annotated[bool, Option("--relayed", hidden=True)] = False,
) -> None:
    given = dict(locals())
    if port is None and listen:
        raise UsageError("--listen is for HTTP. Add --port N.")
    if port is None and not relayed:
        raise Exit(
            await mcp_relay.relay([sys.executable, "-P", "-c", _MAIN, "mcp", "--relayed", *sys.argv[2:]])
        )

    # Not above: the relay must start quickly, and needs none of these.
    from longplay.ops.cli.playing import print_outcome, terminal
    from longplay.ops.outside import mcp_port, mcp_stdio

    caller = terminal(nats, quiet)
    if port is None:
        card = await mcp_stdio.play(caller, _opening(given))
    else:
        card = await mcp_port.play(caller, _opening(given), listen or "127.0.0.1", port)
    if card:
        print_outcome(card, caller.home, as_json, quiet)


def _opening(given: dict[str, Any]) -> "Opening":
    from longplay.ops.config import settings
    from longplay.ops.outside.opening import Opening

    named = (given[name] for name in ("config", "run_id", "fork", "turn"))
    return Opening(given["game"], given["agent"], settings.flags_from(given), *named)
