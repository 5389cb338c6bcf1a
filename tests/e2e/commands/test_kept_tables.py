"""Kept tables through the command and from a script, with real play."""

import asyncio
import signal
import subprocess
import sys

import duckdb
import pytest

from longplay.broker.source import Source
from longplay.replay import export
from longplay.schemas import envelope, events
from support import homes
from support.cli import ROOT, TOY, descendants, is_gone, wait_for
from support.peak_memory import json_and_megabytes

pytestmark = pytest.mark.heavy

TURNS = """
from longplay import Projection

class Turns(Projection):
    lane = "story"
    turns: list[int] = []

    def apply(self, event):
        if event.kind == "turn.started":
            self.turns.append(event.data.turn)

    def result(self):
        return [{"turn": turn} for turn in self.turns]
"""
SCRIPT = """
import collections, re, longplay
from typing import NamedTuple

KINDS, SCALE = re.compile("turn.st"), 1
SCALE = 2
open("started", "a").write("x")

class Row(NamedTuple):
    turns: float

def scaled(count):
    return SCALE * count

class Count(longplay.Projection):
    count: int = 0

    def apply(self, event):
        self.count += bool(KINDS.match(event.kind))

    def result(self) -> Row:
        return Row(scaled(self.count))

print(longplay.project(projection=Count, table="counts").fetchall())
"""


def own(views, query):
    return duckdb.connect().execute(views.read_text()).sql(query).fetchall()


def test_a_printed_result_is_whole_or_else_refused_in_a_line(cli):
    stored, rows = ROOT / "tests/stored/exports/format-1.longplay", '[{"turn": turn} for turn in self.turns]'
    frame = TURNS.replace(rows, 'pandas.DataFrame({"n": range(100)})')
    (cli.folder / "frame.py").write_text(f"import pandas{frame}")
    (cli.folder / "pairs.py").write_text(TURNS.replace(rows, "{(1, 2): 3}"))

    (printed,) = cli.json("replay", stored, "-p", "frame.py:Turns").values()
    (line,) = cli("replay", stored, "-p", "pairs.py:Turns", code=1).stderr.splitlines()

    assert printed == [{"n": n} for n in range(100)]
    assert "cannot be JSON" in line


def test_a_method_may_import_a_module_beside_its_file_with_or_without_a_table(cli):
    stored, folder = str(ROOT / "tests/stored/exports/format-1.longplay"), cli.folder / "mine"
    folder.mkdir()
    (folder / "helper.py").write_text("ROWS = [{'n': 7}]")
    (folder / "late.py").write_text(TURNS.partition("return [")[0] + "import helper; return helper.ROWS")
    script = f"import longplay; print(longplay.project({stored!r}, 'mine/late.py:Turns'))"

    (printed,) = cli.json("replay", stored, "-p", "mine/late.py:Turns").values()
    cli("replay", stored, "-p", "mine/late.py:Turns", "--table", "a")
    returned = subprocess.check_output([sys.executable, "-c", script], cwd=cli.folder, env=cli.env, text=True)

    assert printed == cli.json("sql", "SELECT n FROM a") == [{"n": 7}]
    assert returned.strip() == "[{'n': 7}]"


@pytest.mark.parametrize(
    ("first_line", "encoding", "newline"),
    [("", "utf-8-sig", "\r\n"), ("# coding: cp1252", "cp1252", "\r\n"), ("", "utf-8", "\r")],
)
def test_a_file_that_python_imports_gives_a_table(cli, first_line, encoding, newline):
    stored = ROOT / "tests/stored/exports/format-1.longplay"
    text = first_line + TURNS.replace('[{"turn": turn} for turn in self.turns]', '{c: 1 for c in "é"}')
    keeping = f"import longplay; longplay.project({str(stored)!r}, Turns, table='b')"
    text += f"\nif __name__ == '__main__': {keeping}\n"
    (cli.folder / "turns.py").write_text(text, encoding=encoding, newline=newline)

    cli("replay", stored, "-p", "turns.py:Turns", "--table", "a")
    subprocess.run([sys.executable, "turns.py"], cwd=cli.folder, env=cli.env, check=True)

    assert cli.json("sql", "SELECT key FROM a UNION ALL SELECT key FROM b") == [{"key": "é"}] * 2


def test_a_run_keeps_a_table_current_for_ones_own_duckdb(cli):
    (cli.folder / "turns.py").write_text(TURNS)
    cli("replay", "--projection", "turns.py:Turns", "--table", "mine")
    views = cli.folder / cli("tables").stdout.strip()
    follower = cli.start("replay", "live", "--projection", "turns.py:Turns", "--table", "one", "--follow")
    wait_for(lambda: "Waiting for run live to begin" in follower.err.read_text())

    words = "--model", "baseline:script", "--game-seconds", 10**7, "--max-turns", 10**6, "--run-id", "live"
    playing = cli.start("run", TOY, *words, "--json")

    def has_rows():
        try:
            return own(views, "FROM mine LIMIT 1")
        except duckdb.Error:  # Its columns come with its first rows.
            return False

    wait_for(has_rows)
    cli("stop", "live")
    playing.wait(200)

    assert follower.wait(200) == 0
    ((turns,),) = own(views, "SELECT count(*) FROM story WHERE kind = 'turn.started'")
    assert own(views, "SELECT count(*), max(turn) FROM mine") == [(turns, turns)]
    assert follower.out.read_text().endswith(f"has {turns} rows from 1 run, and follows live.\n")


def test_stored_runs_are_chosen_and_a_followed_table_is_built_again(cli):
    (file := cli.folder / "turns.py").write_text(TURNS)
    runs = homes.cards(homes.unpack(cli))
    assert cli.json("replay", "--all") == {run: cli.json("replay", run)[run] for run in runs}
    assert cli.json("replay", "-p", "turns.py:Turns", "--table", "mine")["runs"] == len(runs)
    cli("import", ROOT / "tests" / "e2e" / "arena" / "first-importer.longplay")
    assert cli.json("replay", "--table", "mine")["runs"] == len(runs) + 1
    follower = cli.start("tables", "--follow")
    views = cli.folder / wait_for(follower.out.read_text).strip()

    file.write_text(TURNS.replace('{"turn": turn}', '{"doubled": 2 * turn}'))

    wait_for(lambda: "doubled" in views.read_text() and "error(" not in views.read_text())
    assert own(views, "SELECT max(doubled) FROM mine") == own(views, "SELECT 2 * max(turn) FROM turns")
    cli("tables", "--drop", "mine")
    assert cli.json("tables", "--list") == []
    assert "mine" not in views.read_text()


def test_ctrl_c_ends_the_projections_process(cli):
    (cli.folder / "turns.py").write_text(f"{TURNS}\nopen('loading', 'w')\nwhile True: pass")
    command = cli.start("replay", "-p", "turns.py:Turns", "--table", "mine")
    wait_for((cli.folder / "loading").exists)
    family = descendants(command)

    command.send_signal(signal.SIGINT)

    assert command.wait(200) == 1
    assert command.err.read_text() == "longplay: Interrupted.\n"
    assert family and all(map(is_gone, family))
    assert cli.json("tables", "--list") == []


def test_a_scripts_class_is_copied_and_the_script_is_never_run_again(cli):
    def run_script(text):
        (cli.folder / "script.py").write_text(text)
        return subprocess.run(
            [sys.executable, "script.py"], cwd=cli.folder, env=cli.env, capture_output=True, text=True
        )

    cli("run", TOY, "--model", "baseline:script", "--max-turns", 2, "--run-id", "a")
    assert run_script(SCRIPT).stdout == "[('a', 4.0)]\n"
    cli("run", TOY, "--model", "baseline:script", "--max-turns", 3, "--run-id", "b")
    assert cli.json("sql", "SELECT sum(turns) AS turns FROM counts") == [{"turns": 10}]
    assert (cli.folder / "started").read_text() == "x"

    (cli.folder / "script.py").write_text(changed := SCRIPT.replace("SCALE = 2", "SCALE = 3"))
    assert "Run it again" in cli("sql", "FROM counts", code=2).stderr
    assert run_script(changed).stdout == "[('a', 6.0), ('b', 9.0)]\n"
    refused = run_script(SCRIPT.replace("SCALE = 2", "SCALE = collections.deque()"))
    assert "Count uses `SCALE`, a deque, which a table cannot copy" in refused.stderr
    assert cli.json("tables", "--list")[0]["rows"] == 2


SAMPLES = """
from longplay import Projection

class Samples(Projection):
    rows: list[tuple[int, float]] = []

    def apply(self, event):
        self.rows.append((event.seq, event.data.clock))

    def result(self):
        return self.rows
"""


class LongFeed(Source):
    """Thirteen hours of samples, ten a second."""

    run = "long"

    async def raw_batches(self, lane=None, follow=False):
        body = events.ReaderSampled("ok", 1.5, False, {"gold": 1}, {"map": "." * 400})
        data = envelope.encode_data(body)
        for first in range(1, 468_000, 100):
            yield [
                envelope.Event(at, f"long:host:1:{at}", "long", "host", body.kind, 1, at, body, data, "feed")
                for at in range(first, first + 100)
            ]

    async def blob(self, blob):
        raise KeyError(blob)


@pytest.mark.timeout(900)
def test_a_row_for_each_sample_of_13_hours_takes_under_300_mb(cli):
    (cli.folder / "samples.py").write_text(SAMPLES)
    asyncio.run(export.write(LongFeed(), cli.folder / "long.longplay"))

    table, making = json_and_megabytes(
        cli, "replay", "long.longplay", "-p", "samples.py:Samples", "--table", "mine"
    )
    rows, asking = json_and_megabytes(cli, "sql", "SELECT count(*) AS n, max(column_1) AS last FROM mine")

    print(f"{making:.0f} MB to make, {asking:.0f} MB to query")
    assert (table["rows"], rows) == (468_000, [{"n": 468_000, "last": 468_000}])
    assert max(making, asking) < 300
