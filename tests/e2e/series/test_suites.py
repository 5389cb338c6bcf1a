"""Series of several games from the command line, to their verdict, page and bundle."""

import json
import re

import pytest

from stand_ins.model_server import ModelServer, Say
from support import browser
from support.cli import TOY


@pytest.mark.heavy
@pytest.mark.timeout(3600)
def test_one_command_compares_two_models_on_the_starter_suite(cli):
    from stand_ins.starter_players import StarterPlayers

    with ModelServer(StarterPlayers(range(1, 7))) as server:
        command = ["series", "starter", "--model", "chat:strong", "--model", "chat:weak", "--price", "1,1"]
        command += ["--model", "baseline:random", "--base-url", server.base_url("chat")]
        paused = cli(*command, "--max-cost", 0.02, code=1)
        done = cli(*command, "--max-cost", 100)

    assert "better" not in paused.stdout and server.rejections == []
    assert not any(request.images for request in server.requests)
    assert done.stdout.splitlines()[-1].startswith("chat:strong is better than chat:weak, by ")
    name = re.search(r"--series (starter-\w+)", done.stdout)[1]
    report = cli.json("report", "--series", name)
    scores = {row["model"]: row["score"] for row in report["aggregate"]["rows"]}
    assert scores["chat:strong"]["low"] < 1 < scores["chat:strong"]["high"]
    assert scores["baseline:random"]["low"] < 0 < scores["baseline:random"]["high"]
    assert (report["runs"], report["invalid"]) == (54, [])


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_two_games_go_from_their_file_to_scorecards_a_page_and_a_bundle(cli):
    def play(request):
        if "dig" in request.tools:
            return Say("Digging.", [("dig", {})])
        return Say("Looking.", [("interact", {"text": "srscan"})])

    scale = 'floor = { value = 0, source = "<i>luck</i>" }\nreference = { value = 80, source = "an expert" }'
    with ModelServer(play) as server:
        (cli.folder / "two.toml").write_text(
            f'models = ["chat:a"]\nbase_url = "{server.base_url("chat")}"\nmax_turns = 2\nprepare_tries = 0\n'
            f'footage = false\n[[games]]\nname = "{TOY}"\n{scale}\n[[games]]\nname = "trek"\n'
        )
        summary = json.loads((done := cli("series", "two.toml", "--json")).stdout)

    (toy,) = (run for run in summary["runs"] if (run["game"], run["model"]) == ("toy", "chat:a"))
    assert "trek/novice has no reference for this budget" in done.stderr
    assert "No reference is known for trek/novice" in summary["verdict"]["text"]
    given = cli.json("report", "--series", "two", "--reference", "trek=700")
    assert [row["problem"] for row in given["aggregate"]["rows"]] == [None, None]
    assert toy["score"] > 0 and f"Normalised   {toy['score'] / 80:.2f}," in cli("score", toy["run"]).stdout
    query = f"SELECT normalised_score, reference.value FROM runs WHERE run = '{toy['run']}'"
    assert [list(row.values()) for row in cli.json("sql", query)] == [[toy["score"] / 80, 80]]

    cli("publish", "two", "-o", "bundle", "--no-videos")
    links = re.findall(r'href="(logs/.*?)"', (cli.folder / "bundle" / "report.html").read_text("utf-8"))
    assert len(links) == 4 and all((cli.folder / "bundle" / link).is_file() for link in links)

    served = browser.serve(cli)
    with browser.page() as page:
        page.goto(served.link)
        page.goto(f"{served.url}report?series=two&reference=trek%3D700")
        browser.expect(page.get_by_role("heading", name="Across 2 games")).to_be_visible()
        assert served.token not in page.content()
        page.get_by_role("link", name=toy["run"]).click()
        browser.expect(page.get_by_text("final, scenario's floor 0, reference 80")).to_be_visible()
        page.get_by_role("heading", name="About this run").click()
        browser.expect(page.get_by_text("0 (<i>luck</i>)")).to_be_visible()
