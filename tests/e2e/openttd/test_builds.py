"""Whole runs on each shipped build, and the way of a user who has another."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec import json
from msgspec.structs import replace

from longplay.producers.games.openttd.builds import SCRIPT
from longplay.producers.games.openttd.layout import LayoutFile
from support import openttd_builds

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(1200)]


@pytest.mark.parametrize("build", openttd_builds.RELEASES)
def test_the_script_earns_and_its_run_repeats(cli, build):
    cli.env["PATH"] = openttd_builds.path_with(build)

    card = cli.json("run", "openttd", "--model", "baseline:script", "--run-id", "run")

    (started,) = cli.events("run", "--kind", "run.started")
    assert started["data"]["game"]["build"] == openttd_builds.layout(build).name
    assert (card["ending"], card["valid"], card["score"] > 0) == ("budget_used", True, True)
    assert (card["normalised_score"] is not None) == (build == "debian-12")
    assert cli.json("verify", "run", "--rerun")["rerun"]["score"] == card["score"]


def test_a_third_build_is_refused_until_the_script_has_made_its_layout(cli, tmp_path):
    program = openttd_builds.relinked("debian-13", tmp_path / "bin")
    cli.env |= {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}", "XDG_CONFIG_HOME": str(tmp_path)}
    run = ("run", "openttd", "--model", "baseline:idle", "--game-seconds", 30)
    for said in (cli(*run, code=2).stderr, cli("games").stdout, cli("doctor").stdout):
        assert f"{SCRIPT} SOURCE" in " ".join(said.split())

    command = [sys.executable, *SCRIPT.split()[1:], openttd_builds.source("debian-13")]
    made = subprocess.run(command, env=cli.env, capture_output=True, text=True, check=True)

    assert cli.json(*run, "--run-id", "own")["valid"]
    (started,) = cli.events("own", "--kind", "run.started")
    assert started["data"]["game"]["build"].endswith("with a user's layout")

    path = Path(made.stdout.removeprefix("Wrote ").partition(", for ")[0])
    file = json.decode(path.read_bytes(), type=LayoutFile)
    wrong = replace(file, members=file.members | {"Company::money": (8, 8)})
    path.write_bytes(wrong.with_checksum().encode())
    card = cli.json(*run, code=1)
    assert not card["valid"]
    assert "misreads the company's money" in str(card)
