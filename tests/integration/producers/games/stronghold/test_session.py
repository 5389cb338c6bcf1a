"""Whole sessions and runs against the stand-in. The game keeps real time, so most of these take long."""

import json
from contextlib import closing

import pytest

from longplay.broker.system import children
from longplay.producers.game import InputBlockedError, UnreadableError
from longplay.producers.games.stronghold.camera import apart
from longplay.schemas.errors import LongplayError, UsageError
from stand_ins.stronghold.installed import Installed
from support.cli import wait_for
from support.contract import failures, keeps_the_contract
from support.runs import calls, wait

STOCKED = {"to_come": {"10": 44}, "goods": {"2": 90}}


@pytest.mark.parametrize(
    ("setup", "error", "words"),
    [
        ({"multiplayer": True}, LongplayError, "multiplayer"),
        pytest.param(
            {"size": (1024, 768), "startup": 1},
            UsageError,
            "1024x768. Set a 16:9 size",
            marks=pytest.mark.heavy,
        ),
        pytest.param(
            {"save": {"map_name": "Hill"}}, UsageError, "of the map 'Hill'", marks=pytest.mark.heavy
        ),
        pytest.param(
            {"speed": 20, "quirks": ["fixed speed"]}, LongplayError, "ticks a second", marks=pytest.mark.heavy
        ),
        pytest.param(
            {"quirks": ["no typing"]}, LongplayError, "did not take its name", marks=pytest.mark.heavy
        ),
        pytest.param(
            {"corrections": "load = 2\n[pixels]\nload_row = [9, 9]"},
            LongplayError,
            "did not load",
            marks=pytest.mark.heavy,
        ),
        pytest.param(
            {"corrections": '[scenarios.oasis]\nsave = "Lost"'},
            UsageError,
            "Lost.sav",
            marks=pytest.mark.heavy,
        ),
    ],
)
def test_a_game_that_cannot_be_played_is_named_and_ended(display, tmp_path, setup, error, words):
    installed, sent = Installed(tmp_path, display, **setup), []

    with pytest.raises(error, match=words):
        installed.open(announce=sent.append)

    assert installed.processes() == []
    assert list(installed.saves.iterdir()) == [installed.scenario]
    assert not (sent and setup.keys() & {"multiplayer", "size"})


@pytest.mark.heavy
def test_a_game_that_its_owner_started_is_left_running_and_must_be_at_its_menu(display, tmp_path):
    installed = Installed(tmp_path, display, startup=5)
    owners = children.start(installed.options["start"])
    try:
        wait_for((installed.folder / "port").exists)
        installed.open().close()

        with pytest.raises(UsageError, match="in a map"):
            installed.open()
        assert children.ending(owners) is None
    finally:
        children.kill(owners)


@pytest.mark.heavy
def test_loading_another_game_bars_input_and_asks_for_a_restart(display, tmp_path):
    installed = Installed(tmp_path, display)
    with closing(installed.open()) as session:
        installed.order("realm.tick -= 1")
        wait_for(session.blocked)

        with pytest.raises(UnreadableError):
            session.read()
        with pytest.raises(InputBlockedError):
            session.set_paused(False)
    assert [(fault.name, fault.action) for fault in installed.posted[1:]] == [("left_scenario", "restart")]


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_it_keeps_the_contract_and_passes_the_first_run_check(display, tmp_path):
    installed = Installed(tmp_path, display, save=STOCKED | {"gold": 20_000})

    assert keeps_the_contract(installed.game) == {"repeats from its seed", "has milestones to reach"}


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_the_first_run_check_names_just_what_disagrees(display, tmp_path):
    wrong = """
    [buildings]
    woodcutter.wood = 9
    well.button = [1402, 1002]
    mill.workers = 2
    bakery.size = 5
    [goods]
    pitch.sell = 11
    meat.button = [1012, 975]
    [pixels]
    products = [[1368, 998], [1500, 900]]
    """
    installed = Installed(tmp_path, display, save=STOCKED | {"gold": 20_000}, corrections=wrong)
    with closing(installed.open()) as session:
        installed.order("program.hidden = ['jobs']")

        found = failures(installed.game.first_run(session))

        assert installed.truth("game.paused")
    words = {
        "field jobs": "does not give",
        "build woodcutter": "cost 3 wood_planks, not 9",
        "build well": "built a water_pot",
        "build mill": "3 workers, not 2",
        "build bakery": "4x4",
        "trade pitch": "50 gold, not 55",
        "trade meat": '"cheese":5',
        **dict.fromkeys(("build fletcher", "build poleturner", "build blacksmith"), "did not take the order"),
    }
    assert {name: words.get(name, "?") in problem for name, problem in found.items()} == dict.fromkeys(
        words, True
    ), found


@pytest.mark.heavy
def test_a_stalled_heap_trips_a_watchdog_and_multiplayer_ends_the_run(display, tmp_path, play):
    installed = Installed(tmp_path / "game", display, corrections="[heap]\nstall_seconds = 1")

    async def meddle(stage):
        await stage.until("game.opened")
        installed.order("program.heap['used_bytes'] += 64 << 20")
        await stage.until("watchdog.tripped", lambda trip: trip.rule == "heap_stalled")
        installed.order("program.heap.update(collections=121, watchdog={'forced': 1, 'last': {'ms': 80}})")
        await stage.until("watchdog.cleared", lambda cleared: cleared.rule == "heap_stalled")
        installed.order("program.is_multiplayer = True")

    played = play([calls(wait(600))], meddle, game=installed.game, footage=False)

    trips = [(trip.rule, trip.action) for trip in played.of("watchdog.tripped") if trip.action != "hold"]
    assert trips == [("heap_stalled", "alert"), ("multiplayer", "end")]
    assert [note.topic for note in played.of("game.noted")] == ["loaded", "forced collection"]
    assert (played.card.ending, played.card.valid) == ("watchdog", False)


@pytest.mark.heavy
def test_a_crashed_game_is_started_again_at_its_checkpoint_with_its_views(display, tmp_path, play):
    installed = Installed(tmp_path / "game", display, save=STOCKED)
    script = [
        calls(("save_view", {"name": "home"}), ("build", {"building": "iron_mine", "x": 445, "y": 442})),
        calls(wait(600)),
        calls(("go_to_view", {"name": "home"})),
    ]

    async def meddle(stage):
        await stage.until("tool.called", lambda call: call.name == "wait")
        await stage.until("reader.sampled", lambda sample: (sample.clock or 0) > 30)
        installed.processes()[0].kill()

    rules = {"footage": False, "checkpoint_seconds": 0.001, "min_turn_seconds": 0, "blind_turn_seconds": 0}
    played = play(script, meddle, game=installed.game, max_turns=3, **rules)

    seen = json.JSONDecoder().raw_decode(played.results[-1].text)[0]
    assert [result.status for result in played.results] == ["ok", "ok", "interrupted", "ok"]
    assert (seen["buildings"]["iron_mine"], apart(seen["view"], (402, 398)) <= 2) == (1, True)
    assert (played.card.valid, played.card.restores, installed.processes()) == (True, 1, [])
