"""Runs of an environment that is restored from a snapshot."""

import asyncio
import shutil

import pytest

from longplay.broker.source import LoggedRun
from longplay.producers.backends.gym import snapshots
from longplay.replay import fork
from stand_ins.toy_cliff import CliffGame
from support.environments import replayed, walk
from support.runs import calls

SCRIPT = [
    walk(3),
    walk(2),
    calls(("sequence", {"actions": ["walk", "jump"]})),
    calls(("act", {"action": "jump"})),
]


def killing(game, harm=lambda folder: None):
    """Kills the host in the call that is held, and does `harm` to its snapshots."""

    async def meddle(stage):
        await asyncio.to_thread(game.holding.wait)
        await stage.kill("host")
        game.released.set()
        game.kept = stage.machine.folder / "kept"
        harm(game.kept)
        stage.begin("host")

    return meddle


def by_step(folder):
    return sorted(folder.iterdir(), key=lambda file: snapshots.load(file.read_bytes()).steps)


def cut_the_newer(folder):
    by_step(folder)[1].write_bytes(b"\x80")


def swap_in_the_older(folder):
    shutil.copy(*by_step(folder))


@pytest.mark.parametrize(
    ("harm", "restored_at"),
    [(by_step, [5]), (cut_the_newer, [3]), (swap_in_the_older, [3]), (shutil.rmtree, [])],
)
def test_one_that_repeats_plays_again_only_what_no_sound_snapshot_holds(play, harm, restored_at):
    game = CliffGame({7: ["hold"]}, snapshot_seconds=0)

    played = play(SCRIPT, killing(game, harm), game=game)

    assert [restored.after for restored in played.of("environment.restored")] == restored_at
    assert game.steps_made == 7 + 7 - sum(restored_at)
    assert (played.card.valid, played.card.stats["steps"], played.card.rollbacks) == (True, 7, 0)
    assert replayed(played.events) == (None, 7)
    assert not game.kept.exists()


def test_one_that_does_not_repeat_loses_only_the_cut_call_and_counts_that(play):
    game, points = CliffGame({7: ["hold"]}, seeded=False, snapshot_seconds=0), []

    async def meddle(stage):
        await killing(game)(stage)
        await stage.until("run.finished")
        points.extend(await fork.checkpoints(LoggedRun(stage.log, stage.run)))

    played = play([*SCRIPT[:2], walk(0), *SCRIPT[2:]], meddle, game=game)

    assert [result.status for result in played.results] == ["ok", "ok", "invalid", "interrupted", "ok"]
    assert played.of("game.opened")[1].standing == played.results[1].standing
    assert (played.card.valid, played.card.stats["steps"], played.card.rollbacks) == (True, 6, 1)
    assert [point.turn for point in points] == [1]


@pytest.mark.parametrize("harm", [shutil.rmtree, cut_the_newer])
def test_one_that_does_not_repeat_is_never_replayed(play, harm):
    game = CliffGame({7: ["hold"]}, seeded=False, snapshot_seconds=0)

    card = play(SCRIPT, killing(game, harm), game=game).card

    assert (card.ending, card.valid) == ("host_failed", False)
    assert "this machine has no snapshot" in card.detail
    assert game.steps_made == 7


def test_a_digest_from_a_log_opens_no_file_outside_the_folder(tmp_path, monkeypatch):
    (tmp_path / "kept").mkdir()
    (tmp_path / "planted").write_bytes(b"")
    loaded = []
    monkeypatch.setattr(snapshots, "load", loaded.append)

    found = snapshots.Snapshots(tmp_path / "kept", 0).newest_of(["../planted", str(tmp_path / "planted")])

    assert (found, loaded) == ((0, None), [])


def test_an_episode_that_can_no_longer_be_copied_plays_on(tmp_path, caplog):
    episode = CliffGame().begin(None, 1)
    episode.later = (step for step in ())

    snapshots.Snapshots(tmp_path, 0).after_call(episode, episode.digest(), 0)

    assert "No snapshot of the environment was made: TypeError" in caplog.text
    assert not list(tmp_path.iterdir())
