"""The CSV, the page in Chromium, the command, the dashboard and the tables."""

import asyncio
import csv
import io
import json
import urllib.error
import urllib.request

import msgspec
import pytest

from longplay.consumers.catalog import scorecards
from longplay.consumers.report import files, page, selection
from longplay.consumers.tables.tables import Tables
from longplay.ops.config.home import Home
from longplay.replay.archive import archived
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from support import browser, written
from support.cli import Cli
from support.reported import member, report_of, story

MARKUP = "</title></svg><script>alert(1)</script><img src=x>\"'&amp;"
TOKEN = "0123456789abcdef"


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1+2", "@A1", "\t=1", "\r\n=1", " =1", "\uff1d1", "a;=1", 'a;"=1']
)
def test_no_cell_is_a_formula(text):
    made = files.as_csv(report_of(story(gold=-5, scenario={"name": text}))).decode()
    (row,) = csv.DictReader(io.StringIO(made))
    assert row["scenario"].rpartition(";")[2].startswith("'")
    assert (row["score"], row["score_low"], row["score_no_interval"]) == ("-5.0", "", "one_observation")


def test_every_csv_has_the_same_columns():
    reports = report_of(), report_of(story()), report_of(story(scenario={"win": None}))
    assert len({files.as_csv(report).splitlines()[0] for report in reports}) == 1


def test_the_same_runs_give_the_same_files():
    runs = [story("chat:a", 1), story("chat:b", 1), story("chat:b", 2, 50)]
    assert asyncio.run(files.report_files(runs)) == asyncio.run(files.report_files(runs[::-1]))


@pytest.mark.parametrize(
    "golds", [[0], [0, 0], [-3, -3], [1e-300, 2e-300], [1e15, 1e15 + 1], [1e308, -1e308], [10**400]]
)
def test_any_scores_can_be_plotted(golds):
    runs = [
        story(model, seed, gold, cost=0)
        for seed, gold in enumerate(golds)
        for model in ("chat:a", "baseline:idle")
    ]
    html = page.render(report_of(*runs)).decode()
    assert "chat:a" in html and '"nan' not in html and '"inf' not in html


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Two models and idling on three seeds, a run outside their series, a lost one and an archived one."""
    cli = Cli(tmp_path_factory.mktemp("report"), LONGPLAY_SERVE_TOKEN=TOKEN)
    golds = {"chat:a": (100, 140, 90), "chat:b": (20, 110, 50), "baseline:idle": (1, 2, 3)}
    runs = [
        story(model, seed, gold, run=f"{model[-1]}{seed}", start=member(f"{model}|{seed}"))
        for model in golds
        for seed, gold in enumerate(golds[model], 1)
    ]
    runs += [
        story(f"chat:{MARKUP}", run="odd"),
        story(run="lost", ending="game_died", detail=MARKUP + "\x1b[2J"),
    ]

    async def fill():
        async with Home().connect() as log:
            for run in runs:
                await written.write_run(log, run.run, *run.bodies)
            await written.move_to_archive(log, "a3", cli.home / "archive")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LONGPLAY_HOME", str(cli.home))
        patch.delenv("LONGPLAY_NATS_URL", raising=False)
        asyncio.run(fill())
    yield cli
    cli.close()


def test_the_command_and_its_page(home):
    shown = home("report", "--html", "r.html", "--csv", "r.csv").stdout
    assert "chat:a 3 3 110 44.3 to 176 140 +108 (+41.8 to +174)" in " ".join(shown.split())
    assert "baseline:idle (not a model)" in shown and "game_died" in shown and "\x1b" not in shown
    assert len((home.folder / "r.csv").read_text().splitlines()) == 5
    with browser.page(color_scheme="dark", viewport={"width": 390, "height": 800}) as tab:
        asked = []
        tab.on("request", lambda request: asked.append(request.url))
        tab.goto(address := (home.folder / "r.html").as_uri())
        assert asked == [address]
        assert (tab.locator("script, img").count(), tab.get_by_role("img").count()) == (0, 4)
        assert tab.locator("main").inner_text().count(MARKUP) > 2
        assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(14, 17, 19)"
        assert tab.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_series_is_filtered_and_scored_again(home):
    (home.folder / "new.toml").write_text("[score]\nweights = { gold = 2 }")
    report = home.json(
        "report", "--series", "s", "--model", "*:a", "--score", "new.toml", "--win", "gold>=140"
    )
    (row,) = report["groups"][0]["rows"]
    assert (report["runs"], row["score"]["value"], row["growth"]["value"], row["wins"]["count"]) == (
        3,
        220,
        216,
        1,
    )
    assert home.json("score", "a1")["score"] == 100
    again = home.json("score", "a1", "--score", "2*gold", "--win", "gold>=140")
    assert (again["score"], again["won"], again["fingerprint"]) == (200, False, row["fingerprint"])


def test_exports_need_no_broker_and_count_once(home, cli):
    export = home.home / "archive" / "a3.longplay"
    assert cli.json("report", export, export, "--series", "s")["runs"] == 1
    assert not cli.home.exists()
    assert "overwritten" in cli("report", "--csv", export, code=2).stderr


@pytest.mark.heavy
def test_the_dashboard_serves_it_to_those_with_the_token(home):
    url = browser.serve(home).url
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(f"{url}report")
    for wrong in ("series=t", "score=new.toml", "model=nobody", "across=scoring"):
        with pytest.raises(urllib.error.HTTPError, match="400"):
            urllib.request.urlopen(f"{url}report.json?token={TOKEN}&{wrong}")
    assert json.load(urllib.request.urlopen(f"{url}report.json?token={TOKEN}&series=s"))["runs"] == 9
    with browser.page() as tab:
        tab.goto(f"{url}report?token={TOKEN}")
        assert TOKEN not in tab.content() + tab.url
        tab.get_by_role("link", name="s", exact=True).click()
        assert tab.locator("h1").inner_text() == "Series s"
        assert tab.locator("a.run").first.get_attribute("href") == "/runs/a1"


def test_the_cache_follows_a_resumed_run(tmp_path):
    async def test(log):
        async def curve():
            cards = await scorecards(log, tmp_path, archive := archived(tmp_path / "none"))
            return (await selection.from_home(log, tmp_path, archive, cards, None))[0].curve

        await written.write_run(log, "r", *story(ending="stopped").bodies)
        assert await curve() == await curve() == [(0, 0), (50, 10)]
        await written.write(await log.claim("r", "supervisor"), events.RunResumed())
        await written.write_run(log, "r", *written.called(gold=200), written.FINISHED)
        assert await curve() == [(0, 0), (50, 10), (100, 200)]

    written.with_own_log(tmp_path, test)


def test_filters_that_exclude_each_other_are_refused():
    with pytest.raises(UsageError, match="No run matches"):
        selection.RunSelection(None, {"game": ["toy"]}).report([])


def test_the_tables_say_who_decided_and_hold_every_scorecard_field(tmp_path):
    calls = [
        events.ToolCalled("e", 1, "dig", "{}", "executor", reason="Step 1."),
        events.ToolCalled("h", 1, "settle", "{}", "harness"),
        events.ToolCalled("r", 1, "dig", "{}", "reflex"),
        events.PersonIntervened("Closed a dialog."),
    ]
    run = story(age_ms=120, gold=100, start=member("e", 2, parent=events.Parent("old", 3)))

    async def test(log):
        await written.write_run(log, "r", *run.bodies[:-1], *calls, run.bodies[-1])
        tables = Tables(log, tmp_path, {})
        _, rows = await tables.query("SELECT decided_by, reason, age_ms FROM tool_calls ORDER BY call_id")
        assert rows == [("model", None, 120), ("executor", "Step 1.", None), ("reflex", None, None)]
        columns, (row,) = await tables.query("FROM runs")
        (card,) = await scorecards(log, tmp_path, {})
        assert dict(zip(columns, row, strict=True)) == msgspec.to_builtins(card) | {"seed": "1"}
        assert card.won and card.interventions and card.assisted_calls

    written.with_own_log(tmp_path, test)
