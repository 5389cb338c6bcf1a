"""The build stands for the game's own files, and runs of the first release go on as they began."""

import hashlib
import shutil
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from longplay.producers.backends.terminal.game import load_profile
from longplay.schemas.errors import UsageError
from support.terminal_games import rewrite, write_profile

WRAPPERS = {
    "exec": '#!/bin/sh\nDIR=FOLDER\nexport DIR\nGAME="${DIR}/cave"\nexec $GAME "$@"',
    "beside": '#!/usr/bin/env bash\ncd "$(dirname "$0")" && ./cave 2>/dev/null\necho Bye',
    "nested": "#!/bin/sh\nif true; then\n  exec env A=1 \\\n FOLDER/exec\nfi",
    "opaque": f"#!{sys.executable}\nimport os; os.execv('FOLDER/' + 'cave', ['game'])",
}


@pytest.fixture
def wrapped(tmp_path):
    """Writes a profile for a command that leads to `cave`, a copy of a real game."""
    shutil.copy("/usr/games/advent", tmp_path / "cave")
    for name, text in WRAPPERS.items():
        (tmp_path / name).write_text(text.replace("FOLDER", str(tmp_path)))
        (tmp_path / name).chmod(0o755)
    return lambda command, *lines: write_profile(tmp_path, command, "spawns = true", *lines)


@pytest.mark.parametrize(
    ("command", "line"),
    [
        *(([f"./{name}"], "") for name in ("exec", "beside", "nested")),
        (["env", "A=1", "{here}/cave"], ""),
        (["sh", "{here}/exec"], ""),
        (["sh", "-c", "cd {here}; exec ./cave"], ""),
        (["nice", "./cave"], "files = '.'"),
        (["./opaque"], "binary = ['cave']"),
    ],
)
def test_a_change_of_the_game_behind_a_launcher_changes_the_build(start, wrapped, tmp_path, command, line):
    path = wrapped(command, line)
    before = load_profile(path).describe()
    with (tmp_path / "cave").open("ab") as game:
        game.write(b"patched")
    after = load_profile(path).describe()

    assert before.build.startswith("cave ") and not after.has_build_of(before)
    assert "Welcome to Adventure" in start(path).observe().text


def test_a_launcher_that_hides_its_game_is_refused_with_the_remedy(start, wrapped, tmp_path):
    path = wrapped(["./opaque"])

    with pytest.raises(UsageError, match=f"binary = \\['{tmp_path}/cave'\\]"):
        start(path)
    assert "Welcome" in start(path, revision=0).observe().text


def test_debians_wrapper_leads_to_nethack_itself(tmp_path):
    spec = load_profile(write_profile(tmp_path, ["nethack"], "spawns = true")).describe()

    assert spec.build.startswith("nethack-console ") and spec.former_build.startswith("nethack ")


def test_a_run_of_the_first_release_has_the_build_that_names_only_the_launcher(wrapped):
    here = load_profile(wrapped(["env", "{here}/cave"])).describe()
    launcher = hashlib.sha256(Path(shutil.which("env")).read_bytes()).hexdigest()[:12]
    build = f"env {launcher}, profile 2be29c935a75"  # As that release gave it for this profile.

    assert here.has_build_of(replace(here, build=build, revision=0))
    assert not here.has_build_of(replace(here, build=build))
    assert not here.has_build_of(replace(here, build=build.replace(launcher, "0" * 12), revision=0))


def test_a_run_of_the_first_release_sees_the_screens_that_it_saw(start, profile):
    path = rewrite(profile(terminal="enter = false"), '{seed}"', '{seed}\\r"')
    rewrite(path, "'>$'", "'>'")
    old, new = start(path, revision=0), start(path)
    for session in (old, new):
        session.interact("box")

    assert [session.interact("").text.splitlines()[1] for session in (old, new)] == ["lqqk", "┌──┐"]
    assert [session.interact("é").status for session in (old, new)] == ["ok", "refused"]
