"""What a home remembers of how a game was started."""

import shutil
from pathlib import Path

from longplay.ops.config.launch import LaunchConfig, saved_launch
from support.cli import TOY


def test_a_games_file_is_found_from_another_folder_without_moving_there(tmp_path, monkeypatch):
    (project := tmp_path / "project").mkdir()
    shutil.copy(TOY, project / "mine.py")
    monkeypatch.chdir(project)
    LaunchConfig("mine.py").save(tmp_path / "run")
    monkeypatch.chdir(tmp_path)

    saved_launch(tmp_path / "run").save(tmp_path / "run")  # As a resume does.

    assert saved_launch(tmp_path / "run").find().name == "toy"
    assert Path.cwd() == tmp_path
