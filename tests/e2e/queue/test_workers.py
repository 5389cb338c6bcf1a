"""Real `longplay worker` processes, each with a home of its own, on one broker."""

import asyncio
import contextlib
import itertools
import signal
import threading

import psutil
import pytest

from longplay.broker.log import connect, subjects
from longplay.broker.server.embedded import EmbeddedServer
from longplay.ops.queue import config
from longplay.ops.queue.client import QueueClient
from stand_ins.model_server import Fail, Hang, ModelServer
from support.cli import TOY, Cli, descendants, is_gone, role_process, wait_for
from support.raw_log import read_raw
from support.runs import calls

FILE = """
[caps]
max_cost = 2
max_turns = 5
max_tries = 2
rotation_daily_cost = 20
rotation_daily_runs = 4
[models]
script = "baseline:script"
paid = {{ name = "openai:stand-in", base_url = "{url}", price = "1,2", prepare_tries = 0 }}
[games.toy]
source = '{toy}'
seeds = [7, 8]
game = {{ switches = '{switches}' }}
footage = false
"""


class Farm:
    """The model digs once for each request, under a new mark. It holds the third until `go` is set."""

    def __init__(self, folder, address):
        self.folder, self.address, self.machines = folder, address, []
        self.go, self.refusing, self.numbers = threading.Event(), False, itertools.count(1)
        self.server, self.file = ModelServer(self._answer), folder / "queue.toml"

    def _answer(self, received):
        number = next(self.numbers)
        reply = calls(("dig", {"mark": f"dig {number}"}))
        if self.refusing:
            return Fail(401)
        return Hang(self.go, reply) if number == 3 else reply

    def offer(self):
        self.file.write_text(FILE.format(url=self.server.base_url("openai"), toy=TOY, switches=self.folder))
        self.client("offer", config.load(self.file).offer)

    def ask(self, question):
        async def main():
            async with connect(self.address) as log:
                return await question(log)

        return asyncio.run(main())

    def client(self, verb, *arguments):
        return self.ask(lambda log: getattr(QueueClient(log, self.folder), verb)(*arguments))

    def machine(self, **variables):
        folder = self.folder / f"machine-{len(self.machines)}"
        self.machines.append(Cli(folder, LONGPLAY_NATS_URL=self.address.url, **variables))
        return self.machines[-1]

    def worker(self, name, *words, **variables):
        words = ("--name", name, "--patience", 5, *words)
        process = self.machine(**variables).start("worker", self.file, *words)
        wait_for(lambda: "is online" in process.err.read_text() or process.poll() is not None)
        return process

    def submit(self, model="paid"):
        return self.client("submit", {"game": "toy", "model": model}).entry

    def row(self, number=1):
        return next(row for row in self.client("overview").entries if row.entry == number)

    def until(self, state, number=1):
        return wait_for(lambda: (row := self.row(number)).state == state and row, 200)

    def held(self):
        """A worker in the middle of entry 1, waiting for the model."""
        self.submit()
        worker = self.worker("one")
        self.server.wait_for(3)
        return worker

    def count(self, kind):
        return len(self.ask(lambda log: read_raw(log, subjects(kind=kind))))

    def played_once(self, row, resumes):
        """One run, whole and provable, of which no input reached the game twice."""
        cli = self.machine()
        [card] = cli.json("runs")
        assert (card["run"], card["valid"], card["turns"], card["resumes"]) == (row.run, True, 5, resumes)
        cli("verify", row.run)
        journal = (self.folder / "journal").read_text().splitlines()
        assert len(journal) == len(set(journal)) == 5
        return card


@pytest.fixture
def farm(tmp_path):
    with EmbeddedServer(tmp_path / "broker") as broker, (farm := Farm(tmp_path, broker.address)).server:
        farm.offer()
        yield farm
        for cli in farm.machines:
            cli.close()
        assert not any("Traceback" in p.err.read_text() for cli in farm.machines for p in cli.started)


def test_a_run_waits_for_a_worker_and_is_played(farm):
    cli = farm.machine()
    row = cli.json("queue", "submit", "toy", "--model", "script", "--max-turns", 2, "--seed", 4)
    assert (row["state"], row["note"]) == ("waiting", "No worker is online.")
    cli("worker", farm.file, "--until-idle", "--name", "one")
    row = farm.row()
    assert (row.state, row.worker, row.note) == ("finished", "one", "turn_cap")
    [start] = farm.ask(lambda log: read_raw(log, subjects(row.run, kind="run.started")))
    assert (start.data.seed, start.data.rules.max_turns, start.data.rules.max_cost) == (4, 2, 2)


@pytest.mark.heavy
def test_a_killed_workers_run_is_resumed_by_one_that_has_the_key(farm):
    one = farm.held()
    keyless = farm.worker("keyless", OPENAI_API_KEY="")
    family = descendants(one)
    one.kill()
    wait_for(lambda: "keyless: openai:stand-in needs an API key" in farm.row().note)
    assert all(map(is_gone, family))
    farm.worker("two")
    row = farm.until("finished")
    assert (row.worker, row.failures, keyless.poll()) == ("two", 1, None)
    assert farm.played_once(row, resumes=1)["interventions"] == []
    stored = b"".join(event.line() for event in farm.ask(lambda log: read_raw(log, subjects())))
    assert ModelServer.key.encode() not in stored and TOY.encode() not in stored


@pytest.mark.heavy
@pytest.mark.parametrize("wakes", ["during the resumed run", "after it"])
def test_a_frozen_machine_that_comes_back_does_not_double_the_run(farm, wakes):
    one = farm.held()
    family = [psutil.Process(one.pid), *descendants(one)]
    farm.numbers = itertools.chain([30, 3], itertools.count(40))  # The resumed run is held too.
    for member in family:
        member.suspend()
    farm.worker("two")
    farm.server.wait_for(5, 200)
    if wakes == "after it":
        farm.go.set()
        farm.until("finished")
    for member in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.resume()
    wait_for(lambda: "was taken from this worker" in one.err.read_text())
    wait_for(lambda: all(map(is_gone, family[1:])))
    farm.go.set()
    row = farm.until("finished")
    assert (row.worker, row.failures, len(farm.server.requests)) == ("two", 1, 6)
    farm.played_once(row, resumes=1)
    assert {worker.name for worker in farm.client("overview").workers} == {"one", "two"}


@pytest.mark.heavy
def test_a_run_that_plays_on_under_a_frozen_worker_is_left_to_finish(farm):
    one = farm.held()
    one.send_signal(signal.SIGSTOP)
    farm.worker("two")
    farm.until("finished", farm.submit("script"))
    assert (farm.row().state, farm.row().note) == ("playing", "Its worker does not answer.")
    farm.go.set()
    assert farm.until("finished").failures == 0
    assert (farm.count("run.started"), farm.count("run.resumed"), len(farm.server.requests)) == (2, 0, 5)


@pytest.mark.heavy
def test_sigterm_hands_the_run_back_and_costs_neither_a_try_nor_play(farm):
    one = farm.held()
    one.terminate()
    assert one.wait(120) == 0
    assert (farm.row().state, farm.row().failures) == ("waiting", 0)
    farm.worker("two")
    card = farm.played_once(farm.until("finished"), resumes=1)
    assert (card["rollbacks"], card["score"]) == (0, 50)


@pytest.mark.heavy
@pytest.mark.parametrize("how", ["stop", "cancel", "stop once its worker is dead"])
def test_what_a_person_stopped_is_not_taken_up_again(farm, how):
    one = farm.held()
    if how.endswith("dead"):
        agent = role_process(one, "agent")
        one.kill()
        wait_for(lambda: is_gone(agent))
    farm.machine()(*(("queue", "cancel", 1) if how == "cancel" else ("stop", farm.row().run)))
    farm.worker("two")
    farm.until("cancelled" if how == "cancel" else "stopped")
    farm.until("finished", farm.submit("script"))
    assert (farm.count("run.resumed"), len(farm.server.requests)) == (0, 3)
    [card] = [card for card in farm.machine().json("runs") if card["run"] == farm.row().run]
    assert (card["ending"], len(card["interventions"])) == (
        ("killed", 0) if "dead" in how else ("stopped", 1)
    )


@pytest.mark.heavy
def test_a_failing_pair_has_its_tries_and_then_rests(farm):
    farm.refusing, cli = True, farm.machine()
    cli("queue", "rotation", "add", "toy", "--model", "paid")
    farm.worker("one")
    wait_for(lambda: farm.client("overview").entries)
    assert "provider_refused" in farm.until("failed").note
    farm.until("finished", farm.submit("script"))
    assert (len(farm.client("overview").entries), len(farm.server.requests)) == (2, 2)
    assert "It rests after 1" in cli("queue").stdout


@pytest.mark.heavy
def test_three_workers_share_the_submissions_and_then_the_rotation(farm):
    farm.go.set()
    cli = farm.machine()
    for model in ("script", "paid"):
        cli("queue", "rotation", "add", "toy", "--model", model)
    submitted = [farm.submit("script") for _ in range(5)]
    workers = [farm.machine().start("worker", farm.file, "--until-idle", "--name", name) for name in "abc"]
    assert [worker.wait(220) for worker in workers] == [0, 0, 0]
    rows = farm.client("overview").entries
    assert [row.state for row in rows] == ["finished"] * 9
    assert len({row.worker for row in rows}) > 1
    assert {(row.order.model, row.order.seed) for row in rows if row.rotation} == set(
        itertools.product(("script", "paid"), (7, 8))
    )
    assert (farm.count("run.started"), farm.count("run.resumed")) == (9, 0)
    bids = farm.ask(lambda log: read_raw(log, subjects(kind="*.taken")))
    before_rotation = itertools.takewhile(lambda bid: bid.kind == "queue.taken", bids)
    assert {bid.data.entry for bid in before_rotation} == set(submitted)


@pytest.mark.heavy
def test_a_run_on_a_waiting_host_is_resumed_there(farm):
    farm.file.write_text(farm.file.read_text().replace("game = {", 'host = "toy"\n# {'))
    host = farm.machine().start("host", TOY, "--game-option", f"switches='{farm.folder}'")
    wait_for(lambda: "is waiting" in host.err.read_text())
    farm.held().kill()
    farm.worker("two")
    assert farm.played_once(farm.until("finished"), resumes=1)["restores"] == 0


@pytest.mark.heavy
def test_a_run_that_cannot_be_resumed_fails_with_the_reason_and_is_not_appended_to(farm):
    farm.file.write_text(farm.file.read_text().replace("game = { ", "game = { restores = 'never', "))
    (worker := farm.held()).terminate()
    assert worker.wait(200) == 0
    farm.worker("two")

    assert "cannot be restored" in farm.until("failed").note
    assert (farm.count("run.resumed"), len(farm.server.requests)) == (0, 3)
