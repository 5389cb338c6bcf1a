"""`longplay overlay`: a run's feed, the game's window and a display, brought together."""

import contextlib
import os
import sys
from pathlib import Path

from longplay.broker.log import Log
from longplay.consumers.catalog import is_running
from longplay.consumers.overlay import window
from longplay.consumers.overlay.run_feed import RunFeed, playing
from longplay.ops.config.home import Home
from longplay.ops.process import roles
from longplay.producers.backends.desktop import window_location
from longplay.producers.backends.desktop.display import Display
from longplay.projections.overlay import Feed
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import UsageError

_PATIENCE_SECONDS = 600  # For a broker that is away. The panel is grey meanwhile.


async def overlay(home: Home, run: str | None, display: str | None) -> None:
    with contextlib.ExitStack() as stack:
        screen = stack.enter_context(_connect(display)) if display else None
        async with home.connect(_PATIENCE_SECONDS) as log:
            run = await _require_live(log, run) if run else await _await_live(home, log)
            presenter: window.Presenter | None = None

            def present(feed: Feed) -> None:
                nonlocal presenter
                if presenter is None and feed.phase not in (
                    "starting",
                    "restoring",
                ):  # The game has a window.
                    presenter = _presenter(stack, _game_folder(home, feed.run), display, screen)
                if presenter:
                    presenter.present(feed)

            last = await window.show(RunFeed(log, run), present)
    _say(f"Run {run} has ended: {last.ending if last else 'unknown'}.")


def _presenter(
    stack: contextlib.ExitStack, folder: Path, display: str | None, screen: window.WindowSystem | None
) -> window.Presenter:
    game = window_location.read(folder)
    if not (name := display or (game.display if game else _own_display())):
        raise UsageError(
            "The game has no window on a display of this machine, and DISPLAY is not set. "
            "Start the run with --display :0, or give --display here for the panel alone."
        )
    screen = screen or stack.enter_context(_connect(name))
    if game and _plain(game.display) == _plain(name):
        _say(f"Showing the overlay on {name}.")
        return window.Presenter(
            screen, stack.enter_context(contextlib.closing(window_location.Tracker(folder))).locate
        )
    _say(f"The game has no window on {name}, so the panel is shown alone.")
    return window.Presenter(screen, None)


def _own_display() -> str | None:
    return Display(None, (0, 0)).name if sys.platform == "win32" else os.environ.get("DISPLAY")


def _connect(display: str) -> contextlib.AbstractContextManager[window.WindowSystem]:
    if sys.platform == "win32":
        from longplay.consumers.overlay import win32

        Display(display, (0, 0))  # Refuses the name of an X display.
        return contextlib.closing(win32.Win32WindowSystem())
    from longplay.consumers.overlay import x11

    return x11.connect(display)


async def _require_live(log: Log, run: str) -> str:
    await roles.definition(log, check_run_id(run))
    if not await is_running(log, run):
        raise UsageError(
            f"Run {run} is not being played. `longplay replay {run} -p overlay` prints its last feed."
        )
    return run


async def _await_live(home: Home, log: Log) -> str:
    """The newest run whose game is on this machine, or else the newest."""
    async with contextlib.aclosing(playing(log)) as lists:
        if not (runs := await anext(lists)):
            _say("Waiting for a run to start.")
        while not runs:
            runs = await anext(lists)
    return next((run for run in runs if _game_folder(home, run).is_dir()), runs[0])


def _game_folder(home: Home, run: str) -> Path:
    return home.run_folder(run) / "game"


def _plain(display: str) -> str:
    """`:0`, `:0.0` and `unix:0` are one display."""
    return display.removeprefix("unix").removesuffix(".0")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
