"""The hash of Longplay's own words follows them by itself, and follows nothing else."""

import ast
import contextlib
import functools
import re

import pytest

from longplay.ops.config import plugins
from longplay.producers import phrases
from support.cli import ROOT
from support.source import copy_of_the_source

GAMES = {name: phrases.of_game(plugins.find_game(name)) for name in plugins.game_names()}


@pytest.fixture(scope="module", autouse=True)
def parse_each_text_once():
    """Each test edits one file, and hashes hundreds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ast, "parse", functools.cache(ast.parse))
        yield


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return copy_of_the_source(tmp_path_factory.mktemp("source"))


@contextlib.contextmanager
def edited(path, old, new):
    before = path.read_text()
    assert old in before
    path.write_text(before.replace(old, new))
    try:
        yield
    finally:
        path.write_text(before)


def hashed(speakers, source):
    return phrases.digest.__wrapped__(speakers, source)


SAID = [
    ("producers/agent/prompts.py", "You are playing a real game", None),
    ("producers/agent/prompts.py", "Your task in", None),
    ("producers/agent/briefing.py", "Call one now.", None),
    ("producers/agent/prompts.py", "game_seconds:g", None),
    ("producers/agent/turn_rules.py", "Call it in your next reply.", None),
    ("producers/agent/memory.py", "Goal set.", None),
    ("producers/models/command.py", "Write the assistant's next reply", None),
    ("projections/history.py", "screenshot removed", None),
    ("projections/debrief_report.py", "You lost.", None),
    ("projections/watchdog_rules.py", "times in a row", None),
    ("projections/context.py", "was branched before this call", None),
    ("schemas/text.py", "bytes left out", None),
    ("producers/host/builtin_tools.py", "The wait ended early", "trek"),
    ("projections/formatting.py", "never managed", "trek"),
    ("producers/games/micropolis/view.py", "Without power", "micropolis"),
    ("producers/games/stronghold/observation.py", "open_jobs", "stronghold"),
]


@pytest.mark.parametrize(("file", "words", "game"), SAID, ids=[row[1] for row in SAID])
def test_one_letter_of_what_a_model_is_told_changes_the_hash(source, file, words, game):
    speakers = GAMES[game] if game else phrases.AGENT

    with edited(source / file, words, words[:-1] + "f"):
        assert hashed(speakers, source) != phrases.digest(speakers)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("producers/agent/prompts.py", "def opening(", '# "A comment."\n\n\ndef opening('),
        ("producers/agent/briefing.py", "The last message of each turn's request.", "Another docstring."),
        ("producers/agent/briefing.py", "lasts", "another_name"),
        ("producers/agent/context_budget.py", "is too small", "is a usage error"),
        ("projections/formatting.py", "longplay resume", "for the operator"),
        ("producers/games/openttd/view.py", '"""\n', '"""\nOTHER = "Another game\'s words."\n'),
    ],
    ids=["comment", "docstring", "name", "usage error", "display", "other game"],
)
def test_other_edits_leave_it_as_it_is(source, file, old, new):
    speakers = phrases.AGENT + GAMES["trek"]

    with edited(source / file, old, new):
        assert hashed(speakers, source) == phrases.digest(speakers)


def test_a_moved_file_leaves_it_as_it_is_and_is_still_followed(source):
    old, new = source / "producers" / "agent" / "memory.py", source / "projections" / "notes.py"
    agent = source / "producers" / "agent" / "referee.py"
    old.rename(new)
    try:
        with edited(agent, "longplay.producers.agent.memory", "longplay.projections.notes"):
            assert hashed(phrases.AGENT, source) == phrases.digest(phrases.AGENT)
            with edited(new, "Goal set.", "Noted."):
                assert hashed(phrases.AGENT, source) != phrases.digest(phrases.AGENT)
    finally:
        new.rename(old)


@pytest.mark.parametrize("name", phrases.AGENT + phrases.HOST)
def test_each_listed_name_exists(name):
    path = ROOT.joinpath(*name.split(".")[1:])

    if not (path.is_dir() or path.with_suffix(".py").is_file()):
        assert f"def {path.name}(" in path.parent.with_suffix(".py").read_text()


@pytest.mark.parametrize("folder", plugins.built_in_games())
def test_a_game_has_the_name_of_its_folder_so_that_its_words_are_hashed(folder):
    assert plugins.find_game(folder).name == folder


def test_the_words_of_every_result_in_the_source_are_hashed():
    """This finds what is reached in a way that the hash cannot follow."""
    known = {text for speakers in (phrases.AGENT, *GAMES.values()) for text in phrases.phrases(speakers)}
    said = {
        argument.value
        for path in (ROOT / "producers").rglob("*.py")
        if "contract" not in path.relative_to(ROOT).parts
        and re.search(r"\b(Result|ToolFinished)\(", text := path.read_text())
        for call in ast.walk(ast.parse(text))
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") in ("Result", "ToolFinished")
        for argument in call.args
        if isinstance(argument, ast.Constant) and isinstance(argument.value, str) and argument.value
    }

    assert len(said) > 40
    assert said - known == set()
