"""Commands that play."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option, Typer

from longplay.ops.commands.common import (
    Display,
    GameName,
    GameOptions,
    Json,
    Nats,
    Run,
    blocking,
    until_terminated,
)

if TYPE_CHECKING:
    from longplay.ops.home import Home
    from longplay.projections.scorecard import Scorecard

app = Typer()
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress.")]
MaxCost = Annotated[float | None, Option(metavar="USD", help="Make no request once this much is spent.")]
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
        str | None, Option("--model", "-m", help="PROVIDER:NAME, baseline:script or baseline:idle.")
    ] = None,
    scenario: Annotated[str | None, Option(help="`longplay games` lists them.")] = None,
    seed: Annotated[str | None, Option(help="The game's seed.")] = None,
    run_id: Annotated[str | None, Option(help="Default: the game and the time.")] = None,
    game_seconds: Annotated[float | None, Option(help="The budget, on the game's clock.")] = None,
    max_turns: Annotated[int | None, Option(help="End after this many replies.")] = None,
    max_cost: MaxCost = None,
    context_tokens: Annotated[int | None, Option(help="No request is larger.")] = None,
    request_timeout: Annotated[float | None, Option(metavar="S", help="For one whole request.")] = None,
    base_url: Annotated[str | None, Option(metavar="URL", help="The model's server.")] = None,
    price: Annotated[
        str | None,
        Option(metavar="IN,OUT", help="IN,OUT[,CACHE_READ[,CACHE_WRITE]], in USD a million tokens."),
    ] = None,
    vision: Annotated[
        bool | None, Option(help="Whether the model is sent screenshots. Default: yes.")
    ] = None,
    reasoning_effort: Annotated[str | None, Option(help="As the provider names it.")] = None,
    temperature: Annotated[float | None, Option(help="Default: the provider's.")] = None,
    max_output_tokens: Annotated[int | None, Option(help="For one reply.")] = None,
    fallback: Annotated[
        str | None, Option(metavar="MODEL", help="Asked only when the model's retries fail.")
    ] = None,
    prompt: Annotated[str | None, Option(metavar="NAME[@V]", help="From `longplay prompts`.")] = None,
    guide_image: Annotated[
        list[str] | None, Option(metavar="FILE", help="A picture to add to the guide.")
    ] = None,
    rule: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Any rule of docs/settings.md.")
    ] = None,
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
    from longplay.ops import playing, settings
    from longplay.ops.home import Home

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
        with playing.interruptions() as interrupted:
            card = await playing.start_run(home, log, prepared, run_id, interrupted, quiet)
    _report(card, home, as_json, quiet)


@app.command()
@blocking
async def resume(
    run: Run,
    max_cost: MaxCost = None,
    host: Annotated[str | None, Option(metavar="NAME", help="Another waiting host, or `local`.")] = None,
    game: Annotated[str | None, Option(help="The game's name or file, for a run from another home.")] = None,
    reason: Annotated[str, Option(help="Why, for the log and the scorecard.")] = "",
    display: Display = None,
    quiet: Quiet = False,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Go on with a run that was stopped, failed or was killed."""
    from longplay.ops import playing
    from longplay.ops.home import Home
    from longplay.ops.launch import Recipe

    home, recipe = Home(nats), Recipe(game) if game else None
    async with home.connect(math.inf) as log:
        with playing.interruptions() as interrupted:
            card = await playing.resume_run(
                home,
                log,
                run,
                interrupted,
                quiet,
                max_cost=max_cost,
                host=host,
                recipe=recipe,
                display=display,
                reason=reason,
            )
    _report(card, home, as_json, quiet)


def _report(card: "Scorecard", home: "Home", as_json: bool, quiet: bool) -> None:
    from longplay.ops import display

    if not quiet:
        print(file=sys.stderr)
    display.print_json(card) if as_json else display.print_scorecard(card)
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
        print(f"longplay: {card.ending}: {card.detail} To go on: longplay resume {card.run}", file=sys.stderr)
        raise Exit(1)


@app.command()
@blocking
async def stop(
    run: Run,
    reason: Annotated[str, Option(help="For the log.")] = "Stopped by the operator.",
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Pause a run's game and end the run. It can be resumed."""
    from longplay.ops import display, playing
    from longplay.ops.home import Home

    async with Home(nats).connect() as log:
        end = await playing.stop_run(log, run, reason)
    display.print_json({"run": run, "ending": end.ending}) if as_json else print(
        f"Run {run} has ended: {end.ending}."
    )


@app.command()
@blocking
async def host(
    game: GameName,
    name: Annotated[str | None, Option(help="What `run --host` calls it. Default: the game's name.")] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Settings: its [game] and display.")
    ] = None,
    game_option: GameOptions = None,
    display: Display = None,
    nats: Nats = None,
) -> None:
    """Offer a game from this machine, and host each run of it. Dials out, and listens on nothing."""
    import logging

    from longplay.ops import hosting, settings
    from longplay.ops.home import Home
    from longplay.ops.launch import Recipe
    from longplay.producers.host.hands import describe

    logging.getLogger("longplay").setLevel(logging.INFO)
    chosen = settings.load(
        config, {"model": "none", "display": display, "game": settings.parse_assignments(game_option or [])}
    )
    recipe = Recipe(game, chosen.game, chosen.display)
    spec = describe(recipe.find())
    home = Home(nats)
    async with home.connect(math.inf) as log:
        await until_terminated(hosting.serve(home, log, name or spec.name, recipe, spec))


@app.command()
@blocking
async def role(
    name: Annotated[Literal["agent", "host", "watchdog", "tables"], Argument(metavar="ROLE")],
    run: Run,
    nats: Nats = None,
) -> None:
    """Run one role of a started run alone: agent, host, watchdog or tables."""

    from longplay.ops import roles
    from longplay.ops.home import Home
    from longplay.schemas.envelope import check_run_id
    from longplay.schemas.errors import LongplayError

    home = Home(nats)
    async with home.connect(math.inf) as log:
        if await until_terminated(roles.perform(name, home, log, check_run_id(run))):
            raise LongplayError("The game was lost. Start this role again to restore it.")


@app.command()
def block(release: Annotated[bool, Option("--release", help="Let input through again.")] = False) -> None:
    """Stop all input to games on this machine, at once. Needs no broker."""
    from longplay.ops.home import Home

    file = Home().stop_file
    if release:
        file.unlink(missing_ok=True)
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    print(
        "Input is let through." if release else "Input is blocked. Undo it with `longplay block --release`."
    )
