"""Imported runs at the real command line, and in the dashboard."""

import io
import json
import os
import random
import re
import shutil

import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect

from support import browser
from support.arena import Arena
from support.cli import Cli, wait_for


def episode(folder, series, number, gold):
    place = {"id": series, "episode": number, "episodes": 2, "attempt": 1}
    arena = Arena(folder / "v1.7" / "oasis" / "sage" / series / f"episode-{number}", True, series=place)
    arena.gold = gold
    return arena.play(2)


def test_a_published_tree_is_imported_around_a_bad_folder_and_can_be_queried_and_reported(cli):
    tree = cli.folder / "runs"
    single = [episode(tree, "single", n, 1000 * n).finish() for n in (1, 2)]
    learning = [episode(tree, "learning", n, 3000 * n).reflect().finish() for n in (1, 2)]
    (episode(tree, "broken", 1, 0).finish().folder / "events.jsonl").unlink()

    done = cli("import", tree, "--json", code=2)

    assert [one["run"] for one in json.loads(done.stdout)] == [arena.run for arena in learning + single]
    assert "broken" in done.stderr and "1 of 5 runs were not imported" in done.stderr
    assert cli.json(
        "sql",
        "SELECT turn, clock, cost_usd, (stats->>'gold')::INT AS gold, "
        "(SELECT count(*) FROM tool_calls c WHERE c.run = t.run AND c.turn = t.turn) AS calls "
        f"FROM turns t WHERE run = '{single[0].run}' ORDER BY turn",
    ) == [
        {"turn": 1, "clock": 70, "cost_usd": 0.01, "gold": 1050, "calls": 2},
        {"turn": 2, "clock": 145, "cost_usd": 0.02, "gold": 1103, "calls": 2},
    ]
    means = [row["score"]["value"] for group in cli.json("report")["groups"] for row in group["rows"]]
    assert sorted(means) == [(single[0].net_worth + single[1].net_worth) / 2, learning[1].net_worth]


@pytest.mark.heavy
def test_each_command_works_on_an_imported_run_or_says_why_not(cli):
    arena = Arena(cli.folder / "run").play().finish(status="stopped", episode={"valid": False})
    assert cli.json("import", arena.folder / "run.json")["added"] > 0
    card = cli.json("score", arena.run)

    assert "not what the model was sent" in cli("verify", arena.run).stdout
    assert cli.json("video", arena.run, "--width", 640)["chapters"] == 3
    assert cli.json("score", arena.run, "--score", "gold")["score"] == arena.gold
    for command, *words in (("context", "--turn", 1), ("fork", "--turn", 2), ("resume",)):
        assert "it was imported from CrusaderArena 1.7" in cli(command, arena.run, *words, code=2).stderr
    cli("export", arena.run, "-o", "copy.longplay")
    other = Cli(cli.folder / "other")
    other("import", cli.folder / "copy.longplay")
    assert other.json("score", arena.run) == card
    assert other.json("import", arena.folder) == {"run": arena.run, "added": 0, "warnings": []}


@pytest.mark.heavy
def test_a_copy_is_replaced_in_the_way_that_the_warning_gives(cli):
    whole = Arena(cli.folder / "whole").play().finish()
    cut = shutil.copytree(whole.folder, cli.folder / "cut")
    os.truncate(cut / "events.jsonl", (cut / "events.jsonl").stat().st_size // 2)
    query = "SELECT turns, (SELECT count(*) FROM turns) AS rows FROM runs"
    assert "run.json gives turns as 3" in cli("import", cut).stderr
    assert cli.json("sql", query) == [{"turns": 2, "rows": 2}]

    assert f"longplay archive {whole.run}" in cli("import", whole.folder).stderr
    file = cli.json("archive", whole.run)[whole.run]
    assert cli.json("import", cut)["added"] == cli.json("import", whole.folder)["added"] == 0
    (cli.folder / file).unlink()
    shutil.rmtree(cli.home / "derived")
    cli("import", whole.folder)

    assert cli.json("sql", query) == [{"turns": 3, "rows": 3}]
    assert [card["turns"] for card in cli.json("runs")] == [3]
    assert cli.json("report")["cost"]["total_usd"] == pytest.approx(whole.cost)


@pytest.mark.heavy
def test_the_dashboard_shows_an_imported_run_and_offers_nothing_that_it_cannot_do(cli):
    arena = Arena(cli.folder / "run").play().finish(status="stopped", episode={"valid": False})
    cli("import", arena.folder)

    with browser.page() as page:
        server = browser.serve(cli)
        page.goto(f"{server.url}runs/{arena.run}?token={server.token}")
        page.get_by_text("What the model received and returned").click()

        expect(page.locator(".facts")).to_contain_text("imported from CrusaderArena 1.7")
        expect(page.locator(".tile").first).to_contain_text(f"{arena.net_worth:,}")
        expect(page.locator(".screen img")).to_have_js_property("naturalWidth", 320)
        expect(page.locator(".returned")).to_contain_text("Turn 3: more wood.")
        expect(page.locator(".notices")).to_contain_text(
            re.compile("not count.*cannot be resumed: it was imported")
        )
        expect(page.locator(".notices")).not_to_contain_text("longplay resume")


def large(folder, turns):
    """Each turn has a screenshot of its own, of 0.7 MB, twice, and a thousand deltas."""
    arena, file = Arena(folder), io.BytesIO()
    Image.frombytes("RGB", (1280, 720), random.Random(1).randbytes(1280 * 720 * 3)).save(file, "JPEG")
    delta = json.dumps({"at": arena.at, "event": {"type": "message_update", "delta": "word " * 20}}) + "\n"
    for turn in range(turns):
        arena.write(delta * 1000)
        arena.turn(image=arena.image(file.getvalue() + str(turn).encode()))
    return arena.finish()


def peak_megabytes(process):
    """Of the command itself, without the server that it starts."""
    watched, sizes = psutil.Process(process.pid), []
    wait_for(lambda: sizes.append(watched.memory_info().rss) or process.poll() is not None, 200)
    assert process.returncode == 0, process.err.read_text()
    return max(sizes) >> 20


@pytest.mark.heavy
def test_memory_does_not_grow_with_the_log(cli):
    small, big = large(cli.folder / "small", 10), large(cli.folder / "big", 300)
    size = (big.folder / "events.jsonl").stat().st_size
    assert size > 450e6
    wait_for(cli.start("broker").out.read_text)

    peaks = [peak_megabytes(cli.start("import", arena.folder)) for arena in (small, big)]

    print(f"{size / 1e6:.0f} MB of events; peaks of {peaks} MiB")
    assert peaks[1] < peaks[0] + 30
    card = cli.json("score", big.run)
    assert (card["score"], card["turns"]) == (big.net_worth, 300)
    assert cli.json("verify", big.run)["blobs"] == 301


@pytest.mark.heavy
def test_two_imports_at_once_finish_one_that_was_killed(cli):
    arena = large(cli.folder / "run", 60)
    wait_for(cli.start("broker").out.read_text)
    killed = cli.start("import", arena.folder)
    wait_for(lambda: sum(path.stat().st_size for path in cli.home.rglob("*.blk")) > 2e6)
    killed.kill()
    killed.wait()
    listed = cli("runs", "--json")
    assert json.loads(listed.stdout) == []
    assert arena.run in listed.stderr and "import has not finished" in listed.stderr

    rivals = [cli.start("import", arena.folder, "--json") for _ in range(2)]

    fewest, most = sorted(cli.finish(process)["added"] for process in rivals)
    verified = cli.json("verify", arena.run)
    assert fewest == verified["ignored"] == 0 < most < verified["events"]
    assert cli.json("score", arena.run)["score"] == arena.net_worth
    assert list(cli.home.rglob("run.longplay")) == []
