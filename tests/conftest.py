import functools
import gc
import os
import signal

import pytest

from longplay.broker.server.embedded import EmbeddedServer
from stand_ins.model_server import ModelServer
from support import runs
from support.cli import Cli, clean_environment


def pytest_configure():
    gc.set_threshold(20_000)  # By default, much of a worker's time goes to searching its modules for garbage.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads spin in each process that imports NumPy.


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def signals_reach_commands():
    """Commands would inherit the signals that nohup or a background job ignores, but not a handler."""
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """A real nats-server that this worker's tests share. Each uses run ids of its own."""
    with EmbeddedServer(tmp_path_factory.mktemp("broker")) as server:
        yield server


@pytest.fixture(scope="session")
def broker(shared_server):
    return shared_server.address


@pytest.fixture
def play(shared_server, broker, tmp_path, monkeypatch):
    for name in os.environ.keys() - clean_environment().keys():
        monkeypatch.delenv(name)
    for name, value in ModelServer.environment.items():
        monkeypatch.setenv(name, value)
    return functools.partial(
        runs.play, broker, tmp_path, host_address=shared_server.remembered.address("host")
    )


@pytest.fixture
def cli(tmp_path):
    command = Cli(tmp_path)
    yield command
    command.close()
