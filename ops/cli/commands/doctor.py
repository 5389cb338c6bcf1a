"""Say what is missing on this machine, or for a model."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from longplay.ops.cli import options
from longplay.ops.cli.output import print_json, print_table
from longplay.ops.config import settings
from longplay.ops.config.home import Home
from longplay.ops.doctor import machine, model_check


async def doctor(
    model: Annotated[
        str | None, Option("--model", "-m", help="Check this model instead, with two small requests.")
    ] = None,
    agent_model: options.AgentModel = None,
    base_url: options.BaseUrl = None,
    price: options.Price = None,
    vision: options.Vision = None,
    reasoning_effort: options.Effort = None,
    temperature: options.Temperature = None,
    max_output_tokens: options.MaxOutputTokens = None,
    context_tokens: options.ContextTokens = None,
    request_timeout: Annotated[
        float | None, Option(metavar="S", help="For each request. Default: 120.")
    ] = None,
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="Settings, for their models.")] = None,
    nats: options.Nats = None,
    as_json: options.Json = False,
) -> None:
    flags = settings.flags_from(locals())
    if config or flags:
        checks = await model_check.examine(settings.load(config, flags))
    else:
        checks = await machine.examine(Home(nats))
    if as_json:
        print_json(checks)
    else:
        rows = ((check.state, check.name, check.detail) for check in checks)
        print_table((), rows, width=1000)  # A line's fix comes after a quoted error.
    if any(check.state == "missing" for check in checks):
        raise Exit(1)
