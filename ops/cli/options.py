"""The arguments and options that several commands take, and the decorator for an async subcommand."""

import functools
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Annotated, Any, ParamSpec

from typer import Argument, Option

from longplay.schemas.game import View

P = ParamSpec("P")

Nats = Annotated[
    str | None,
    Option("--nats", metavar="URL", help="A NATS server. Default: LONGPLAY_NATS_URL, else the home's own."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
AlwaysJson = Annotated[bool, Option("--json", hidden=True)]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress.")]
QueueFile = Annotated[Path, Argument(metavar="FILE.toml", help="The queue's file: models, games and caps.")]

# Runs.
Run = Annotated[str, Argument(metavar="RUN", help="A run's id.")]
RunOrFile = Annotated[str, Argument(metavar="RUN", help="A run's id, or an export file.")]
RunsOrAll = Annotated[
    list[str] | None, Argument(metavar="[RUN]...", help="Run ids or export files. Default: every run.")
]
RunId = Annotated[str | None, Option(help="Default: the game and the time.")]
Patterns = Annotated[
    list[str] | None, Option(metavar="PATTERN", help="Only these. It may hold * and repeat.")
]
Formula = Annotated[
    str | None,
    Option("--score", metavar="SUM|FILE.toml", help="Score again from the logged stats: 'gold + 10*men'."),
]
WinRule = Annotated[str | None, Option("--win", metavar="CONDITION", help="Judge wins again: 'gold >= 100'.")]
Milestones = Annotated[
    list[str] | None,
    Option(
        "--milestone", metavar="'NAME: CONDITION'", help="Find when this first held: 'rich: gold >= 100'."
    ),
]

# Scrubbing.
Hide = Annotated[list[str] | None, Option(metavar="TEXT", help="Replace this too. It may repeat.")]
Keep = Annotated[
    list[str] | None, Option(metavar="TEXT", help="What holds this is not private. It may repeat.")
]
Redact = Annotated[bool, Option("--redact", help="Replace secrets, rather than stop at one.")]

# The game.
GameName = Annotated[
    str, Argument(metavar="GAME", help="A name from `longplay games`, gym:ENV_ID, PROFILE.toml or FILE.py.")
]
OtherGame = Annotated[str | None, Option(help="The game's name or file, for a run from another home.")]
GameOptions = Annotated[
    list[str] | None, Option(metavar="KEY=VALUE", help="One of the game's own settings, as in [game].")
]
DisplayName = Annotated[
    str | None, Option(help="An X display, such as :0. Default: a hidden one of its own.")
]
HostName = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="A waiting `longplay host`, or `local`. Default: the one named as the game, if online.",
    ),
]

# A new run, whoever plays.
Config = Annotated[Path | None, Option(metavar="FILE.toml", help="Settings. Flags win over it.")]
Scenario = Annotated[str | None, Option(help="`longplay games` lists them.")]
Seed = Annotated[str | None, Option(help="The game's seed.")]
GameSeconds = Annotated[float | None, Option(help="The budget, on the game's clock.")]
MaxTurns = Annotated[int | None, Option(help="End after this many turns.")]
Prompt = Annotated[str | None, Option(metavar="NAME[@V]", help="From `longplay prompts`.")]
GuideImages = Annotated[list[str] | None, Option(metavar="FILE", help="A picture to add to the guide.")]
ViewName = Annotated[
    View | None, Option(help="What the player gets: only the screen, also its state, or all.")
]
RealTime = Annotated[bool | None, Option(help="Let the game run while the player thinks.")]
PlanMode = Annotated[bool | None, Option(help="Let the player hand plans to an executor.")]
Odds = Annotated[str | None, Option(metavar="FILE", help="From `longplay odds fit`.")]

# The model and the rules.
BaseUrl = Annotated[str | None, Option(metavar="URL", help="The model's server.")]
Price = Annotated[
    str | None, Option(metavar="IN,OUT", help="IN,OUT[,CACHE_READ[,CACHE_WRITE]], in USD a million tokens.")
]
Vision = Annotated[bool | None, Option(help="Whether the model is sent screenshots. Default: yes.")]
Effort = Annotated[str | None, Option(help="As the provider names it.")]
Temperature = Annotated[float | None, Option(help="Default: the provider's.")]
MaxOutputTokens = Annotated[int | None, Option(help="For one reply.")]
ContextTokens = Annotated[int | None, Option(help="No request is larger.")]
MaxCost = Annotated[float | None, Option(metavar="USD", help="Make no request once this much is spent.")]
RequestTimeout = Annotated[float | None, Option(metavar="S", help="For one whole request, silent or not.")]
AgentName = Annotated[str | None, Option(metavar="NAME", help="An outside agent's name in results.")]
AgentModel = Annotated[
    str | None, Option(metavar="PROVIDER:NAME", help="An outside agent's model, whose requests are metered.")
]
RuleValues = Annotated[
    list[str] | None, Option(metavar="KEY=VALUE", help="Any rule of `longplay manual settings`.")
]


def blocking(command: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, None]:
    """Turns an async command into one that Typer can call."""

    @functools.wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        import asyncio  # `longplay --help` imports this module, and must stay quick.

        try:
            asyncio.run(command(*args, **kwargs))
        except asyncio.CancelledError:  # By a second Ctrl-C.
            raise KeyboardInterrupt from None

    return run
