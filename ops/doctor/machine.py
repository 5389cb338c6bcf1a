"""The doctor's checks of this machine: what it has and what it lacks."""

import os
import sys
from contextlib import closing, redirect_stdout
from importlib.metadata import version
from typing import Literal

from msgspec import Struct

from longplay.broker.store import losses
from longplay.broker.system.children import find_program
from longplay.ops.config import plugins
from longplay.ops.config.home import Home
from longplay.ops.outside.program import sandbox
from longplay.producers import milestones
from longplay.producers.backends.desktop.linux import xwayland
from longplay.producers.backends.desktop.linux.display import Display
from longplay.producers.models.registry import PROVIDERS
from longplay.producers.watchdogs.watchdog import store_problem
from longplay.schemas.errors import LongplayError
from longplay.schemas.game import Scenario


class InstalledGame(Struct):
    """A game, and whether it can be played here."""

    name: str
    title: str
    tried: str
    ready: bool = False
    build: str | None = None
    scenarios: list[str] = []
    problem: str | None = None
    cautions: list[str] = []


class Check(Struct):
    """One line of the doctor's. Only what every run needs can be `missing`; the rest gets a `note`."""

    name: str
    state: Literal["ok", "note", "missing"]
    detail: str


def installed_games() -> list[InstalledGame]:
    found = []
    for name in plugins.game_names():
        entry = InstalledGame(name, name, "unknown")
        try:
            game = plugins.find_game(name)
            entry.title, entry.tried = game.title, game.tried
            spec = game.describe()
        except LongplayError as error:
            entry.problem = str(error)
        else:
            entry.ready, entry.build, entry.scenarios = True, spec.build, [one.name for one in spec.scenarios]
            entry.cautions = list(spec.cautions)
        found.append(entry)
    return found


def scenarios_of(reference: str) -> list[Scenario]:
    """The scenarios of a game, with their milestones. Most games need not be installed."""
    game = plugins.configured_game(reference, {})
    return list(milestones.in_play(game, game.list_scenarios()))


async def examine(home: Home) -> list[Check]:
    python = ".".join(map(str, sys.version_info[:3]))
    checks = [Check("longplay", "ok", f"{version('longplay')} on Python {python}, at home in {home.folder}")]
    checks += await _broker(home)
    if sys.platform == "linux":
        lack = "Needed for games in a window, unless you give --display. Get it: sudo apt-get install xvfb"
        path = find_program("Xvfb")
        checks.append(Check("Xvfb", "ok" if path else "note", path or lack))
        if name := os.environ.get("DISPLAY"):
            checks.append(display_check(name))
    checks.append(sandbox_check())
    for game in installed_games():
        checks.append(Check(game.name, "ok" if game.ready else "note", game.build or game.problem or ""))
        checks += [Check(game.name, "note", caution) for caution in game.cautions]
    for provider, service in PROVIDERS.items():
        if variable := service.key_variable:
            found = bool(os.environ.get(variable))
            detail = f"{variable} is set." if found else f"Set {variable} to play with {provider}:NAME."
            checks.append(Check(provider, "ok" if found else "note", detail))
    if home.stop_file.exists():
        checks.append(Check("input", "missing", "It is blocked here. Run `longplay block --release`."))
    return checks


def display_check(name: str) -> Check:
    """Whether the user's own X display would hold back Longplay's input to a game there."""
    try:
        # python-xlib prints its warnings, which would spoil --json.
        with redirect_stdout(sys.stderr), closing(Display(name, (0, 0)).connect()) as connection:
            if not xwayland.serves(connection):
                return Check("display", "ok", f"{name} is an X server that needs no permission for input.")
            asks = xwayland.needs_permission(connection)
    except LongplayError as error:
        return Check("display", "note", str(error))
    if asks is False:
        words = "takes input without asking."
    else:
        words = (
            f"{'holds' if asks else 'may hold'} input to a game until you allow remote interaction. "
            "For unattended runs there, log in to an X11 session."
        )
    unseen = "Longplay cannot see Wayland's own windows, so keep them off the game."
    return Check("display", "note", f"{name} is Xwayland, which {words} {unseen}")


def sandbox_check() -> Check:
    if obstacle := sandbox.obstacle():
        return Check("sandbox", "note", f"An agent that Longplay starts could read the saves. {obstacle}")
    return Check("sandbox", "ok", "bubblewrap confines an agent that Longplay starts.")


async def _broker(home: Home) -> list[Check]:
    try:
        async with home.connect(patience=5) as log:
            used, limit = await log.usage()
            problem = await store_problem(log, home.free_disk)
            server = log.server_version
    except LongplayError as error:
        return [Check("nats-server", "missing", str(error))]
    if problem:
        store = Check("store", "missing", problem)
    elif limit is None:
        words = "It tells no limit, so a run cannot stop before it is full. Set the account's max_file."
        store = Check("store", "note", words)
    else:
        store = Check("store", "ok", f"{used / 2**20:,.0f} of {limit / 2**20:,.0f} MB used")
    if server.startswith("2.9.") and home.url:
        server += ". Unless it is a home's, a power cut can lose its last 2 minutes; 2.10 and later sync."
    damage = [Check("damage", "note", notice) for notice in losses.notices(home.broker)]
    return [Check("nats-server", "ok", server), store, *damage]
