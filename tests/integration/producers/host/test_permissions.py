"""What a host may publish, and what happens when it may not."""

import asyncio
import json

import pytest

from longplay.broker.connection import Address
from longplay.broker.log import connect, subjects
from longplay.broker.server.config import USERS, Listen, server_config
from longplay.producers.game import Tool
from longplay.producers.host.outbox import Outbox
from longplay.schemas import events
from longplay.schemas.errors import LongplayError
from stand_ins.toy_game import Dig, Toy, ToyGame
from support.cli import ROOT, wait_for
from support.raw_log import read_raw
from support.runs import calls
from support.servers import Server

NEWS = [
    events.GameNoted("ore"),
    events.GameFaulted("damp", "It drips.", "alert"),
    events.GameRecovered("damp"),
]


def posting(*bodies):
    """The toy, which posts these events in each dig."""

    def dig(toy, arguments):
        for body in bodies:
            toy.launch.post(body)
        return Toy.dig(toy, arguments)

    return type("Posting", (ToyGame,), {"tools": (Tool("dig", Dig, dig),)})


class OwnServer(Server):
    """A user's own server, with the accounts of a home's, less the host's right to some kinds."""

    def __init__(self, folder, *missing):
        config = server_config("own", Listen("", 0), folder, 2**30, dict.fromkeys(USERS, "pw"), False)
        self.whole = json.loads(config)["accounts"]
        accounts = json.loads(config)["accounts"]
        rights = accounts["longplay"]["users"][USERS.index("host")]["permissions"]
        rights["publish"] = [subject for subject in rights["publish"] if not subject.endswith(missing)]
        super().__init__(folder, accounts=accounts)

    def start(self):
        async def make_streams():
            async with connect(self.user("longplay")):
                return self

        super().start()
        return asyncio.run(make_streams())

    def user(self, name):
        return Address(self.url.replace("//", f"//{name}:pw@"))

    def mend(self):
        file = self.folder / "server.conf"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"accounts": self.whole}, indent=1) + "\n")
        self.kill()
        self.start()


def test_every_kind_says_who_writes_it():
    assert [kind for kind, body in events.KINDS.items() if not vars(body).get("writers")] == []


def test_the_host_user_may_publish_no_kind_that_only_others_write_and_under_no_other_role(tmp_path):
    config = json.loads(server_config("s", Listen("", 0), tmp_path, 1, dict.fromkeys(USERS, ""), False))
    rights = config["accounts"]["longplay"]["users"][USERS.index("host")]["permissions"]["publish"]

    allowed = [subject.split(".", 4)[3:] for subject in rights if subject.startswith("longplay.")]

    assert {role for role, _ in allowed} == {"host"}
    others = ("model.", "turn.", "context.", "outage.", "run.", "stop.", "watchdog.", "series.", "queue.")
    assert [kind for _, kind in allowed if kind.startswith(others)] == []


def test_a_games_notes_and_faults_reach_the_log_through_the_host_user(play):
    played = play([calls("dig")], kind=posting(*NEWS), max_turns=1)

    assert [event.data for event in played.events if event.data in NEWS] == NEWS
    assert played.card.valid


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (events.RunFinished("game_over"), "run.finished, which a host may not write"),
        (events.GameNoted(7), "game.noted event has the wrong shape"),
    ],
)
def test_a_game_that_posts_what_a_host_cannot_publish_ends_the_run_with_the_reason(play, body, words):
    played = play([calls("dig")] * 9, kind=posting(body), max_turns=9)

    assert (played.card.ending, played.card.valid) == ("host_failed", False)
    assert words in played.card.detail


@pytest.mark.heavy
def test_a_denied_host_ends_the_run_with_the_remedy_and_a_resume_delivers_its_queue(cli, tmp_path):
    (tmp_path / "noting.py").write_text(
        "from longplay.schemas.events import GameNoted\n"
        "from stand_ins.toy_game import ToyGame\n"
        "class Noting(ToyGame):\n"
        "    def configured(self, options): return self\n"
        "    def open(self, launch):\n"
        "        launch.post(GameNoted('loaded'))\n"
        "        return super().open(launch)\n"
        "GAME = Noting()\n"
    )
    with OwnServer(tmp_path / "own", "game.noted") as server:
        cli.env |= {"PYTHONPATH": str(ROOT / "tests"), "LONGPLAY_NATS_URL": server.user("longplay").url}
        host = cli.start("host", "noting.py", "--nats", server.user("host").url)
        wait_for(lambda: "is waiting" in host.err.read_text() or host.poll())

        card = cli.json("run", "noting.py", "--model", "baseline:script", "--run-id", "run", code=1)

        assert (card["ending"], card["valid"]) == ("host_failed", False)
        assert 'publish "longplay.*.story.host.game.noted"' in card["detail"]
        assert "longplay resume run" in card["detail"]
        wait_for(lambda: host.err.read_text().count("is waiting") == 2)
        assert "Starting it again" not in host.err.read_text()

        server.mend()
        wait_for(lambda: asyncio.run(is_idle(server)))
        card = cli.json("resume", "run")

        assert (card["valid"], card["score"]) == (True, 50)
        assert len(cli.events("run", "--kind", "game.noted")) == 2
        assert cli.json("verify", "run")["problems"] == []


async def is_idle(server):
    async with connect(server.user("longplay")) as log:
        return await log.presence.alive("_idle-toy", "host")


def test_a_queue_that_is_denied_twice_keeps_its_order_and_leaves_no_gap(tmp_path):
    queued = [events.GamePaused("before"), events.GameNoted("denied"), events.GamePaused("after")]
    closed = events.GameClosed("Denied.")

    async def host(server, *bodies):
        async with connect(server.user("host")) as log:
            box = Outbox(log, "run", tmp_path / "db")
            await box.claim()
            for body in bodies:
                box.post(body)
            try:
                await box.flush()
            except LongplayError:
                await box.skip_queue(closed)
            box.close()
            return await read_raw(log, subjects("run"))

    with OwnServer(tmp_path / "own", "game.noted") as server:
        asyncio.run(host(server, *queued))
        asyncio.run(host(server))
        server.mend()
        stored = asyncio.run(host(server))

    told = [event.data for event in stored if event.kind != "epoch.claimed"]
    assert told == [queued[0], closed, closed, *queued[1:]]
    assert [event.place for event in stored] == [
        (1, 0),
        (1, 1),
        (1, 2),
        (2, 0),
        (2, 1),
        (3, 0),
        (3, 1),
        (3, 2),
    ]
