"""Ways to reach a game, and a tool's rarer keys, each on the real Micropolis."""

import json
import shutil
import uuid

import psutil
import pytest

from longplay.producers.game import Precheck, UnreadableError
from longplay.producers.games.micropolis import GAME
from longplay.schemas.errors import LongplayError, UsageError
from support.cli import is_gone, wait_for

pytestmark = pytest.mark.heavy


def test_a_launcher_starts_the_game(start, tmp_path):
    (script := tmp_path / "launch.sh").write_text('#!/bin/sh\n/usr/lib/games/micropolis/sim "$@"\ntrue\n')
    script.chmod(0o700)

    session = start(GAME.configured({"launcher": str(script)}))

    game = psutil.Process(session.pid)
    assert (game.name(), session.read().stats["funds"]) == ("sim", 5000)
    session.close()
    wait_for(lambda: is_gone(game))


def test_a_running_game_is_found_watched_played_and_left_running(start, tmp_path, cli, monkeypatch):
    program = shutil.copy(GAME.definition.program.path, tmp_path / f"sim-{uuid.uuid4().hex[:8]}")
    attached = GAME.configured({"path": str(program), "attach": True})
    with pytest.raises(UsageError, match="is not running"):
        attached.describe()
    owners = start(GAME.configured({"path": str(program)}))
    monkeypatch.setenv("XAUTHORITY", owners.process.display.environment["XAUTHORITY"])
    cli.env["XAUTHORITY"] = owners.process.display.environment["XAUTHORITY"]

    session = start(attached)
    assert session.use("set_tax", rate=3).status == "ok"
    session.close()
    seen = cli.json("game", "fields", "micropolis", "tax", "--attach", "--game-option", f"path={program}")

    assert seen == {"values": {"tax": 3}, "unknown": {}}
    assert owners.read().stats["tax"] == 3


def test_a_start_that_fails_names_its_step_and_leaves_no_game(start, edited):
    game = edited(GAME, ("start = [\n", 'start = [\n{ expect = "tax == 99", seconds = 0.1 },\n'))
    earlier = set(psutil.Process().children())

    with pytest.raises(LongplayError, match=r"Step 1 of `start` failed\. The game never showed `tax == 99`"):
        start(game)

    assert all(map(is_gone, set(psutil.Process().children()) - earlier))


TOOLS = """
[tools.overreach]
description = "Two clicks, of which the second is no longer safe."
while = "tax == before.tax"
steps = [{ click = [250, 99], expect = "tax == 2" }, { click = [347, 99] }]
confirm = "tax == 20"
undo = [{ click = ["239 + 5.4 * before.tax", 99], expect = "tax == before.tax" }]
failure = "It got to {tax}."

[tools.later]
description = "Needs a low tax, and a later year."
checks = [{ that = "year > 1900", otherwise = "It is {year}.", remedy = "Wait.", lacks = "time" }]
first = [{ when = "tax > 5", tool = "set_tax", arguments = { rate = "tax - 5" } }]

[tools.budget]
description = "Works only in the budget's window."
phase = "budget"
steps = [{ click = [300, 505] }]
confirm = "not budget_open"
"""


def test_the_rarer_keys_of_a_tool_and_of_a_reading(start, edited):
    game = edited(
        GAME,
        ('progress = "year"', 'valid = "tax != 1"'),
        ('game_over = "year >= last_year"', 'game_over = "tax == 20"'),
        ("[fields]\n", '[fields]\nmagic = { module = "libc.so.6", offset = 1, type = "string", size = 3 }\n'),
        more=TOOLS,
    )
    session, (later,) = start(game), (tool for tool in game.tools if tool.name == "later")

    assert session.fields()["magic"] == "ELF"
    undone = session.use("overreach")
    assert (undone.status, undone.text) == ("failed", "It got to 2. The game moved on before it was done.")
    assert session.read().stats["tax"] == 7
    assert later.precheck(session.read(), later.parse("")) == Precheck("time", first=("set_tax", {"rate": 2}))
    assert "only in the phase budget, and the game is in playing" in session.use("budget").text
    assert session.use("set_tax", rate=1).status == "failed"  # What is not valid is no proof.
    assert session.use("set_tax", rate=20).text == "The game's state is unknown just now."
    with pytest.raises(UnreadableError, match="`tax != 1` does not hold"):
        session.read()
    session.controls.click(347, 99)
    assert session.wait_for(lambda now: now["tax"] == 20, 60)
    assert json.loads(session.observe().text)["game_over"] is True
    assert session.use("set_tax", rate=7).text == "The game is over."


TYPING = """
[tools.say]
description = "Sets the tax, and types on the map."
arguments.word.type = "text"
steps = [
    { click = [250, 99], expect = "tax == 2" },
    { click = [849, 460], button = "middle" },
    { type = "z{word}" },
]
confirm = "held != before.held"
undo = [{ click = ["239 + 5.4 * before.tax", 99], expect = "tax == before.tax" }]
seconds = 30
"""


def test_the_start_may_type_a_cheat_and_a_tool_may_not_and_going_on_has_its_own_step(start, edited):
    cheat = '{ click = [849, 460], button = "middle" }, { type = "fund", expect = "funds > 10000" },'
    game = edited(
        GAME,
        ("seconds = 5 },\n]", f"seconds = 5 }},\n{cheat}]"),
        ("[input]\n", '[input]\ntypeable = "fund"\n'),
        ("acts = true", "acts = true\nresume = { click = [22, 82] }"),
        more=TYPING,
    )
    sent = []
    session = start(game, announce=sent.append)

    cheated = session.use("say", word="fund")
    assert (cheated.status, session.read().stats["tax"]) == ("failed", 7)
    assert "That would spell 'fund'" in cheated.text
    assert session.use("say", word="fun").status == "ok"
    assert [one.detail for one in sent if one.action == "text"] == ["fund", "zfun"]
    assert session.read().stats["funds"] == 15000

    sent.clear()
    session.advance(1, lambda: False)
    clicks = [one.points for one in sent if one.action == "click"]
    assert (clicks[0], clicks[-1]) == (((22, 82),), ((20, 80),))
    assert session.read().clock >= 1
