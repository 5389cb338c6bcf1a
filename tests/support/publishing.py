"""A broker to publish series from, and a bundle of two real runs."""

import asyncio
import zipfile

import duckdb
import pytest

from longplay.broker.log import connect
from longplay.broker.server.embedded import EmbeddedServer
from longplay.ops.series import publishing
from longplay.ops.series.series_log import SeriesLog
from longplay.replay.publishing import bundle
from longplay.replay.publishing.scrubber import Private
from longplay.schemas import events
from stand_ins.model_server import ModelServer
from support import runs
from support.written import write_run

PRIVATE_TEXT = "I am on gpubox, in /home/ada/play."


class Publisher:
    """Publishes series of runs that are in the broker."""

    def __init__(self, address):
        self.address = address

    def on_log(self, work):
        async def main():
            async with connect(self.address) as log:
                return await work(log)

        return asyncio.run(main())

    def record_series(self, name, runs, finished=True):
        async def record(log):
            line = events.SeriesLine("chat:stand-in", "default", ("mine",), 1)
            async with (series_log := SeriesLog(log, name)).owning():
                await series_log.record(
                    events.SeriesStarted(events.SeriesDefinition("toy", (line,)), events.SeriesLimits())
                )
                for run in runs:
                    await series_log.record(events.SeriesLaunched(run, 0, "mine", 1, 1))
                await series_log.record(
                    events.SeriesFinished() if finished else events.SeriesPaused(PRIVATE_TEXT)
                )

        self.on_log(record)

    def written(self, name, *bodies, finished=True):
        self.on_log(lambda log: write_run(log, name, *bodies))
        self.record_series(name, [name], finished)

    def publish(self, name, folder, unfinished=False, **asked):
        options = bundle.BundleOptions(licence="mit")
        return asyncio.run(
            publishing.publish(self.address.url, name, folder, Private(**asked), options, unfinished)
        )


@pytest.fixture(scope="module")
def publisher(tmp_path_factory):
    folder = tmp_path_factory.mktemp("publisher")
    with EmbeddedServer(folder / "broker") as server, pytest.MonkeyPatch.context() as patch:
        for name, value in (ModelServer.environment | {"LONGPLAY_HOME": str(folder)}).items():
            patch.setenv(name, value)
        patch.setattr("socket.gethostname", lambda: "gpubox.example")
        yield Publisher(server.address)


@pytest.fixture(scope="module")
def published(publisher, tmp_path_factory):
    """Two real runs with the same screenshots. One's model speaks of the machine."""
    folder = tmp_path_factory.mktemp("published")
    scripts = [
        [runs.calls("dig", text=text), runs.calls("dig", "observe")] for text in (PRIVATE_TEXT, "Digging.")
    ]
    played = [runs.play(publisher.address, folder, script, max_turns=2) for script in scripts]
    publisher.record_series("pair", [one.run for one in played])
    publisher.publish("pair", folder / "bundle")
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
