"""The README's agent, with the real SDK, the meter, trek and the stand-in model server."""

import json
import re

import anthropic

import longplay
from stand_ins.model_server import ModelServer, Say
from support.cli import wait_for
from support.manual import PAGES, write_files


def test_the_readmes_agent_plays_a_whole_game_and_every_request_is_logged(cli):
    write_files(PAGES["README.md"], cli.folder)
    program = cli.folder / "trek_agent.py"
    commands = ["srscan", "terminate"]
    script = [Say("Let me think."), *(Say("Go.", [("interact", {"text": text})]) for text in commands)]
    with ModelServer(script) as server:
        only_here = f'max_cost=2, run_id="mine", base_url="{server.base_url("anthropic")}"'
        program.write_text(program.read_text().replace("max_cost=2", only_here))
        printed = cli.shell("python trek_agent.py")

    card = cli.json("score", "mine")
    assert "model='agent:my-agent with anthropic:claude-sonnet-5-5'" in printed
    assert (card["ending"], card["valid"], card["turns"], card["requests"]) == ("game_over", True, 2, 3)
    assert 0 < card["cost_usd"] == card["spent_usd"] and card["agent"]["other_tools"] == []
    assert json.loads(cli("context", "mine", "--turn", 2).stdout) == server.requests[-1].body
    assert cli.json("verify", "mine")["ok"] and server.rejections == []


def test_an_agent_that_joins_by_address_is_given_the_meter(cli):
    with ModelServer([Say("Hello.")]) as server:
        model = "--model", "anthropic:claude-sonnet-5-5", "--base-url", server.base_url("anthropic")
        process = cli.start("mcp", "trek", "--agent", "far", "--port", 0, "--max-turns", 1, *model)
        url, token = wait_for(
            lambda: re.search(r"(http://\S+)\n.*Bearer (\w+)", process.err.read_text())
        ).groups()
        with longplay.play(url=url, token=token) as game:
            assert game.meter.keys() == {"base_url", "api_key"}  # Or the client would go to the cloud.
            question = [{"role": "user", "content": "Hello."}]
            anthropic.Anthropic(**game.meter).messages.create(
                model="claude-sonnet-5-5", max_tokens=9, messages=question
            )
            game.call("interact", {"text": "srscan"})

    assert game.scorecard.requests == 1 and game.scorecard.cost_usd > 0


def test_a_settings_file_starts_the_agent_that_lies_beside_it(cli):
    (folder := cli.folder / "mine").mkdir()
    write_files(PAGES["docs/guide/agent-programs.md"], folder)
    (folder / "run.toml").write_text('model = "agent:python my_agent.py"\nmax_turns = 1\n')
    (cli.folder / "my_agent.py").write_text("raise SystemExit('Another agent.')")

    card = json.loads(cli.shell("longplay run trek --config mine/run.toml --json --quiet"))

    assert (card["valid"], card["turns"]) == (True, 1)
