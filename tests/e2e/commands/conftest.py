import pytest

from longplay.broker.server.embedded import EmbeddedServer
from stand_ins.model_server import ModelServer, Say
from support.cli import TOY, Cli


@pytest.fixture(scope="session")
def past(tmp_path_factory):
    """A home with one finished run, `toy`, played by a model. Tests must leave its log as it is."""
    cli = Cli(tmp_path_factory.mktemp("past"))
    odd = "Nul \0, lone \ud800, emoji \U0001f600, line \u2028, escape \x1b[2J."
    script = [
        Say("BEGIN"),
        Say(
            odd, [("dig", {"mark": odd}), ("survey", {"text": odd[:6] + odd[14:], "size": 2})], reasoning=odd
        ),
        Say("Huge.", [("dig", '{"gold": 1e999}'), ("wait", {"seconds": 40})]),
        Say("More.", [("dig", {"gold": 10**30})]),
    ]
    with ModelServer(script) as cli.server:
        url = cli.server.base_url("anthropic")
        model = ("--model", "anthropic:stand-in", "--base-url", url, "--price", "3,15")
        cli.card = cli.json("run", TOY, "--run-id", "toy", *model, "--rule", "skip_after_failure=false")
    with EmbeddedServer(cli.home / "broker"):  # So that no command has to start and stop the server.
        yield cli
    cli.close()
