"""`longplay credit`: real games, stored runs, its page in a browser, and what an interruption leaves."""

import asyncio
import json
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from longplay.broker.log import connect
from longplay.broker.server.embedded import EmbeddedServer
from longplay.schemas import events
from longplay.schemas.game import Standing
from stand_ins import scripted_agent, toy_orchard
from support import browser, homes, long_run, written
from support.cli import TOY, descendants, is_gone, role_process, wait_for
from support.long_run import TURN_SECONDS, LongRun

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(1800)]


def credits(result):
    return [stretch["credit"] for stretch in result["stretches"]]


def script_run(cli, game, *flags):
    return cli.json("run", game, "--model", "baseline:script", "--run-id", "r", "--quiet", *flags)


@pytest.mark.timeout(1200)
def test_openttds_script_earns_by_its_first_routes_and_its_later_ones_and_not_by_waiting(cli):
    card = script_run(cli, "openttd", "--seed", 1, "--rule", "footage=false")
    result = cli.json("credit", "r", "--turns", "27,28")
    start, built, _, end = result["points"]
    assert (start["value"], end["value"]) == (-6709, card["score"])
    assert built["game_seconds"] < end["game_seconds"] / 10
    first, waited, later = credits(result)
    assert min(first, later) > 0.1 * sum(credits(result))
    assert "wait" in result["stretches"][1]["did"] and waited == 0  # As idling does.


@pytest.mark.parametrize(
    "game",
    [("trek", "--seed", 3), ("atari", "--scenario", "breakout", "--game-seconds", 10)],
    ids=lambda g: g[0],
)
def test_credits_add_up_to_the_runs_score_less_that_of_a_real_idle_run(cli, game):
    card = script_run(cli, *game)
    idle = cli.json("run", *game, "--model", "baseline:idle", "--run-id", "idle", "--quiet")
    result = cli.json("credit", "r", "--points", 3)
    assert sum(credits(result)) == card["score"] - idle["score"] > 0
    assert credits(cli.json("credit", "r", "--points", 2, "--baseline", "script")) == [0, 0]
    assert sorted(homes.cards(cli)) == ["idle", "r"]
    assert cli("sql", "SELECT DISTINCT run FROM turns").stdout.count("credit") == 0


def test_runs_of_the_first_release_have_credit_however_they_ended(cli):
    homes.unpack(cli)
    cli.env["PATH"] = cli.env["PATH"].partition(":")[2]  # So the model of `capped` cannot be started.
    cli("export", "parent", "-o", "parent.longplay", "--slim")
    notes = {
        "parent.longplay": "",
        "archived": "",
        "fork": "The run is a fork, so the play of parent is left out.",
        "capped": "The run was cut short (cost_cap), so the forks end after turn 2 too.",
        "killed": "The run was cut short (killed)",
    }
    for run, note in notes.items():
        result = cli.json("credit", run, "--points", 2)
        assert sum(credits(result)) == result["score"] - result["baseline_score"]
        assert note in " ".join(result["notes"]) and bool(note) == bool(result["notes"])


def test_an_outside_agent_is_not_started_again_and_its_game_is_found_from_another_folder(cli):
    shutil.copy(scripted_agent.__file__, cli.folder / "mine.py")
    shutil.copy(TOY, cli.folder / "toy.py")
    agent = f"agent:{sys.executable} mine.py finish"
    cli("run", "toy.py", "--model", agent, "--game-seconds", 24, "--run-id", "r", "--quiet")
    (cli.folder / "mine.py").unlink()
    cli.folder = cli.folder / "elsewhere"
    cli.folder.mkdir()
    result = cli.json("credit", "r")
    assert credits(result) == [10, 10, 10]
    assert result["stretches"][0]["calls"] == {"dig": 1}


def test_a_live_run_is_credited_as_far_as_it_has_come(cli):
    flags = "--game-option", "speed=20", "--game-seconds", 100_000
    live = cli.start("run", TOY, "--model", "baseline:script", "--run-id", "r", *flags)
    wait_for(lambda: role_process(live, "agent") and len(cli.events("r", "--kind", "turn.ended")) > 3)
    result = cli.json("credit", "r", "--points", 2, "--score", "food")
    assert credits(result) == [0, 0]  # Food falls with the clock alone.
    assert result["notes"][0].startswith("The run is still playing")


def test_a_stretch_on_the_page_opens_its_turn_in_the_dashboard(cli):
    script_run(cli, toy_orchard.__file__)
    server = browser.serve(cli)
    cli("credit", "r", "--turns", "3,5", "--html", "credit.html", "--dashboard", server.link)
    file = cli.folder / "credit.html"
    assert server.token not in file.read_text()
    with browser.page() as page:
        page.goto(server.link)
        page.goto(file.as_uri())
        expect(page.locator("tr.loss")).to_contain_text("Time to spill.")
        with page.context.expect_page() as opened:
            page.get_by_role("group", name="Credit of each stretch").locator("a.loss").click()
        expect(opened.value).to_have_url(f"{server.url}runs/r/turns/3")
        expect(opened.value.get_by_text("Time to spill.").first).to_be_visible()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=lambda how: how.name)
def test_an_interruption_leaves_only_the_finished_values(cli, how):
    script_run(cli, toy_orchard.__file__)
    command = cli.start("credit", "r", "--parallel", 1, "--html", "credit.html")
    wait_for(lambda: list(cli.home.glob("derived/local/credit/r/*.json")) and role_process(command, "host"))
    family = [
        one for one in descendants(command) if how == signal.SIGINT or "remover" not in str(one.cmdline())
    ]
    command.send_signal(how)
    command.wait()
    wait_for(lambda: all(map(is_gone, family)) and not list(cli.home.glob("derived/scratch/*")))
    assert "Traceback" not in command.err.read_text() and not (cli.folder / "credit.html").exists()

    kept = {path: path.stat().st_mtime_ns for path in cli.home.glob("derived/local/credit/r/*")}
    assert credits(cli.json("credit", "r", "--turns", 2)) == [10, 75]
    assert kept and all(path.stat().st_mtime_ns == at for path, at in kept.items())


def test_a_block_of_all_input_holds_the_forks_too(cli):
    script_run(cli, toy_orchard.__file__)
    cli("block")
    command = cli.start("credit", "r", "--points", 1, "--json")
    (scratch,) = wait_for(lambda: list(cli.home.glob("derived/scratch/*/input-blocked")))
    env, cli.env = cli.env, cli.env | {"LONGPLAY_HOME": str(scratch.parent)}
    wait_for(
        lambda: "input_blocked" in cli("sql", "FROM events WHERE kind = 'watchdog.tripped'", "--json").stdout
    )
    cli.env = env
    cli("block", "--release")
    assert credits(cli.finish(command)) == [85]


def test_thirteen_hours_of_play_need_less_than_300_megabytes(cli, monkeypatch):
    """The log is written and not played, so its game is one that is forked from a save."""
    start = written.started()
    monkeypatch.setattr(long_run, "started", lambda: replace(start, game=replace(start.game, repeats=False)))
    half = 13 * 3600 // TURN_SECONDS // 2

    async def write(address):
        async with connect(address) as log:
            run = await (await LongRun(log, "long", samples_a_turn=10).start()).play(half)
            gold, clock = run.gold(half), TURN_SECONDS * half
            save = await log.blobs.put("long", json.dumps([gold, clock]).encode())
            run.add("host", events.GameSaved(save, Standing(clock, True, {"gold": gold})))
            await (await run.play(half)).finish()

    with EmbeddedServer(cli.home / "broker") as server:
        asyncio.run(write(server.address))
    flags = "--game", TOY, "--game-option", "speed=100000", "--game-option", "repeats=false"
    flags += "--turns", half + 1, "--repeats", 2
    command, peaks = cli.start("credit", "long", *flags, "--json"), []
    status = Path(f"/proc/{command.pid}/status")
    wait_for(
        lambda: peaks.extend(re.findall(r"VmHWM:\s*(\d+)", status.read_text())) or command.poll() is not None,
        900,
    )
    assert credits(cli.finish(command)) == [10 * half] * 2
    print(f"Peak: {int(peaks[-1]) >> 10} MB")
    assert int(peaks[-1]) >> 10 < 300
