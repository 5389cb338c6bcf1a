"""The `longplay` command."""

import os
import sys
from typing import Annotated

from typer import Abort, Exit, Option, Typer, TyperException

from longplay.ops.cli.commands import (
    author,
    host,
    look,
    machine,
    monitoring,
    notify,
    odds,
    operate,
    overlay,
    play,
    publish,
    queue,
    report,
    series,
    serve,
    store,
    video,
)
from longplay.ops.process.startup import spare_the_collector
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.text import encodable


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"longplay {version('longplay')}")
        raise Exit


def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Language models play real games for hours, unattended, with one log of everything."""


def _app() -> Typer:
    app = Typer(
        callback=_options, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    watching, experiments = (
        (serve, overlay, video, notify, monitoring),
        (series, report, odds, queue, publish),
    )
    for commands in (play, operate, host, look, *watching, *experiments, store, machine, author):
        app.add_typer(commands.app)
    app.add_typer(store.prompts, name="prompts")
    return app


def _fail(message: str, code: int) -> int:
    print(f"longplay: {' '.join(message.split())}", file=sys.stderr)
    return code


def _run() -> int:
    if odd := next((word for word in sys.argv[1:] if encodable(word) != word), None):
        return _fail(f"The argument {odd!a} is not UTF-8 text. Type it again.", 2)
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
        code = 130
    return _fail("Interrupted.", 1) if code == 130 else code or 0


def main() -> None:
    import logging

    spare_the_collector()
    logging.basicConfig(format="longplay: %(message)s")
    encoding = "utf-8" if sys.platform == "win32" else None  # There, a pipe would get the ANSI code page.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding=encoding, errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(_run())
