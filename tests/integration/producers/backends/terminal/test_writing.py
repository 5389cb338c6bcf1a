"""A game writes only in its own folder. Every file here is the test's own."""

import os
import subprocess
import sys

import pytest

from longplay.producers.backends.terminal import confine
from longplay.producers.backends.terminal.game import load_profile
from longplay.producers.game import GameExitedError
from support.terminal_games import write_profile

# `f` is a file in the user's folder `d`.
CHANGES = [
    *("open(f, 'w')", "open(f, 'a')", "open(f, 'r+')", "open(d + '/new', 'x')"),
    *("os.truncate(f, 0)", "os.open(f, os.O_RDONLY | os.O_TRUNC)", "os.open(f, os.O_ACCMODE | os.O_TRUNC)"),
    *("os.remove(f)", "os.mkdir(d + '/new')", "os.rmdir(d + '/empty')", "os.mkfifo(d + '/new')"),
    *("os.rename(f, 'mine')", "os.rename(f, d + '/new')", "open('own', 'w'); os.rename('own', f)"),
    *("os.link(f, 'hard')", "os.symlink(f, 'soft'); open('soft', 'w')", "os.symlink('x', d + '/new')"),
    "open(f'/proc/self/fd/{os.open(f, os.O_RDONLY)}', 'w')",
    "os.mknod('null', 0o20600, os.makedev(1, 3))",
]


@pytest.fixture
def users(tmp_path):
    (folder := tmp_path / "user").mkdir()
    (folder / "empty").mkdir()
    (folder / "thesis").write_text("years of work")
    return folder


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def attempt(session, code):
    return session.interact(f"try d = os.environ['D']; f = d + '/thesis'; {code}").text.splitlines()[-2]


@pytest.mark.parametrize("spawns", ["false", "true"])
@pytest.mark.parametrize("version", [1, 2, None], ids=["Linux 5.13", "Linux 6.1", "this kernel"])
def test_no_way_of_writing_reaches_a_file_outside(start, profile, users, monkeypatch, version, spawns):
    if version:
        monkeypatch.setattr(confine, "landlock_version", lambda: version)
    before = contents(users)
    session = start(profile(f"spawns = {spawns}\nenvironment.D = '{users}'"))

    for change in CHANGES:
        assert attempt(session, change) in ("PermissionError", "OSError"), change
    assert contents(users) == before
    inside = "os.mkdir('a'); open('a/b', 'w').truncate(0); os.rename('a/b', 'a/c'); os.remove('a/c')"
    assert attempt(session, f"{inside}; open('/dev/null', 'w'); open('/dev/tty', 'w')") == "Done."


def test_another_terminal_cannot_be_written_to(start, profile):
    ours, other = os.openpty()
    session = start(profile(f"environment.D = '{os.ttyname(other)}'"))

    assert attempt(session, "open(d, 'w')") == "PermissionError"
    os.close(ours), os.close(other)


def test_a_real_games_save_overwrites_a_file_only_where_the_profile_allows_it(start, users, tmp_path):
    def save(*lines):
        session = start(write_profile(tmp_path, ["advent"], "start = [{ send = 'no' }]", *lines))
        return [session.interact(text) for text in ("save", "yes", str(users / "thesis"))][-1].text

    assert "Can't open file" in save()
    assert (users / "thesis").read_text() == "years of work"
    assert "To resume your Adventure" in save("writable = ['user']")
    assert (users / "thesis").stat().st_size > 1000


def test_a_writable_path_may_come_from_a_variable_and_is_no_part_of_the_build(start, profile, users):
    plain = load_profile(profile()).describe().build
    game = load_profile(profile("writable = ['{D}/thesis']"))
    assert game.describe().build == plain

    session = start(game.configured({"environment": {"D": str(users)}}))

    assert [attempt(session, code) for code in ("open(f, 'a')", "open(d + '/new', 'x')")] == [
        "Done.",
        "PermissionError",
    ]


def test_a_game_that_needs_a_system_folder_is_told_how_to_get_it(start, users, tmp_path):
    with pytest.raises(GameExitedError, match=r"Permission denied.*`writable`"):
        start(write_profile(tmp_path, ["touch", str(users / "scores")]))


def test_the_launcher_runs_nothing_if_it_cannot_set_its_limits(tmp_path):
    words = ["alone", "1", str(tmp_path / "missing"), "--", "/bin/echo", "ran"]
    done = subprocess.run(
        [sys.executable, confine.__file__, *words], input="", capture_output=True, text=True
    )

    assert (done.returncode, done.stdout) == (1, "")
