"""The queue's client, and what a worker refuses, on a real broker and in one process."""

import asyncio
import shutil

import pytest
from msgspec.structs import replace

from longplay.broker.log import subjects
from longplay.ops.config.home import Home
from longplay.ops.queue import config, job
from longplay.ops.queue.client import QueueClient
from longplay.ops.queue.queue_log import QueueLog
from longplay.ops.queue.worker import Worker
from longplay.ops.run import prompt_store
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from longplay.schemas.events import Caps, Offer, Order, Pair
from support.cli import TOY
from support.queue_file import FILE
from support.raw_log import read_raw
from support.written import eventually, meanwhile, with_own_log, write_run


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("LONGPLAY_HOME", str(tmp_path / "home"))

    def load(text=FILE):
        (path := tmp_path / "queue.toml").write_text(text)
        return config.load(path)

    return load


def test_the_client_takes_only_names_within_the_caps(load, tmp_path):
    async def test(log):
        client, asked = QueueClient(log, tmp_path), {"game": "toy", "model": "script"}
        with pytest.raises(UsageError, match="offers nothing yet"):
            await client.submit(asked)
        await client.offer(load().offer)
        before = await log.last_seq()
        for fields, message in [
            ({"model": "command:sh"}, "Unknown model"),
            ({"game": TOY}, "Unknown game"),
            ({"prompt": "/etc/passwd"}, "Unknown prompt"),
            ({"base_url": "http://127.0.0.1:9/v1"}, "Unknown key 'base_url'"),
            ({"seed": "; ls"}, "seed"),
            ({"max_cost": 3}, r"\$2 at most"),
            ({"max_cost": float("nan")}, "max_cost"),
            ({"max_turns": 10}, "9 turns at most"),
        ]:
            with pytest.raises(UsageError, match=message):
                await client.submit(asked | fields)
        with pytest.raises(UsageError, match="rotation_daily_cost"):
            await client.add(Pair("toy", "script", "default"))
        assert await log.last_seq() == before

        await prompt_store.save(log, "bold", "Be bold.")
        row = await client.submit(asked | {"prompt": "bold"})
        assert (row.order, row.note) == (Order("toy", "script", "bold@1", 2, 9), "No worker is online.")
        assert (await client.cancel(1)).state == "cancelled"
        for number, message in ((1, "over already"), (2, "no entry 2")):
            with pytest.raises(UsageError, match=message):
                await client.cancel(number)

    with_own_log(tmp_path, test)


def test_rivals_agree_on_every_number_and_every_winner(load, tmp_path):
    async def test(log):
        await QueueClient(log, tmp_path).offer(load().offer)
        clients = [QueueClient(log, tmp_path / "derived") for _ in range(6)]
        rows = await asyncio.gather(
            *(client.submit({"game": "toy", "model": "script"}) for client in clients)
        )
        assert sorted(row.entry for row in rows) == [1, 2, 3, 4, 5, 6]
        rivals = [QueueLog(log, tmp_path / "derived", "worker", save_every=10) for _ in range(5)]
        for number in range(1, 7):
            seen = await asyncio.gather(*(rival.append(events.QueueTaken(number, 1)) for rival in rivals))
            [winner] = {queue.entries[number].worker for queue in seen}
            assert winner in [rival.role for rival in rivals]
        from_snapshot = await QueueLog(log, tmp_path / "derived", "client").state()
        shutil.rmtree(tmp_path / "derived")
        assert from_snapshot == await QueueLog(log, tmp_path / "derived", "client").state()

    with_own_log(tmp_path, test)


def test_an_order_can_only_shorten_what_the_file_allows(load, tmp_path, monkeypatch):
    monkeypatch.setenv("QUEUE_TEST_KEY", "sk-0123456789")

    async def test(log):
        async def rules(*order):
            rules = (await job.prepare_order(Home(), log, load(), Order(*order))).start.rules
            return rules.max_cost, rules.max_turns, rules.context_tokens

        assert await rules("short", "script", "default", 2, 9) == (1, 4, 120_000)
        assert await rules("short", "paid", "default", 0.5, 3) == (0.5, 3, 30_000)
        assert await rules("toy", "script", "default", 2, 9) == (2, 9, 120_000)

    with_own_log(tmp_path, test)


def test_a_worker_plays_nothing_but_its_own_file_whatever_the_log_says(load, tmp_path):
    async def test(log):
        own, client = load(), QueueClient(log, tmp_path)
        wider = Offer((*own.games, "x.py"), (*own.models, "command:sh"), Caps(50, 9, rotation_daily_cost=99))
        await client.offer(wider)
        for game, model, cost in [
            ("toy", "script", 2),
            ("x.py", "script", 2),
            ("toy", "command:sh", 2),
            ("toy", "script", 50),
            ("toy", "paid", 2),
            ("toy", "client", 2),
            ("gone", "script", 2),
        ]:
            await client.submit({"game": game, "model": model, "max_cost": cost})
        await client.add(Pair("toy", "script", "default"))
        # Another machine, where the name `script` means a program, started the first and died.
        other = QueueLog(log, tmp_path, "worker")
        entry = (await other.append(events.QueueTaken(1, 1))).entries[1]
        start = (await job.prepare_order(Home(), log, own, entry.order)).start
        await write_run(log, entry.run, replace(start, model=replace(start.model, name="command:sh")))

        async def notes():
            seen = await client.overview()
            notes = [row.note for row in [*seen.entries, *seen.rotation]]
            return all("here: " in note for note in notes) and [note.split("here: ")[1] for note in notes]

        async with meanwhile(Worker(Home(), log, own, "here", 1).work(asyncio.Event())):
            reasons = await eventually(notes)
        expected = [
            "was started with another model",
            "It has no game x.py",
            "It has no model command:sh",
            "A run may cost $2 at most",
            "Set QUEUE_TEST_KEY",
            "Cannot run the model client '…'",
            "There is no file ….",
            "could pass the rotation's $0",
        ]
        assert [part for part, reason in zip(expected, reasons, strict=True) if part not in reason] == []
        stored = await read_raw(log, subjects())
        assert [event.kind for event in stored if event.kind.endswith(".taken")] == ["queue.taken"]
        assert not any(b"private" in event.line() for event in stored)

    with_own_log(tmp_path, test)


def test_a_worker_rereads_its_file_and_keeps_the_last_good_one(load, tmp_path, caplog):
    async def test(log):
        client = QueueClient(log, tmp_path)

        async def has(model):
            return any(model in worker.models for worker in (await client.overview()).workers)

        async with meanwhile(Worker(Home(), log, own := load(), "here", 1).work(asyncio.Event())):
            await eventually(lambda: has("script"))
            own.path.write_text("[caps")
            await eventually(lambda: "goes on with the file as it was" in caplog.text)
            assert await has("script")
            own.path.write_text(FILE.replace("script =", "renamed ="))
            await eventually(lambda: has("renamed"))
        assert (await client.overview()).workers == []

    with_own_log(tmp_path, test)


def test_a_submission_that_is_sent_again_makes_one_entry(load, tmp_path):
    async def test(log):
        clients = [QueueClient(log, tmp_path) for _ in range(3)]
        offer = load().offer
        await clients[0].offer(replace(offer, caps=replace(offer.caps, max_waiting=1)))
        asked = {"game": "toy", "model": "script", "nonce": "once"}
        rows = await asyncio.gather(*(client.submit(asked) for client in clients))
        assert [row.entry for row in [*rows, await clients[0].submit(asked)]] == [1, 1, 1, 1]
        await clients[0].offer(offer)
        rows = await asyncio.gather(*(client.submit(asked | {"nonce": "other"}) for client in clients))
        assert [row.entry for row in rows] == [2, 2, 2]
        assert len((await clients[0].overview()).entries) == 2

    with_own_log(tmp_path, test)
