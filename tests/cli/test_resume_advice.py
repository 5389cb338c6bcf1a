"""What a run's end advises is what `resume` then does."""

import json
import threading

import pytest
from msgspec.structs import replace

from longplay.projections.formatting import resumption
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.game import Standing
from stand_ins.model_server import Fail, Hang, ModelServer
from support.cli import TOY
from support.runs import calls
from support.written import replied, started

NEVER = replace(started().game, restores="never")
OPENED = events.GameOpened(Standing(0, True, {"gold": 0}))
STOPPED, DIED = events.RunFinished("stopped"), events.RunFinished("game_died")
PLACE = events.Membership("duel", "entry")
CAPPED = replace(started(), rules=replace(started().rules, max_cost=0.2))


def call(name):
    return [
        events.ToolCalled("1.1", 1, name, "{}", "model"),
        events.ToolStarted("1.1"),
        events.ToolFinished("1.1", "ok", ""),
    ]


def card_of(*bodies):
    tally = ScorecardFold()
    for seq, body in enumerate(bodies, 1):
        tally.apply(Event(seq, f"r:host:1:{seq}", "r", "host", body.kind, 1, 0, body, None, "story"))
    return tally.result(interrupted=True)


@pytest.mark.parametrize(
    ("bodies", "command"),
    [
        ([started(), OPENED, *call("dig"), STOPPED], "longplay resume r"),
        ([started(), events.RunFinished("cost_cap")], "longplay resume r --max-cost USD"),
        ([CAPPED, replied(cost=0.25), STOPPED], "longplay resume r --max-cost USD"),
        ([replace(started(), game=NEVER), OPENED, *call("survey"), STOPPED], "longplay resume r"),
        ([replace(started(host="attic"), game=NEVER), OPENED, *call("dig")], "longplay resume r"),
    ],
    ids=["stopped", "cost cap", "stopped past its cap", "only looked at", "kept by its host"],
)
def test_a_run_that_can_go_on_is_told_how(bodies, command):
    told = resumption(card_of(*bodies))

    assert (told.obstacle, told.command, told.advice) == (None, command, f"To go on: {command}")


@pytest.mark.parametrize(
    ("bodies", "why"),
    [
        ([replace(started(), game=NEVER), OPENED, *call("dig"), STOPPED], "cannot be restored"),
        ([replace(started(), game=NEVER), OPENED, *call("dig")[:2]], "cannot be restored"),
        ([replace(started(host="attic"), game=NEVER), OPENED, *call("dig"), DIED], "cannot be restored"),
        ([started(imported="CrusaderArena"), DIED], "imported from CrusaderArena"),
        ([started(), events.RunFinished("turn_cap")], "is complete"),
    ],
    ids=["stopped", "killed in a call", "closed by its host", "imported", "complete"],
)
def test_a_run_that_cannot_go_on_is_told_why(bodies, why):
    told = resumption(card_of(*bodies))

    assert (why in told.obstacle, told.command, told.advice) == (True, None, told.obstacle)


@pytest.mark.parametrize(
    ("end", "plan"), [(STOPPED, "goes on with it"), (DIED, "plays a new run in its place")]
)
def test_a_series_run_is_left_to_its_series(end, plan):
    told = resumption(card_of(started(series=PLACE), end))

    assert (told.command, told.advice) == (None, f"Its series, duel, {plan} when `longplay series` runs.")


def test_a_game_that_cannot_be_restored_is_not_advised_a_resume_and_resume_appends_nothing(cli):
    with ModelServer([calls("dig"), Fail(401)]) as server:
        model = ("--model", "chat:a", "--base-url", server.base_url("chat"), "--rule", "prepare_tries=0")
        flags = ("--game-option", "restores=never", "--rule", "retry_delays=[0]")
        ended = cli("run", TOY, "--run-id", "r", *model, *flags, code=1)
    before = cli.events("r", "--ignored")

    assert "longplay resume" not in ended.stdout + ended.stderr
    assert "cannot be restored" in ended.stderr
    assert "cannot be restored" in cli("resume", "r", code=2).stderr
    assert cli.events("r", "--ignored") == before


@pytest.mark.heavy
def test_a_series_replaces_an_interrupted_run_whose_game_is_gone(cli):
    with ModelServer([calls("dig"), Hang(), calls("dig"), calls("dig")]) as server:
        (cli.folder / "s.toml").write_text(
            f'model = "chat:a"\nbase_url = "{server.base_url("chat")}"\nidle = false\nattempts = 1\n'
            f'prepare_tries = 0\nmax_turns = 2\n[game]\nname = "{TOY}"\nrestores = "never"'
        )
        command = cli.start("series", "s.toml")
        server.wait_for(2)
        command.terminate()
        assert command.wait(200) == 1
        summary = cli.json("series", "s.toml")

    assert [(run["attempt"], run["ending"]) for run in summary["runs"]] == [(1, "stopped"), (2, "turn_cap")]


@pytest.mark.heavy
def test_the_remedy_for_timeouts_works_and_is_an_intervention(cli):
    def slowly(received):
        timer = threading.Timer(1, (step := Hang(then=calls("dig"))).event.set)
        timer.start()
        return step

    with ModelServer(slowly) as server:
        model = ("--model", "chat:a", "--base-url", server.base_url("chat"), "--rule", "prepare_tries=0")
        limits = ("--request-timeout", 0.2, "--rule", "retry_delays=[0]", "--max-turns", 1)
        ended = cli("run", TOY, "--run-id", "r", *model, *limits, code=1)
        assert ended.stderr.endswith("To go on: longplay resume r --request-timeout SECONDS\n")

        resumed = cli("resume", "r", "--request-timeout", 60, "--json", "--quiet")

    card = json.loads(resumed.stdout)
    assert (card["valid"], card["turns"]) == (True, 1)
    assert card["interventions"] == ["Resumed with the request timeout set to 60 s. No reason was given."]
    assert "no cost cap. The price of chat:a is unknown." in resumed.stderr
