"""Commands that act on a run from outside."""

from typing import Annotated

from typer import Argument, Option, Typer

from longplay.ops.cli.commands.play import RequestTimeout
from longplay.ops.cli.options import (
    Json,
    MaxCost,
    Nats,
    Run,
    blocking,
)

app = Typer()


@app.command()
@blocking
async def stop(
    run: Run,
    reason: Annotated[str, Option(help="For the log.")] = "Stopped by the operator.",
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Pause a run's game and end the run. It can be resumed if its game can be restored.

    A run that has died already ends as killed.
    """
    from longplay.ops.cli import output
    from longplay.ops.config.home import Home
    from longplay.ops.run import stop as stopping

    async with Home(nats).connect() as log:
        end = await stopping.stop_run(log, run, reason)
    output.print_json({"run": run, "ending": end.ending}) if as_json else print(
        f"Run {run} has ended: {end.ending}."
    )


@app.command()
@blocking
async def debrief(
    run: Run,
    interview: Annotated[bool, Option("--interview", help="Hold one, if there was none.")] = False,
    max_cost: MaxCost = None,
    request_timeout: RequestTimeout = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Print a run's report, research, playbook and interview. Ask for what is still missing."""
    import msgspec

    from longplay.ops.cli import output
    from longplay.ops.config.home import Home
    from longplay.ops.run import debrief as debriefing
    from longplay.producers.agent.model_caller import Limits

    home = Home(nats)
    async with home.connect() as log:
        told = await debriefing.on_request(home, log, run, Limits(max_cost, request_timeout), interview)
    if as_json:
        return output.print_json(told)
    parts = msgspec.structs.asdict(told).items()
    return print("\n\n".join(f"{name.upper()}\n{output.plain(text)}" for name, text in parts if text))


@app.command()
@blocking
async def intervene(
    run: Run, reason: Annotated[str, Argument(help="What you did, and why.")], nats: Nats = None
) -> None:
    """Record that you touched a run, as by closing a dialog. Its scorecard will say so."""
    from longplay.ops.config.home import Home
    from longplay.ops.run import stop as stopping

    async with Home(nats).connect() as log:
        await stopping.note_intervention(log, run, reason)
