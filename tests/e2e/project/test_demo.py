"""`./dev demo` in a fresh checkout, which installs its own packages."""

import shutil
import subprocess

import pytest

from support.cli import ROOT, clean_environment
from support.video_log import chapters, frames


@pytest.mark.heavy
@pytest.mark.timeout(1800)
def test_where_openttds_build_is_refused_the_demo_installs_and_films_crafter(tmp_path):
    checkout, programs = tmp_path / "longplay", tmp_path / "bin"
    for name in subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, checkout / name)
    programs.mkdir()
    shutil.copy(shutil.which("true"), programs / "openttd")  # As unknown as another release's build.
    env = clean_environment() | {"LONGPLAY_HOME": str(tmp_path / "home")}
    env["PATH"] = f"{programs}:{env['PATH']}"

    done = subprocess.run([checkout / "dev", "demo"], env=env, capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stderr[-3000:]
    assert "plays Crafter instead" in done.stderr and "crafter --scenario short --model ollama" in done.stderr
    (video,) = checkout.glob("demo-*.mp4")
    assert len(chapters(video)) > 100
    assert 30 < chapters(video)[-1][0] < 120
    assert len({image.resize((16, 9)).tobytes() for _, image in frames(video)}) > 100
