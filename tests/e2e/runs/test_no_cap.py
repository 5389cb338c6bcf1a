"""A command that may spend money without a cap says so as it starts."""

import pytest

from stand_ins.model_server import Hang, ModelServer
from support.cli import TOY, wait_for
from support.runs import calls

PRICE = "chat:a costs $3 for a million input tokens and $15 for output."


@pytest.mark.heavy
def test_run_fork_and_series_say_it_before_the_first_reply_however_quiet(cli):
    with ModelServer([held := Hang(then=calls("dig")), *[calls("dig")] * 5]) as server:
        url, quiet = server.base_url("chat"), ("--quiet", "--json")
        model = ("--model", "chat:a", "--base-url", url, "--price", "3,15", "--rule", "prepare_tries=0")
        command = cli.start("run", TOY, "--run-id", "r", *model, "--max-turns", 1, *quiet)
        wait_for(lambda: f"This run has no cost cap. {PRICE}" in command.err.read_text())
        held.event.set()
        assert cli.finish(command)["valid"]
        (cli.folder / "s.toml").write_text(
            f'game = "{TOY}"\nmodel = "chat:a"\nbase_url = "{url}"\nprice = "3,15"\n'
            "idle = false\nprepare_tries = 0\nmax_turns = 1\nseeds = [1]"
        )

        assert PRICE in cli("fork", "r", "--turn", 1, *quiet).stderr
        assert cli("fork", "r", "--turn", 1, "--max-cost", 1, *quiet).stderr == ""
        assert cli("series", "s.toml", *quiet).stderr.count(f"This series has no cost cap. {PRICE}") == 1
        assert cli("series", "s.toml", "--name", "t", "--max-cost", 1, *quiet).stderr == ""
