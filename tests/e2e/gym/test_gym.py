"""Environments through the command: crashes, forks, and the logs of others."""

import json
import shutil

import pytest

from support.cli import ROOT, Cli, role_process, wait_for

pytestmark = pytest.mark.heavy
TAXI = ("gym:Taxi-v3", "--model", "baseline:random", "--seed", 5)


def results(cli, run):
    finished = (event["data"] for event in cli.events(run, "--kind", "tool.finished"))
    return [(result["digest"], result["text"]) for result in finished if result["digest"]]


def test_a_killed_host_a_resume_and_a_fork_all_play_the_same_episode(cli):
    whole = cli.json("run", *TAXI, "--run-id", "whole")
    hit = cli.start("run", *TAXI, "--run-id", "hit", "--json")
    wait_for(lambda: "Turn 20" in hit.err.read_text())
    role_process(hit, "host").kill()
    wait_for(lambda: "Turn 90" in hit.err.read_text())
    hit.kill()
    resumed = cli.json("resume", "hit")
    fork = cli.json("fork", "whole", "--turn", 150, "--run-id", "branch")

    assert (whole["ending"], whole["stats"]["steps"]) == ("game_over", 200)
    assert (resumed["valid"], resumed["restores"], resumed["rollbacks"]) == (True, 2, 0)
    assert results(cli, "hit") == results(cli, "whole")
    assert results(cli, "branch") == results(cli, "whole")[149:] and fork["score"] == whole["score"]
    for run in ("hit", "branch"):
        report = cli.json("verify", run)
        assert (report["steps"], report["warnings"]) == (200, [])


def test_an_export_imports_its_module_only_when_the_user_names_it(cli, tmp_path):
    game, marker = "gym:my_toy:Toy-v0", "\nopen('imported', 'w').close()\n"
    (cli.folder / "my_toy.py").write_text((ROOT / "tests/stand_ins/toy_envs.py").read_text() + marker)
    card = cli.json("run", game, "--game-option", "cost=1", "--model", "baseline:idle", "--run-id", "toy")
    cli("export", "toy", "-o", "toy.longplay")
    assert card["score"] == -20 and cli.json("verify", "toy")["steps"] == 20

    other = Cli(tmp_path / "other")
    for name in ("my_toy.py", "toy.longplay"):
        shutil.copy(cli.folder / name, other.folder)
    try:
        other("import", "toy.longplay")
        for reference in ("toy.longplay", "toy"):
            assert "would import a module" in other.json("verify", reference)["warnings"][0]
        other("fork", "toy", "--turn", 1, code=2)
        other("resume", "toy", code=2)
        assert not (other.folder / "imported").exists()

        assert "cost=1" in other("verify", "toy", "--game", game, code=2).stderr
        assert other.json("verify", "toy", "--game", game, "--game-option", "cost=1")["steps"] == 20
        assert (other.folder / "imported").exists()
    finally:
        other.close()


def test_a_lake_that_is_new_each_time_says_that_it_does_not_repeat(cli):
    (cli.folder / "lakes.py").write_text(
        "import gymnasium\n"
        "gymnasium.register('Lake-v0', 'gymnasium.envs.toy_text:FrozenLakeEnv', kwargs={'map_name': None})\n"
    )
    command = ("run", "gym:lakes:Lake-v0", "--model", "baseline:random", "--max-turns", 3)
    done = cli(*command, "--run-id", "lake", "--json")
    card, report = json.loads(done.stdout), cli.json("verify", "lake")

    assert "does not repeat from its seed" in done.stderr
    assert card["build"].endswith("does not repeat from its seed") and not card["seeded"]
    assert report["steps"] == 0 and "does not repeat from its seed" in report["warnings"][0]
    assert "cannot be seeded" in cli(*command, "--seed", 1, code=2).stderr


def test_one_that_does_not_repeat_is_resumed_only_where_its_snapshot_is(cli, tmp_path):
    shutil.copy(ROOT / "tests/stand_ins/toy_envs.py", cli.folder / "my_toy.py")
    options = ("--game-option", "fault=chance", "--game-option", "max_episode_steps=80")
    run = cli.start("run", "gym:my_toy:Toy-v0", *options, "--model", "baseline:random", "--run-id", "toy")
    wait_for(lambda: "Turn 10" in run.err.read_text())
    run.kill()
    kept = cli.home / "runs/toy/kept"
    wait_for(lambda: cli.json("runs")[0]["status"] != "running")

    kept.rename(tmp_path / "aside")
    assert "no snapshot" in cli.json("resume", "toy", code=1)["detail"]
    (tmp_path / "aside").rename(kept)
    card = cli.json("resume", "toy")

    assert (card["valid"], card["seeded"], card["stats"]["steps"]) == (True, False, 80)
    assert cli.json("verify", "toy")["ok"] and not kept.exists()


def test_a_command_that_is_killed_in_a_trial_leaves_no_files(cli, tmp_path):
    (cli.folder / "slow.py").write_text("import time\nopen('begun', 'w').close()\ntime.sleep(60)\n")
    (temporary := tmp_path / "temporary").mkdir()
    cli.env["TMPDIR"] = str(temporary)
    run = cli.start("run", "gym:slow:Slow-v0", "--model", "baseline:idle")
    wait_for((cli.folder / "begun").exists)
    run.kill()

    assert not list(temporary.iterdir())


def test_a_host_of_an_environment_asks_for_a_name(cli):
    assert "a --name of up to" in cli("host", "gym:CartPole-v1", code=2).stderr


def test_the_screen_view_of_crafter_tells_only_the_step(cli):
    words = ("crafter", "--model", "baseline:random", "--view", "screen", "--max-turns", 2, "--run-id", "c")
    card = cli.json("run", *words)
    *finished, _closing = (event["data"] for event in cli.events("c", "--kind", "tool.finished"))

    assert [result["text"] for result in finished] == [f"Step {step} of 10000." for step in range(3)]
    assert all(result["picture"] for result in finished)
    assert card["valid"] and card["stats"]["health"] == 9 and card["assists"] == []
