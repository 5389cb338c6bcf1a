"""The game's host apart from the agent: credentials, TLS, a cut link, a wrong clock and a cluster."""

import asyncio
import contextlib
import itertools
import os
import shutil
import sqlite3
import subprocess
import threading
import uuid
from pathlib import Path

import psutil
import pytest

from longplay.broker.connection import Address
from longplay.broker.log import RoleTakenError, connect, subjects
from longplay.schemas import events
from longplay.schemas.errors import LongplayError
from stand_ins.model_server import ModelServer, Say
from support.cli import ROOT, TOY, Cli, descendants, role_process, wait_for
from support.faults import Witness, check_run, start_broker, url_of
from support.raw_log import read_raw
from support.servers import Server, current_server, free_port

PRICE = ("--price", "3,15,0.3,3.75")


class Digger:
    """A model that marks each input, and wins once `may_win` is set."""

    def __init__(self, seconds=30):
        self.marks, self.may_win, self.seconds = itertools.count(), threading.Event(), seconds

    def __call__(self, received):
        gold = 10**6 if self.may_win.is_set() else 1
        return Say(
            "", [("dig", {"mark": f"m{next(self.marks)}", "gold": gold}), ("wait", {"seconds": self.seconds})]
        )


@pytest.fixture
def games_machine(tmp_path):
    """Another home, with no API key."""
    machine = Cli(tmp_path / "games-machine")
    for name in ModelServer.environment:
        del machine.env[name]
    (machine.folder / "switches").mkdir()
    machine.journal = lambda: (machine.folder / "switches" / "journal").read_text().split()
    yield machine
    machine.close()


def offer(machine, speed=1000):
    (machine.folder / "host.toml").write_text(f"[game]\nswitches = 'switches'\nspeed = {speed}")
    host = machine.start("host", TOY, "--config", "host.toml")
    wait_for(lambda: "is waiting" in host.err.read_text() or host.poll())
    assert host.poll() is None, host.err.read_text()
    return host


def run(cli, server, *more):
    """By name alone: the agent's machine does not have the game."""
    model = ("--model", "chat:stand-in", "--base-url", server.base_url("chat"), *PRICE, "--no-vision")
    rules = ("--game-seconds", 1e9, "--rule", "preset=turns")
    return cli.start("run", "toy", "--run-id", "run", *model, *rules, "--json", *more)


@pytest.mark.heavy
def test_a_host_dials_out_over_tls_and_keeps_the_game_while_the_agents_machine_is_dead(cli, games_machine):
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=broker "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem",
        shell=True, cwd=cli.folder, check=True, capture_output=True,
    )  # fmt: skip
    start_broker(
        cli, "--listen", f"127.0.0.1:{free_port()}", "--tls-cert", "cert.pem", "--tls-key", "key.pem"
    )
    games_machine.env["LONGPLAY_NATS_URL"] = url_of(cli, "host")
    assert "CERTIFICATE_VERIFY_FAILED" in games_machine("host", TOY, code=1).stderr
    games_machine.env["LONGPLAY_NATS_CA"] = str(cli.folder / "cert.pem")
    host, model = offer(games_machine), Digger()

    with ModelServer(model) as server, Witness(cli) as witness:
        command = run(cli, server)
        server.wait_for(3)
        assert role_process(command, "host") is None
        for process in [psutil.Process(host.pid), *descendants(host)]:
            assert [c for c in process.net_connections("inet") if c.status == psutil.CONN_LISTEN] == []
        assert "busy" in cli("run", "toy", "--model", "baseline:idle", code=2).stderr
        family = descendants(command)
        for process in [command, *family]:
            process.kill()
        psutil.wait_procs(family)
        model.may_win.set()
        card = cli.json("resume", "run")

    asyncio.run(check_run(cli, card, server, witness, games_machine.journal()))
    assert (card["resumes"], card["restores"]) == (1, 0)
    wait_for(lambda: host.err.read_text().count("is waiting") == 2)
    host.terminate()
    assert host.wait() == 0


@pytest.mark.heavy
def test_the_host_pauses_a_running_game_while_the_broker_is_frozen(cli):
    broker, switches = start_broker(cli), cli.folder / "switches"
    switches.mkdir()
    (switches / "slow").touch()
    (cli.folder / "run.toml").write_text("[game]\nswitches = 'switches'\nspeed = 0.1\nacts_paused = false")
    (nats,) = (process for process in descendants(broker) if process.name() == "nats-server")
    with ModelServer([Say("", [("dig", {"hold": "slow"})])]) as server:
        model = ("--model", "chat:stand-in", "--base-url", server.base_url("chat"), "--max-turns", 1)
        rules = [f"--rule={rule}=0" for rule in ("prepare_tries", "min_turn_seconds", "blind_turn_seconds")]
        command = cli.start("run", TOY, "--run-id", "run", "--config", "run.toml", *model, *rules, "--json")
        wait_for((switches / "journal").exists)
        nats.suspend()
        (switches / "slow").unlink()
        with contextlib.closing(sqlite3.connect(cli.home / "runs" / "run" / "outbox.db")) as backlog:
            wait_for(lambda: backlog.execute("SELECT 1 FROM queue WHERE kind = 'game.paused'").fetchall())
        nats.resume()

        assert cli.finish(command)["valid"]


def test_a_host_may_publish_only_host_events_and_a_viewer_only_reads(cli):
    start_broker(cli)

    async def denied(*attempts):
        """Side by side, since a denial shows only once the request has timed out."""
        for error in await asyncio.gather(*attempts, return_exceptions=True):
            assert isinstance(error, LongplayError) and "may not publish" in str(error), error

    async def attempts():
        async with (
            connect(Address(url_of(cli, "host"))) as host,
            connect(Address(url_of(cli, "viewer"))) as viewer,
        ):
            writer = await host.claim("run", "host")
            await writer.append(events.GamePaused("allowed"))
            await denied(
                writer.append(events.RunFinished("budget_used")),
                host.claim("run", "agent"),
                host.remove("run"),
                viewer.claim("run", "host"),
                viewer.blobs.put("run", b"x"),
                viewer.remove("run"),
            )
            return [event.kind for event in await read_raw(viewer, subjects("run"))]

    assert asyncio.run(attempts()) == ["epoch.claimed", "game.paused"]


@contextlib.contextmanager
def cluster(folder, program):
    ports = [free_port() for _ in range(3)]
    routes = [f"nats://127.0.0.1:{port}" for port in ports]
    with contextlib.ExitStack() as stack:
        yield [
            stack.enter_context(
                Server(
                    folder / f"n{number}",
                    program,
                    server_name=f"n{number}",
                    cluster={"name": "test", "host": "127.0.0.1", "port": port, "routes": routes},
                )
            )
            for number, port in enumerate(ports)
        ]


@pytest.mark.heavy
def test_an_old_cluster_is_refused_replicas_with_the_reason(cli):
    with cluster(cli.folder, None) as nodes:
        cli.env |= {"LONGPLAY_NATS_URL": nodes[0].url, "LONGPLAY_NATS_REPLICAS": "3"}
        assert "two writers win" in cli("runs", code=2).stderr


@pytest.mark.heavy
def test_a_replica_that_is_behind_never_shortens_a_read(tmp_path):
    async def main(nodes):
        async with connect(Address(",".join(node.url for node in nodes), replicas=3), 120) as log:
            writer = await log.claim("run", "host")
            for number, node in enumerate(nodes, 1):
                node.kill()
                for _ in range(300):
                    await writer.append(events.GamePaused("x" * 20_000))
                blob = await log.blobs.put("run", os.urandom(100))
                await asyncio.to_thread(node.start)
                for _ in range(10):
                    assert len(await read_raw(log, subjects("run"))) == 1 + 300 * number
                    await log.blobs.get("run", blob)

    with cluster(tmp_path, current_server()) as nodes:
        asyncio.run(main(nodes))


@pytest.mark.heavy
def test_a_run_outlives_its_clusters_leaders(cli, games_machine):
    async def leader(address):
        async with connect(address) as log:
            info = await log._connection.api("STREAM.INFO.LONGPLAY")
            assert info["config"]["num_replicas"] == 3
            return int(info["cluster"]["leader"][1:])

    async def rivals(nodes):
        async with contextlib.AsyncExitStack() as stack:
            logs = [await stack.enter_async_context(connect(node.address)) for node in nodes]
            for _ in range(50):
                name = f"_{uuid.uuid4().hex}"
                claims = await asyncio.gather(
                    *(log.claim(name, "agent", after=0) for log in logs), return_exceptions=True
                )
                assert sum(isinstance(claim, RoleTakenError) for claim in claims) == 2, claims

    with cluster(cli.folder, current_server()) as nodes, ModelServer(model := Digger()) as server:
        address = Address(",".join(node.url for node in nodes))
        for machine in (cli, games_machine):
            machine.env |= {"LONGPLAY_NATS_URL": address.url, "LONGPLAY_NATS_REPLICAS": "3"}
        offer(games_machine)
        asyncio.run(rivals(nodes))
        with Witness(cli, address) as witness:
            command = run(cli, server)
            for _ in range(3):
                server.wait_for(len(server.requests) + 3)
                (node := nodes[asyncio.run(leader(address))]).kill()
                server.wait_for(len(server.requests) + 3)
                node.start()
            model.may_win.set()
            card = cli.finish(command)
        print("figures:", asyncio.run(check_run(cli, card, server, witness, games_machine.journal())))


@pytest.mark.heavy
@pytest.mark.parametrize("offset", [300, -300])
def test_a_host_whose_clock_is_five_minutes_off_trips_nothing(cli, games_machine, offset):
    start_broker(cli)
    # Every process of the host's machine reads the time of day through these two functions.
    (games_machine.folder / "sitecustomize.py").write_text(
        "import time\n"
        f"time.time_ns = lambda real=time.time_ns: real() + {offset} * 10**9\n"
        "time.time = lambda: time.time_ns() / 1e9\n"
    )
    games_machine.env |= {"LONGPLAY_NATS_URL": url_of(cli, "host"), "PYTHONPATH": str(games_machine.folder)}
    offer(games_machine, speed=100)

    with ModelServer(model := Digger()) as server, Witness(cli) as witness:
        command = run(cli, server)
        server.wait_for(20)
        model.may_win.set()
        card = cli.finish(command)

    asyncio.run(check_run(cli, card, server, witness, games_machine.journal()))
    called, started = (
        next(e.at for e in witness.seen if e.kind == kind) for kind in ("tool.called", "tool.started")
    )
    assert round((started - called) / 300_000) == offset / 300, "the clock was really off"
    assert card["watchdog_trips"] == 0
    assert cli.json("replay", "run", "--projection", "watchdogs") == {"run": []}


@pytest.fixture
def link():
    """Two network namespaces of our own, with one cable. `link(False)` pulls it."""
    tag = uuid.uuid4().hex[:6]
    near, far = f"lp-near-{tag}", f"lp-far-{tag}"

    def ip(words):
        subprocess.run(["ip", *words.split()], check=True)

    def plug(up):
        ip(f"-n {near} link set cable {'up' if up else 'down'}")

    with contextlib.ExitStack() as stack:
        for name in (near, far):
            ip(f"netns add {name}")
            stack.callback(ip, f"netns del {name}")
        ip(f"link add cable netns {near} type veth peer name cable netns {far}")
        for name, address in ((near, "192.0.2.1"), (far, "192.0.2.2")):
            for words in (f"addr add {address}/24 dev cable", "link set cable up", "link set lo up"):
                ip(f"-n {name} {words}")
        plug.near, plug.far = near, far
        yield plug


@contextlib.contextmanager
def inside(namespace):
    """This thread, and the threads and processes that it starts meanwhile, are in the namespace."""
    import ctypes

    setns = ctypes.CDLL(None, use_errno=True).setns
    with Path("/proc/thread-self/ns/net").open() as before, Path("/run/netns", namespace).open() as target:
        assert setns(target.fileno(), 0) == 0, os.strerror(ctypes.get_errno())
        try:
            yield
        finally:
            setns(before.fileno(), 0)


@pytest.mark.heavy
def test_over_a_cut_link_the_host_pauses_and_buffers_and_then_delivers_in_order(cli, games_machine, link):
    with inside(link.near):
        start_broker(cli, "--listen", "192.0.2.1:4222", "--no-tls")
        games_machine.env["LONGPLAY_NATS_URL"] = url_of(cli, "host")
        with inside(link.far):
            offer(games_machine, speed=1)
        with ModelServer(model := Digger(seconds=15)) as server, Witness(cli) as witness:
            command = run(cli, server, "--rule", "reader_silent_seconds=20")
            wait_for(lambda: any(e.kind == "reader.sampled" and not e.data.paused for e in witness.seen))
            link(False)
            wait_for(lambda: any(event.kind == "watchdog.tripped" for event in witness.seen))
            model.may_win.set()
            link(True)
            card = cli.finish(command)
        print("figures:", asyncio.run(check_run(cli, card, server, witness, games_machine.journal())))

    kinds = [event.kind for event in witness.seen]
    tripped, paused = kinds.index("watchdog.tripped"), kinds.index("game.paused")
    assert tripped < paused, "the pause was made during the cut, and delivered after it"
    samples = [event for event in witness.seen if event.kind == "reader.sampled"]
    assert [event.at for event in samples] == sorted(event.at for event in samples)
    assert (
        sum(
            event.at < witness.seen[tripped].at and event.seq > witness.seen[tripped].seq for event in samples
        )
        > 50
    )
    assert (card["restores"], card["tool_results"]) == (0, {"ok": 3, "refused": 1})


@pytest.mark.heavy
def test_the_systemd_units_are_sound(tmp_path):
    for unit in (ROOT / "ops" / "systemd").glob("*.service"):
        program = shutil.which("longplay", path=ROOT / ".venv" / "bin")
        (copy := tmp_path / unit.name).write_text(
            unit.read_text().replace("/opt/longplay/bin/longplay", program)
        )
        checked = subprocess.run(["systemd-analyze", "verify", copy], capture_output=True, text=True)
        assert (checked.returncode, checked.stderr) == (0, "")
    assert len(list(tmp_path.iterdir())) == 4
