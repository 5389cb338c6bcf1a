"""What is private on this machine, and so is scrubbed from all that is made to be given away."""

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
from longplay.replay.publishing import logs
from longplay.replay.publishing.scrubber import Private
from longplay.schemas.errors import UsageError

_SHORTEST_SECRET = 12  # Variables such as TOKENIZERS_PARALLELISM hold words that any log may have.


def as_asked(hide: Sequence[str], keep: Sequence[str], redact: bool) -> Private:
    """What the user wants hidden or kept. Raises UsageError."""
    if any(len(text.strip()) < 3 for text in (*hide, *keep)):
        raise UsageError("--hide and --keep would match almost anywhere. Give each at least 3 characters.")
    return Private(hide=tuple(hide), keep=tuple(keep), redact=redact)


async def what_is_private(home: Home, runs: Sequence[Source], asked: Private) -> Private:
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
