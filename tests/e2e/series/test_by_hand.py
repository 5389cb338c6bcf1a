"""A series' runs that a person resumes or debriefs, and logs in which that went past the series."""

import asyncio
import json
import math

import duckdb
import pytest

from longplay.consumers.report.selection import RunSelection
from longplay.ops.config.home import Home
from longplay.ops.run import odds_data
from longplay.ops.run.resume import resume_run
from longplay.ops.run.sources import Sources
from longplay.producers.agent.prompts import INTERVIEW
from stand_ins.model_server import Fail, Hang, ModelServer, Say
from support.cli import ROOT

DIG = Say("Digging.", [("dig", {"gold": 400}), ("wait", {"seconds": 10})], cost=1)
LEVELS = ROOT / "tests" / "stand_ins" / "toy_levels.py"


def write(cli, server, text):
    (cli.folder / "s.toml").write_text(
        f'game = "{LEVELS}"\nmodel = "openrouter:a"\nbase_url = "{server.base_url("openrouter")}"\n'
        f'price = "0,0"\nidle = false\nprepare_tries = 0\nretry_delays = [0]\nfootage = false\n{text}'
    )


def resume_past_the_series(cli, monkeypatch, run):
    """As the first release did it."""

    async def resume():
        home = Home()
        async with home.connect(math.inf) as log:
            return await resume_run(home, log, run, asyncio.Event(), by_series=True)

    monkeypatch.setattr("os.environ", cli.env)
    return asyncio.run(resume())


async def runs_for_odds(series):
    async with Sources(None) as known:
        return await odds_data.gather(known, [], RunSelection(series, {}), ["gold"], iter)


@pytest.mark.heavy
def test_a_replaced_run_is_not_resumed_and_one_that_was_is_paid_for_and_is_no_result(cli, monkeypatch):
    with ModelServer([Fail(401), *[DIG] * 6]) as server:
        write(cli, server, "seeds = [1, 2]\nmax_turns = 2\nmax_cost = 4")
        assert cli.json("series", "s.toml")["spent_usd"] == 4

        assert "has replaced it with s-002" in cli("resume", "s-001", code=2).stderr
        assert len(server.requests) == 5
        assert resume_past_the_series(cli, monkeypatch, "s-001").valid

    summary, report = cli.json("series", "s.toml"), cli.json("report", "--series", "s")
    assert (summary["spent_usd"], report["cost"]["total_usd"]) == (6, 6)
    assert [(run["counts"], run["spent_usd"]) for run in summary["runs"]] == [
        (False, 2),
        (True, 2),
        (True, 2),
    ]
    assert [result["run"] for result in report["groups"][0]["rows"][0]["results"]] == ["s-002", "s-003"]
    assert [(run["run"], "s-002" in run["reasons"][0]) for run in report["invalid"]] == [("s-001", True)]
    assert cli.json("score", "s-001") == cli.json("runs")[0]
    assert cli.json("sql", "SELECT run FROM runs WHERE NOT valid") == [{"run": "s-001"}]
    assert cli.json("report", "s-001")["invalid"] == report["invalid"]
    _, learnt_from = asyncio.run(runs_for_odds("s"))
    assert [history.card.run for history in learnt_from] == ["s-002", "s-003"]
    cli("publish", "s", "--no-videos")
    assert json.loads((cli.folder / "s" / "series.json").read_text())["spent_usd"] == 6
    assert json.loads((cli.folder / "s" / "report.json").read_text())["groups"][0]["rows"][0]["n"] == 2
    published = duckdb.read_parquet(str(cli.folder / "s" / "tables" / "runs.parquet"))
    assert published.filter("valid").select("run").fetchall() == [("s-002",), ("s-003",)]


@pytest.mark.heavy
def test_a_run_resumed_by_hand_gets_only_what_its_series_has_left(cli):
    with ModelServer([Fail(401), *[DIG] * 9]) as server:
        write(cli, server, "max_turns = 5\nmax_cost = 4\nattempts = 1")
        cli("series", "s.toml", code=1)
        assert "leave run s-001 $4.00" in cli("resume", "s-001", "--max-cost", 5, code=2).stderr
        assert cli.json("resume", "s-001", "--max-cost", 1, code=1)["spent_usd"] == 1
        assert cli.json("series", "s.toml", "--dry-run")["spent_usd"] == 1
        cli("series", "s.toml", "--max-cost", 2, code=1)

        assert "Raise them with `longplay series`" in cli("resume", "s-001", "--max-cost", 3, code=2).stderr

    assert len(server.requests) == 1 + 2


@pytest.mark.heavy
def test_a_run_resumed_by_hand_does_not_keep_a_share_that_has_been_spent_since(cli):
    with ModelServer([DIG, DIG, Fail(401), Say("Fine.", cost=1), *[DIG] * 2]) as server:
        write(cli, server, "seeds = [1, 2]\nmax_turns = 2\nmax_cost = 4\nattempts = 1")
        cli("series", "s.toml", code=1)
        cli("debrief", "s-001", "--interview")

        card = cli.json("resume", "s-002", code=1)

    assert (card["ending"], card["max_cost"], card["spent_usd"]) == ("cost_cap", 1, 1)


@pytest.mark.heavy
def test_an_interview_by_hand_counts_toward_the_cap_and_is_refused_past_it(cli):
    with ModelServer(lambda sent: Say("Fine.", cost=1) if INTERVIEW in sent.last_text else DIG) as server:
        write(cli, server, "seeds = [1, 2]\nmax_turns = 1\nmax_cost = 3")
        cli("series", "s.toml")

        assert cli.json("debrief", "s-001", "--interview")["interview"] == "Fine."
        assert "leave run s-002 $1.00" in cli("debrief", "s-002", "--interview", code=2).stderr

        assert cli.json("series", "s.toml")["spent_usd"] == len(server.requests) == 3


@pytest.mark.heavy
def test_a_series_whose_runs_time_out_goes_on_with_a_longer_timeout(cli):
    with ModelServer([Hang(), Hang(), slow := Hang(then=DIG)]) as server:
        write(cli, server, "max_turns = 1\nrequest_timeout = 0.5\nattempts = 1")
        assert "Add a longer --request-timeout" in cli("series", "s.toml", code=1).stderr

        slow.event.set()
        summary = cli.json("series", "s.toml", "--request-timeout", 60)

    assert [run["ending"] for run in summary["runs"]] == ["timed_out", "turn_cap"]
    assert cli.events("s-002", "--kind", "run.started")[0]["data"]["rules"]["request_timeout"] == 60
    assert summary["changes"] == ["request_timeout none to 60.0: The operator set it."]
