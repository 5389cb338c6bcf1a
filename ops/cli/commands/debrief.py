"""Print a run's report, research, playbook and interview. Ask for what is still missing."""

from typing import Annotated

from msgspec.structs import asdict
from typer import Option

from longplay.ops.cli.options import Json, MaxCost, Nats, RequestTimeout, Run
from longplay.ops.cli.output import print_result, printable
from longplay.ops.config.home import Home
from longplay.ops.run.debrief import debrief_on_request
from longplay.producers.agent.model_caller import Limits


async def debrief(
    run: Run,
    interview: Annotated[bool, Option("--interview", help="Hold one, if there was none.")] = False,
    max_cost: MaxCost = None,
    request_timeout: RequestTimeout = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    home = Home(nats)
    async with home.connect() as log:
        told = await debrief_on_request(home, log, run, Limits(max_cost, request_timeout), interview)
    sections = [f"{name.upper()}\n{printable(text)}" for name, text in asdict(told).items() if text]
    print_result(told, "\n\n".join(sections), as_json)
