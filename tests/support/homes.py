"""The stored home of format 1, for tests that need real runs and have no time to play them."""

import os
import shutil

from support.cli import ROOT

HOMES = ROOT / "tests" / "stored" / "homes"


def unpack(cli, name="format-1"):
    """Makes it the home of `cli`."""
    shutil.unpack_archive(HOMES / f"{name}.tar.xz", cli.folder)
    cli.env["PATH"] = f"{HOMES}{os.pathsep}{cli.env['PATH']}"  # For its model, `command:scanning-client`.
    return cli


def cards(cli):
    return {card["run"]: card for card in cli.json("runs")}
