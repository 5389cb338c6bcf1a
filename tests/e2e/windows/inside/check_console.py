"""Terminal games on ConPTY. These run on Windows: see ../test_under_wine.py."""

import json
import sys
from contextlib import ExitStack, closing

import psutil
import pytest
from stage import wait_for

from longplay.producers.backends.terminal.game import load_profile
from longplay.producers.game import GameExitedError, Launch

PROFILE = """\
format = 1
name = "console"
command = {command}
guide = "Type."
spawns = {spawns}
keys = ["left", "backspace", "enter"]
terminal = {{ show = "{show}", quiet_seconds = 1 }}
patterns = {{ prompt = '>$', any_key = 'Press any key', game_over = 'GAME OVER' }}
stats = {{ gold = 'Gold: (\\d+)' }}
score = {{ description = "Gold.", weights = {{ gold = 1 }} }}
scenarios = [{{ name = "any", goal = "Any." }}]
"""
PYTHON = [sys.executable, "-q"]


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def open_session(command, show="screen", spawns=False):
            text = PROFILE.format(command=json.dumps(command), show=show, spawns=json.dumps(spawns))
            (tmp_path / "game.toml").write_text(text)
            game = load_profile(tmp_path / "game.toml")
            assert game.describe().restores == "never"
            assert "Windows cannot keep a game to its own folder" in game.describe().cautions[0]
            launch = Launch(game.describe().scenarios[0], None, tmp_path)
            return stack.enter_context(closing(game.open(launch)))

        yield open_session


def test_the_command_prompt_is_played_as_a_game(start, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    session = start(["cmd.exe"])
    assert "Microsoft Windows" in session.observe().text
    session.interact("set purse=42")
    session.interact("echo Gold: %purse%")
    assert session.read().stats == {"gold": 42}
    assert "secret" not in session.interact("echo %OPENAI_API_KEY%").text
    assert "Press any key" in session.interact("pause").text
    assert session.interact("x").text.endswith(">")
    assert "Gold" not in session.interact("cls").text
    session.close()
    wait_for(lambda: not psutil.pid_exists(session.pid))


def test_new_output_alone_is_shown_with_its_accents(start):
    session = start(PYTHON, show="new")
    session.interact("'first'")
    text = session.interact("print('château'.upper())").text
    assert "CHÂTEAU" in text and "first" not in text


def test_the_last_screen_is_read_and_a_crash_is_reported(start):
    session = start(PYTHON)
    session.interact("print('GAME', 'OVER', 'Gold:', 7); exit()")
    assert (session.read().game_over, session.read().stats) == (True, {"gold": 7})
    with pytest.raises(GameExitedError, match="exited with code 3"):
        start(PYTHON).interact("exit(3)")


def test_a_named_key_reaches_the_program(start):
    session = start(PYTHON)
    session.interact("import msvcrt; print('Key>'); print('Gold:', ord(msvcrt.getwch())); exit()")
    session.press(["backspace"])
    assert (session.read().game_over, session.read().stats, session.read().fault) == (True, {"gold": 8}, "")


def test_a_games_children_end_with_it(start):
    session = start(PYTHON, spawns=True)
    session.interact("import subprocess; print('Gold:', subprocess.Popen('notepad').pid)")
    child = int(session.read().stats["gold"])
    assert psutil.pid_exists(child)
    session.close()
    wait_for(lambda: not psutil.pid_exists(child))
