"""A host whose user may not publish all of its events."""

import asyncio

import pytest

from longplay.broker.log import connect
from support.cli import ROOT, wait_for
from support.own_server import OwnServer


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
