"""What a file says of views and of its closed set of moves."""

import hashlib
import re

import msgspec
import pytest

from longplay.ops.run import views
from longplay.producers.games import ltris, micropolis, winemine
from longplay.schemas.errors import UsageError
from longplay.schemas.rules import AssistRules
from support.cli import ROOT

BUILDS = 'builds = { "0x63f14e2b" = "Wine 8.0 of Debian 12" }'


def described(game, edited):
    if game is winemine.GAME:  # Any program will do to describe it.
        game = edited(game, (BUILDS, "")).configured({"path": "true"})
    return game.describe()


@pytest.mark.parametrize(
    ("game", "view", "tools", "assists"),
    [
        (ltris.GAME, "screen", {"key"}, 0),
        (ltris.GAME, "state", {"key"}, 1),
        (micropolis.GAME, "screen", {"click", "drag", "key"}, 1),
        (micropolis.GAME, "state", {"click", "drag", "key", "map"}, 2),
        (winemine.GAME, "screen", {"open", "flag"}, 0),
    ],
)
def test_a_view_has_its_own_tools_and_assists_and_a_guide_that_names_nothing_else(
    edited, game, view, tools, assists
):
    whole = described(game, edited)

    spec = views.as_played(whole, AssistRules(view=view))

    offered = {tool.name for tool in spec.tools}
    assert offered - {"observe", "wait"} == tools
    assert len(views.assists_in(whole, view)) == assists
    shown = {*game.definition.state, "messages"} if view == "state" else set()
    assert set(re.findall(r"`(\w+)`", spec.guide)) <= offered | shown


def test_the_moves_are_every_call_of_the_tools_that_are_named(edited):
    keys = [arguments["key"] for _, arguments in ltris.GAME.describe().moves]
    squares = described(winemine.GAME, edited).moves

    assert keys == ["left", "right", "up", "pagedown", "end"]
    assert (len(squares), squares[1]) == (81, ("open", {"row": 1, "column": 2}))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("column = { min = 0, max = 9 }", "column = { min = 0 }", "`column` has no closed set"),
        ("column = { min = 0, max = 9 }", "column = { min = 0, max = 999_999_999 }", "2,000 at most"),
    ],
)
def test_moves_that_are_no_small_closed_set_are_refused(edited, old, new, words):
    with pytest.raises(UsageError, match=words):
        edited(ltris.GAME, ('moves = ["key"]', 'moves = ["place"]'), (old, new)).describe()


def test_a_file_without_the_newer_keys_keeps_its_hash(tmp_path):
    guide = (ROOT / "docs/guide/own-game.md").read_text(encoding="utf-8")
    (path := tmp_path / "blocks.toml").write_text(re.search(r'"blocks.toml"\n(.*?)```', guide, re.S)[1])

    parsed = msgspec.json.encode(type(ltris.GAME)(path).definition)

    assert hashlib.sha256(parsed).hexdigest()[:12] == "23be6fe0040d"
