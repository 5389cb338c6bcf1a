"""A command that may spend money without a cap says so as it starts."""

import pytest

from longplay.producers.models import prices
from longplay.projections.formatting import no_cap
from longplay.schemas.model import ModelSettings, Prices, Rates
from stand_ins.model_server import Hang, ModelServer
from support.cli import TOY, wait_for
from support.runs import calls

PAID = ModelSettings("chat:a", prices=prices.parse("3,15"))
FREE = ModelSettings("chat:b", prices=prices.parse("0,0"))
TIERED = ModelSettings("chat:c", prices=Prices("", (Rates(1, 2, 1, 1), Rates(2, 4, 2, 2, 200_000))))
PRICE = "chat:a costs $3 for a million input tokens and $15 for output."


@pytest.mark.parametrize(
    ("models", "said"),
    [
        ([PAID, None, PAID], PRICE),
        ([FREE, PAID], PRICE),
        ([ModelSettings("ollama:a")], "The price of ollama:a is unknown."),
        (
            [TIERED],
            "chat:c costs $1 for a million input tokens and $2 for output, "
            "and more above 200,000 tokens a request.",
        ),
    ],
)
def test_each_model_that_may_cost_money_is_named_once_with_its_price(models, said):
    assert no_cap("It", models) == f"It has no cost cap. {said} --max-cost USD sets a cap."


def test_free_players_need_no_cap():
    assert no_cap("It", [FREE, ModelSettings("baseline:idle"), ModelSettings("person:me")]) is None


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
