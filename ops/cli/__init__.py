"""The `longplay` command: its entry point, and how an error becomes a message and an exit code.

Each command is a file in `commands/`.
"""

import logging
import os
import sys
from typing import Annotated, Any

from typer import Abort, Exit, Option, Typer, TyperException
from typer.core import TyperCommand, TyperGroup

from longplay.ops.cli import commands
from longplay.ops.process.startup import collect_garbage_less
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.text import encodable

_INTERRUPTED = 130  # What Typer returns after Ctrl-C.


class _LazyGroup(TyperGroup):
    """A group that imports only the command that is called, and none for its own help."""

    def __init__(self, **settings: Any) -> None:
        settings["commands"] = dict.fromkeys(commands.NAMES)  # Typer looks there for a mistyped name.
        super().__init__(**settings)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return commands.load(cmd_name) if cmd_name in commands.NAMES else None

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        listed = [TyperCommand(name, help=commands.help_of(name)) for name in commands.NAMES]
        TyperGroup(commands=listed).format_commands(ctx, formatter)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # It is slow to import.

        print(f"longplay {version('longplay')}")
        raise Exit


def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Language models play real games for hours, unattended, with one log of everything."""


def _app() -> Typer:
    return Typer(
        cls=_LazyGroup,
        callback=_options,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


def _fail(message: str, code: int) -> int:
    print(f"longplay: {' '.join(message.split())}", file=sys.stderr)
    return code


def _run() -> int:
    """Runs the command in `sys.argv`, and returns its exit code."""
    for word in sys.argv[1:]:
        if encodable(word) != word:
            return _fail(f"The argument {word!a} is not UTF-8 text. Type it again.", 2)
    try:
        code = _app()(sys.argv[1:] or ["--help"], "longplay", standalone_mode=False)
        sys.stdout.flush()
    except TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "longplay")
        return _fail(f"{error.format_message()} See `{command} --help`.", error.exit_code)
    except LongplayError as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:  # As in `longplay events RUN | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        return _fail(f"{error}. Check that path, its permissions and the free space.", 1)
    except (Abort, KeyboardInterrupt):
        code = _INTERRUPTED
    if code == _INTERRUPTED:
        return _fail("Interrupted.", 1)
    return code or 0


def main() -> None:
    collect_garbage_less()
    logging.basicConfig(format="longplay: %(message)s")
    encoding = "utf-8" if sys.platform == "win32" else None  # There, a pipe would get the ANSI code page.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding=encoding, errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(_run())
