"""What can be shown on Linux of the other systems."""

import subprocess
import sys

import pytest

from support.cli import ROOT, TOY

# For each Python that a command starts: Linux's own parts are gone, and Longplay is told that it is on a Mac.
AS_ON_A_MAC = """
import os, sys, types

for name in ("Xlib", "mss", "elftools", "pymem"):
    sys.modules[name] = None
for name in ("waitid", "sched_getaffinity", "pidfd_open", "memfd_create", "eventfd", "pipe2", "fdatasync"):
    delattr(os, name)

class System(types.ModuleType):
    @property
    def platform(self):
        return "darwin" if sys._getframe(1).f_globals["__name__"].startswith("longplay.") else "linux"

sys.__class__ = System
"""


@pytest.mark.heavy
def test_the_agent_and_the_consumers_need_nothing_of_linux(cli, tmp_path):
    (tmp_path / "mac").mkdir()
    (tmp_path / "mac" / "sitecustomize.py").write_text(AS_ON_A_MAC)
    cli.env["PYTHONPATH"] = str(tmp_path / "mac")
    assert "such a machine" in cli("run", "trek", "--model", "baseline:idle", code=2).stderr
    assert "/overlay" in cli("overlay", code=2).stderr
    card = cli.json("run", TOY, "--model", "baseline:script", "--max-turns", 2, "--run-id", "run")
    assert card["valid"]
    assert cli.json("sql", "SELECT run FROM runs") == [{"run": "run"}]
    cli("verify", "run")
    cli("video", "run", "-o", "run.mp4")
    cli("export", "run", "-o", "run.longplay")


@pytest.mark.heavy
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_the_types_hold_on_other_systems(platform):
    """mypy knows which of the standard library's names each system lacks."""
    command = [sys.executable, "-m", "mypy", "--platform", platform, "--cache-dir", f".mypy_cache/{platform}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
