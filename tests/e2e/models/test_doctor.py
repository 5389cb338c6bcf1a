"""`longplay doctor --model` as a command."""

import re


def test_the_command_exits_with_1_only_if_something_is_missing(cli):
    (baseline,) = cli.json("doctor", "--model", "baseline:script")
    broken = cli("doctor", "--model", "command:false", code=1).stdout

    assert baseline["state"] == "ok"
    assert re.search(r"^missing +request +The model client exited with code 1", broken)
