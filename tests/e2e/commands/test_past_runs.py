"""Looking at, replaying and moving a run."""

import hashlib
import json
import shutil
import subprocess
import zipfile

import duckdb
import jsonschema
import pytest

from longplay.broker.server.embedded import EmbeddedServer
from stand_ins.model_server import ModelServer
from support.cli import ROOT

TABLES = ("events", "runs", "turns", "requests", "tool_calls", "samples", "watchdogs")


def all_rows(cli, without=""):
    """Through the user's own DuckDB."""
    with duckdb.connect() as db:
        db.execute((cli.folder / cli("tables").stdout.strip()).read_text())
        columns = f"COLUMNS(lambda c: c != '{without}')"
        query = "SELECT {} FROM {} WHERE run = 'toy' ORDER BY ALL"
        return {table: db.execute(query.format(columns, table)).fetchall() for table in TABLES}


@pytest.fixture(scope="module")
def export(past):
    past("export", "toy", "-o", "toy.longplay")
    return past.folder / "toy.longplay"


@pytest.fixture
def served(cli):
    """Keeps the server of the `cli` fixture's home up between commands."""
    with EmbeddedServer(cli.home / "broker"):
        yield


def rewritten(export, path, change):
    """A copy whose story `change` has edited, with hashes to match."""
    with zipfile.ZipFile(export) as old, zipfile.ZipFile(path, "w") as new:
        members = {name: old.read(name) for name in old.namelist()}
        members["story.jsonl"] = change(members["story.jsonl"])
        manifest = json.loads(members["manifest.json"])
        manifest["sha256"]["story"] = hashlib.sha256(members["story.jsonl"]).hexdigest()
        for name, data in (members | {"manifest.json": json.dumps(manifest)}).items():
            new.writestr(name, data)
    return path


def test_run_runs_score_replay_and_sql_give_one_scorecard(past):
    card = past.card
    assert (card["ending"], card["turns"], card["tool_calls"], card["score"]) == ("game_over", 3, 5, 1e30)
    assert past.json("runs") == [card]
    assert past.json("score", "toy") == card
    assert past.json("replay", "toy") == {"toy": card}
    assert past.json("sql", "FROM runs") == [card | {"seed": "1"}]
    assert "game_over (completed)" in past("score", "toy").stdout
    assert past("runs").stdout.splitlines()[1].startswith("toy ")


def test_context_prints_each_request_as_the_server_received_it(past):
    for turn, received in enumerate(past.server.requests[1:], 1):
        assert json.loads(past("context", "toy", "--turn", turn).stdout) == received.body


def test_events_follow_the_published_schema_and_hold_no_key_or_path(past):
    schema = json.loads((ROOT / "docs" / "events.schema.json").read_text())
    events = past.events("toy")

    assert json.loads(past("schema").stdout) == schema, "Run: longplay schema > docs/events.schema.json"
    validator = jsonschema.Draft202012Validator(schema)
    for event in events:
        assert list(event) == ["seq", "id", "run", "role", "kind", "v", "at", "data"]
        validator.validate(event)
    assert past.json("events", "toy") == events
    assert not validator.is_valid(events[1] | {"data": {}})
    assert {event["role"] for event in events} == {"supervisor", "host", "agent", "watchdog"}
    for private in (ModelServer.key, str(past.folder), str(ROOT)):
        assert private not in json.dumps(events)
    assert [event["kind"] for event in past.events("toy", "--kind", "run.*", "--follow")] == [
        "run.started",
        "run.finished",
    ]


def test_odd_text_and_numbers_survive_into_the_tables(past):
    (turn,) = past.json("sql", "SELECT text, reasoning FROM turns WHERE turn = 1")
    calls = past.json("sql", "SELECT arguments, status, stats FROM tool_calls ORDER BY call_id")

    assert (
        turn["text"]
        == turn["reasoning"]
        == "Nul \0, lone \\ud800, emoji \U0001f600, line \u2028, escape \x1b[2J."
    )
    assert [call["status"] for call in calls] == ["invalid", "ok", "invalid", "ok", "ok"]
    assert calls[-1]["stats"] == {"gold": 10**30, "food": 952}, "a stat that is NaN is unknown"
    assert "\x1b" not in past("sql", "SELECT text FROM turns").stdout


def test_the_tables_agree_with_the_scorecard(past):
    (sums,) = past.json(
        "sql",
        """SELECT sum(cost_usd) AS cost, sum(output_tokens) AS output,
        (SELECT list(clock ORDER BY turn) FROM turns) AS clocks,
        (SELECT count(*) FROM events) AS events, (SELECT max(clock) FROM samples) AS sampled
        FROM requests""",
    )

    assert sums == {
        "cost": pytest.approx(past.card["cost_usd"]),
        "output": past.card["tokens"]["output"],
        "clocks": [8, 48, 48],
        "events": len(past.events("toy")),
        "sampled": 48,
    }


@pytest.mark.parametrize(
    "lost", ["derived", "derived/local/tables/cursor.json", "derived/local/tables/story/*.parquet"]
)
def test_deleting_derived_files_changes_no_result(past, lost):
    before = all_rows(past)
    (path, *_) = sorted(past.home.glob(lost), reverse=True)
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()

    assert all_rows(past) == before
    assert past.json("runs") == [past.card]


def test_an_export_is_read_with_no_broker(past, export, cli):
    cli.env["LONGPLAY_NATS_SERVER"] = "no-such-server"

    assert cli.json("score", export) == past.card
    assert cli.json("replay", export) == {"toy": past.card}
    assert cli.json("verify", export) == past.json("verify", "toy")
    assert cli.events(export) == past.events("toy")
    assert json.loads(cli("context", export, "--turn", 3).stdout) == past.server.requests[3].body


def test_an_import_gives_the_same_run_once(past, export, cli, served):
    (cli.folder / "p.txt").write_text("So that sequences differ.")
    cli("prompts", "save", "p", "p.txt")

    assert cli.json("import", export)["added"] == len(past.events("toy"))
    assert cli.json("import", export)["added"] == 0
    assert cli.json("score", "toy") == past.card
    assert cli.json("verify", "toy")["ok"]
    assert all_rows(cli, without="seq") == all_rows(past, without="seq")
    other = rewritten(export, cli.folder / "other.longplay", lambda story: story.replace(b"Huge.", b"Tiny."))
    assert "different run called toy" in cli("import", other, code=2).stderr
    assert "is complete" in cli("resume", "toy", code=2).stderr


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda story: story.replace(b"Time left: 92", b"Time left: 99"), "request of turn 2 is not the one"),
        (
            lambda story: b"".join(x for x in story.splitlines(True) if b'"call_id":"2.2"}' not in x),
            "1 earlier event",
        ),
        (lambda story: story.replace(b'"call_id":"2.2"}', b'"call_id":"2.1"}'), "repeated or out of order"),
    ],
    ids=["a word changed", "an event lost", "a call started twice"],
)
def test_verify_finds_what_was_changed(export, cli, change, problem):
    assert problem in cli("verify", rewritten(export, cli.folder / "changed.longplay", change), code=1).stdout


def test_a_damaged_export_is_refused_and_imports_nothing(export, cli, served):
    whole = export.read_bytes()
    with zipfile.ZipFile(export) as archive:
        places = [member.header_offset + 120 for member in archive.infolist() if member.compress_size > 200]
    flipped = [
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (places[0], places[1], places[-2])
    ]
    for data in (b"", b"hello", whole[: len(whole) // 2], *flipped):
        (cli.folder / "bad.longplay").write_bytes(data)
        (line,) = cli("import", "bad.longplay", code=2).stderr.splitlines()
        assert "damaged" in line

    assert cli.json("sql", "FROM events") == []


def test_an_archived_run_frees_its_space_and_stays_everywhere(past, export, cli, served):
    cli("import", export)
    before = all_rows(cli)
    cli("archive", "toy")

    for _ in ("with the derived files", "and without"):
        assert cli.json("runs") == [past.card]
        assert all_rows(cli) == before
        shutil.rmtree(cli.home / "derived")
    assert cli.json("score", "toy") == past.card
    assert "exists" in cli("run", "trek", "--model", "baseline:idle", "--run-id", "toy", code=2).stderr
    assert cli.json("import", export)["added"] == len(before["events"]), "the broker held none of it"
    assert all_rows(cli, without="seq") == all_rows(past, without="seq")


def test_a_damaged_archive_and_events_of_later_versions_hide_no_other_run(past, export, cli, served):
    later = b'{"seq":1,"id":"toy:camera:1:5","run":"toy","role":"camera","kind":"turn.ended","v":2,"at":1,'
    cli(
        "import",
        rewritten(export, cli.folder / "later", lambda story: story + later + b'"data":{"turn":{}}}\n'),
    )
    cli("archive", "toy")
    (cli.home / "archive" / "broken.longplay").write_text("Not a ZIP.")

    done = cli("sql", "SELECT count(*) AS turns FROM turns", "--json")

    assert json.loads(done.stdout) == [{"turns": 3}]
    assert "broken.longplay is damaged" in done.stderr
    assert cli.json("runs") == [past.card]


@pytest.mark.heavy
def test_a_run_whose_export_does_not_verify_is_not_archived(export, cli):
    cli(
        "import",
        rewritten(export, cli.folder / "bad.longplay", lambda story: story.replace(b"Huge.", b"Tiny.")),
    )

    assert "stays in the broker" in cli("archive", "toy", code=1).stderr
    assert list((cli.home / "archive").iterdir()) == []
    assert cli.json("score", "toy")["turns"] == 3


@pytest.mark.heavy
def test_the_watchdogs_can_be_tried_on_a_past_run(past):
    said = past.json("replay", "toy", "--projection", "watchdogs", "--rule", "max_game_mb=1")["toy"]

    assert past.json("replay", "toy", "--projection", "watchdogs") == {"toy": []}
    assert [(trip["rule"], trip["action"]) for trip in said] == [("memory", "hold")]


def test_a_closed_pipe_is_no_error(past):
    done = subprocess.run(
        f"{past.program[0]} events toy | true", shell=True, env=past.env, capture_output=True
    )

    assert done.stderr == b""
