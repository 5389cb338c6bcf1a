"""Commands that play."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option, Typer

from longplay.ops.cli.options import (
    Display,
    GameName,
    GameOptions,
    Json,
    MaxCost,
    Nats,
    Run,
    RunOrFile,
    blocking,
)

if TYPE_CHECKING:
    from longplay.ops.config.home import Home
    from longplay.projections.scorecard import Scorecard
    from longplay.schemas.events import RunStarted

app = Typer()
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress.")]
RunId = Annotated[str | None, Option(help="Default: the game and the time.")]
ContextTokens = Annotated[int | None, Option(help="No request is larger.")]
MaxOutputTokens = Annotated[int | None, Option(help="For one reply.")]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="The model's server.")]
Price = Annotated[
    str | None,
    Option(metavar="IN,OUT", help="IN,OUT[,CACHE_READ[,CACHE_WRITE]], in USD a million tokens."),
]
RequestTimeout = Annotated[float | None, Option(metavar="S", help="For one whole request, silent or not.")]
Vision = Annotated[bool | None, Option(help="Whether the model is sent screenshots. Default: yes.")]
Effort = Annotated[str | None, Option(help="As the provider names it.")]
Assignments = Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="Any rule of docs/settings.md.")]
OtherGame = Annotated[str | None, Option(help="The game's name or file, for a run from another home.")]
HostName = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="A waiting `longplay host`, or `local`. Default: the one named as the game, if online.",
    ),
]


@app.command()
@blocking
async def run(
    game: GameName,
    model: Annotated[
        str | None,
        Option("--model", "-m", help="PROVIDER:NAME, baseline:script, baseline:idle or person:NAME."),
    ] = None,
    scenario: Annotated[str | None, Option(help="`longplay games` lists them.")] = None,
    seed: Annotated[str | None, Option(help="The game's seed.")] = None,
    run_id: RunId = None,
    game_seconds: Annotated[float | None, Option(help="The budget, on the game's clock.")] = None,
    max_turns: Annotated[int | None, Option(help="End after this many replies.")] = None,
    max_cost: MaxCost = None,
    context_tokens: ContextTokens = None,
    request_timeout: RequestTimeout = None,
    base_url: BaseUrl = None,
    price: Price = None,
    vision: Vision = None,
    reasoning_effort: Effort = None,
    temperature: Annotated[float | None, Option(help="Default: the provider's.")] = None,
    max_output_tokens: MaxOutputTokens = None,
    fallback: Annotated[
        str | None, Option(metavar="MODEL", help="Asked only when the model's retries fail.")
    ] = None,
    prompt: Annotated[str | None, Option(metavar="NAME[@V]", help="From `longplay prompts`.")] = None,
    guide_image: Annotated[
        list[str] | None, Option(metavar="FILE", help="A picture to add to the guide.")
    ] = None,
    rule: Assignments = None,
    real_time: Annotated[bool | None, Option(help="Let the game run while the model thinks.")] = None,
    plan_mode: Annotated[bool | None, Option(help="Let the model hand plans to an executor.")] = None,
    interview: Annotated[bool | None, Option(help="Ask the model about the run, once it is scored.")] = None,
    odds: Annotated[str | None, Option(metavar="FILE", help="From `longplay odds fit`.")] = None,
    game_option: GameOptions = None,
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="Settings. Flags win over it.")] = None,
    display: Display = None,
    host: HostName = None,
    quiet: Quiet = False,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Play one run, and print its scorecard."""
    from longplay.ops.config import settings
    from longplay.ops.config.home import Home
    from longplay.ops.run import start as playing

    flags = {
        "model": model,
        "scenario": scenario,
        "seed": int(seed)
        if seed and seed.isdecimal() and len(seed) < 20 and str(int(seed)) == seed
        else seed,
        "game_seconds": game_seconds,
        "max_turns": max_turns,
        "max_cost": max_cost,
        "context_tokens": context_tokens,
        "request_timeout": request_timeout,
        "base_url": base_url,
        "price": price,
        "vision": vision,
        "reasoning_effort": reasoning_effort,
        "temperature": temperature,
        "max_output_tokens": max_output_tokens,
        "fallback": fallback,
        "prompt": prompt,
        "guide_images": guide_image,
        "rules": settings.parse_assignments(rule or []),
        "real_time": real_time,
        "plan_mode": plan_mode,
        "interview": interview,
        "odds": odds,
        "game": settings.parse_assignments(game_option or []),
        "display": display,
        "host": host,
    }
    home, chosen = Home(nats), settings.load(config, flags)
    async with home.connect(math.inf) as log:
        prepared = await playing.prepare(log, game, chosen)
        _warn_of_no_cap(prepared.start)
        with playing.interruptions() as interrupted:
            card = await playing.start_run(home, log, prepared, run_id, interrupted, quiet)
    _report(card, home, as_json, quiet)


@app.command()
@blocking
async def resume(
    run: Run,
    max_cost: MaxCost = None,
    request_timeout: RequestTimeout = None,
    context_tokens: ContextTokens = None,
    max_output_tokens: MaxOutputTokens = None,
    no_vision: Annotated[bool, Option("--no-vision", help="Send no more screenshots.")] = False,
    host: Annotated[str | None, Option(metavar="NAME", help="Another waiting host, or `local`.")] = None,
    game: OtherGame = None,
    reason: Annotated[str, Option(help="Why, for the log and the scorecard.")] = "",
    display: Display = None,
    quiet: Quiet = False,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Go on with a run that was stopped, failed or was killed."""
    from longplay.ops.config.home import Home
    from longplay.ops.config.launch import LaunchConfig
    from longplay.ops.run import resume as resuming
    from longplay.ops.run import start as playing
    from longplay.ops.run.overrides import ResumeOverrides

    home, recipe = Home(nats), LaunchConfig(game) if game else None
    async with home.connect(math.inf) as log:
        with playing.interruptions() as interrupted:
            card = await resuming.resume_run(
                home,
                log,
                run,
                interrupted,
                quiet,
                max_cost=max_cost,
                mend=ResumeOverrides(request_timeout, context_tokens, max_output_tokens, no_vision),
                host=host,
                recipe=recipe,
                display=display,
                reason=reason,
            )
    _report(card, home, as_json, quiet)


@app.command()
@blocking
async def fork(
    run: RunOrFile,
    turn: Annotated[int, Option(help="Branch from the checkpoint at or before this turn.")],
    model: Annotated[str | None, Option("--model", "-m", help="Default: the parent's.")] = None,
    prompt: Annotated[str | None, Option(metavar="NAME[@V]", help="Default: the parent's.")] = None,
    run_id: RunId = None,
    max_turns: Annotated[int | None, Option(help="End after this turn.")] = None,
    max_cost: MaxCost = None,
    context_tokens: ContextTokens = None,
    base_url: BaseUrl = None,
    price: Price = None,
    vision: Vision = None,
    reasoning_effort: Effort = None,
    rule: Assignments = None,
    game: OtherGame = None,
    display: Display = None,
    host: HostName = None,
    quiet: Quiet = False,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Play on from a past turn, under another model or prompt. The game and context are the parent's."""
    from longplay.ops.config import settings
    from longplay.ops.run import fork as forking
    from longplay.ops.run import start as playing
    from longplay.ops.run.sources import sources

    flags = {
        "model": model,
        "prompt": prompt,
        "max_turns": max_turns,
        "max_cost": max_cost,
        "context_tokens": context_tokens,
        "base_url": base_url,
        "price": price,
        "vision": vision,
        "reasoning_effort": reasoning_effort,
        "rules": settings.parse_assignments(rule or []),
        "display": display,
        "host": host,
    }
    async with sources(nats) as found, found.home.connect(math.inf) as log:
        home, parent = found.home, await found.find(run)
        prepared = await forking.prepare_fork(home, log, parent, turn, flags, game=game)
        if (begins := prepared.start.parent) and begins.turn != turn:
            print(f"The last checkpoint before turn {turn} is that of turn {begins.turn}.", file=sys.stderr)
        _warn_of_no_cap(prepared.start)
        with playing.interruptions() as interrupted:
            card = await playing.start_run(home, log, prepared, run_id, interrupted, quiet)
    _report(card, home, as_json, quiet)


def _warn_of_no_cap(start: "RunStarted") -> None:
    from longplay.ops.cli import output

    if start.rules.run.max_cost is None:
        output.warn_of_no_cap("This run", [start])


def _report(card: "Scorecard", home: "Home", as_json: bool, quiet: bool) -> None:
    from longplay.ops.cli import output
    from longplay.projections.formatting import resumption

    if not quiet:
        print(file=sys.stderr)
    output.print_json(card) if as_json else output.print_scorecard(card)
    sys.stdout.flush()
    failed = card.outcome in ("stopped", "infrastructure")
    if not quiet:
        print(f"\nThe log is in {'the broker' if home.url else home.folder}. See more with:", file=sys.stderr)
        for hint in (
            f"context {card.run} --turn 1",
            f"events {card.run}",
            f"sql \"FROM turns WHERE run = '{card.run}'\"",
        ):
            print(f"  longplay {hint}", file=sys.stderr)
    if failed:
        print(f"longplay: {card.ending}: {card.detail} {resumption(card).advice}", file=sys.stderr)
        raise Exit(1)
