'''The commands of `longplay`, each in a file of its name, which is imported only when it is called.

To add one, put its name in `NAMES` and write its file. For `longplay count`, that is `count.py`:

    """Count a run's events."""  # The file's docstring is the command's help.

    from longplay.ops.cli.options import Nats, RunOrFile
    from longplay.ops.run.sources import Sources


    async def count(run: RunOrFile, nats: Nats = None) -> None:  # Named as the file. It need not be async.
        async with Sources(nats) as known:
            source = await known.find(run)
            print(len([event async for event in source.events()]))

A command with subcommands is a `typer.Typer` in place of the function, as in `prompts.py`.
For a mistake, raise `UsageError` with the remedy: it is printed as one line, and the exit code is 2.
'''

import ast
import importlib
import inspect
import keyword
from importlib import resources
from typing import Any

from typer import Typer
from typer.main import get_command, get_group

from longplay.ops.cli.options import blocking

# In the order of `longplay --help`.
NAMES = (
    *("run", "resume", "fork", "mcp", "stop", "debrief", "intervene", "host", "role", "block"),
    *("runs", "score", "events", "context", "sql", "tables", "replay", "verify", "dataset"),
    *("serve", "overlay", "video", "notify", "monitoring"),
    *(
        "series",
        "report",
        "credit",
        "odds",
        "worker",
        "queue",
        "publish",
        "bundle",
        "export",
        "import",
        "archive",
    ),
    *("games", "doctor", "try-profile", "schema", "broker", "game", "prompts", "manual"),
)


def help_of(name: str) -> str | None:
    """A command's help, read without importing its file."""
    file = resources.files(__name__) / f"{_identifier(name)}.py"
    return ast.get_docstring(ast.parse(file.read_bytes()))


def load(name: str) -> Any:
    """Imports a command's file, and returns the command as Typer runs it."""
    module = importlib.import_module(f"{__name__}.{_identifier(name)}")
    command = getattr(module, _identifier(name))
    app = Typer(add_completion=False, rich_markup_mode=None)
    if isinstance(command, Typer):
        app.add_typer(command, name=name, help=module.__doc__)
        return get_group(app).commands[name]
    if inspect.iscoroutinefunction(command):
        command = blocking(command)
    context_settings = getattr(module, "CONTEXT_SETTINGS", None)
    app.command(name, help=module.__doc__, context_settings=context_settings)(command)
    return get_command(app)


def _identifier(name: str) -> str:
    """The name of a command's file and function: `try_profile` for try-profile, and `import_` for import."""
    return f"{name}_" if keyword.iskeyword(name) else name.replace("-", "_")
