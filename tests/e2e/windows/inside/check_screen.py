"""A game that is read without addresses. This runs on Windows: see ../test_under_wine.py."""

import runpy
import sys
from contextlib import closing
from pathlib import Path

from stage import Stage, wait_for

from longplay.producers.game import Launch

write = runpy.run_path(str(Path(__file__).parents[3] / "stand_ins" / "counter.py"))["write"]


def test_pixels_the_title_and_files_are_read_and_a_covered_window_is_not(tmp_path):
    library = Path(sys.prefix) / "Library" / "lib"  # Tk does not find it from another drive.
    tk = {"TCL_LIBRARY": str(library / "tcl8.6"), "TK_LIBRARY": str(library / "tk8.6")}
    game = write(tmp_path).configured({"environment": tk})
    (folder := tmp_path / "game").mkdir()

    with closing(game.open(Launch(game.describe().scenarios[0], 1, folder))) as session:
        session.use("click", x=95, y=105)
        wait_for(lambda: session.read_fully().stats == {"points": 2, "lit": 2})
        assert session.read_fully().state == {
            "titled": "Zähler. Points: 2",
            "logged": 2,
            "saved": 2,
            "bar": 0.2,
            "lamps": [["on", "on", "off"]],
        }
        with closing(Stage("60x60+20+70", "#ff0000")) as cover:
            cover.order("attributes", "-topmost", True)
            assert (session.read().state["bar"], session.read().stats) == (None, {"points": 2})
