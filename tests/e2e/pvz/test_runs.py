"""Whole runs, a campaign and the odds, all against the stand-in."""

import json
import re

import pytest

from stand_ins.model_server import ModelServer, Say
from stand_ins.pvz import PATIENT
from stand_ins.pvz.world import POT, SUNFLOWER
from support.cli import ROOT, wait_for
from support.pvz import series_file, step
from support.runs import calls, wait

pytestmark = pytest.mark.heavy
DECK = ["sunflower", "peashooter", "lily pad", "wall-nut", "cherry bomb", "repeater"]


def flags(pvz, corrections=PATIENT):
    return [f"--game-option={name}={value}" for name, value in pvz.options(corrections).items()]


def test_the_script_wins_a_campaign_from_the_title_screen(pvz, cli):
    """Through a talk, the chooser, a conveyor and the night."""
    pvz.reset(9, "TITLE", speed=4, talks=1, start_sun=300)
    keys = 'models = ["baseline:script"]\nscenarios = ["1-9", "1-10", "2-1"]\n[campaign]'

    summary = cli.json("series", series_file(pvz, cli.folder, keys, PATIENT.replace(" }", ", intro = 2 }")))

    assert summary["finished"]
    assert [(run["scenario"], run["score"]) for run in summary["runs"] if run["won"]] == [
        ("1-9", 200),
        ("1-10", 200),
        ("2-1", 200),
    ]
    assert pvz.ask("app.level, board.awarded") == [11, True]


def test_a_lost_level_is_tried_again_with_the_report_and_the_playbook(pvz, cli):
    pvz.reset(1, "MENU", speed=8, waves=1, first_wave=300)
    asked = []

    def model(received):
        if "new playbook" in received.last_text:
            asked.append(received.last_text)
            return Say("Cause: no attacker. Plant a peashooter.")
        if "Cause: no attacker" in received.data.decode():
            return calls(("plant", step("peashooter", 2, 0)["arguments"]), wait(600))
        pvz.do("board.mowers[0].dead = True")
        return calls(wait(600))

    with ModelServer(model) as server:
        keys = f'models = ["chat:stand-in"]\nscenarios = ["1-1"]\nbase_url = "{server.base_url("chat")}"\n'
        keys += "playbook_chars = 1000\nprepare_tries = 0\n[campaign]"
        summary = cli.json("series", series_file(pvz, cli.folder, keys))

    assert [run["won"] for run in summary["runs"]] == [False, True]
    assert re.search(r"You lost.*reached the house in row 2.*Attackers in that row: 0", asked[0], re.S)


def test_in_real_time_sun_is_collected_while_the_model_thinks(pvz, cli):
    pvz.reset(22, "MENU", speed=3, start_sun=200, first_wave=10**8)
    script = iter([calls(("choose_cards", {"cards": DECK})), None, calls(wait(600))])

    def model(received):
        if (reply := next(script)) is None:
            wait_for(lambda: pvz.ask("board.sun") >= 250)
            reply = calls(*(("plant", step(name, 2, 4)["arguments"]) for name in ("lily pad", "repeater")))
        return reply

    with ModelServer(model) as server:
        card = cli.json(
            *("run", "pvz", "--scenario", "3-2", "--real-time", "--game-seconds", 90, "--run-id", "run"),
            *("--model", "chat:stand-in", "--base-url", server.base_url("chat"), *flags(pvz)),
            *("--rule", "prepare_tries=0"),
        )

    assert (card["ending"], card["valid"], card["stats"]["attackers"]) == ("budget_used", True, 1)
    assert card["assisted_calls"]["reflex"] >= 2
    assert all(request.images for request in server.requests)
    assert pvz.ask("app.dialog") == "paused"
    cli("verify", "run")


@pytest.mark.parametrize("pace", [(), ("--real-time",)])
def test_one_plan_wins_a_roof_level_with_pots_a_bomb_and_a_plant_that_is_eaten(pvz, cli, pace):
    pvz.reset(42, "MENU", speed=2, waves=1, start_sun=1500, first_wave=10**8)
    deck = ["sunflower", "peashooter", "flower pot", "cabbage-pult", "cherry bomb", "wall-nut"]
    bomb = json.loads(re.search(r"```json(.*?)```", (ROOT / "docs/games/pvz.md").read_text(), re.S)[1])
    plan = {"seconds": 600, "steps": [step("sunflower", 4, 6)], "emergencies": [bomb]}
    script = iter([calls(("choose_cards", {"cards": deck}))])

    def grown(kind, row, column):
        return [kind, row, column] in pvz.planted()

    with ModelServer(lambda received: next(script, calls(("follow_plan", plan)))) as server:
        run = cli.start(
            *("run", "pvz", "--scenario", "5-2", "--plan-mode", *pace, "--rule", "prepare_tries=0", "--json"),
            *("--model", "chat:stand-in", "--base-url", server.base_url("chat"), *flags(pvz)),
        )
        wait_for(lambda: grown(SUNFLOWER, 4, 6))
        pvz.do("for plant in board.plants: plant.dead |= plant.column == 6")
        wait_for(lambda: grown(SUNFLOWER, 4, 6) and grown(POT, 4, 6))
        pvz.do("board.spawn(4, 1, 500)")
        wait_for(lambda: grown(32, 1, 2))  # A cabbage-pult, though the peashooter costs the same.
        pvz.do("board.wave = 1")
        card = cli.finish(run)

    assert (card["won"], card["valid"], card["stats"]["mowers"]) == (True, True, 5)
    assert pvz.ask("board.cards[4].total")  # The bomb was used.


@pytest.mark.timeout(900)
def test_odds_are_fitted_to_its_stats(pvz, cli):
    for number in range(10):
        terms = {"horde": 1} if number % 2 else {"horde": 30, "mowers": False}
        pvz.reset(4, "MENU", speed=4, waves=1, first_wave=200, entry=150, start_sun=50 + number, **terms)
        cli("run", "pvz", "--scenario", "1-4", "--model", "baseline:script", *flags(pvz))

    fitted = cli.json("odds", "fit", "-o", "odds.json")

    odds = json.loads((cli.folder / "odds.json").read_text())
    assert odds["weights"]["zombie_health"] < 0 and "won" not in odds["weights"], fitted
