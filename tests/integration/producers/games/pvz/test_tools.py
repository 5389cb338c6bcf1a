"""The reader and the tools, with real clicks on the stand-in's window."""

import json

import pytest

from longplay.producers.game import Precheck
from longplay.producers.games.pvz.game import GAME
from stand_ins.pvz import PATIENT, hurry
from stand_ins.pvz.world import BUSTER, CHERRY, MINE, NUT, PAD, PEA, POT, PUMPKIN, SUNFLOWER
from support.cli import wait_for

TOOLS = {tool.name: tool for tool in GAME.tools}


def use(session, tool, **arguments):
    return session.call_tool(TOOLS[tool], arguments)


def plant(session, name, row, column):
    return use(session, "plant", plant=name, row=row, column=column)


def refused(result):
    assert result.status == "refused" and result.remedy, result
    return result.text


def test_the_text_and_stats_show_the_living_and_skip_dead_records(pvz, level):
    session = level("2-2", [PEA, NUT, 8, 7], sun=120)
    session.set_paused(True)
    pvz.do(
        "board.sow(0, 0, 2); board.sow(3, 0, 5).health = 1000; board.sow(1, 4, 4).dead = True\n"
        "board.spawn(2, 0, 504); board.spawn(4, 3, 120); board.spawn(0, 2); board.spawn(0, 4)\n"
        "board.zombies[2].dead = True; board.zombies[3].dying = 10**6\n"
        "board.mowers[3].dead = True; board.mowers[4].state = 2; board.wave = 1\n"
        "board.cards[1].total, board.cards[1].done = 3000, 1750\n"
        "board.drop(200, 200); board.drop(300, 20); board.drop(400, 200, kind=1)"
    )

    assert session.observe().text.splitlines() == [
        "Level 2-2, night. Wave 1 of 2. Sun 120.",
        "Cards: peashooter 100 ready; wall-nut 50 in 12.5 s; puff-shroom 0 ready; repeater 200 needs sun.",
        "Row 0 (grass, mower): 2 peashooter, 5 wall-nut (25%) | conehead at 6.3 (640)",
        "Row 1 (grass, mower): 7 grave",
        "Row 2 (grass, mower): empty",
        "Row 3 (grass, no mower): empty | buckethead at 1.5 (1370)",
        "Row 4 (grass, no mower): empty",
        "Undefended rows: 3.",
        "Suns to collect: 1.",
    ]
    now = session.read()
    assert now.stats == {
        "won": 0,
        "progress": 50,
        "sun": 120,
        "wave": 1,
        "waves": 2,
        "plants": 2,
        "attackers": 1,
        "producers": 0,
        "mowers": 3,
        "zombies": 2,
        "zombie_health": 2010,
        "nearest": 1.5,
        "undefended_rows": 1,
        "plants_lost": 0,
    }
    assert now.warning == "A zombie is near the house in row 3."
    assert now.state["defences"] == [{"plant": "puff-shroom", "row": 3, "column": 1}]


def test_planting_and_digging_and_their_refusals_in_the_yard(pvz, level):
    session = level("1-7", sun=260)

    assert plant(session, "Wall Nut", 4, 8).text == "Planted a wall-nut in row 4, column 8."
    assert "recharging for another" in refused(plant(session, "wall-nut", 0, 0))
    assert "occupied by a wall-nut" in refused(plant(session, "peashooter", 4, 8))
    assert "not on the lawn" in refused(plant(session, "peashooter", 5, 0))
    assert "no card 'cactus'" in refused(plant(session, "cactus", 0, 0))
    use(session, "click", x=180, y=40)  # A card is left in hand.
    wait_for(lambda: "holds a card" in session.observe().text)
    assert plant(session, "peashooter", 0, 0).status == "ok"
    assert refused(plant(session, "snow pea", 1, 1)) == "A snow pea costs 175 sun, and you have 110."
    assert pvz.planted() == [[NUT, 4, 8], [PEA, 0, 0]]

    assert "no plant in row 2" in refused(use(session, "shovel", row=2, column=2))
    assert use(session, "shovel", row=4, column=8).text == "Dug up the wall-nut in row 4, column 8."
    assert pvz.planted() == [[PEA, 0, 0]]
    assert session.read().stats["plants_lost"] == 0


@pytest.mark.parametrize(
    ("name", "base", "cell", "words"),
    [
        ("3-2", "lily pad", (3, 6), "is water, with no lily pad"),
        ("5-2", "flower pot", (4, 3), "is roof, with no"),
    ],
)
def test_water_and_roof_need_a_base_which_a_plan_lays_first(pvz, level, name, base, cell, words):
    session = level(name, [PEA, PAD, POT, PUMPKIN])
    order = {"plant": "peashooter", "row": cell[0], "column": cell[1]}

    def precheck():
        return TOOLS["plant"].precheck(session.read(), TOOLS["plant"].parse(json.dumps(order)))

    assert words in refused(plant(session, "peashooter", *cell))
    assert precheck() == Precheck(stands=False, first=("plant", order | {"plant": base}))
    for card in (base, "peashooter", "pumpkin"):
        assert plant(session, card, *cell).status == "ok"
    assert precheck().stands
    assert [place for _, *place in pvz.planted()[-3:]] == [list(cell)] * 3
    assert "needs water" in refused(plant(session, "lily pad", 0, 8))


def test_graves_bare_rows_and_a_missing_shovel(pvz, level):
    session = level("2-4", [PEA, BUSTER])
    assert "occupied by a grave" in refused(plant(session, "peashooter", 1, 7))
    assert "has no grave" in refused(plant(session, "grave buster", 0, 7))
    assert plant(session, "grave buster", 1, 7).status == "ok"

    session = level("1-1")
    assert plant(session, "peashooter", 0, 0).remedy == "Use row 2."
    assert "no shovel" in refused(use(session, "shovel", row=2, column=0))


def test_a_conveyors_card_is_free_and_is_found_where_it_has_slid(pvz, level):
    session = level("1-10", [NUT, CHERRY], sun=1)
    pvz.do("board.cards[1].slide = 300; app.speed = 0")  # The stand-in then holds its belt still.

    assert plant(session, "cherry bomb", 2, 4).status == "ok"

    assert pvz.ask("board.sun, [card.kind for card in board.cards]") == [1, [NUT]]


def test_a_click_that_lands_elsewhere_is_not_called_a_success(pvz, level):
    session = level("1-7", corrections=PATIENT + "cells.yard.first = [160, 120]")

    result = plant(session, "peashooter", 0, 0)

    assert (result.status, result.text) == (
        "partial",
        "The game planted a peashooter in row 0, column 1 instead.",
    )


def test_cards_are_chosen_by_name_over_an_earlier_choice(pvz, level):
    session = level("3-1", [CHERRY, SUNFLOWER], screen="INTRO")
    deck = ["lily pad", "peashooter", "wall-nut", "repeater", "puff-shroom", "doom-shroom"]

    assert "Choose 6 of: peashooter 100;" in session.observe().text
    assert "choose cards" in refused(plant(session, "peashooter", 0, 0))
    assert "6 slots" in refused(use(session, "choose_cards", cards=deck[:5]))
    assert "'squash'" in refused(use(session, "choose_cards", cards=[*deck[:5], "squash"]))
    session.advance(40, lambda: False)
    assert session.read().clock >= 40 and session.read().paused
    assert use(session, "choose_cards", cards=["sunflower", *deck[:5]]).status == "ok"

    assert pvz.ask("app.screen, [card.kind for card in board.cards]") == [3, [SUNFLOWER, PAD, PEA, NUT, 7, 8]]


def test_sun_is_collected_in_a_level_and_never_in_the_shop_which_reads_as_one(pvz, level):
    session = level("3-5", [PEA], sun=1)
    pvz.do("board.drop(200, 200); board.drop(500, 400, kind=5); board.drop(300, 300, kind=1)")
    assert use(session, "collect_sun").text == "Collected 2 of 2 suns."
    wait_for(lambda: session.read().stats["sun"] == 41)
    assert "no sun" in refused(use(session, "collect_sun"))

    session = hurry(level("3-5", [PEA]))
    pvz.do("board.drop(200, 200); app.dialog = 'shop'")
    assert session.read().phase == "playing"  # As yet, nothing tells them apart.
    assert use(session, "collect_sun").status == "failed"
    assert pvz.ask("app.purchases") == 0


def test_the_mallet_is_no_card_in_hand(pvz, level):
    session = level("2-5", [MINE])
    pvz.do("board.drop(200, 200)")

    assert "holds" not in session.observe().text
    assert GAME.reflexes[0].due(session.read())
    assert use(session, "collect_sun").status == plant(session, "potato mine", 0, 0).status == "ok"


def test_a_sun_that_fades_after_a_miss_was_not_collected(pvz, level):
    session = level("1-7", corrections=PATIENT + "pixels.coin = [90, 90]")
    pvz.do("board.drop(200, 200); app.click = lambda *at: setattr(app.board.coins[0], 'dead', True)")

    assert use(session, "collect_sun").status == "failed"


def test_a_message_that_came_and_went_in_a_wait_is_told_once_and_again_when_it_comes_again(level, pvz):
    session = level("1-3")
    session.set_paused(True)

    for _ in range(2):
        pvz.do("board.advise('A huge wave is near!', 30)")
        session.until(lambda look: look.message)
        session.advance(session.read().clock + 0.5, lambda: False)

        assert session.showing() == []
        assert session.observe().text.endswith("\nThe game said: A huge wave is near!")
        assert "huge wave" not in session.observe().text
