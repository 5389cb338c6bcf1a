"""Play one run, and print its scorecard."""

from typing import Annotated

from typer import Option

from longplay.ops.cli import options
from longplay.ops.cli.playing import print_outcome, terminal
from longplay.ops.config import settings
from longplay.ops.run import playing


async def run(
    game: options.GameName,
    model: Annotated[
        str | None,
        Option(
            "--model",
            "-m",
            help="PROVIDER:NAME, agent:COMMAND, person:NAME, rerun:RUN, or baseline:script, idle or random.",
        ),
    ] = None,
    agent: options.AgentName = None,
    agent_model: options.AgentModel = None,
    scenario: options.Scenario = None,
    seed: options.Seed = None,
    run_id: options.RunId = None,
    game_seconds: options.GameSeconds = None,
    max_turns: options.MaxTurns = None,
    max_cost: options.MaxCost = None,
    context_tokens: options.ContextTokens = None,
    request_timeout: options.RequestTimeout = None,
    base_url: options.BaseUrl = None,
    price: options.Price = None,
    vision: options.Vision = None,
    reasoning_effort: options.Effort = None,
    temperature: options.Temperature = None,
    max_output_tokens: options.MaxOutputTokens = None,
    fallback: Annotated[
        str | None, Option(metavar="MODEL", help="Asked only when the model's retries fail.")
    ] = None,
    prompt: options.Prompt = None,
    guide_image: options.GuideImages = None,
    rule: options.RuleValues = None,
    view: options.ViewName = None,
    real_time: options.RealTime = None,
    plan_mode: options.PlanMode = None,
    interview: Annotated[bool | None, Option(help="Ask the model about the run, once it is scored.")] = None,
    odds: options.Odds = None,
    game_option: options.GameOptions = None,
    config: options.Config = None,
    display: options.DisplayName = None,
    host: options.HostName = None,
    quiet: options.Quiet = False,
    nats: options.Nats = None,
    as_json: options.Json = False,
) -> None:
    chosen = settings.load(config, settings.flags_from(locals()))
    caller = terminal(nats, quiet)
    print_outcome(await playing.run(caller, game, chosen, run_id), caller.home, as_json, quiet)
