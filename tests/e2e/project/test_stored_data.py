"""What earlier releases stored still opens. Add an export for each new format; never replace one."""

import json
import os
import zipfile

import pytest

from longplay.replay.export import FORMAT
from support.cli import ROOT

EXPORTS = ROOT / "tests" / "stored" / "exports"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_an_export_of_each_format_imports_verifies_and_scores_as_it_did(cli, version):
    then = json.loads((EXPORTS / f"format-{version}.json").read_text())
    cli("import", EXPORTS / f"format-{version}.longplay")

    assert cli.json("verify", then["run"])["requests"] == then["requests"]
    assert cli.json("score", then["run"]).items() >= then.items()


def test_a_stored_run_behind_a_wrapper_plays_on_and_forks_with_the_build_that_it_had(cli):
    """The first release made it, in the folder `wrapped`, and hashed only the wrapper script."""
    folder = EXPORTS / "wrapped"
    cli.env["PATH"] = f"{folder}{os.pathsep}{cli.env['PATH']}"  # For its model, `command:scoring-client`.
    cli("import", folder / "wrapped.longplay")

    resumed = cli.json("resume", "wrapped", "--game", folder / "cave.toml", "--max-cost", 10)
    forked = cli.json("fork", "wrapped", "--turn", 2, "--max-cost", 10)

    for card in (resumed, forked):
        assert (card["valid"], card["ending"], card["score"]) == (True, "turn_cap", 32)
        assert card["build"] == "cave e14e4bfceabe, profile d3e04015acfb"
        assert cli.json("verify", card["run"])["ok"]
    assert resumed["fingerprint"] == "f30ac24dc2ee"


def test_an_export_from_a_later_release_asks_for_an_upgrade(cli):
    with zipfile.ZipFile(cli.folder / "later.longplay", "w") as later:
        later.writestr("manifest.json", json.dumps({"longplay_export": FORMAT + 1}))

    assert "Upgrade" in cli("score", "later.longplay", code=2).stderr
