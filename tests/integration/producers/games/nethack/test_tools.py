"""NetHack's tools and results, in the real game. With seed 3, the hero starts at (54,6), west of a kitten."""

import re

import pytest

from longplay.producers.game import Launch
from longplay.producers.games.nethack import engine
from longplay.producers.games.nethack.game import GAME
from longplay.producers.games.nethack.tools import COMMANDS


def place(player):
    return player.session.episode.status[:2]


def test_the_first_result_has_the_welcome_and_no_later_one(start):
    player = start()
    assert "Messages: Velkommen Agent" in player.first.text and "\nd - an uncursed food" in player.first.text
    assert "Velkommen" not in player("observe").text + player.keys("s").text


def test_calls_that_a_restore_makes_again_leave_no_message_unread(tmp_path):
    session, keys = GAME.open(Launch(GAME.describe().scenarios[0], 3, tmp_path)), GAME.tools[0]
    assert "You drop" in keys.call(session, keys.parse('{"keys": "da"}')).text
    session.inbox.keep_unless_in("")
    assert "Messages" not in session.observe().text
    session.close()


def test_messages_behind_more_are_told_once_each_and_in_order(start):
    result = start(debug=True).keys("#levelchange<enter>30<enter>")
    assert re.findall(r"Welcome to experience level (\d+)", result.text) == [str(n) for n in range(2, 31)]


def test_a_long_text_waits_behind_more_and_is_not_lost(start):
    player = start()
    texts = [player.keys("?", "b").text]
    while "Waiting at --More--" in texts[-1]:
        texts.append(player.keys("<space>").text)
    pages = [page for text in texts for page in re.findall(r"\[.{200}", text)]
    assert len(texts) > 1 and len(pages) == len(set(pages)) > 5


def test_an_answered_question_is_not_told_as_a_message(start):
    assert "Messages" not in start().keys("#pray<enter>", "n").text


def test_a_count_does_not_repeat_the_message_before_it(start):
    player = start()
    result = player.keys(":", "2", "0")
    assert "Messages" not in result.text and "Question: Which command follows 20?" in result.text
    assert player("move", direction="north").status == "refused"


@pytest.mark.parametrize(
    ("keys", "question", "how"),
    [
        ("e", "What do you want to eat? [d or ?*]", "the item's letter"),
        ("<ctrl-d>", "In what direction?", "one of hjklyubn"),
        ("<meta-p>", "Are you sure you want to pray? [yn] (n)", "letters in brackets"),
        ("E-", "What do you want to write in the dust here?", "Type the text"),
        ("#", "Which extended command? #", "Type the text"),
        (";l", "tame kitten The cursor is at (55,6).", "Move the cursor"),
    ],
)
def test_a_question_is_left_to_the_player_with_how_to_answer(start, keys, question, how):
    player = start()
    assert re.search(rf"^Question: {re.escape(question)}\n.*{how}", player.keys(keys).text, re.MULTILINE)
    assert player("travel", x=52, y=4).status == "refused"
    assert "Question" not in player.keys("<esc><esc>").text


def test_a_menu_is_told_without_the_map_under_it(start):
    player = start()
    assert "| Things that are here: | a +0 dagger | a +1 long sword]" in player.keys("da", "db", ":").text
    opened = player.keys(",")
    assert opened.halt
    assert "Menu:\nPick up what?\nWeapons\na - a +0 dagger\nb - a +1 long sword\n(end)\n" in opened.text
    assert "\nb + a +1 long sword\n" in player.keys("b").text
    assert "Inventory:\na - a +1 long sword\nc -" in player.keys("<enter>").text


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ("qf", "q asked no question. Not pressed: f"),
        ("ezk", "The game did not take z as an answer. Not pressed: k"),
        ("<y", "The game asks something else first. Not pressed: y"),
        (
            "E-hh",
            "The game asks for a line of text, and the keys that follow have no <enter>. Not pressed: hh",
        ),
        ("E-hh<enter>", None),
        ("#pray<enter>n", None),
        ("<ctrl-d>k", None),
    ],
)
def test_keys_stop_where_they_would_do_something_else(start, keys, reason):
    result = start().keys(keys)
    assert result.status == ("partial" if reason else "ok")
    assert not reason or result.text.startswith(f"Stopped early. {reason}\n")


def test_a_step_does_not_answer_whether_to_attack(start):
    player = start(debug=True)
    made = player.keys("<ctrl-g>peaceful gnome<enter>").text
    direction = re.search(r"peaceful gnome at .*?adjacent (\w+)", made)[1]
    result = player("move", direction=direction, steps=3)
    assert result.status == "partial" and "Question: Really attack the gnome? [yn] (n)" in result.text


def test_a_monster_that_is_made_angry_is_no_longer_called_peaceful(start):
    player = start(debug=True)
    made = player.keys("<ctrl-g>peaceful blue jelly<enter>").text  # It never moves.
    direction = re.search(r"peaceful blue jelly at .*?adjacent (\w+)", made)[1]
    result = player("command", name="fight", direction=direction)
    assert "blue jelly at" in result.text and "peaceful" not in result.text


def test_keys_stop_at_a_new_monster_and_at_damage(start):
    player = start(debug=True)
    made = player.keys("<ctrl-g>jackal<enter>ss")
    assert made.text.startswith("Stopped early. A monster came into view: jackal. Not pressed: ss")
    player.keys("<ctrl-g>giant bat<enter>")
    while (hurt := player.keys("s" * 20)) and player.stats["hp"] == 18:
        assert hurt.status == "partial"
    assert hurt.text.startswith("Stopped early. You lost hit points.") and 0 < player.stats["hp"] < 18


def test_move_says_when_a_wall_is_in_the_way(start):
    player = start()
    assert player("move", direction="north", steps=5).status == "partial"
    blocked = player("move", direction="north")
    assert (blocked.status, place(player)) == ("failed", (54, 4)) and "It's a wall." in blocked.text


def test_travel_arrives_and_says_what_lies_there(start, monkeypatch):
    monkeypatch.setattr(engine, "OPTIONS", (*engine.OPTIONS, "pettype:none"))  # A pet would take the sword.
    player = start()
    player("command", name="drop", item="a")
    away = player("travel", x=52, y=4)
    assert (away.status, place(player)) == ("ok", (52, 4))
    assert "long sword at (54,6)" in away.text and "staircase" not in away.text  # It has never been in sight.
    assert "You see here a +1 long sword." in player("travel", x=54, y=6).text
    assert player("travel", x=54, y=6).status == "refused"


def test_stairs_are_remembered_under_the_hero(start):
    player = start()
    assert "You are at (54,6), on: staircase up." in player.keys("k", "j").text


def test_a_command_answers_only_the_questions_that_it_has_arguments_for(start):
    player = start()
    player("command", name="engrave", item="-", text="Elbereth")
    assert 'You read: "Elbereth"' in player("command", name="look").text
    player("command", name="drop", item="d")
    result = player("command", name="eat", item="a")
    assert result.status == "partial" and "food ration here; eat it? [ynq] (n)" in result.text


def test_a_spell_is_cast_by_its_letter(start):
    player = start(scenario="wizard")
    before = player.stats["power"]
    assert player("command", name="cast", item="a", direction="up").status == "ok"
    assert player.stats["power"] < before


def test_the_game_knows_every_named_command(start):
    player = start()
    for name in COMMANDS:
        result = player("command", name=name, direction="north" if name in ("fight", "run") else None)
        assert result.status == "ok" and not re.search("[Uu]nknown|Unavailable", result.text), name
        player.keys("<esc><esc>")


@pytest.mark.parametrize(
    "arguments",
    [
        {"name": "eat", "item": "food ration"},
        {"name": "eat", "count": 3},
        {"name": "fight"},
        {"name": "engrave", "item": "-", "text": "a\ny"},
    ],
)
def test_arguments_that_do_not_fit_press_no_key(start, arguments):
    player = start()
    assert (player("command", **arguments).status, player.session.read().state["step"]) == ("invalid", 0)


def test_the_view_screen_gets_the_terminal_and_its_own_more(start):
    player = start(view="screen")
    result = player.keys("E-Elbereth<enter>")
    head, *rows, cursor = result.screen.split("\n")

    assert head == "Stopped early. The game waits at --More--. Not pressed: Elbereth<enter>"
    assert rows[0] == "You write in the dust with your fingertip.--More--"
    assert (len(rows), rows[7][54], cursor) == (24, "@", "Cursor: column 50, row 0.")
    assert re.sub(r"\x1b\[[\d;]*m", "", result.ansi).split("\n") == rows
    assert "\x1b[0;33m+" in result.ansi  # A brown door.
    assert [tool.name for tool in GAME.tools if tool.view == "screen"] == ["keys"]


def test_the_view_screen_is_not_told_what_a_monster_is(start):
    result = start(view="screen", debug=True).keys("<ctrl-g>lichen<enter>:")
    assert (result.status, result.halt) == ("ok", "") and "lichen" not in result.screen
