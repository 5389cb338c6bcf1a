"""The API in this process, with real roles and a real broker."""

import contextlib
import gc
import io
import logging
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import longplay
from longplay.ops.config.home import Home
from support.cli import TOY, clean_environment, wait_for

CLIENT = """
touch asked
cat >/dev/null
[ -e mended ] || exit 2
echo '{"text": "BEGIN", "calls": [{"name": "dig"}, {"name": "wait", "arguments": {"seconds": 10}}]}'
"""
GAME = """
import runpy
from pathlib import Path

class Mine(runpy.run_path({toy!r})["ToyGame"]):
    def configured(self, options):
        Path(options["rom"]).read_text()
        return self

GAME = Mine()
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home that only `home=` names. Its server stays up between calls."""
    for name in os.environ.keys() - clean_environment().keys():
        monkeypatch.delenv(name)
    monkeypatch.setenv("LONGPLAY_HOME", str(tmp_path / "unused"))
    with Home(folder=tmp_path / "home").own_server():
        yield tmp_path / "home"
    assert not (tmp_path / "unused").exists()


def process_state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)]
    loggers = [(list(one.handlers), one.level) for one in map(logging.getLogger, (None, "longplay"))]
    return Path.cwd(), dict(os.environ), handlers, loggers, sys.stdout, sys.stderr


def test_threads_play_at_once_and_results_outlast_later_runs(home, tmp_path):
    before = process_state()

    def play(run):
        return longplay.run(TOY, model="baseline:script", run_id=run, max_turns=2, home=home)

    with ThreadPoolExecutor(2) as pool:
        cards = list(pool.map(play, "ab"))
    turns = longplay.sql("FROM turns WHERE turn = ? ORDER BY run DESC", [2], home=home)
    with pytest.raises(longplay.UsageError, match="exists"):
        play("a")
    with pytest.raises(longplay.UsageError, match="nosuch"):
        longplay.sql("FROM nosuch", home=home)
    play("c")
    gc.collect()

    assert [(card.run, card.valid, card.score) for card in cards] == [("a", True, 20), ("b", True, 20)]
    assert list(turns.df().run) == ["b", "a"]
    assert turns.filter("run = 'a'").select("turn").fetchall() == [(2,)]
    assert sorted(longplay.runs(home=home).df().run) == ["a", "b", "c"]
    assert longplay.score("a", score="2*gold", home=home).score == 40
    assert process_state() == before


def test_relative_paths_keep_their_meaning_from_another_folder(home, tmp_path, monkeypatch, caplog):
    (project := tmp_path / "project").mkdir()
    (project / "mine.py").write_text(GAME.format(toy=TOY))
    (project / "rom").touch()
    (project / "client").write_text(f"#!/bin/sh{CLIENT}")
    (project / "client").chmod(0o755)
    monkeypatch.chdir(project)
    settings = {"game_option": {"rom": Path("rom")}, "rule": {"prepare_tries": 0}, "interview": True}
    stopped = longplay.run(
        "mine.py", model="command:./client", run_id="r", max_turns=2, home=home, **settings
    )
    (project / "mended").touch()
    monkeypatch.chdir(tmp_path)

    resumed = longplay.resume("r", home=home)
    with pytest.raises(longplay.UsageError, match="Cannot run the model client"):
        longplay.fork("r", 1, model="command:./nosuch", home=home)
    fork = longplay.fork("r", 1, max_turns=1, home=home)

    assert not stopped.valid
    assert "Run r was cut short" in caplog.text
    assert (resumed.valid, resumed.score, fork.valid, fork.parent.run) == (True, 20, True, "r")
    interviewed = "SELECT DISTINCT run FROM requests WHERE purpose = 'interview' AND status = 'ok'"
    assert set(longplay.sql(interviewed, home=home).df().run) == {"r", fork.run}
    assert Path.cwd() == tmp_path
    assert not (tmp_path / "asked").exists()


def test_a_roles_error_reaches_a_stderr_that_is_no_file(home, tmp_path):
    game = tmp_path / "mine.py"
    game.write_text(GAME.format(toy=TOY) + "import sys\nassert 'host' not in sys.argv, 'Not as a höst.'\n")
    (rom := tmp_path / "rom").touch()

    with contextlib.redirect_stderr(io.StringIO()) as printed:
        card = longplay.run(game, model="baseline:idle", game_option={"rom": rom}, quiet=True, home=home)

    assert not card.valid
    assert "longplay host:" in printed.getvalue()
    assert "Not as a höst." in printed.getvalue()


def test_a_series_is_previewed_played_and_reported(home, tmp_path, capsys):
    path = tmp_path / "s.toml"
    path.write_text(
        f'game = "{TOY}"\nmodel = "baseline:script"\nseeds = [1, 2]\nmax_turns = 1\nidle = false\n'
    )

    preview = longplay.series(path, dry_run=True, home=home)
    played = longplay.series(path, parallel=2, home=home)

    assert (len(preview.remaining), len(preview.df()), played.finished, played.remaining) == (2, 0, True, [])
    assert played.df()[["counts", "score"]].to_numpy().tolist() == [[True, 10]] * 2
    assert "s-001" in played._repr_html_()
    assert "Series s: 2 of 2 runs" in capsys.readouterr().err
    assert longplay.report(series="s", seed=[1, 2], home=home).df().n.tolist() == [2]


def test_events_stream_from_a_run_that_plays_until_another_thread_stops_it(home):
    with pytest.raises(longplay.UsageError, match="There is no run"):
        longplay.events("live", home=home)
    with ThreadPoolExecutor(1) as pool:
        playing = pool.submit(
            longplay.run, TOY, model="baseline:idle", game_seconds=10**7, run_id="live", home=home
        )
        wait_for(lambda: longplay.runs(home=home))
        try:
            for _ in longplay.events("live", kind="turn.ended", follow=True, home=home):
                break
        finally:
            ending = longplay.stop("live", reason="Enough.", home=home)

    assert (ending, playing.result().valid, playing.result().detail) == ("stopped", False, "Enough.")
    wait_for(lambda: "longplay" not in [thread.name for thread in threading.enumerate()])


def test_nats_names_another_broker(home, tmp_path):
    with Home(folder=tmp_path / "other").own_server() as server:
        where = {"home": home, "nats": server.address.url}
        longplay.run(TOY, model="baseline:script", run_id="there", max_turns=1, **where)

        assert longplay.sql("SELECT run, valid FROM runs", **where).fetchall() == [("there", True)]
        assert longplay.runs(home=home) == []
