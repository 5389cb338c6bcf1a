"""The README's agent, with the real SDK, the meter, trek and the stand-in model server."""

import json

from stand_ins.model_server import ModelServer, Say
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
