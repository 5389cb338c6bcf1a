"""Through pymem and Windows' own input, with a stand-in that has the game's name and time stamp."""

import contextlib
from pathlib import Path

import pefile
import pytest

from stand_ins.pvz import PATIENT, PROGRAM, Remote

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(1800)]


@pytest.fixture
def desktop(tmp_path):
    from support.wine import Wine, path

    with contextlib.ExitStack() as stack:
        wine = stack.enter_context(contextlib.closing(Wine(tmp_path)))
        python = Path(wine.python[-1])
        image = pefile.PE(data=python.read_bytes(), fast_load=True)
        image.FILE_HEADER.TimeDateStamp = 0x4D02B058
        image.write(program := python.with_name("popcapgame1.exe"))  # Beside the libraries that it needs.
        stack.callback(program.unlink)
        piped = ["bash", "-c", 'exec "$@" 2> >(cat >&2)', "-"]  # It cannot start with a file as its output.
        pvz = Remote([*piped, wine.loader, program, path(PROGRAM)], wine.variables | {"HOME": str(tmp_path)})
        stack.callback(pvz.close)
        yield (
            pvz,
            stack.enter_context(contextlib.closing(wine.cli(tmp_path / "windows", PYTHONIOENCODING="utf-8"))),
        )


def test_the_check_passes_and_the_script_wins_a_pool_level(desktop):
    pvz, windows = desktop
    (windows.folder / "mine.toml").write_text(pvz.moved() + PATIENT)
    level = ("pvz", "--scenario", "3-2", "--game-option", "corrections=mine.toml")
    pvz.reset(22, "TITLE", speed=2, waves=20, start_sun=2000)

    passed = {found["name"] for found in windows.json("game", "check", *level) if not found["problem"]}
    assert passed >= {"choose_cards", "zombies", "collect_sun", "shovel", "price of lily pad"}

    pvz.reset(22, "MENU", speed=3, start_sun=500)
    card = windows.json("run", *level, "--model", "baseline:script")
    assert (card["won"], card["valid"], card["score"]) == (True, True, 200), card
