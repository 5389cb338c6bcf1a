"""Showing an author what a game's file reads from the running game."""

import contextlib
import io
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from longplay.ops.cli.output import complain, print_json, print_table
from longplay.producers.backends.consolefile.game import ConsoleFileGame
from longplay.producers.backends.consolefile.preview import Preview
from longplay.producers.backends.fields.checking import record_members
from longplay.producers.backends.tomlgame.clock_session import TomlClockSession
from longplay.producers.backends.tomlgame.game import TomlGame
from longplay.producers.backends.tomlgame.session import TomlSession
from longplay.producers.contract.suite import scenario_of
from longplay.producers.game import Game, Launch, UnreadableError
from longplay.schemas import expressions
from longplay.schemas.errors import LongplayError, UsageError

_PERIOD_SECONDS = 0.25
_MENU_SECONDS = 1  # A game's first frame seldom holds its menu.
_WIDTH = 100
_MARK = "longplay game fields"  # In each picture, which tells it from a user's own.
_OUTLINE = "#ff00ff"
_CLEAR = "\x1b[H\x1b[J"

Watched = TomlSession | Preview


@contextlib.contextmanager
def switched_on(
    game: ConsoleFileGame, scenario: str | None, start: bool, presses: Sequence[str]
) -> Iterator[Preview]:
    """Yields a console after the presses. Like `connected`, it does so after a failed start too."""
    with (
        contextlib.closing(Preview(game, scenario_of(game.describe(), scenario))) as preview,
        _after(preview.start if start else lambda: preview.run_for(_MENU_SECONDS)),
    ):
        preview.press(presses)
        yield preview


@contextlib.contextmanager
def connected(game: Game, scenario: str | None, display: str | None, start: bool) -> Iterator[TomlSession]:
    """Yields a session of the game. It does so after a failed start too, when the author most needs one."""
    if not isinstance(game, TomlGame):
        raise UsageError(f"{game.name} has no [fields]. Give a desktop or console game's TOML file.")
    chosen = scenario_of(game.describe(), scenario)
    with (
        tempfile.TemporaryDirectory(prefix="longplay-fields-", ignore_cleanup_errors=True) as folder,
        contextlib.closing(game.connect(Launch(chosen, chosen.seed, Path(folder), display))) as session,
    ):

        def begin() -> None:
            if start:
                session.start()
            if start and isinstance(session, TomlClockSession):
                session.set_paused(False)

        with _after(begin):
            yield session


@contextlib.contextmanager
def _after(start: Callable[[], None]) -> Iterator[None]:
    """A block that follows the start. If that failed, the error is shown first, and raised afterwards."""
    failure = None
    try:
        start()
    except LongplayError as error:
        failure = error
        complain(error)
    yield
    if failure:
        raise LongplayError("The game did not start as its file says. Correct the error above.")


def watch(session: Watched, asked: Sequence[str], picture: Path | None, once: bool, as_json: bool) -> None:
    """Prints the values of the expressions `asked`, or of all fields, until Ctrl-C."""
    names, members = [*session.definition.fields, *session.given], record_members(session.definition)
    for text in asked:
        expressions.check(text, names, members)
    if picture:
        _check_picture(picture)
    if picture and isinstance(session, TomlSession):
        session.wait_until_drawn()
        time.sleep(_MENU_SECONDS)
    shown: dict[str, str] = {}
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            values, problems = _look(session, asked or list(session.definition.fields))
            if picture:
                _save_picture(session, picture, must=once)
            if as_json:
                print_json({"values": values, "unknown": problems})
                return
            rows = {text: _short(value) for text, value in values.items()}
            rows |= {text: f"unknown: {problem}" for text, problem in problems.items()}
            if rows != shown:
                _print_changes(rows, shown, redraw=sys.stdout.isatty() and not once)
            if once:
                return
            shown = rows
            time.sleep(_PERIOD_SECONDS)
            if isinstance(session, Preview):
                session.run_for(_PERIOD_SECONDS)


def _print_changes(rows: dict[str, str], shown: dict[str, str], redraw: bool) -> None:
    """Draws the whole table again, as suits a terminal, or else prints a line for each change."""
    if redraw:
        print(_CLEAR, end="")
    print_table((), [(text, value) for text, value in rows.items() if redraw or shown.get(text) != value])
    sys.stdout.flush()


def _check_picture(path: Path) -> None:
    if path.suffix.lower() != ".png":
        raise UsageError(f"{path} is not a PNG's name. End it with .png.")
    if path.exists() and path.stat().st_size and _MARK.encode() not in path.read_bytes():
        raise UsageError(f"{path} exists and was not made by this command. Name another, or delete it.")


def _save_picture(session: Watched, path: Path, must: bool) -> None:
    """Saves a screenshot. Unless it `must`, it leaves the last one if the window cannot be read just now."""
    from PIL.ImageDraw import Draw  # They are slow to import, and `game new` loads this module too.
    from PIL.PngImagePlugin import PngInfo

    mark, data = PngInfo(), io.BytesIO()
    mark.add_text("Software", _MARK)
    try:
        image = session.capture().copy()
        regions = list(session.regions.values()) if isinstance(session, TomlSession) else []
        for left, top, right, bottom in regions:
            Draw(image).rectangle((left - 1, top - 1, right + 1, bottom + 1), outline=_OUTLINE)
        image.save(data, "PNG", compress_level=1, pnginfo=mark)
        path.write_bytes(data.getvalue())  # In one go, since Ctrl-C may come at any time.
    except UnreadableError:
        if must:
            raise


def _look(session: Watched, texts: Sequence[str]) -> tuple[dict[str, Any], dict[str, str]]:
    """Each value, and why those that are None are so."""
    if isinstance(session, TomlSession):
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
