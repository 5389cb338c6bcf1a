"""Each shipped game on the two-machine set-up: `longplay host`, signed in as the user `host`."""

import contextlib
import json
import sys

import pytest

from longplay.ops.config.plugins import built_in_games
from longplay.producers.backends.desktop.display import Display
from stand_ins.pvz import StandIn
from stand_ins.stronghold.installed import Installed
from support.cli import Cli, wait_for
from support.contract import WARSIM_STAND_IN
from support.faults import start_broker, url_of

UNDER_WINE = {"winemine"}  # tests/e2e/windows/test_under_wine.py hosts it in the same way.
NEED_A_ROM = {"gb2048", "pokemon-red"}  # They accept no stand-in, and are hosted as efp is.
NAMES = sorted(set(built_in_games()) - UNDER_WINE - NEED_A_ROM)
OWN_KINDS = {"atari": {"emulator.started", "controls.held", "frame.shown"}, "stronghold": {"game.noted"}}


def stand_in_options(name, folder, stack):
    """The [game] table for a game that cannot be had here."""
    if name == "stronghold":
        return Installed(folder, stack.enter_context(contextlib.closing(Display(None, (1920, 1080))))).options
    if name == "pvz":
        pvz = stack.enter_context(contextlib.closing(StandIn(folder)))
        pvz.reset(1, speed=3)
        return pvz.options()
    if name == "warsim":
        (files := folder / "files").mkdir()
        (files / "stand_in.py").write_text(WARSIM_STAND_IN)
        return {"command": [sys.executable, "-IS", "stand_in.py"], "files": str(files)}
    return {}


@pytest.mark.heavy
@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_game_is_played_through_the_host_user(cli, tmp_path, name):
    start_broker(cli)
    url = url_of(cli, "host")
    with contextlib.ExitStack() as stack:
        machine = stack.enter_context(contextlib.closing(Cli(tmp_path / "machine", LONGPLAY_NATS_URL=url)))
        options = stand_in_options(name, machine.folder, stack)
        lines = [f"{key} = {json.dumps(value)}" for key, value in options.items()]
        (machine.folder / "host.toml").write_text("\n".join(["[game]", *lines]))
        host = machine.start("host", name, "--config", "host.toml")
        wait_for(lambda: "is waiting" in host.err.read_text() or host.poll())
        player = {"warsim": "baseline:idle", "efp": "baseline:random"}.get(name, "baseline:script")

        card = cli.json("run", name, "--host", name, "--model", player, "--max-turns", 4, "--run-id", "run")

        assert (card["valid"], card["restores"]) == (True, 0), host.err.read_text()
    kinds = {event["kind"] for event in cli.events("run") if event["role"] == "host"}
    assert kinds >= {"game.opened", "input.sent", "tool.finished"} | OWN_KINDS.get(name, set())
