"""Real nats-server processes that a test can kill and start again."""

import json
import socket
import subprocess

from longplay.broker.connection import Address
from longplay.broker.server.embedded import find_server
from support.cli import ROOT, wait_for


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def current_server():
    """A current nats-server, which `./dev test --heavy` installs off the PATH."""
    return str(ROOT / ".venv" / "current-nats" / "bin" / "nats-server")


class Server:
    """On loopback, with no users. `config` is merged into its configuration."""

    def __init__(self, folder, program=None, **config):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.program, self.port = folder, program or find_server()[0], free_port()
        self.url = f"nats://127.0.0.1:{self.port}"
        self.address = Address(self.url)
        usual = {"host": "127.0.0.1", "port": self.port, "jetstream": {"store_dir": str(folder / "store")}}
        (folder / "server.conf").write_text(json.dumps(usual | config, indent=1) + "\n")

    def start(self):
        log = self.folder / "server.log"
        with log.open("w") as file:
            self.process = subprocess.Popen([self.program, "-c", self.folder / "server.conf"], stderr=file)
        wait_for(lambda: "Server is ready" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.kill()
