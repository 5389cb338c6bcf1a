"""A home that an earlier release made still opens, verifies and plays on. Add one for each new format.

Each is real, with its caches. Only the passwords were replaced, and three files that every start writes
anew (`server.conf`, `server.log` and `views.sql`) were left out, since they hold the machine's paths.
`format-N.json` is what `longplay runs --json` printed in it.
"""

import asyncio
import json
import shutil

import pytest

from longplay.ops.run.sources import Sources
from longplay.replay.verify import verify
from support.homes import HOMES, unpack


@pytest.fixture(params=["format-1"])
def then(request, cli):
    """The scorecards that the home's own release gave, by run. `cli` now works in that home."""
    unpack(cli, request.param)
    return {card["run"]: card for card in json.loads((HOMES / f"{request.param}.json").read_text())}


def with_fields_of(old, new):
    """`new` without the fields that it has gained since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {field: with_fields_of(old[field], new[field]) for field in old}
    return new


@pytest.mark.parametrize("caches", ["kept", pytest.param("deleted", marks=pytest.mark.heavy)])
def test_a_stored_home_gives_the_results_that_it_gave(cli, then, caches):
    if caches == "deleted":
        shutil.rmtree(cli.home / "derived")

    now = {card["run"]: card for card in cli.json("runs")}

    assert now.keys() == then.keys() and with_fields_of(then, now) == then
    assert {card["parent"]["mid_turn"] for card in now.values() if card["parent"]} == {None}
    assert cli.json("sql", "SELECT count(*) AS events FROM events") == [{"events": 459}]
    assert cli.json("report")["runs"] == len(then)
    assert cli("prompts", "show", "careful@1").stdout == "Scan before every move.\n"


def test_every_run_of_a_stored_home_verifies(cli, then, monkeypatch):
    async def verifications():
        async with Sources(None) as known:
            return {run: await verify(await known.find(run)) for run in then}

    monkeypatch.setattr("os.environ", cli.env)
    for run, verified in asyncio.run(verifications()).items():
        assert (verified.problems, verified.warnings, verified.requests) == ([], [], then[run]["requests"])


def test_the_unfinished_runs_of_a_stored_home_play_to_their_end(cli, then):
    cards = [
        cli.json("resume", "stopped"),
        cli.json("resume", "killed"),
        cli.json("resume", "capped", "--max-cost", 10),
    ]

    assert [(card["valid"], card["ending"]) for card in cards] == [
        (True, "game_over"),
        (True, "game_over"),
        (True, "turn_cap"),
    ]
    # Both were cut off in a call. This is what their seed scores undisturbed.
    assert [card["score"] for card in cards[:2]] == [2270, 2270]
    for card in cards:
        assert card["fingerprint"] == then[card["run"]]["fingerprint"]
        assert "wording that may differ from its start" in card["interventions"][-1]
        assert cli.json("verify", card["run"])["ok"]


def test_the_paused_series_of_a_stored_home_finishes(cli, then):
    series = cli.json("series", HOMES / "duel.toml", "--max-cost", 10)

    assert (series["status"], series["spent_usd"]) == ("finished", 4)
    assert [(run["run"], run["counts"]) for run in series["runs"]] == [("duel-001", True), ("duel-002", True)]
