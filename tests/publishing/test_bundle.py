import asyncio
import json
import os
import shutil
import zipfile

import av
import duckdb
import pytest
import yaml
from msgspec.structs import replace

from longplay.broker.log import connect
from longplay.broker.server.embedded import EmbeddedServer
from longplay.broker.source import LoggedRun
from longplay.consumers.report.files import report_files
from longplay.ops import publishing
from longplay.ops.series.series_log import SeriesLog
from longplay.projections.scorecard import ScorecardFold
from longplay.replay import export
from longplay.replay.export import Export
from longplay.replay.folding import request_of_turn
from longplay.replay.importing import import_run
from longplay.replay.publishing import bundle, hub, manifest
from longplay.replay.publishing.scrubber import BlockedError, Private
from longplay.replay.verify import verify
from longplay.schemas import events
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.game import Standing
from longplay.schemas.model import ModelSettings
from stand_ins.hub import Hub
from stand_ins.model_server import ModelServer
from support import runs
from support.cli import TOY
from support.written import FINISHED, called, replied, started, write_run

GOSSIP = "I am on gpubox, in /home/ada/play."


class Press:
    """Publishes series of runs that are in the broker."""

    def __init__(self, address):
        self.address = address

    def on_log(self, work):
        async def main():
            async with connect(self.address) as log:
                return await work(log)

        return asyncio.run(main())

    def enrol(self, name, runs, finished=True):
        async def record(log):
            line = events.SeriesLine("chat:stand-in", "default", ("mine",), 1)
            async with (journal := SeriesLog(log, name)).owning():
                await journal.record(
                    events.SeriesStarted(events.SeriesDefinition("toy", (line,)), events.SeriesLimits())
                )
                for run in runs:
                    await journal.record(events.SeriesLaunched(run, 0, "mine", 1, 1))
                await journal.record(events.SeriesFinished() if finished else events.SeriesPaused(GOSSIP))

        self.on_log(record)

    def written(self, name, *bodies, finished=True):
        self.on_log(lambda log: write_run(log, name, *bodies))
        self.enrol(name, [name], finished)

    def publish(self, name, folder, unfinished=False, **asked):
        options = bundle.Options(licence="mit")
        return asyncio.run(
            publishing.publish(self.address.url, name, folder, Private(**asked), options, unfinished)
        )


@pytest.fixture(scope="module")
def press(tmp_path_factory):
    folder = tmp_path_factory.mktemp("press")
    with EmbeddedServer(folder / "broker") as server, pytest.MonkeyPatch.context() as patch:
        for name, value in (ModelServer.environment | {"LONGPLAY_HOME": str(folder)}).items():
            patch.setenv(name, value)
        patch.setattr("socket.gethostname", lambda: "gpubox.example")
        yield Press(server.address)


@pytest.fixture(scope="module")
def published(press, tmp_path_factory):
    """Two real runs with the same screenshots. One's model speaks of the machine."""
    folder = tmp_path_factory.mktemp("published")
    scripts = [[runs.calls("dig", text=text), runs.calls("dig", "observe")] for text in (GOSSIP, "Digging.")]
    played = [runs.play(press.address, folder, script, max_turns=2) for script in scripts]
    press.enrol("pair", [one.run for one in played])
    press.publish("pair", folder / "bundle")
    return folder / "bundle", played


def contents(folder):
    """All of a bundle as text, with its archives and tables unpacked."""
    texts = []
    for path in (path for path in folder.rglob("*") if path.is_file()):
        if path.suffix == ".longplay":
            with zipfile.ZipFile(path) as archive:
                texts += [archive.read(name).decode("latin-1") for name in archive.namelist()]
        elif path.suffix == ".parquet":
            texts.append(str(duckdb.execute("FROM read_parquet(?)", [str(path)]).fetchall()))
        else:
            texts.append(path.read_text("latin-1"))
    return "\n".join(texts)


def log_of(folder, run):
    return Export(folder / "logs" / f"{run}.longplay")


def test_nothing_in_the_bundle_names_the_machine(published):
    text = contents(published[0])
    assert text.count("I am on host-1, in ~/play.") >= 3  # The log, and the tables of requests and turns.
    assert "gpubox" not in text
    assert "/home/ada" not in text


def test_scrubbed_logs_score_and_verify_and_say_that_they_were_resealed(published):
    folder, (gossip, plain) = published
    assert [
        (run.verified, run.scrubbed_events, run.resealed_requests) for run in manifest.read(folder).runs
    ] == [
        (True, 1, 1),
        (True, 0, 0),
    ]
    for played, warnings in ((gossip, 1), (plain, 0)):
        proof = asyncio.run(verify(log := log_of(folder, played.run)))
        assert (proof.ok, len(proof.warnings)) == (True, warnings)
        assert asyncio.run(log.fold(ScorecardFold())).result() == played.card
    request, _ = asyncio.run(request_of_turn(log_of(folder, gossip.run), 2))
    assert "I am on host-1, in ~/play." in [message.text for message in request.messages]
    kept = [event.record() for event in log_of(folder, plain.run).stored()]
    assert kept == [event.record() for event in plain.events]


def test_images_are_stored_once_and_come_back_on_import(published, broker, tmp_path):
    folder, played = published
    shown = [result.picture.blob for one in played for result in one.of("tool.finished") if result.picture]
    assert len(shown) > len(set(shown)) > 1
    assert {path.stem for path in folder.glob("images/*/*")} == {blob.sha256 for blob in shown}
    for path in folder.glob("logs/*"):
        assert not {f"blobs/{blob.sha256}" for blob in shown} & set(zipfile.ZipFile(path).namelist())
    listed = duckdb.execute(
        "SELECT file FROM read_parquet(?)", [str(folder / "tables/images.parquet")]
    ).fetchall()
    assert [(folder / name).is_file() for (name,) in listed] == [True] * len(shown)

    async def elsewhere(log):
        await import_run(log, log_of(folder, run := played[0].run))
        await export.write(LoggedRun(log, run), tmp_path / "whole.longplay")
        return await verify(Export(tmp_path / "whole.longplay"))

    assert Press(broker).on_log(elsewhere).ok
    with pytest.raises(UsageError, match="needs its bundle's image"):
        asyncio.run(Export(shutil.copy(log_of(folder, played[0].run).path, tmp_path / "torn")).check())


def test_the_card_names_tables_that_hold_the_runs_and_the_report_can_be_made_again(published):
    folder, played = published
    _, front, card = (folder / "README.md").read_text().split("---\n", 2)
    files = {
        config["config_name"]: str(folder / config["data_files"])
        for config in yaml.safe_load(front)["configs"]
    }
    assert yaml.safe_load(front)["license"] == "mit"
    assert duckdb.execute("SELECT run, score FROM read_parquet(?)", [files["runs"]]).fetchall() == [
        (one.run, 20) for one in played
    ]
    assert duckdb.execute("SELECT count(*) FROM read_parquet(?)", [files["turns"]]).fetchone() == (4,)
    assert "marked `resealed`" in card
    again = asyncio.run(report_files([log_of(folder, one.run) for one in played], "pair"))
    assert again == {name: (folder / name).read_bytes() for name in again}


def test_a_check_finds_each_kind_of_difference(published, tmp_path):
    copy = shutil.copytree(published[0], tmp_path / "copy")
    assert manifest.check(copy).ok
    (copy / ".gitattributes").touch()
    assert manifest.check(copy).ok
    (copy / "report.csv").unlink()
    (copy / "logs" / ".notes").touch()
    (copy / "series.json").write_bytes((copy / "series.json").read_bytes().replace(b"toy", b"toi"))
    found = manifest.check(copy)
    assert (found.missing, found.changed, found.unlisted) == (
        ["report.csv"],
        ["series.json"],
        ["logs/.notes"],
    )
    with pytest.raises(LongplayError, match=r"1 missing \(report.csv\), 1 changed"):
        hub.upload(copy, "me/set", public=False, confirmed=False)
    for text, error in (('{"format": 2}', "newer Longplay"), ("[]", "not a bundle's manifest")):
        (copy / "manifest.json").write_text(text)
        with pytest.raises(UsageError, match=error):
            manifest.check(copy)


@pytest.mark.parametrize("whose", ["variable", "broker"])
def test_a_secret_blocks_and_leaves_nothing(press, tmp_path, monkeypatch, whose):
    monkeypatch.setenv("HOUSE", "open sesame please")
    secret = os.environ["HOUSE"] if whose == "variable" else press.address.url.split(":")[2].partition("@")[0]
    begun = replace(started(), model=ModelSettings("chat:stand-in", api_key_env="HOUSE"))
    press.written(whose, begun, replied(f"It is {secret}."), FINISHED)
    place = rf"run {whose}, event {whose}:agent:\d+:2 \(model.replied\), in data.reply.text, holds the"
    with pytest.raises(BlockedError, match=place) as blocked:
        press.publish(whose, tmp_path / "out")
    assert secret not in str(blocked.value)
    assert list(tmp_path.iterdir()) == []
    press.publish(whose, tmp_path / "out", redact=True)
    assert secret not in (text := contents(tmp_path / "out"))
    assert "It is (secret)." in text


def test_hosts_are_scrubbed_without_harm_to_the_games_words(press, tmp_path, caplog):
    model = ModelSettings("chat:stand-in", base_url="https://llm.corp.example/v1")
    begun = replace(started(host="gold"), model=model)
    resumed = events.RunResumed(host="attic-pc", reason="attic-pc has the game now")
    press.written("hosts", begun, resumed, *called(gold=70), FINISHED)
    press.publish("hosts", tmp_path)
    start = (tally := asyncio.run(log_of(tmp_path, "hosts").fold(ScorecardFold()))).run
    assert (start.model.base_url, start.host, tally.score) == ("https://host-1/v1", "host-2", 70)
    assert "attic" not in contents(tmp_path)
    assert "'gold' is also a word" in caplog.text


def test_a_save_that_names_a_home_is_withheld(press, tmp_path):
    dirty, clean = (
        press.on_log(lambda log, d=data: log.blobs.put("saves", d)) for data in (b"\0/home/ada/x", b"\0ok")
    )
    standing = Standing(1, True, {})
    press.written(
        "saves", started(), events.GameSaved(dirty, standing), events.GameSaved(clean, standing), FINISHED
    )
    (run,) = press.publish("saves", tmp_path).runs
    assert (run.verified, run.withheld_files, "/home/ada" in contents(tmp_path)) == (True, 1, False)
    assert asyncio.run(log_of(tmp_path, "saves").blob(clean)) == b"\0ok"


def test_publishing_does_not_repair_a_log_that_does_not_verify(press, tmp_path):
    forged = events.ModelRequested(1, "play", "chat:stand-in", "0" * 64, 0)
    press.written("forged", started(), events.TurnStarted(1, GOSSIP), forged, FINISHED)
    assert not press.publish("forged", tmp_path).runs[0].verified
    assert not asyncio.run(verify(log_of(tmp_path, "forged"))).ok
    assert "did not verify: `forged`" in (tmp_path / "README.md").read_text()


def test_what_cannot_be_published_is_refused(press, published, tmp_path):
    press.written("paused", started(), finished=False)
    for name, folder, asked, error in [
        ("pear", tmp_path, {}, "Did you mean 'pair'"),
        ("pair", published[0], {}, "exists already"),
        ("pair", tmp_path / "a" / "b", {}, "Cannot write"),
        ("paused", tmp_path, {}, "--unfinished"),
        ("pair", tmp_path, {"hide": ("harness",)}, "scrubbing breaks"),
    ]:
        with pytest.raises(LongplayError, match=error):
            press.publish(name, folder, **asked)
    press.publish("paused", tmp_path, unfinished=True)
    assert "not finished" in (tmp_path / "README.md").read_text()
    assert json.loads((tmp_path / "series.json").read_text())["reason"] == "I am on host-1, in ~/play."


def test_an_upload_is_a_dry_run_unless_confirmed(published, cli):
    folder = published[0]
    files = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
    with Hub() as stand_in:
        cli.env |= stand_in.environment(cli.folder)
        assert "A dry run" in cli("bundle", "upload", folder, "me/set").stdout
        assert stand_in.requests == []
        done = cli.json("bundle", "upload", folder, "me/set", "--confirm")
    assert (done["url"], done["files"]) == (f"{stand_in.url}/datasets/me/set", len(files))
    assert (stand_in.private, stand_in.files) == (True, files)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("state", "token", "code", "error"),
    [
        ({"private": False}, None, 2, "is public. Add --public"),
        ({"private": True, "files": {"thesis.csv": b""}}, None, 2, "holds other files, such as thesis.csv"),
        ({}, "wrong", 1, "The upload to me/set failed"),
        ({}, "", 2, "needs a token"),
    ],
)
def test_an_upload_that_could_do_harm_or_cannot_work_sends_nothing(published, cli, state, token, code, error):
    with Hub() as stand_in:
        vars(stand_in).update(state)
        cli.env |= stand_in.environment(cli.folder) | ({} if token is None else {"HF_TOKEN": token})
        assert error in cli("bundle", "upload", published[0], "me/set", "--confirm", code=code).stderr
    assert ("README.md" in stand_in.files, stand_in.large) == (False, {})


@pytest.mark.heavy
def test_a_real_series_and_a_fork_from_its_bundle(cli):
    settings = f"game = {json.dumps(TOY)}\nmodels = ['baseline:script']\nseeds = [1]\ngame_seconds = 40"
    (cli.folder / "demo.toml").write_text(settings)
    cli("series", "demo.toml")
    cli("archive", "demo-001")
    made = cli.json("publish", "demo", "--width", 320)
    assert cli.json("bundle", "check", "demo")["files"] == made["files"]
    for run in (run["run"] for run in made["runs"]):
        assert cli.json("score", f"demo/logs/{run}.longplay") == cli.json("score", run)
        with av.open(cli.folder / "demo" / "videos" / f"{run}.mp4") as video:
            assert next(video.decode(video=0)).width == 320
    assert TOY not in contents(cli.folder / "demo")
    cli.env["LONGPLAY_HOME"] += "-elsewhere"
    cli("import", "demo/logs/demo-002.longplay")
    fork = cli.json("fork", "demo-002", "--turn", 1, "--game", TOY, "--model", "baseline:script")
    assert fork["valid"]
