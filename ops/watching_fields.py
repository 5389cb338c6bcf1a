"""Showing an author what a game's file reads from the running game."""

import contextlib
import io
import json
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from PIL.PngImagePlugin import PngInfo

from longplay.ops.cli.output import print_json, print_table
from longplay.producers.backends.tomlgame import expressions
from longplay.producers.backends.tomlgame.game import TomlGame
from longplay.producers.backends.tomlgame.session import TomlClockSession, TomlSession
from longplay.producers.backends.tomlgame.validation.proof import record_members
from longplay.producers.contract.suite import scenario_of
from longplay.producers.game import Game, Launch, UnreadableError
from longplay.schemas.errors import LongplayError, UsageError

_PERIOD_SECONDS = 0.25
_MENU_SECONDS = 1  # A game's first frame seldom holds its menu.
_WIDTH = 100
_MARK = "longplay game fields"  # In each picture, which tells it from a user's own.
_CLEAR = "\x1b[H\x1b[J"


@contextlib.contextmanager
def connected(game: Game, scenario: str | None, display: str | None, start: bool) -> Iterator[TomlSession]:
    """A failed start is reported and the game is shown anyway, since that is when the author must look."""
    if not isinstance(game, TomlGame):
        raise UsageError(f"{game.name} has no [fields]. Give a desktop game's TOML file.")
    chosen = scenario_of(game.describe(), scenario)
    with (
        tempfile.TemporaryDirectory(prefix="longplay-fields-", ignore_cleanup_errors=True) as folder,
        contextlib.closing(game.connect(Launch(chosen, chosen.seed, Path(folder), display))) as session,
    ):
        failure = None
        try:
            if start:
                session.start()
            if start and isinstance(session, TomlClockSession):
                session.set_paused(False)
        except LongplayError as error:
            failure = error
            print(f"longplay: {error}", file=sys.stderr)
        yield session
        if failure:
            raise LongplayError("The game did not start as its file says. Correct the step above.")


def watch(
    session: TomlSession, asked: Sequence[str], picture: Path | None, once: bool, as_json: bool
) -> None:
    """On a terminal, a table that is drawn again. In a pipe, a line for each change."""
    for text in asked:
        expressions.check(
            text, [*session.definition.fields, *session.given], record_members(session.definition)
        )
    if picture and picture.suffix.lower() != ".png":
        raise UsageError(f"{picture} is not a PNG's name. End it with .png.")
    if picture and picture.exists() and picture.stat().st_size and _MARK.encode() not in picture.read_bytes():
        raise UsageError(f"{picture} exists and was not made by this command. Name another, or delete it.")
    if picture:
        session.wait_until_drawn()
        time.sleep(_MENU_SECONDS)
    shown: dict[str, str] = {}
    marked = PngInfo()
    marked.add_text("Software", _MARK)
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            values, problems = _look(session, asked or list(session.definition.fields))
            if picture:
                with contextlib.suppress(*(() if once else (UnreadableError,))):
                    session.capture().save(data := io.BytesIO(), "PNG", compress_level=1, pnginfo=marked)
                    picture.write_bytes(data.getvalue())  # In one go, since Ctrl-C may come at any time.
            if as_json:
                return print_json({"values": values, "unknown": problems})
            rows = {
                text: f"unknown: {problems[text]}" if text in problems else _short(value)
                for text, value in values.items()
            }
            is_redrawn = sys.stdout.isatty() and not once
            if rows != shown:
                print(_CLEAR * is_redrawn, end="")
                print_table(
                    (), [row for row in rows.items() if is_redrawn or row not in shown.items()], header=False
                )
                sys.stdout.flush()
            if once:
                return None
            shown = rows
            time.sleep(_PERIOD_SECONDS)
    return None


def _look(session: TomlSession, texts: Sequence[str]) -> tuple[dict[str, Any], dict[str, str]]:
    """Each value, and why those that are None are so."""
    session.process.check_running()
    scope, values, problems = session.fields(), dict.fromkeys(texts), {}
    for text in texts:
        try:
            values[text] = expressions.evaluate(text, scope)
        except (expressions.UnknownError, LongplayError) as error:
            problems[text] = str(error)
    return values, problems


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=list)
    return text if len(text) <= _WIDTH else f"{text[:_WIDTH]}..."
