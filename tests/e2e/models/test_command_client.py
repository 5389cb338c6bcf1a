"""A command-line client as the model of a whole run."""

import json
import shlex

import pytest


@pytest.mark.heavy
@pytest.mark.parametrize(("cost", "turns"), [({"cost_usd": 0.4}, 3), ({}, 1)])
def test_a_cap_needs_no_price_and_holds_whether_or_not_the_client_reports_its_cost(cli, cost, turns):
    answer = json.dumps({"calls": [{"name": "interact", "arguments": {"text": "srscan"}}], **cost})
    model = "command:" + shlex.join(["printf", "%s", answer])
    card = cli.json("run", "trek", "--model", model, "--max-cost", 1, code=1)

    assert (card["ending"], card["turns"]) == ("cost_cap", turns)
    assert ("the cap is $1" if cost else "the cap cannot be kept") in card["detail"]
