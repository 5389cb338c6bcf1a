"""A folder that an earlier importer read wrongly is imported again beside the earlier import.

`first-importer.longplay` is the export of `cut_off_run`, as the first released importer read it.
"""

import shutil
from pathlib import Path

import pytest

from support.arena import Arena

EARLIER = Path(__file__).with_name("first-importer.longplay")


def cut_off_run(folder):
    arena = Arena(folder, id="cut").play(1)
    for _ in range(3):
        arena.begin_turn()
        arena.reply(stop="length")
    progress = {"budget": {"gameSeconds": 1500, "usedGameSeconds": 75}, "endError": "Model stopped: length"}
    return arena.finish(status="error", progress=progress, episode={"valid": False})


@pytest.mark.parametrize("place", [pytest.param("broker", marks=pytest.mark.heavy), "archive"])
def test_importing_again_corrects_the_result_and_keeps_the_earlier_import(cli, place):
    arena = cut_off_run(cli.folder / "run")
    if place == "broker":
        cli("import", EARLIER)
    else:
        (cli.home / "archive").mkdir(parents=True)
        shutil.copy(EARLIER, cli.home / "archive" / "arena-cut.longplay")
    before = [event["id"] for event in cli.events(EARLIER)]

    done = cli("import", arena.folder)

    assert "of run arena-cut-2." in done.stdout
    assert "takes the place of arena-cut" in done.stderr
    old, new = cli.json("runs")
    assert (old["run"], old["ending"], old["superseded_by"]) == ("arena-cut", "host_failed", "arena-cut-2")
    assert (new["run"], new["ending"], new["valid"]) == ("arena-cut-2", "bad_replies", True)
    assert old["fingerprint"] == new["fingerprint"]
    report = cli.json("report")
    assert (report["runs"], report["cost"]["total_usd"]) == (1, pytest.approx(arena.cost))
    assert "arena-cut by arena-cut-2" in report["notes"][0]
    assert cli.json("import", arena.folder) == {"run": "arena-cut-2", "added": 0, "warnings": []}
    after = cli.events("arena-cut")
    assert [event["id"] for event in after[: len(before)]] == before
    assert [event["kind"] for event in after[len(before) :]] == ["epoch.claimed", "run.superseded"]
    assert cli.json("verify", "arena-cut")["ok"]
