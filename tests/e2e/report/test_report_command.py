"""`longplay report`, its page in Chromium, and the same page in the dashboard."""

import asyncio
import json
import urllib.error
import urllib.request

import pytest

from longplay.ops.config.home import Home
from support import browser, written
from support.cli import Cli
from support.reported import member, story

MARKUP = "</title></svg><script>alert(1)</script><img src=x>\"'&amp;"
TOKEN = "0123456789abcdef"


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
        link = tab.locator(".scored").get_by_role("link", name="a1")
        assert link.get_attribute("href") == "http://127.0.0.1:4317/runs/a1"
        assert (tab.locator("script, img").count(), tab.get_by_role("img").count()) == (0, 4)
        assert tab.locator("main").inner_text().count(MARKUP) > 2
        assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(14, 17, 19)"
        assert tab.evaluate("document.documentElement.scrollWidth") <= 390


def test_milestones_given_afterwards_are_printed_and_charted_and_a_misspelt_stat_is_refused(home):
    rich = ("--milestone", f"{MARKUP}: gold >= 100")

    shown = home("report", "--series", "s", *rich, "--html", "m.html").stdout
    card = home("score", "a1", *rich, "--milestone", "richer: gold > 100").stdout
    refused = home("report", "--milestone", "rich: glod >= 100", code=2)

    assert f"{MARKUP} chat:a 2 of 3 67% 21% to 94% 1 0:50 $0.2500" in " ".join(shown.split())
    assert "Scored again" not in shown
    assert f"Milestones 1 of 2 {MARKUP}: turn 1, 50 s in the game" in " ".join(card.split())
    assert "not reached: richer" in card
    assert "Did you mean 'gold'? Choose from: gold, men." in refused.stderr
    with browser.page(viewport={"width": 390, "height": 800}) as tab:
        tab.goto((home.folder / "m.html").as_uri())
        assert tab.locator("script, img").count() == 0
        assert tab.get_by_role("img", name=f"{MARKUP}, by turn").locator("g.bold").count() == 3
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
