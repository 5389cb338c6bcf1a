from types import SimpleNamespace

import pytest

from longplay.producers.game import Result, ToolError
from longplay.producers.games.openttd.screen import missed
from longplay.producers.games.openttd.tools.common import acting_tool, refusal


def outcome(error, message=None, spent=0):
    """The result of a tool that spends so much and then raises, while the game shows that message."""
    company = SimpleNamespace(cash=5000)
    session = SimpleNamespace(world=SimpleNamespace(company=lambda: company), error=lambda: message)

    @acting_tool
    def tool(session):
        company.cash -= spent
        raise error

    return tool.run(session, tool.arguments())


def test_a_failure_keeps_its_own_words_if_the_game_shows_no_error():
    result = outcome(missed("The game did not zoom."))

    assert (result.status, result.text) == ("failed", "The game did not zoom.")
    assert "look_map" in result.remedy


def test_a_failure_that_cost_money_is_partial_and_quotes_the_game():
    assert outcome(missed("The game did not build."), "Not enough cash", spent=1200) == Result(
        "partial",
        "The game says: Not enough cash. Part of it was done, and cash changed by £-1,200.",
        "Borrow with set_loan, or wait for income. Then try again.",
    )


def test_a_refusal_is_not_explained_by_an_older_error_on_the_screen():
    with pytest.raises(ToolError) as caught:
        outcome(refusal("It is off the map.", "Choose another."), "Not enough cash")

    assert caught.value.result == Result("refused", "It is off the map.", "Choose another.")
