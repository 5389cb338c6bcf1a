"""200 runs at 10 Hz into one server, with the tables and the metrics following."""

import asyncio
import json
import statistics
import time
import urllib.request
from collections import Counter
from collections.abc import Sequence

import psutil
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from bench import logs
from bench.rig import Home, Rig, Row, cpu_of
from longplay.schemas.envelope import Event

_RUNS, _HERTZ, _TURNS = 200, 10, 9
_SCRAPE_SECONDS = 3
_TABLES_SECONDS = 2  # They catch up so often, so a scrape finds them anywhere up to this far behind.


async def _produce(home: Home, story: Sequence[Event], number: int, began: float) -> Counter[str]:
    """One run on its own connection, each event acknowledged before the next. Counts them by lane."""
    run, sent = f"run-{number}", Counter[str]()
    async with home.connect() as log:
        for record, lane in logs.lengthened(story, _TURNS, logs.SAMPLES_A_TURN):
            if lane == "feed":
                await asyncio.sleep(began + (sent[lane] + number / _RUNS) / _HERTZ - time.monotonic())
            name, at = record.id.replace(record.run, run), time.time_ns() // 10**6
            await log.publish(replace(record, id=name, run=run, at=at), lane)
            sent[lane] += 1
    return sent


def _scrape(url: str, name: str) -> list[tuple[dict[str, str], float]]:
    lines = urllib.request.urlopen(f"{url}metrics").read().decode().splitlines()
    families = text_string_to_metric_families("\n".join(line for line in lines if line.startswith(name)))
    return [(sample.labels, sample.value) for family in families for sample in family.samples]


async def _load(
    home: Home, story: Sequence[Event], url: str
) -> tuple[Counter[str], float, dict[str, list[float]]]:
    """The events sent, the seconds that it took, and each consumer's lag over time."""
    lags: dict[str, list[float]] = {"tables": [], "metrics": []}
    began = time.monotonic() + _SCRAPE_SECONDS
    sending = asyncio.gather(*(_produce(home, story, number, began) for number in range(_RUNS)))
    await asyncio.sleep(2 * _SCRAPE_SECONDS)
    while not (await asyncio.wait([sending], timeout=_SCRAPE_SECONDS))[0]:
        found = await asyncio.to_thread(_scrape, url, "longplay_consumer_lag_events")
        for consumer, series in lags.items():
            series.append(next(lag for labels, lag in found if labels["consumer"] == consumer))
    return sum(sending.result(), Counter[str]()), time.monotonic() - began, lags


def measure(rig: Rig) -> list[Row]:
    """Once, whatever `--repeats`: the lags are medians of many scrapes."""
    story = logs.played(rig, _TURNS + 1)
    with (
        rig.home() as home,
        home.running("serve", "--port", 0) as serve,
        home.running("tables", "-f") as tables,
    ):
        assert serve.stdout
        url, _, _ = serve.stdout.readline().partition("?")
        processes = {
            "server": home.server,
            "tables": psutil.Process(tables.pid),
            "serve": psutil.Process(serve.pid),
        }
        time.sleep(_SCRAPE_SECONDS)
        before = {name: cpu_of(process) for name, process in processes.items()}
        sent, seconds, lags = asyncio.run(_load(home, story, url))
        shares = ", ".join(
            f"{name} {(cpu_of(p) - before[name]) / seconds:.0%}" for name, p in processes.items()
        )
        (stored,) = json.loads(home.longplay("sql", "SELECT count(*) AS n FROM events", "--json"))
        counted = sum(value for _, value in _scrape(url, "longplay_samples_total"))
    rate, samples = _RUNS * _HERTZ, sent["feed"]
    rows = [
        Row(
            "200 runs: samples sent",
            "a second",
            samples / seconds,
            "due",
            rate,
            0.98,
            at_least=True,
            note=f"of a core, {shares}",
        ),
        Row(
            "200 runs: lost or doubled in the tables",
            "events",
            abs(stored["n"] - sent.total()),
            "sent",
            sent.total(),
            0,
        ),
        Row(
            "200 runs: lost or doubled in the metrics", "samples", abs(counted - samples), "sent", samples, 0
        ),
    ]
    for consumer, series in lags.items():
        third, slack = len(series) // 3, rate * (_TABLES_SECONDS if consumer == "tables" else 0.25)
        last, early = statistics.median(series[-third:]), statistics.median(series[:third])
        rows.append(
            Row(
                f"200 runs: lag of the {consumer}, last third", "events", last, "first third", early, 1, slack
            )
        )
    return rows
