"""Run one role of a started run alone. ROLE is agent, host, watchdog or tables."""

import math
from typing import Annotated

from typer import Argument

from longplay.ops.cli.options import Nats, Run
from longplay.ops.config.home import Home
from longplay.ops.process import roles, signals
from longplay.schemas.errors import LongplayError


async def role(name: Annotated[roles.Role, Argument(metavar="ROLE")], run: Run, nats: Nats = None) -> None:
    home = Home(nats)
    async with home.connect(math.inf) as log:
        if await signals.until_terminated(roles.perform(name, home, log, run)) == roles.GAME_LOST:
            raise LongplayError("The game was lost. Start this role again to restore it.")
