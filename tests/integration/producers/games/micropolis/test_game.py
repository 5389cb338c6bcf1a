"""The real game. The tests that share a city each keep to a plot of their own."""

import json
import re

import pytest

from longplay.ops.cli.output import print_scorecard
from longplay.producers.backends.desktop.keys import KeyPolicy
from longplay.producers.game import InputBlockedError, Precheck
from longplay.producers.games.micropolis import GAME
from longplay.schemas.errors import UsageError
from support.contract import failures
from support.runs import calls, wait

TOOLS = {tool.name: tool for tool in GAME.tools}
FAST = GAME.configured({"speed": "fast"})


@pytest.fixture(scope="module")
def city(start):
    sent = []
    session = start(GAME, announce=sent.append)
    session.sent = sent
    return session


def funds(session):
    return session.read().stats["funds"]


def drawn(session, x, y, width, height):
    return [
        row[3:] for row in session.use("map", x=x, y=y, width=width, height=height).text.split("\n")[2:-1]
    ]


def test_dullsville_starts_paused_with_no_disasters(city):
    seen = json.loads(city.observe().text)

    assert (seen["stats"]["funds"], seen["stats"]["year"], seen["stats"]["tax"]) == (5000, 1900, 7)
    assert 17_000 < seen["stats"]["population"] < 19_000  # The game's own first count is twice that.
    assert city.fields()["disasters_on"] is False
    assert drawn(city, 69, 35, 4, 2) == ["pppp", "pPpp"]


def test_zones_roads_and_wires_are_built_far_from_the_view_and_bulldozed(city):
    before = funds(city)

    results = [
        city.use("build", kind="commercial", x=10, y=73),
        city.use("lay", kind="road", x1=16, y1=76, x2=10, y2=76),
        city.use("lay", kind="wire", x1=13, y1=74, x2=13, y2=77),
    ]

    assert [result.status for result in results] == ["ok"] * 3
    assert [row.replace(",", ".") for row in drawn(city, 10, 73, 7, 5)] == [
        "ccc....",
        "cCc+...",
        "ccc+...",
        "###*###",
        "...+...",
    ]
    assert 190 <= before - funds(city) <= 190 + 19  # And 1 for each tree.
    assert "(11,74)" in city.use("map", x=5, y=70).text
    assert city.use("bulldoze", x=11, y=74).status == "ok"
    assert "c" not in "".join(drawn(city, 10, 73, 3, 3)).lower()


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("build", {"kind": "residential", "x": 26, "y": 45}, "water"),
        ("build", {"kind": "residential", "x": 69, "y": 35}, "Something stands"),
        ("build", {"kind": "airport", "x": 117, "y": 0}, "edge"),
        ("build", {"kind": "airport", "x": 0, "y": 36}, "Not enough funds: that takes 100"),
        ("lay", {"kind": "road", "x1": 0, "y1": 0, "x2": 5, "y2": 5}, "not straight"),
        ("lay", {"kind": "road", "x1": 0, "y1": 0, "x2": 50, "y2": 0}, "51 tiles"),
        ("lay", {"kind": "wire", "x1": 68, "y1": 36, "x2": 74, "y2": 36}, "in the way"),
        ("lay", {"kind": "park", "x1": 26, "y1": 45, "x2": 28, "y2": 45}, "needs bare land"),
        ("bulldoze", {"x": 0, "y": 0}, "nothing to bulldoze"),
    ],
)
def test_what_cannot_work_is_refused_with_no_input(city, tool, arguments, words):
    sent = len(city.sent)

    result = city.use(tool, **arguments)

    assert (result.status, len(city.sent)) == ("refused", sent)
    assert words in result.text
    assert result.remedy


def test_a_line_that_is_laid_in_part_says_so(city):
    assert city.use("lay", kind="road", x1=100, y1=0, x2=102, y2=0).status == "ok"
    assert city.use("lay", kind="road", x1=102, y1=0, x2=102, y2=2).status == "ok"

    result = city.use("lay", kind="wire", x1=100, y1=0, x2=104, y2=0)

    assert (result.status, result.text) == ("partial", "1 of the 5 tiles have no wire.")


def test_parks_cost_10_and_a_fountain_is_drawn_and_named_until_it_is_bulldozed(city):
    rows = drawn(city, 0, 84, 120, 16)
    lines = ((run.start(), 84 + y) for y, row in enumerate(rows) for run in re.finditer(r"\.{10}", row))
    for x, y in lines:  # One park in five is a fountain.
        before = funds(city)
        assert city.use("lay", kind="park", x1=x, y1=y, x2=x + 9, y2=y).status == "ok"
        (parks,) = drawn(city, x, y, 10, 1)
        assert (before - funds(city), parks.strip(",u")) == (100, "")
        if "u" in parks:
            break
    x += parks.index("u")
    road = {"kind": "road", "x1": x, "y1": y, "x2": x, "y2": y}

    assert city.use("lay", **road).text == "A park's fountain is in the way."
    assert city.use("bulldoze", x=x, y=y).status == "ok"
    assert city.use("lay", **road).status == "ok"


def test_a_line_of_parks_leaves_trees_standing(city):
    tiles, before = city.fields()["tiles"], funds(city)
    x, y = next(
        (x, y)
        for x in range(118)
        for y in range(3, 70)
        if tiles[x][y] == 0 and all(21 <= tiles[x + i][y] & 0x3FF <= 37 for i in (1, 2))
    )

    result = city.use("lay", kind="park", x1=x, y1=y, x2=x + 2, y2=y)

    assert (result.status, before - funds(city)) == ("ok", 10)
    assert city.fields()["tiles"][x + 1][y] == tiles[x + 1][y]


def test_a_click_on_the_small_map_is_told_what_is_allowed(city):
    result = city.use("click", x=180, y=350)

    assert (result.status, "not the small map" in result.remedy) == ("refused", True)
    assert result.remedy in TOOLS["click"].spec().description


def test_the_tax_slider_reaches_every_rate(city):
    assert [city.use("set_tax", rate=rate).text for rate in range(21)] == [
        f"The tax rate is {rate}%." for rate in range(21)
    ]


def test_a_plan_is_told_what_stands_and_what_to_save_for(city):
    def precheck(**arguments):
        return TOOLS["build"].precheck(city.read(), TOOLS["build"].parse(json.dumps(arguments)))

    assert precheck(kind="coal_plant", x=69, y=35).stands
    assert precheck(kind="airport", x=0, y=36) == Precheck(lacks="funds", stands=False)
    assert precheck(kind="residential", x=26, y=45) == Precheck(stands=False)  # Time brings no land.


def test_a_click_follows_a_target_that_moves_after_the_mouse_has_gone_to_it(city, monkeypatch):
    move, pans = city.controls.move, []

    def move_and_pan(x, y):
        move(x, y)
        if x > 500:
            pans.append(before := city.fields()["pan_x"])
            city.controls.drag(849, 460, 849 + 32, 460, "middle")
            assert city.wait_for(lambda now: now["pan_x"] == before - 32, 60)

    monkeypatch.setattr(city.controls, "move", move_and_pan)

    assert city.use("build", kind="industrial", x=56, y=79).status == "ok"
    assert len(pans) == 1


def test_no_cheat_can_be_typed_though_the_game_would_take_it(city, monkeypatch):
    before, limits = funds(city), GAME.definition.input
    city.controls.move(800, 400)
    for key in ("f", "f4", "shift+f"):
        with pytest.raises(InputBlockedError, match="not allowed"):
            city.use("key", key=key)

    monkeypatch.setattr(city.controls, "keys", KeyPolicy((), "fund", limits.forbidden_words))
    for key in "fun":
        city.use("key", key=key)
    with pytest.raises(InputBlockedError, match="'fund', a cheat"):
        city.use("key", key="d")
    assert funds(city) == before

    city.controls.type("fund", trusted=True)
    assert city.wait_for(lambda now: now["funds"] == before + 10_000, 60)


@pytest.mark.parametrize(
    "arguments", [{"x": 145, "y": 11}, {"x": 20, "y": 80}, {"x": 800, "y": 400, "button": "right"}]
)
def test_plain_clicks_reach_no_menu_and_not_the_pause(city, arguments):
    assert city.use("click", **arguments).status == ("invalid" if "button" in arguments else "refused")


def test_plain_input_sets_the_tax(city):
    rate = 3 if city.fields()["tax"] != 3 else 4

    city.use("click", x=round(239 + 5.4 * rate), y=99)

    assert city.wait_for(lambda now: now["tax"] == rate, 60)


def test_a_scorecard_says_that_it_cannot_be_seeded_and_discloses_its_speed(play, capsys):
    played = play([calls(wait(1))], game=FAST, game_seconds=1, footage=False)

    print_scorecard(played.card)
    assert "cannot be seeded" in capsys.readouterr().out
    assert (played.card.seeded, played.card.seed, played.card.valid) == (False, None, True)
    assert "game speed: fast" in played.card.assists
    assert not any("speed" in assist for assist in GAME.configured({"speed": "normal"}).describe().assists)
    with pytest.raises(UsageError, match="cannot be seeded"):
        GAME.check_seed(1)


@pytest.mark.heavy
def test_one_scenario_keeps_the_games_disasters(start):
    assert start(GAME, scenario=2).fields()["disasters_on"] is True


@pytest.mark.heavy
def test_the_first_run_names_each_wrong_field_and_tool(start, edited):
    game = edited(
        GAME,
        ("[fields]\n", '[fields]\nodd = { value = "year + \'s\'" }\nlost = { symbol = "no_such" }\n'),
        ("[fields]\n", '[fields]\nlate = { value = "[1][year]" }\n'),
        ("slider.step * rate", "0"),
    )

    findings = list(game.first_run(start(game)))

    problems = failures(findings)
    assert list(problems) == ["field odd", "field lost", "tool set_tax"]
    assert "`fields.lost`" in problems["field lost"]
    assert problems["tool set_tax"] == "Its example was failed. The game did not do it."
    assert [found.name for found in findings if not found.tried] == ["field late"]


@pytest.mark.heavy
def test_a_reflex_of_the_file_acts_during_a_wait_and_only_in_its_phase(play, edited):
    reflex = """
[reflexes.{}]
phase = "{}"
when = "tax == 7"
steps = [{{ click = [{}, 99] }}]
confirm = "tax != 7"
"""
    game = edited(GAME, more=reflex.format("raise", "budget", 320) + reflex.format("lower", "playing", 250))

    played = play([calls(wait(3))], game=game, game_seconds=3, footage=False)

    assert [call.name for call in played.of("tool.called") if call.by == "reflex"] == ["lower"]
    assert played.results[0].standing.stats["tax"] == 2


@pytest.mark.heavy
def test_the_budget_window_of_a_broke_city_does_not_stop_its_clock(start):
    session = start(FAST)
    assert session.use("set_tax", rate=0).status == "ok"
    assert session.use("build", kind="coal_plant", x=0, y=36).status == "ok"
    for y in range(0, 100, 2):
        session.use("lay", kind="rail", x1=115, y1=y, x2=119, y2=y)
    assert funds(session) < 150
    session.set_paused(False)
    assert session.wait_for(lambda now: now["budget_open"], 120)

    session.advance(45, lambda: False)

    assert session.read().stats["year"] == 1902
