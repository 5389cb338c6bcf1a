"""What a published bundle holds, and what it must not."""

import asyncio
import json
import os
import shutil
import zipfile

import duckdb
import pytest
import yaml
from msgspec.structs import replace

from longplay.broker.source import LoggedRun
from longplay.consumers.report.files import report_files
from longplay.ops.run.request_body import request_of_turn
from longplay.projections.scorecard import ScorecardFold
from longplay.replay import export
from longplay.replay.export import Export
from longplay.replay.importing import import_run
from longplay.replay.publishing import hub, manifest
from longplay.replay.publishing.scrubber import BlockedError
from longplay.replay.verify import verify
from longplay.schemas import events
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.game import Standing
from longplay.schemas.model import ModelSettings
from support.publishing import PRIVATE_TEXT, Publisher, contents
from support.written import FINISHED, called, replied, started


def log_of(folder, run):
    return Export(folder / "logs" / f"{run}.longplay")


def test_nothing_in_the_bundle_names_the_machine(published):
    text = contents(published[0])
    assert text.count("I am on host-1, in ~/play.") >= 3  # The log, and the tables of requests and turns.
    assert "gpubox" not in text
    assert "/home/ada" not in text


def test_scrubbed_logs_score_and_verify_and_say_that_they_were_resealed(published):
    folder, (revealing, plain) = published
    assert [
        (run.verified, run.scrubbed_events, run.resealed_requests) for run in manifest.read(folder).runs
    ] == [
        (True, 1, 1),
        (True, 0, 0),
    ]
    for played, warnings in ((revealing, 1), (plain, 0)):
        verified = asyncio.run(verify(log := log_of(folder, played.run)))
        assert (verified.ok, len(verified.warnings)) == (True, warnings)
        assert asyncio.run(log.fold(ScorecardFold())).result() == played.card
    request, _ = asyncio.run(request_of_turn(log_of(folder, revealing.run), 2))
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

    assert Publisher(broker).on_log(elsewhere).ok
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
    again = asyncio.run(report_files([log_of(folder, one.run) for one in played], "pair", "logs/{}.longplay"))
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
def test_a_secret_blocks_and_leaves_nothing(publisher, tmp_path, monkeypatch, whose):
    monkeypatch.setenv("HOUSE", "open sesame please")
    secret = (
        os.environ["HOUSE"] if whose == "variable" else publisher.address.url.split(":")[2].partition("@")[0]
    )
    begun = replace(started(), model=ModelSettings("chat:stand-in", api_key_env="HOUSE"))
    publisher.written(whose, begun, replied(f"It is {secret}."), FINISHED)
    place = rf"run {whose}, event {whose}:agent:\d+:2 \(model.replied\), in data.reply.text, holds the"
    with pytest.raises(BlockedError, match=place) as blocked:
        publisher.publish(whose, tmp_path / "out")
    assert secret not in str(blocked.value)
    assert list(tmp_path.iterdir()) == []
    publisher.publish(whose, tmp_path / "out", redact=True)
    assert secret not in (text := contents(tmp_path / "out"))
    assert "It is (secret)." in text


def test_hosts_are_scrubbed_without_harm_to_the_games_words(publisher, tmp_path, caplog):
    model = ModelSettings("chat:stand-in", base_url="https://llm.corp.example/v1")
    begun = replace(started(host="gold"), model=model)
    resumed = events.RunResumed(host="attic-pc", reason="attic-pc has the game now")
    publisher.written("hosts", begun, resumed, *called(gold=70), FINISHED)
    publisher.publish("hosts", tmp_path)
    start = (fold := asyncio.run(log_of(tmp_path, "hosts").fold(ScorecardFold()))).run
    assert (start.model.base_url, start.host, fold.score) == ("https://host-1/v1", "host-2", 70)
    assert "attic" not in contents(tmp_path)
    assert "'gold' is also a word" in caplog.text


def test_a_save_that_names_a_home_is_withheld(publisher, tmp_path):
    dirty, clean = (
        publisher.on_log(lambda log, d=data: log.blobs.put("saves", d))
        for data in (b"\0/home/ada/x", b"\0ok")
    )
    standing = Standing(1, True, {})
    publisher.written(
        "saves", started(), events.GameSaved(dirty, standing), events.GameSaved(clean, standing), FINISHED
    )
    (run,) = publisher.publish("saves", tmp_path).runs
    assert (run.verified, run.withheld_files, "/home/ada" in contents(tmp_path)) == (True, 1, False)
    assert asyncio.run(log_of(tmp_path, "saves").blob(clean)) == b"\0ok"


@pytest.mark.heavy
def test_the_calls_that_a_fork_inherits_are_scrubbed(publisher, tmp_path):
    arguments = f'{{"mark": "{PRIVATE_TEXT}"}}'
    steps = (events.CatchUpStep("call", 1, "dig", arguments),)
    forked = events.RunForked((), (), events.Memory(), (), (("dig", arguments, "0"),), False, catch_up=steps)
    publisher.written("heir", started(parent=events.Parent("gone", 2)), forked, FINISHED)
    publisher.publish("heir", tmp_path)
    assert "gpubox" not in (text := contents(tmp_path))
    assert text.count("I am on host-1, in ~/play.") == 2


def test_publishing_does_not_repair_a_log_that_does_not_verify(publisher, tmp_path):
    forged = events.ModelRequested(1, "play", "chat:stand-in", "0" * 64, 0)
    publisher.written("forged", started(), events.TurnStarted(1, PRIVATE_TEXT), forged, FINISHED)
    assert not publisher.publish("forged", tmp_path).runs[0].verified
    assert not asyncio.run(verify(log_of(tmp_path, "forged"))).ok
    assert "did not verify: `forged`" in (tmp_path / "README.md").read_text()


def test_what_cannot_be_published_is_refused(publisher, published, tmp_path):
    publisher.written("paused", started(), finished=False)
    for name, folder, asked, error in [
        ("pear", tmp_path, {}, "Did you mean 'pair'"),
        ("pair", published[0], {}, "exists already"),
        ("pair", tmp_path / "a" / "b", {}, "Cannot write"),
        ("paused", tmp_path, {}, "--unfinished"),
        ("pair", tmp_path, {"hide": ("harness",)}, "scrubbing breaks"),
    ]:
        with pytest.raises(LongplayError, match=error):
            publisher.publish(name, folder, **asked)
    publisher.publish("paused", tmp_path, unfinished=True)
    assert "not finished" in (tmp_path / "README.md").read_text()
    assert json.loads((tmp_path / "series.json").read_text())["reason"] == "I am on host-1, in ~/play."
