"""Publishing a series: finding its runs, and what this machine knows to be private."""

import logging
import os
import socket
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from longplay.broker.connection import Address
from longplay.broker.source import Source
from longplay.ops.config.home import Home
from longplay.ops.config.secrets import secret_variables
from longplay.ops.run.sources import Sources
from longplay.ops.run.verify import game_finder
from longplay.ops.series import series_log
from longplay.replay.publishing import bundle, logs
from longplay.replay.publishing.manifest import BundleManifest
from longplay.replay.publishing.scrubber import Private, Scrubber
from longplay.schemas.errors import UsageError

_SHORTEST_SECRET = 12  # Variables such as TOKENIZERS_PARALLELISM hold words that any log may have.


async def publish(
    url: str | None, name: str, folder: Path, asked: Private, options: bundle.BundleOptions, unfinished: bool
) -> BundleManifest:
    """Writes a series to a new folder. `asked` holds what the user wants hidden or kept."""
    bundle.check_target(folder)
    async with Sources(url) as known:
        log = await known.log()
        series = await series_log.lookup(known.home, log, name)
        await series_log.SeriesLog(log, name).require_idle()
        if not (series.finished or unfinished):
            raise UsageError(f"The series {name} is {series.status}. Finish it, or add --unfinished.")
        runs = [await known.find(run.run) for run in series.runs]
        if not runs:
            raise UsageError(f"The series {name} has no runs yet. Play it with `longplay series`.")
        for source in runs:
            if not await known.abandoned(source):
                raise UsageError(
                    f"Run {source.run} is still running. Wait, or use `longplay stop {source.run}`."
                )
        scrubber = Scrubber(await _what_is_private(known.home, runs, asked))
        return await bundle.write(
            series, runs, scrubber, folder, options, lambda run: game_finder(known.home, run)
        )


async def _what_is_private(home: Home, runs: Sequence[Source], asked: Private) -> Private:
    """Adds this machine's secrets, folders and host names to what the user asked for."""
    address = home.server.address if home.server else Address(home.url or "")
    brokers, machine = [urlsplit(server) for server in address.servers], socket.gethostname()
    machines = {machine, machine.partition(".")[0], *(broker.hostname or "" for broker in brokers)}
    hosts, words, key_variables = await logs.survey(runs, machines)
    for word in sorted(words - {hidden.lower() for hidden in asked.hide}):
        logging.getLogger("longplay").warning(
            "The host name %r is also a word of these logs, so it is replaced only where it names a host.",
            word,
        )
    variables = secret_variables() | {name: os.environ.get(name, "") for name in key_variables}
    secrets = {}
    for name, value in variables.items():
        parts = value.split() if name == "LONGPLAY_NOTIFY" else [value.strip()]
        for part in parts:
            if not os.path.exists(part):  # noqa: PTH110 - Path.exists raises on a long key.
                secrets[part] = f"the value of {name}"
    for broker in brokers:
        secrets[unquote(broker.password or broker.username or "")] = "the broker's secret"
    folders = {home.folder: "$LONGPLAY_HOME", Path.home(): "~"}
    return replace(
        asked,
        secrets={value: what for value, what in secrets.items() if len(value) >= _SHORTEST_SECRET},
        folders={str(folder): name for folder, name in folders.items() if folder.name},
        hosts=frozenset(hosts),
        words=frozenset(words),
    )
