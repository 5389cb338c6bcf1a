"""Play the queue's runs on this machine, one at a time. Ctrl-C or SIGTERM hands the run back."""

import logging
import math
import socket
from typing import Annotated

from typer import Option

from longplay.ops.cli.options import Nats, QueueFile
from longplay.ops.config.home import Home
from longplay.ops.process.signals import interruptions
from longplay.ops.queue import config
from longplay.ops.queue.worker import Worker
from longplay.schemas.errors import UsageError
from longplay.schemas.text import one_line


async def worker(
    file: QueueFile,
    name: Annotated[str | None, Option(help="For the list. Default: this machine's name.")] = None,
    patience: Annotated[
        float, Option(metavar="S", help="How long another worker may be silent before it loses its run.")
    ] = 30,
    until_idle: Annotated[bool, Option("--until-idle", help="Exit when there is nothing to play.")] = False,
    nats: Nats = None,
) -> None:
    if not 1 <= patience < math.inf:
        raise UsageError("--patience must be 1 second or more.")
    logging.getLogger("longplay").setLevel(logging.INFO)
    home, own_config = Home(nats), config.load(file)
    name = one_line(name or socket.gethostname())[:64]
    async with home.connect(math.inf) as log:
        with interruptions() as closing:
            await Worker(home, log, own_config, name, patience).work(closing, until_idle)
