"""The real Flood. What is read from its screen is held against the game's own save file."""

import random
import re
from contextlib import closing, nullcontext, suppress
from pathlib import Path

import psutil
import pytest
from Xlib import X

from longplay.producers.backends.desktop.controls import Controls, KeyPolicy
from longplay.producers.backends.desktop.screen.camera import Camera
from longplay.producers.backends.desktop.window import Window
from longplay.producers.game import InputBlockedError, Seen
from longplay.producers.games.flood import GAME, baseline
from support.cli import wait_for
from support.contract import keeps_the_contract

LETTERS = "rygbop"


def saved(session):
    """The stats and the board by the save file, which is asked for with input that no player has."""
    process, path = session.process, Path(psutil.Process(session.pid).cwd()) / "s"

    def dialog():
        with closing(Window.find(process.display, session.pid)) as largest:
            return largest.size[0] > process.window.size[0] and largest.size

    session.controls.around = nullcontext
    session.controls.click(20, 14)
    wait_for(lambda: session.fields().get("layout") is None)
    for key in ("down",) * 6 + ("enter",):
        session.controls.key(key, trusted=True)
    with closing(Window.find(process.display, session.pid, wait_for(dialog))) as window:
        window._surface._handle.set_input_focus(X.RevertToPointerRoot, X.CurrentTime)
        Camera(window, None).wait_until_still(0.3, 60, None)
        controls = Controls(window, KeyPolicy(["s", "enter"]))
        controls.key("s")
        with suppress(InputBlockedError):  # The dialog takes the key only after a while, and then goes.
            wait_for(lambda: path.exists() or controls.key("enter"))
    wait_for(lambda: path.exists() and "STATEPOS" in path.read_text())
    return replayed(path.read_text())


def replayed(save):
    digits, allowed = re.search(r"^DESC *:\d+:(\d+),(\d+)$", save, re.M).groups()
    moves = re.findall(r"^MOVE *:\d+:M(\d)$", save, re.M)
    assert f"STATEPOS:{len(str(len(moves) + 1))}:{len(moves) + 1}\n" in save  # None was undone.
    assert not re.search(r"^(SOLVE|RESTART)", save, re.M)
    board = {divmod(at, 12): digit for at, digit in enumerate(digits)}

    def paint(square, old, new):
        if board.get(square) != old:
            return 0
        board[square] = new
        y, x = square
        return 1 + sum(paint(next, old, new) for next in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)))

    for colour in moves:
        paint((0, 0), board[0, 0], colour)
    rows = ["".join(LETTERS[int(board[y, x])] for x in range(12)) for y in range(12)]
    flooded, left = paint((0, 0), board[0, 0], "x"), int(allowed) - len(moves)
    won = int(flooded == 144)
    return {"flooded": flooded, "moves_left": left, "moves_saved": won * left, "won": won}, rows


def test_only_the_board_takes_input_and_its_readings_are_the_games_own(start):
    sent = []
    session = start(GAME, seed=5, announce=sent.append)
    assert {tool.name for tool in GAME.tools} == {"observe", "click", "pick", "fill"}

    for x, y in ((20, 14), (75, 14), (200, 30), (200, 470)):
        assert session.use("click", x=x, y=y).status == "refused"
    assert session.use("click", x=200, y=200, button="right").status == "invalid"
    assert session.use("pick", row=1, column=1).status == "refused"
    assert sent == []
    board = session.read().state["board"]
    column = next(x for x, letter in enumerate(board[0]) if letter != board[0][0])
    assert session.use("pick", row=1, column=column + 1).status == "ok"

    now = session.read()
    assert now.stats["flooded"] > column
    assert (now.stats, now.state["board"]) == saved(session)


@pytest.mark.heavy
@pytest.mark.parametrize(("seed", "player"), [(1, "script"), (2, "random"), (3, "clicks")])
def test_a_whole_game_ends_with_the_games_own_score_and_takes_no_more_input(start, seed, player):
    session, chance = start(GAME, seed=seed), random.Random(seed)
    result = session.observe()

    while not session.read().game_over:
        if player == "script":
            ((name, arguments),) = baseline.play([Seen("fill", True, result.text)], {}).calls
        elif player == "random":
            name, arguments = chance.choice(GAME.describe().moves)
        else:
            name, arguments = "click", {"x": chance.randrange(416), "y": chance.randrange(460)}
        result = session.use(name, **arguments)
        assert result.status in ("ok", "refused")

    now = session.read()
    assert now.stats["won"] == (player == "script")
    assert session.use("click", x=380, y=410).status == "refused"
    assert session.use("pick", row=12, column=12).status == "refused"
    assert (now.stats, now.state["board"]) == saved(session)
    session.close()


@pytest.mark.heavy
def test_it_is_read_whatever_the_size_of_the_machines_font(start):
    usual, large = start(GAME), start(GAME.configured({"environment": {"GDK_DPI_SCALE": "1.6"}}))

    for session in (usual, large):
        assert session.use("fill", colour="blue").status == "ok"

    assert large.fields()["top"] > usual.fields()["top"]
    assert (large.read().stats, large.read().state) == (usual.read().stats, usual.read().state)


@pytest.mark.heavy
def test_it_keeps_the_contract():
    assert not keeps_the_contract(GAME) & {
        "tool fill",
        "repeats from its seed",
        "baseline survives a restore",
    }


@pytest.mark.heavy
def test_the_idle_baseline_looks_on_until_the_turn_cap(play):
    played = play([], game=GAME, model="baseline:idle", max_turns=12)

    assert [result.status for result in played.results] == ["ok"] * 12
