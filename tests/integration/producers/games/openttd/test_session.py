import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from longplay.producers.game import GameExitedError, UnreadableError
from longplay.producers.games.openttd.structs import Code
from longplay.producers.games.openttd.windows import WindowKind
from longplay.schemas.errors import LongplayError


def never():
    return False


def fingerprint(game):
    return game.session.read(), game.world.get("_random", "Q"), game.world.terrain().tiles


def test_a_new_game_is_paused_at_the_start_with_nothing_earned(game):
    reading = game.session.read()
    assert (reading.clock, reading.paused, reading.game_over) == (0, True, False)
    assert (reading.stats["cash"], reading.stats["loan"], reading.stats["net_worth"]) == (100_000, 100_000, 0)
    assert game.look()["date"] == "1950-01-01"
    picture = game.session.capture()
    assert picture.size == (1280, 720)
    assert len(picture.getcolors(1 << 24)) > 50


def test_advance_ends_paused_on_the_exact_tick(game):
    for to in (1 / 37, 2 / 37, 8, 8, 61, 61 + 1 / 37):
        game.session.advance(to, never)
        reading = game.session.read()
        assert (reading.clock, reading.paused) == (pytest.approx(to, abs=1e-9), True)
    assert game.look()["date"] == "1950-01-31"


def test_a_persons_pause_while_the_script_sleeps_does_not_move_the_tick(shared_game):
    session, world = shared_game.session, shared_game.world

    def reach(condition):
        session.process.wait_for(condition, "get there")

    session.set_fast(False)
    first, mark = world.tick(), int(session.read().clock) + 20
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(session.clock.advance, mark, never)
        reach(lambda: world.tick() > first + 80)  # It has seen a day begin.
        session.controls.key("f1", trusted=True)
        reach(world.pause_mode)
        turns = world.script_turns()
        reach(lambda: world.script_turns() > turns + 10)
        session.set_fast(True)
        waiting.result()
    assert session.read().clock == mark


def test_advance_ends_early_when_asked(shared_game):
    session = shared_game.session
    began = session.read().clock
    session.advance(began + 7300, lambda: session.read().clock >= began + 100)
    reading = session.read()
    assert reading.paused
    assert began + 100 <= reading.clock < began + 200


def test_pausing_is_not_a_toggle(shared_game):
    session = shared_game.session
    began = session.read().clock
    for paused in (True, True, False, False, True, True):
        session.set_paused(paused)
        assert session.read().paused == paused
    session.set_paused(False)
    session.process.wait_for(lambda: session.read().clock > began + 0.2, "run")
    mark = int(began) + 30
    session.advance(mark, never)
    assert (session.read().clock, session.read().paused) == (mark, True)


def test_a_stuck_clock_raises(game):
    game.session.clock.stuck_seconds = 0.2
    os.kill(game.session.pid, signal.SIGSTOP)
    with pytest.raises(LongplayError, match="clock is stuck"):
        game.session.advance(10, never)


def test_a_dead_game_is_reported(game):
    os.kill(game.session.pid, signal.SIGKILL)
    with pytest.raises(GameExitedError):
        game.session.advance(7300, never)
    with pytest.raises(GameExitedError):
        game.session.read()


def test_a_save_goes_on_exactly_as_the_game_did_and_is_read_all_the_while(start):
    game = start()
    game.build_line()
    game.do("buy_bus", stops=[0, 1], count=2)
    game.wait(60)
    saved, then = game.session.save(), fingerprint(game)
    readings, tries = [], 0
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(game.wait, 120)
        while not waiting.done():
            tries += 1
            with suppress(UnreadableError):
                readings.append(game.session.read())
        waiting.result()
    assert len(readings) >= 0.9 * tries
    assert [r.clock for r in readings] == sorted(r.clock for r in readings)
    assert {r.stats["vehicles"] for r in readings} == {2}

    restored = start(save=saved)
    assert fingerprint(restored) == then
    restored.wait(120)
    assert fingerprint(restored) == fingerprint(game)
    assert restored.look()["stations"] == game.look()["stations"]


def test_a_damaged_save_is_refused(start):
    with pytest.raises(LongplayError, match="could not load the save"):
        start(save=b"OTTX not a save")


def test_a_changed_setting_makes_the_game_unreadable(game):
    game.session.controls.key("`", trusted=True)
    game.session.controls.type("setting difficulty.disasters 1\n", trusted=True)
    with pytest.raises(UnreadableError, match="settings were changed"):
        game.session.read()


@pytest.mark.heavy
def test_insolvency_warns_and_then_ends_the_game(game):
    game.do("set_loan", amount=300_000)
    terrain = game.world.terrain()
    sea = (tile for x in range(1, 127) if terrain[(tile := (x, 1))].use == "water" and terrain.is_flat(tile))
    first = next(sea)
    assert "It cost £" in game.do("demolish", x=first[0], y=first[1])
    price = 300_000 - game.stats["cash"]
    game.do("key", key="shift+f8")
    game.do("key", key="4")
    for tile in sea:
        if game.stats["cash"] < price:
            break
        game.session.view.click(terrain, tile)
    result = game.call("demolish", x=tile[0], y=tile[1])
    assert (result.status, result.remedy[:6]) == ("failed", "Borrow")
    assert "Not enough cash - requires £" in result.text

    game.session.advance(7300, lambda: game.session.read().warning is not None)
    assert not game.session.read().game_over
    game.session.advance(7300, lambda: game.session.read().game_over)
    assert game.session.read().game_over
    assert any("Transport company in trouble!" in message for message in game.look()["messages"])


@pytest.mark.heavy
def test_advance_is_exact_on_a_machine_with_no_time_to_spare(game):
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(4 * os.cpu_count())]
    try:
        tick = 0
        for more in [1, 2, 37, 74, 296, 1001, 5000] * 6:
            tick += more
            game.session.advance(tick / 37, never)
            assert game.session.read().clock == tick / 37
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


@pytest.mark.heavy
def test_news_that_the_game_has_deleted_by_the_end_of_a_wait_is_still_told(game):
    game.build_line()
    game.do("buy_bus", stops=[0, 1])
    game.call("sell_bus", bus=1)
    game.wait_until(lambda: any("waiting in" in line for line in game.session.showing()))
    game.do("sell_bus", bus=1)

    assert not any("waiting in" in line for line in game.session.showing())
    assert sum("bus 1 is waiting in" in line for line in game.look()["messages"]) == 1
    assert "messages" not in game.look()


@pytest.mark.heavy
def test_an_error_that_a_result_has_quoted_is_not_shown_again(game):
    game.do("set_loan", amount=0)
    town = game.sites(0)["stops"][0]["at"]

    result = game.call("build_stop", x=town[0], y=town[1])

    assert "Not enough cash" in result.text and game.session.screen.find(WindowKind.ERROR)
    assert "error" not in game.look()


def test_news_names_an_industry_as_its_list_does(shared_game):
    said = shared_game.session.text._fill(shared_game.world.layout.constant(Code.INDUSTRY), [0])
    number, kind, *_ = json.loads(shared_game.do("list_industries"))["rows"][0]

    assert said == f"{kind} (industry {number})"


def test_news_names_cargoes_and_models_as_each_version_packs_them(shared_game):
    text, constant = shared_game.session.text, shared_game.world.layout.constant

    assert text._fill(constant(Code.CARGOES), [0b101]) == "Passengers, Mail"
    assert text._fill(constant(Code.ENGINE), [0x21 << 32 | 116]) == "MPS Regal Bus"
