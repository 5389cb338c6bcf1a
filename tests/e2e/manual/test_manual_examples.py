"""The manual's examples run, and print what the pages show."""

import json
import re
import subprocess
import sys

import pytest

from support.cli import ROOT, wait_for
from support.manual import PAGES, write_files


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if "```console" in page])
def test_each_console_example_runs_and_prints_what_it_shows(name, cli):
    write_files(PAGES[name], cli.folder)
    shown = "".join(re.findall(r"^```console\n(.*?)^```", PAGES[name], re.M | re.S))

    for command, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", shown, re.M):
        printed = cli.shell(command)
        assert not output or printed == output, command


def test_the_example_producer_adds_an_event_that_a_projection_can_read(cli):
    write_files(PAGES["docs/reference/events.md"], cli.folder)
    (cli.folder / "cheers.py").write_text(
        "from longplay.projections.fold import Projection\n"
        "class Cheers(Projection):\n"
        "    last: str = ''\n"
        "    def apply(self, event):\n"
        "        self.last = bytes(event.raw).decode()\n"
    )
    cli("import", ROOT / "tests" / "stored" / "exports" / "format-1.longplay")
    wait_for(cli.start("broker").out.read_text)
    url = (cli.home / "broker" / "longplay.env").read_text().strip().partition("=")[2]

    subprocess.run(
        [sys.executable, "producer.py"], cwd=cli.folder, env=cli.env | {"LONGPLAY_NATS_URL": url}, check=True
    )

    assert cli.events("first")[-1]["data"] == {"text": "Go!"}
    assert json.loads(cli.json("replay", "first", "-p", "cheers.py:Cheers")["first"]["last"]) == {
        "text": "Go!"
    }
    assert cli.json("verify", "first")["ok"]
