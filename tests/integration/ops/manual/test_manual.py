"""The manual agrees with the code, and its lists are whole."""

import json
import re
from typing import get_args

import msgspec
import pytest

from longplay.ops.config.plugins import built_in_games, find_game
from longplay.ops.config.settings import KEYS, ModelChoice
from longplay.ops.manual.generate import commands, current_files
from longplay.ops.series.file import Keys
from longplay.producers.backends.terminal import profile
from longplay.producers.models.registry import PROVIDERS
from longplay.projections.scorecard import Scorecard
from longplay.projections.watchdog_rules import _ALWAYS, _WHILE_OPEN
from longplay.schemas.endings import Ending, outcome_of
from longplay.schemas.events import KINDS, Campaign, Caps
from longplay.schemas.rules import Rules, preset
from support.cli import ROOT
from support.manual import PAGES


def names_in(page):
    """Every word that the page shows as code."""
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", PAGES[f"docs/reference/{page}.md"]))))


def test_the_generated_parts_are_current():
    stale = [path.name for path, text in current_files().items() if path.read_text(encoding="utf-8") != text]

    assert not stale, "Run: python -m longplay.ops.manual"


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[name]):
        path = (ROOT / name).parent / target if target else ROOT / name
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


@pytest.mark.parametrize(("name", "column"), [("clock", 0), ("turns", -1)])
def test_the_tables_of_rules_give_each_preset(name, column):
    tables = PAGES["docs/reference/settings.md"].partition("## Rules")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| (.*?) \|", tables, re.M)

    shown = {rule: json.loads(default.split(" / ")[column] or "null") for rule, default in rows}

    assert shown == json.loads(msgspec.json.encode(Rules(**preset(name))))


def test_every_key_of_a_settings_series_or_queue_file_is_documented():
    keys = {key for struct in (ModelChoice, Keys, Campaign, Caps) for key in struct.__struct_fields__}

    assert {*keys, *KEYS} - names_in("settings") == {"prices"}  # Longplay fills that in from `price`.


def test_every_key_of_a_terminal_profile_is_documented():
    structs = [one for one in vars(profile).values() if isinstance(one, msgspec.StructMeta)]
    own = [one for one in structs if one is not msgspec.Struct]
    keys = {key for struct in own for key in struct.__struct_encode_fields__}

    assert len(keys) > 30
    assert keys - names_in("terminal-profile") == set()


def test_every_kind_field_and_ending_is_documented():
    events, results = PAGES["docs/reference/events.md"], PAGES["docs/reference/results.md"]

    assert [kind for kind in KINDS if not re.search(rf"^\| `{kind}`.*\. \|$", events, re.M)] == []
    assert [name for name in Scorecard.__struct_fields__ if f"`{name}`" not in results] == []
    for ending in get_args(Ending):
        assert re.search(rf"^\| `{outcome_of(ending)}` \|.*`{ending}`", results, re.M), ending


def test_each_game_has_a_page_and_the_standing_that_longplay_games_prints():
    names = sorted(built_in_games())

    standings = re.findall(r"^\| \[`([\w-]+)`\]\S+ \| (.*?) \|", PAGES["docs/reference/evidence.md"], re.M)
    unlisted = [name for name in names if f"]({name}.md)" not in PAGES["docs/games/games.md"]]

    assert standings == [(name, find_game(name).tried) for name in names], (
        "Run: python -m longplay.ops.manual"
    )
    assert not unlisted, "Give it a page in docs/games/, and a row in games.md there."


def test_each_provider_has_a_row():
    rows = re.findall(r"^\| `(\w+):", PAGES["docs/reference/providers.md"], re.M)

    assert set(PROVIDERS) - set(rows) == set(), "Give it a row in docs/reference/providers.md."


def test_each_watchdog_has_a_row():
    rows = re.findall(r"^\| `(\w+)` \|", PAGES["docs/guide/unattended.md"], re.M)

    assert {*_ALWAYS, *_WHILE_OPEN} - set(rows) == set(), "Give it a row in docs/guide/unattended.md."


def test_every_command_and_flag_is_documented():
    flags = set(re.findall(r"--[a-z][a-z-]+", "".join(PAGES.values())))

    for words, command in commands():
        assert (
            hasattr(command, "list_commands") or f"`{' '.join(words)}`" in PAGES["docs/reference/commands.md"]
        )
        for option in command.params:
            names = {*option.opts, *option.secondary_opts}
            assert option.param_type_name == "argument" or option.hidden or names & flags, (words, names)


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
