"""A user's ROM through the command line."""

import signal

import pytest

from support.cartridges import CARTRIDGES
from support.cli import ROOT, wait_for

RANDOM = ("--model", "baseline:random", "--rule", "checkpoint_seconds=0.000001", "--rule", "footage=false")
NAMED = f"""
import sys
sys.path.append({str(ROOT / "tests")!r})
from support.cartridges import CARTRIDGES, TinyGame
GAME = TinyGame(CARTRIDGES["nes"])
"""


def test_verify_finds_the_rom_by_the_homes_record_or_by_a_flag_and_never_by_the_log(cli):
    rom = CARTRIDGES["nes"].write(cli.folder)
    card = cli.json("run", rom.name, *RANDOM, "--max-turns", 3, "--run-id", "mine")
    cli("export", "mine", "-o", "mine.longplay")
    unaided = cli.json("verify", "mine.longplay")
    (elsewhere := cli.folder / "elsewhere").mkdir()
    (elsewhere / "other.nes").write_bytes(rom.read_bytes()[:-1] + b"\1")
    cli.folder = elsewhere

    assert (card["game"], card["score"], card["ending"]) == ("nes-rom", None, "turn_cap")
    assert unaided["frames"] == 0 and "Give its file or its ROM with --game" in unaided["warnings"][0]
    assert cli.json("verify", "mine")["frames"] > 3
    assert cli.json("verify", "../mine.longplay", "--game", rom)["frames"] > 3
    assert "which the run used" in cli("verify", "mine", "--game", "other.nes", code=2).stderr
    cli("archive", "mine")
    assert cli.json("verify", "mine")["frames"] > 3


@pytest.mark.heavy
@pytest.mark.parametrize("name", CARTRIDGES)
def test_a_run_is_stopped_resumed_and_forked_and_all_of_it_replays(cli, name):
    rom = CARTRIDGES[name].write(cli.folder)
    running = cli.start("run", rom.name, *RANDOM, "--max-turns", 40, "--run-id", "long")
    wait_for(lambda: "Turn 3" in running.out.read_text() + running.err.read_text())
    running.send_signal(signal.SIGINT)
    running.wait()
    card = cli.json("resume", "long")
    cli.json("fork", "long", "--turn", 30, "--run-id", "branch")

    def last_frame(run):
        return cli.events(run, "--kind", "frame.shown")[-1]["data"]

    assert (card["ending"], card["resumes"], card["rollbacks"]) == ("turn_cap", 1, 0)
    assert last_frame("branch") == last_frame("long")
    for run in ("long", "branch"):
        verified = cli.json("verify", run)
        assert verified["warnings"] == [] and verified["frames"] >= 10
    assert [path.name for path in cli.folder.glob("tiny*")] == [rom.name]


@pytest.mark.heavy
def test_a_named_game_whose_rom_has_moved_is_verified_and_forked_with_an_option(cli):
    (cli.folder / "named.py").write_text(NAMED)
    rom = CARTRIDGES["nes"].write(cli.folder)
    cli("run", "named.py", "--game-option", f"rom={rom.name}", *RANDOM, "--max-turns", 4, "--run-id", "mine")
    rom.rename(cli.folder / "moved.nes")
    moved = ("--game-option", "rom=moved.nes")

    assert "There is no ROM" in cli.json("verify", "mine")["warnings"][0]
    assert cli.json("verify", "mine", *moved)["frames"] > 4
    assert "Add --game" in cli("fork", "mine", "--turn", 2, *moved, code=2).stderr
    assert cli.json("fork", "mine", "--turn", 2, "--game", "named.py", *moved)["valid"]
