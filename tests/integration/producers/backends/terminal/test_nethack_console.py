"""The profile language, on the real NetHack. Its dungeon is another in each test."""

import re
import shutil
from pathlib import Path

import psutil
import pytest

from longplay.producers.backends.terminal.game import load_profile
from support.contract import keeps_the_contract
from support.terminal_games import NETHACK, rewrite


def locks(folder):
    return list(folder.glob("*lock*"))


@pytest.fixture
def session(start, tmp_path):
    opened = start(NETHACK, folder=tmp_path)
    opened.press(["escape"])  # On some days, it opens with a word on the moon.
    return opened


def test_it_shows_the_status_line_the_cursor_and_colour(session):
    text = session.observe().text
    line, column = map(int, re.search(r'^Cursor: line (\d+), column (\d+), on "@"$', text, re.M).groups())

    assert text.split("\n")[line - 1][column - 1] == "@"
    assert re.search(rf'^bold: .*"\S*@\S*" {line}:', text, re.M)
    assert re.search(r'^reversed [\w ]+: "[df]" \d+:\d+$', text, re.M)  # The pet.
    assert session.read().stats == {"depth": 1, "hit_points": 16, "time": 1, "gold": 0}


def test_it_is_played_with_escape_and_control_keys(session):
    assert "long sword" in session.interact("i").text
    assert "long sword" not in session.press(["escape"]).text
    assert "In what direction?" in session.press(["ctrl+d"]).text
    assert "the Valkyrie's attributes" in session.press(["escape", "ctrl+x"]).text
    session.press(["escape"])
    assert session.read().stats["time"] == 1


def test_keys_stop_at_a_question_that_they_would_answer(session):
    result = session.interact("<y")

    assert (result.status, session.read().game_over) == ("partial", False)
    assert "Still climb?" in result.text and "only '<' was typed" in result.remedy


def test_it_reaches_no_shell_save_or_explore_mode(session):
    assert [session.interact(text).status for text in ("S", "#save", "#exploremode", "ب")] == ["refused"] * 4
    assert session.press(["ctrl+z"]).status == "refused"
    assert "Unknown command '!'" in session.interact("!").text
    assert psutil.Process(session.pid).children() == []
    assert "Seccomp:\t2" in Path(f"/proc/{session.pid}/status").read_text()


def test_quitting_ends_it_with_its_score(session, tmp_path):
    assert "line break was not typed" in session.interact("#quit\n").remedy
    assert "Really quit?" in session.press(["enter"]).text
    session.interact("y")

    assert (session.read().game_over, session.read().stats["gold"], session.read().fault) == (True, 0, "")
    session.close()
    assert locks(tmp_path) == [] and "quit" in (tmp_path / "logfile").read_text()


@pytest.mark.heavy
def test_a_death_ends_it_with_its_score(session, tmp_path):
    while not session.read().game_over:  # It starves, if nothing kills it first.
        text = session.interact("20s").text
        while "--More--" in text and not session.read().game_over:
            text = session.interact(" ").text

    assert "gold" in session.read().stats and not session.read().fault
    assert re.search("You (died|starved)", session.observe().text)
    session.close()
    assert locks(tmp_path) == []


@pytest.mark.parametrize("opened", ["i", "#pr", "<"])
def test_closing_keys_leave_no_lock_in_a_shared_folder(start, tmp_path, opened):
    shared = shutil.copytree("/usr/lib/games/nethack", tmp_path / "shared")
    (shared / "perm").touch()
    path = rewrite(Path(shutil.copy(NETHACK, tmp_path)), '"-d", "."', f'"-d", "{shared}"')
    session = start(load_profile(path).configured({"writable": [str(shared)]}))
    session.press(["escape"])
    session.interact(opened)
    assert locks(shared)

    session.close()

    assert locks(shared) == []


def test_it_keeps_the_contract_with_random_moves():
    assert {"plays", "closes", "notices a crash"}.isdisjoint(keeps_the_contract(load_profile(NETHACK)))
