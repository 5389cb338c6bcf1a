"""Seeded rounds of kill -9 on real processes. A failing round is repeated with: -k "[SEED]"."""

import asyncio
import random
import threading

import psutil
import pytest

from stand_ins.model_server import ModelServer, Say
from support.cli import TOY, descendants, role_process, wait_for
from support.faults import Witness, check_run, start_broker

TURNS = 6
VICTIMS = ("agent", "host", "game", "server", "watchdog", "tables", "serve", "supervisor")
MOMENTS = ("in a request", "between an input and its result", "at any time")


class Round:
    """The model gives every input a mark of its own, so the game's journal shows any that came twice."""

    def __init__(self, cli, seed):
        self.cli, self.random = cli, random.Random(seed)
        self.switches = cli.folder / "switches"
        self.switches.mkdir()
        self.marks = 0
        self.hold_input = False
        self.asked, self.may_answer = threading.Event(), threading.Event()
        self.may_answer.set()
        self.faults_done = False

    def model(self, received):
        self.asked.set()
        self.may_answer.wait()
        self.marks += 2
        first = {"mark": f"m{self.marks - 1}", "hold": "slow" if self.hold_input else ""}
        last = {"mark": f"m{self.marks}", "gold": 10**6 if self.faults_done and self.marks > 2 * TURNS else 1}
        return Say("Digging.", [("dig", first), ("wait", {"seconds": 30}), ("dig", last)], reasoning="Hm.")

    def journal(self):
        path = self.switches / "journal"
        return path.read_text().split() if path.exists() else []

    def start(self, server):
        options = f"switches = '{self.switches}'\ninput_seconds = 0.02\nspeed = 1000"
        (self.cli.folder / "run.toml").write_text(
            f"prepare_tries = 0\nmax_restarts = 20\ngame_seconds = 1e9\nvision = false\n"
            "price = '3,15,0.3,3.75'\n"
            f"context_tokens = 6000\nstrategy = 'evict'\ncheckpoint_seconds = 0.3\n[game]\n{options}"
        )
        model = ("--model", "chat:stand-in", "--base-url", server.base_url("chat"))
        self.command = self.cli.start("run", TOY, "--run-id", "run", "--config", "run.toml", *model, "--json")

    def start_dashboard(self):
        """With the metrics and the overlay's feed."""
        serve = self.cli.start("serve", "--port", 0)
        wait_for(serve.out.read_text)
        return serve

    def reach(self, moment):
        """Waits for the moment, and holds the run there if it is one that can be held."""
        self.asked.clear()
        if moment == "in a request":
            self.may_answer.clear()
        assert self.asked.wait(120), self.command.err.read_text()
        if moment == "between an input and its result":
            (self.switches / "slow").touch()
            self.hold_input, next_mark = True, self.marks + 1
            wait_for(lambda: self.held_input(next_mark))
        elif moment == "at any time":
            threading.Event().wait(self.random.uniform(0, 0.2))

    def held_input(self, since):
        """Whether the game's last input is the first dig of a reply, from the mark `since` on."""
        journal = self.journal()
        mark = int(journal[-1][1:]) if journal else 0
        return mark >= since and mark % 2 == 1

    def release(self):
        self.hold_input = False
        (self.switches / "slow").unlink(missing_ok=True)
        self.may_answer.set()

    def kill(self, victim):
        if victim == "supervisor":
            family = [
                p for p in descendants(self.command) if "longplay.ops.process.roles" in " ".join(p.cmdline())
            ]
            self.command.kill()
            self.release()
            psutil.wait_procs(family)
            self.command = self.cli.start("resume", "run", "--json")
        elif victim == "serve":
            self.serve.kill()
            self.serve = self.start_dashboard()
        else:
            wait_for(lambda: self.find(victim)).kill()

    def find(self, victim):
        if victim == "server":
            return next((p for p in descendants(self.broker) if p.name() == "nats-server"), None)
        if victim == "game":
            host = role_process(self.command, "host")
            return host and next(iter(host.children()), None)
        return role_process(self.command, victim)


def play_round(cli, seed, faults):
    round_ = Round(cli, seed)
    round_.broker = start_broker(cli)
    with ModelServer(round_.model, context_tokens=6000) as server, Witness(cli) as witness:
        if "serve" in dict(faults):
            round_.serve = round_.start_dashboard()
        round_.start(server)
        for victim, moment in faults:
            round_.reach(moment)
            round_.kill(victim)
            round_.release()
        round_.faults_done = True
        card = cli.finish(round_.command)
    figures = asyncio.run(check_run(cli, card, server, witness, round_.journal()))
    print("figures:", {"faults": faults, **figures})


@pytest.mark.parametrize(
    "faults",
    [
        [("agent", MOMENTS[0]), ("host", MOMENTS[1]), ("server", MOMENTS[1]), ("tables", MOMENTS[2])],
        [("game", MOMENTS[1]), ("watchdog", MOMENTS[2]), ("serve", MOMENTS[2]), ("supervisor", MOMENTS[2])],
    ],
    ids=["first", "second"],
)
def test_each_process_can_be_killed(cli, faults):
    play_round(cli, 0, faults)


@pytest.mark.heavy
@pytest.mark.parametrize("seed", range(1, 201))
def test_seeded_round(cli, seed):
    chance = random.Random(seed)
    play_round(
        cli, seed, [(chance.choice(VICTIMS), chance.choice(MOMENTS)) for _ in range(chance.randint(1, 3))]
    )
