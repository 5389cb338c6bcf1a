"""Forks, series and the queue with an Ollama model, against the stand-in."""

import json

import pytest

from stand_ins.ollama_server import OllamaServer, call, lines
from support.cli import TOY

pytestmark = pytest.mark.heavy


@pytest.fixture
def ollama(cli):
    with OllamaServer(lambda _: lines(call("wait", seconds=1))) as server:
        cli.env["OLLAMA_HOST"] = server.address
        yield server


def model_of(cli, run):
    return next(event["data"]["model"] for event in cli.events(run) if event["kind"] == "run.started")


def test_a_fork_keeps_the_window_unless_its_context_or_model_changes(cli, ollama):
    card = cli("run", TOY, "--model", "ollama:m", "--max-turns", 2, "--run-id", "parent").stdout
    ollama.own_window = 50_000
    for run, words in {
        "same": (),
        "wider": ("--context-tokens", 60_000),
        "other": ("-m", "ollama:m"),
    }.items():
        cli("fork", "parent", "--turn", 1, "--run-id", run, *words)
    models = [model_of(cli, run) for run in ("parent", "same", "wider", "other")]

    assert [model["window"] for model in models] == [32_768, 32_768, 68_192, 50_000]
    assert {model["vision"] for model in models} == {False}
    assert "held to 24,576 tokens by the window" in card


def test_a_series_has_one_window_and_goes_on_when_ollama_has_changed(cli, ollama):
    (cli.folder / "local.toml").write_text(
        f'game = {json.dumps(TOY)}\nmodels = ["ollama:m"]\nseeds = [1, 2]\n'
        "max_turns = 2\nidle = false\nmax_cost = 1\n"
    )
    said = cli("series", "local.toml").stderr
    loads = list(ollama.loads)
    ollama.own_window = 50_000
    cli("series", "local.toml")

    assert [model_of(cli, run["run"])["window"] for run in cli.json("runs")] == [32_768] * 2
    assert loads == [4096, 32_768]
    assert said.count("a window of 32,768 tokens") == 1


def test_a_worker_needs_no_price_for_a_local_model(cli, ollama):
    (cli.folder / "queue.toml").write_text(
        '[caps]\nmax_cost = 1\nmax_turns = 2\n[models]\nlocal = "ollama:m"\n'
        f"[games]\ntoy = {json.dumps(TOY)}\n"
    )
    cli("queue", "offer", "queue.toml")
    cli("queue", "submit", "toy", "--model", "local")
    cli("worker", "queue.toml", "--until-idle")
    (run,) = cli.json("runs")

    assert cli.json("score", run["run"])["valid"]
    assert model_of(cli, run["run"])["window"] == 32_768
