"""Show a run's panel and last click over the game. The model never sees them. It ends with the run."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from longplay.broker.log import Log
from longplay.consumers.catalog import is_running
from longplay.consumers.overlay import window
from longplay.consumers.overlay.run_feed import RunFeed, playing
from longplay.ops.cli.options import Nats
from longplay.ops.cli.output import say
from longplay.ops.config.home import Home
from longplay.ops.process import roles, signals
from longplay.producers.backends.desktop import window_location
from longplay.producers.backends.desktop.display import Display
from longplay.projections.overlay import Feed
from longplay.schemas.errors import UsageError

if sys.platform == "win32":
    from longplay.consumers.overlay import win32
elif sys.platform == "linux":
    from longplay.consumers.overlay import x11

_PATIENCE_SECONDS = 600  # For a broker that is away. The panel is grey meanwhile.
_PHASES_WITHOUT_WINDOW = ("starting", "restoring")


async def overlay(
    run: Annotated[
        str | None, Argument(metavar="[RUN]", help="Default: the newest live run, or the next.")
    ] = None,
    display: Annotated[str | None, Option(help="An X display, such as :0. Default: the game's.")] = None,
    nats: Nats = None,
) -> None:
    if sys.platform not in ("linux", "win32"):
        raise UsageError("The overlay needs X or Windows. Use the page /overlay of `longplay serve`.")
    await signals.until_terminated(_show(Home(nats), run, display))


async def _show(home: Home, run: str | None, display: str | None) -> None:
    presenter: window.Presenter | None = None

    def present(feed: Feed) -> None:
        nonlocal presenter
        if presenter is None and feed.phase not in _PHASES_WITHOUT_WINDOW:
            presenter = _presenter(stack, _game_folder(home, feed.run), display, screen)
        if presenter:
            presenter.present(feed)

    with contextlib.ExitStack() as stack:
        screen = stack.enter_context(_connect(display)) if display else None
        async with home.connect(_PATIENCE_SECONDS) as log:
            run = await _require_live(log, run) if run else await _await_live(home, log)
            last = await window.show(RunFeed(log, run), present)
    say(f"Run {run} has ended: {last.ending if last else 'unknown'}.")


def _presenter(
    stack: contextlib.ExitStack, folder: Path, display: str | None, screen: window.WindowSystem | None
) -> window.Presenter:
    """What draws over the game's window, or draws the panel alone if that is on another display."""
    game = window_location.read(folder)
    name = display or (game.display if game else _own_display())
    if not name:
        raise UsageError(
            "The game has no window on a display of this machine, and DISPLAY is not set. "
            "Start the run with --display :0, or give --display here for the panel alone."
        )
    screen = screen or stack.enter_context(_connect(name))
    if not (game and _short_name(game.display) == _short_name(name)):
        say(f"The game has no window on {name}, so the panel is shown alone.")
        return window.Presenter(screen, None)
    say(f"Showing the overlay on {name}.")
    tracker = stack.enter_context(contextlib.closing(window_location.Tracker(folder)))
    return window.Presenter(screen, tracker.locate)


def _own_display() -> str | None:
    return Display(None, (0, 0)).name if sys.platform == "win32" else os.environ.get("DISPLAY")


def _connect(display: str) -> contextlib.AbstractContextManager[window.WindowSystem]:
    if sys.platform == "win32":
        Display(display, (0, 0))  # Refuses the name of an X display.
        return contextlib.closing(win32.Win32WindowSystem())
    if sys.platform == "linux":
        return x11.connect(display)
    raise AssertionError("`overlay` has refused every other system.")


async def _require_live(log: Log, run: str) -> str:
    await roles.definition(log, run)
    if not await is_running(log, run):
        raise UsageError(
            f"Run {run} is not being played. `longplay replay {run} -p overlay` prints its last feed."
        )
    return run


async def _await_live(home: Home, log: Log) -> str:
    """Waits for a live run: the newest whose game is on this machine, or else the newest."""
    async with contextlib.aclosing(playing(log)) as lists:
        runs = await anext(lists)
        if not runs:
            say("Waiting for a run to start.")
        while not runs:
            runs = await anext(lists)
    return next((run for run in runs if _game_folder(home, run).is_dir()), runs[0])


def _game_folder(home: Home, run: str) -> Path:
    return home.run_folder(run) / "game"


def _short_name(display: str) -> str:
    """The one name of a display: `:0` for `:0.0` and `unix:0` too."""
    return display.removeprefix("unix").removesuffix(".0")
