"""An author's commands, and the guide that describes them."""

import re

import pytest
from PIL import Image

from longplay.ops.cli import field_viewer
from longplay.ops.config import plugins
from longplay.producers.games.micropolis import GAME
from longplay.schemas.errors import UsageError
from support.cli import ROOT, wait_for
from support.manual import PAGES, write_files

GUIDE = (ROOT / "docs/guide/own-game.md").read_text(encoding="utf-8")


def write_the_guides_files(folder):
    for name, text in re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', GUIDE, re.M | re.S):
        (folder / name).write_text(text, encoding="utf-8")


def test_the_guides_files_load(tmp_path):
    write_the_guides_files(tmp_path)

    game = plugins.find_game(str(tmp_path / "blocks.py"))

    assert [tool.name for tool in game.describe().tools] == ["drop", "key", "heights"]


def test_the_whole_game_in_python_is_checked_and_played(cli):
    page = PAGES["docs/reference/game-api.md"]
    write_files(page, cli.folder)
    check, run = (line.split()[1:] for line in re.findall(r"^longplay .*", page, re.M))

    assert "ok         baseline survives a restore" in cli(*check).stdout
    card = cli.json(*run)

    assert (card["ending"], card["valid"], card["score"]) == ("game_over", True, 1 / card["turns"])


def test_fields_are_printed_once_with_the_reason_for_an_unknown_one(capsys, tmp_path):
    with field_viewer.connected(GAME, None, None, start=True) as session:
        field_viewer.watch(session, ["tax", "tiles[200]"], tmp_path / "a.png", once=True, as_json=False)
        with pytest.raises(UsageError, match="Did you mean 'funds'"):
            field_viewer.watch(session, ["fund"], None, once=True, as_json=False)

    assert re.fullmatch(r"tax +7\ntiles\[200\] +unknown: .*out of range\n", capsys.readouterr().out)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.heavy
def test_fields_are_printed_as_they_change_until_ctrl_c(cli):
    watcher = cli.start("game", "fields", "micropolis", "tax", "month")

    wait_for(lambda: re.search(r"month +3", watcher.out.read_text()))
    watcher.send_signal(2)

    assert watcher.wait(60) == 0
    assert watcher.out.read_text().count("tax") == 1


@pytest.mark.heavy
def test_the_guides_commands_work(cli):
    def commands(section):
        text = GUIDE.partition(f"## {section}")[2].partition("\n## ")[0]
        return [line.split()[1:] for line in re.findall(r"^longplay (?!.*NAME).*", text, re.M)]

    for words in commands("1."):
        cli(*words)
    cli("game", "check", "blocks.toml")
    write_the_guides_files(cli.folder)
    checked, idle = (cli(*words).stdout for words in commands("4."))
    (played,) = (cli.json(*words) for words in commands("Python"))

    assert Image.open(cli.folder / "first.png").convert("L").getextrema()[1] > 50
    assert "ok         tool drop" in checked
    assert "cannot be seeded" in idle
    assert played["valid"]
    assert cli.json("sql", "SELECT max(text) AS last FROM tool_calls WHERE text LIKE 'The bowl%8%'") == [
        {"last": "The bowl holds 8 blocks."}
    ]
