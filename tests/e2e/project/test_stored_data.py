"""What earlier releases stored still opens. Add an export for each new format; never replace one."""

import json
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


def test_an_export_from_a_later_release_asks_for_an_upgrade(cli):
    with zipfile.ZipFile(cli.folder / "later.longplay", "w") as later:
        later.writestr("manifest.json", json.dumps({"longplay_export": FORMAT + 1}))

    assert "Upgrade" in cli("score", "later.longplay", code=2).stderr
