"""The manual's examples run, and its lists are whole."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import msgspec
import pytest
from typer.main import get_command

from longplay.ops.cli import _app
from longplay.projections.scorecard import Scorecard
from longplay.schemas.endings import Ending, outcome_of
from longplay.schemas.events import KINDS
from longplay.schemas.rules import Rules, preset
from support.cli import ROOT, wait_for

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text()
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")]
}


def write_files(page, folder):
    for name, text in re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', page, re.M | re.S):
        (folder / name).write_text(text)


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if "```console" in page])
def test_each_console_example_runs_and_prints_what_it_shows(name, cli):
    write_files(PAGES[name], cli.folder)
    env = cli.env | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{cli.env['PATH']}"}
    shown = "".join(re.findall(r"^```console\n(.*?)^```", PAGES[name], re.M | re.S))

    for command, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", shown, re.M):
        done = subprocess.run(command, shell=True, cwd=cli.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        assert not output or done.stdout == output, command


def test_the_example_producer_adds_an_event_that_a_projection_can_read(cli):
    write_files(PAGES["docs/reference/events.md"], cli.folder)
    (cli.folder / "cheers.py").write_text(
        "from longplay.projections.fold import Projection\n"
        "class Cheers(Projection):\n"
        "    last: str = ''\n"
        "    def apply(self, event):\n"
        "        self.last = bytes(event.raw).decode()\n"
    )
    cli("import", ROOT / "tests" / "project" / "exports" / "format-1.longplay")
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


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[name]):
        path = (ROOT / name).parent / target if target else ROOT / name
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


def test_the_table_of_rules_is_the_two_presets():
    rows = re.findall(
        r"^\| `(\w+)` \| (.*?) \|(.*?)\|",
        PAGES["docs/reference/settings.md"].partition("## Rules")[2].partition("## Env")[0],
        re.M,
    )

    def value(cell):
        return (
            None
            if cell == "-"
            else cell
            if cell in ("clock", "turns", "handoff", "evict")
            else json.loads(cell)
        )

    for name, column in (("clock", lambda row: row[1]), ("turns", lambda row: row[2].strip() or row[1])):
        rules = json.loads(msgspec.json.encode(Rules(**preset(name))))
        assert {row[0]: value(column(row)) for row in rows} == rules


def test_every_kind_field_and_ending_is_documented():
    results = PAGES["docs/reference/results.md"]

    assert [kind for kind in KINDS if f"`{kind}`" not in PAGES["docs/reference/events.md"]] == []
    assert [name for name in Scorecard.__struct_fields__ if f"`{name}`" not in results] == []
    for ending in get_args(Ending):
        assert re.search(rf"^\| `{outcome_of(ending)}` \|.*`{ending}`", results, re.M), ending


def commands(command=None, *words):
    command = command or get_command(_app())
    yield words, command
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, *words, name)


def test_every_command_and_flag_is_documented():
    flags = set(re.findall(r"--[a-z][a-z-]+", "".join(PAGES.values())))

    for words, command in commands():
        assert hasattr(command, "commands") or f"`{' '.join(words)}`" in PAGES["docs/reference/commands.md"]
        for option in command.params:
            names = {*option.opts, *option.secondary_opts}
            assert option.param_type_name == "argument" or names & flags, (words, names)


def test_each_example_names_a_command_and_only_its_flags():
    known = dict(commands())
    examples = re.findall(r"(?:^|`|\$ )longplay ([a-z][^`#|\n]*)", "".join(PAGES.values()), re.M)

    for example in examples:
        words = re.sub(r"'.*?'|\".*?\"", "", example).split()
        name = max((name for name in known if tuple(words[: len(name)]) == name), key=len)
        flags = {flag for option in known[name].params for flag in option.opts + option.secondary_opts}
        assert name, example
        assert {word for word in words if word.startswith("--")} <= flags | {"--help"}, example
    assert len(examples) > 100
