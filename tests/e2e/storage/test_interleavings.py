"""Random commands in two homes that share their exports, against a model of what each home should hold.

After every command, no stored event has vanished, and `runs`, `score`, `sql` and `report` agree.
The commands run in this process, to spare their start-up. The server, the roles and the game are real.
"""

import asyncio
import contextlib
import json
import random
import shutil
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from longplay.broker.log import connect
from longplay.broker.server.embedded import EmbeddedServer
from longplay.ops import cli as command_line
from longplay.ops.run.stop import stop_run
from longplay.replay.export import Export
from support.cli import wait_for

NAMES = ("a", "b", "c")
TURNS = 4
CLIENT = """#!/bin/sh
cat >/dev/null
if [ -e hold ]; then mv hold held; sleep 600; fi
echo '{"calls": [{"name": "interact", "arguments": {"text": "srscan"}}], "usage": {"prompt": 1000}}'
"""
MODEL = ("--model", "command:./client", "--price", "1000,0")  # A dollar a turn.


@dataclass
class Run:
    """What a home should hold of a run."""

    history: list  # The id and time of each event.
    in_broker: bool = True
    archived: bool = False


def begins(shorter, longer):
    return longer[: len(shorter)] == shorter


class World:
    def __init__(self, folder, chance, monkeypatch, capfd):
        self.folder, self.chance, self.monkeypatch, self.capfd = folder, chance, monkeypatch, capfd
        self.homes = {"one": {}, "two": {}}
        self.files = {}  # The run and the history in each export.
        self.servers = {}
        self.done = Counter()

    def enter(self, home):
        self.home, self.runs = self.folder / home, self.homes[home]
        self.monkeypatch.setenv("LONGPLAY_HOME", str(self.home))
        if self.home not in self.servers:
            self.servers[self.home] = EmbeddedServer(self.home / "broker").__enter__()

    def call(self, *words):
        """The exit code and the JSON that the command printed."""
        self.monkeypatch.setattr(sys, "argv", ["longplay", *map(str, words), "--json"])
        code = command_line._run()
        out, self.errors = self.capfd.readouterr()
        return code, json.loads(out) if out else None

    def attempt(self, allowed, *words):
        """Whether it was done. It must be refused exactly when the model does not allow it."""
        code, printed = self.call(*words)
        assert (printed is not None) == allowed and (code == 2) != allowed, (words, code, self.errors)
        self.done[words[0], allowed] += 1
        return allowed

    def pick(self, suits):
        """Mostly a name that suits the command, since a refusal changes nothing."""
        fitting = [name for name in NAMES if suits(self.runs.get(name))]
        return self.chance.choice(fitting if fitting and self.chance.random() < 0.85 else NAMES)

    def history(self, name):
        return [(event["id"], event["at"]) for event in self.call("events", name, "--ignored")[1]]

    def card(self, name):
        return self.call("score", name)[1]

    def played(self, name):
        history, run = self.history(name), self.runs.setdefault(name, Run([]))
        assert begins(run.history, history) and len(history) > len(run.history)
        run.history = history

    # The commands

    def run(self, stopped=False):
        name = self.pick(lambda run: run is None)
        words = ("run", "trek", *MODEL, "--max-turns", TURNS, "--run-id", name, "--quiet")
        with self.stopping(name) if stopped and name not in self.runs else contextlib.nullcontext():
            if self.attempt(name not in self.runs, *words, "--max-cost", self.chance.choice([1, 2])):
                self.played(name)

    def stop(self):
        self.run(stopped=True)

    @contextlib.contextmanager
    def stopping(self, name):
        """Stops the run from outside, in its first request."""

        async def stop():
            async with connect(self.servers[self.home].address) as log:
                return await stop_run(log, name, "For the test.")

        def stop_when_held():
            wait_for((self.folder / "held").exists)
            (self.folder / "held").unlink()
            return asyncio.run(stop())

        (self.folder / "hold").touch()
        with ThreadPoolExecutor() as threads:
            stopped = threads.submit(stop_when_held)
            yield
        assert stopped.result().ending == "stopped"
        self.done["stop", True] += 1

    def resume(self):
        name = self.pick(lambda run: run and run.in_broker)
        card = self.card(name) if name in self.runs else None
        allowed = bool(card and self.runs[name].in_broker and card["ending"] != "turn_cap")
        cap = (card["spent_usd"] if card else 0) + self.chance.choice([1, 100])
        if self.attempt(allowed, "resume", name, "--game", "trek", "--max-cost", cap, "--quiet"):
            self.played(name)

    def fork(self):
        parent, name = self.pick(bool), self.pick(lambda run: run is None)
        origin = self.card(parent)["parent"] if parent in self.runs else None
        words = ("--turn", origin["turn"] if origin else 1, "--game", "trek", "--max-cost", 2, "--quiet")
        if self.attempt(
            parent in self.runs and name not in self.runs, "fork", parent, *MODEL, *words, "--run-id", name
        ):
            self.played(name)

    def export(self):
        name = self.pick(bool)
        file = f"{self.chance.choice([name, name, 'latest'])}-{self.chance.randrange(3)}.longplay"
        run, (_, old) = self.runs.get(name), self.files.get(file, (name, []))
        if self.attempt(bool(run and begins(old, run.history)), "export", name, "-o", file):
            self.files[file] = name, run.history

    def import_(self):
        if not self.files:
            return self.export()
        name, history = self.files[file := self.chance.choice(sorted(self.files))]
        run = self.runs.get(name, Run([], in_broker=False))
        if self.attempt(begins(run.history, history) or begins(history, run.history), "import", file):
            self.runs[name] = run
            if len(history) >= len(run.history):
                run.history, run.in_broker = history, True
        return None

    def archive(self):
        name = self.pick(lambda run: run and run.in_broker)
        if self.attempt(name in self.runs and self.runs[name].in_broker, "archive", name):
            self.runs[name].in_broker, self.runs[name].archived = False, True

    def bring_back(self):
        name = self.pick(lambda run: run and not run.in_broker)
        run = self.runs.get(name)
        if self.attempt(bool(run and run.archived), "import", self.home / "archive" / f"{name}.longplay"):
            run.in_broker = True

    def restart(self):
        self.servers.pop(self.home).__exit__()
        if self.chance.random() < 0.5:
            shutil.rmtree(self.home / "derived", ignore_errors=True)
        self.enter(self.home.name)

    # What must always hold

    def check(self):
        cards = {card["run"]: card for card in self.call("runs")[1]}
        assert (cards.keys(), self.errors) == (self.runs.keys(), "")
        for name, run in self.runs.items():
            assert self.history(name) == run.history
            assert self.card(name) == cards[name]
        for file, (_, history) in self.files.items():
            assert [(event.id, event.at) for event in Export(self.folder / file).stored()] == history
        self.check_tables(cards)
        self.check_report(cards)

    def check_tables(self, cards):
        fields = ["run", "started_at", "ending", "valid", "score", "turns", "cost_usd", "resumes"]
        _, rows = self.call(
            "sql",
            f"""SELECT {", ".join(fields)},
            (SELECT count(*) FROM turns WHERE turns.run = runs.run) AS turn_rows,
            (SELECT list([id, "at"::TEXT]) FROM events WHERE events.run = runs.run) AS events FROM runs""",
        )
        assert sorted(row["run"] for row in rows) == sorted(cards)
        for row in rows:
            card, history = cards[row["run"]], self.runs[row["run"]].history
            assert [row[field] for field in fields] == [card[field] for field in fields]
            assert row["turn_rows"] == card["turns"]
            assert sorted((name, int(at)) for name, at in row["events"]) == sorted(history)

    def check_report(self, cards):
        _, report = self.call("report")
        rows = [row for group in report["groups"] for row in group["rows"]]
        assert report["runs"] == len(cards)
        results = [result for row in rows for result in row["results"]]
        results += [fork for fork in report["forks"] if fork["score"] is not None]
        assert {result["run"]: result["score"] for result in results} == {
            name: card["score"] for name, card in cards.items() if card["valid"]
        }
        assert report["cost"]["at_least_usd"] == sum(card["cost_usd"] or 0 for card in cards.values())


WEIGHTS = {
    World.run: 1,
    World.stop: 1,
    World.resume: 3,
    World.fork: 1,
    World.export: 4,
    World.import_: 4,
    World.archive: 3,
    World.bring_back: 2,
    World.restart: 1,
}


@pytest.mark.heavy
@pytest.mark.parametrize(("seed", "rounds"), [(0, 2), *((seed, 4) for seed in range(1, 13))])
def test_no_event_vanishes_and_every_view_agrees(seed, rounds, cli, monkeypatch, capfd, caplog):
    monkeypatch.delenv("LONGPLAY_NATS_URL", raising=False)
    monkeypatch.chdir(cli.folder)
    (cli.folder / "client").write_text(CLIENT)
    (cli.folder / "client").chmod(0o755)
    world = World(cli.folder, chance := random.Random(seed), monkeypatch, capfd)
    steps = [step for step, weight in WEIGHTS.items() for _ in range(weight * rounds)]
    chance.shuffle(steps)
    try:
        for step in (World.run, *steps):
            world.enter(chance.choices(["one", "two"], [2, 1])[0])
            step(world)
            world.check()
    finally:
        for server in world.servers.values():
            server.__exit__()

    assert [message for message in caplog.messages if "damage" in message or "left out" in message] == []
    assert {name for name, allowed in world.done if allowed} >= {"run", "export", "import", "archive"}
    if seed == 0:
        assert {name for name, allowed in world.done if allowed} >= {"stop", "resume", "fork"}
