"""The imports and hashes that most commands need, made once in the process that `forked` copies."""

import importlib

from longplay.ops.config import plugins
from longplay.producers import phrases

for name in ("run", "resume", "runs", "score", "events", "sql", "verify", "export", "import_", "report"):
    importlib.import_module(f"longplay.ops.cli.commands.{name}")
for name in ("longplay.consumers.tables.tables", "typer._adapters"):
    importlib.import_module(name)
phrases.digest(phrases.AGENT)
phrases.digest(phrases.of_game(plugins.find_game("trek")))
