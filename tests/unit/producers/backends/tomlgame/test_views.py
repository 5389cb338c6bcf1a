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


def with_guide(edited, guide):
    """LTris with another `guide`. It has `guides.screen` too."""
    old = re.search(r'^guide = """.*?"""', ltris.GAME.path.read_text("utf-8"), re.S | re.M)[0]
    return edited(ltris.GAME, (old, f'guide = """\n{guide}\n"""')).describe()


def test_a_guide_marks_paragraphs_for_views_and_a_views_own_guide_comes_first(edited):
    spec = with_guide(edited, "<!-- views: full -->\nPlace.\n\nWin.\n\n<!-- views: screen state -->\nPress.")

    assert spec.guide == "Place.\n\nWin."
    assert spec.guides == {"state": "Win.\n\nPress.", "screen": ltris.GAME.definition.guides.screen.strip()}


def test_a_guide_without_marks_stays_as_it_is_written(edited):
    spec = with_guide(edited, "Place.\n\n\n<!-- A note. -->\nWin.")

    assert (spec.guide, list(spec.guides)) == ("Place.\n\n\n<!-- A note. -->\nWin.", ["screen"])


@pytest.mark.parametrize(
    ("guide", "words"),
    [
        ("Win.\n\n<!-- views: ful -->\nPlace.", "bad mark '<!-- views: ful -->'"),
        ("Win.\n\n<!-- views: state, full -->\nPlace.", "bad mark"),
        ("Win.\n<!-- views: full -->\nPlace.", "Begin a paragraph with"),
        ("<!-- views: screen state -->\nPress.", "no paragraph for the view full"),
    ],
)
def test_a_mark_that_would_lose_or_leak_a_paragraph_is_refused(edited, guide, words):
    with pytest.raises(UsageError, match=words):
        with_guide(edited, guide)


def test_each_view_of_micropolis_is_told_how_to_build_in_it():
    whole = micropolis.GAME.describe()

    told = [views.as_played(whole, AssistRules(view=view)).guide for view in ("screen", "state", "full")]

    assert ["click a tool" in guide for guide in told] == [True, True, False]
    assert ["`growth_needs`" in guide for guide in told] == [False, True, True]
    assert all(guide.count("You are the mayor") == 1 and "<!--" not in guide for guide in told)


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
