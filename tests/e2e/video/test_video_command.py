"""`longplay video`, on real runs."""

import contextlib
import signal
from pathlib import Path

import pytest

from support import cartridges, sound
from support.cli import TOY, Cli, wait_for
from support.video_log import chapters, frames, near


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A home with a run of the toy game, and that run's export."""
    cli = Cli(tmp_path_factory.mktemp("recorded"))
    cli("run", TOY, "--model", "baseline:script", "--run-id", "toy")
    cli("export", "toy")
    return cli


def test_a_run_in_the_broker_and_its_export_give_the_same_video(recorded, cli):
    done = recorded("video", "toy", "--width", 320)
    assert "100%" in done.stderr and done.stdout.endswith("in 5 chapters, to toy.mp4.\n")
    made = cli.json("video", recorded.folder / "toy.longplay", "-o", "file.mp4", "--width", 320)
    assert not cli.home.exists()  # No broker was started.
    ours, theirs = frames(cli.folder / "file.mp4"), frames(recorded.folder / "toy.mp4")
    assert ours == theirs and made["frames"] == len(ours)
    assert any(near(image.getpixel((20, 30)), "gold") for _, image in ours)


def test_real_trek_is_rendered_for_a_range_of_turns(cli):
    cli("run", "trek", "--model", "baseline:script", "--run-id", "trek", "--max-turns", 4)
    cli("video", "trek", "--turns", "2-3", "--width", 640)
    assert [title[:7] for _, title in chapters(cli.folder / "trek.mp4")] == ["Turn 2:", "Turn 3:"]
    _, screen = frames(cli.folder / "trek.mp4")[-1]
    assert screen.crop((0, 24, 240, 290)).convert("L").getextrema()[1] > 150  # Text on the dark.


@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 1), (signal.SIGTERM, 1), (signal.SIGKILL, -9)])
def test_an_interrupted_render_leaves_nothing(recorded, cli, how, code):
    (folder := cli.folder / "videos").mkdir()
    process = cli.start("video", recorded.folder / "toy.longplay", "-o", folder / "v.mp4", "--width", 3840)

    def is_writing():
        with contextlib.suppress(FileNotFoundError):  # It closed a file while we looked.
            return any(link.readlink().parent == folder for link in Path(f"/proc/{process.pid}/fd").iterdir())

    wait_for(is_writing)
    process.send_signal(how)
    assert process.wait(100) == code
    assert list(folder.iterdir()) == [] and "Traceback" not in process.err.read_text()


@pytest.mark.parametrize(
    ("words", "says"), [(("--turns", "last"), "Write 3-5"), (("--width", "5"), "Choose from 320 to 3840")]
)
def test_bad_input_gets_one_line(recorded, words, says):
    done = recorded("video", "toy.longplay", *words, code=2)
    assert says in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.heavy
def test_a_roms_run_has_sound_at_home_and_elsewhere_once_the_rom_is_named(cli):
    rom = cartridges.nes().write(cli.folder)
    other = cartridges.game_boy().write(cli.folder)
    cli("run", rom, "--model", "baseline:random", "--game-seconds", 2, "--run-id", "run")
    cli("export", "run", "-o", "run.longplay")
    small = ("--width", 320, "-o", "run.mp4")

    assert "video with sound" in cli("video", "run", *small).stdout
    assert "has no sound" in cli("video", "run.longplay", *small).stderr
    assert "cannot be played again" in cli("video", "run.longplay", "--game", other, *small, code=2).stderr
    assert cli.json("video", "run.longplay", "--game", rom, *small)["sound"]
    assert sound.pitch(cli.folder / "run.mp4", 3, 5) == pytest.approx(cartridges.TONE, rel=0.005)
