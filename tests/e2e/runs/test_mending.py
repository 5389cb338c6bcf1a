"""A run that its set-up stopped goes on once that is mended, and its scorecard says so."""

import json

from stand_ins.model_server import Fail, ModelServer
from support.cli import TOY
from support.runs import calls, wait

QUICK = ("--rule", "prepare_tries=0", "--rule", "retry_delays=[0]", "--quiet")


def test_resume_takes_the_window_the_output_limit_the_timeout_and_vision(cli):
    def small_and_blind(received):
        if (asked := received.tokens + received.body["max_tokens"]) > 8192:
            return Fail(400, message=f"This model's maximum context length is 8192. You requested {asked}.")
        return Fail(400, message="Nein.") if received.images else calls("dig", wait(50))

    with ModelServer(small_and_blind) as server:
        model = ("--model", "chat:m", "--base-url", server.base_url("chat"))
        stopped = cli("run", TOY, "--run-id", "r", *model, *QUICK, code=1)
        too_small = cli("resume", "r", "--context-tokens", 500, code=2)
        mend = ("--context-tokens", 6000, "--max-output-tokens", 2000, "--request-timeout", 50, "--no-vision")
        card = cli.json("resume", "r", *mend)

    assert "You requested" in stopped.stderr
    assert "longplay resume r --context-tokens N --max-output-tokens N" in stopped.stderr
    assert "A context of 500 tokens is too small" in too_small.stderr
    assert (card["valid"], card["score"], card["resumes"]) == (True, 20, 1)
    assert card["interventions"] == [
        "Resumed with the request timeout set to 50 s and the context set to 6,000 tokens and the output "
        "limit set to 2,000 tokens and vision turned off. No reason was given."
    ]
    assert "screenshot" not in json.dumps(server.requests[-1].body["tools"])
    assert "click" not in server.requests[-1].tools
    assert json.loads(cli("context", "r", "--turn", 2).stdout) == server.requests[-1].body
    assert cli.json("verify", "r")["ok"]


def test_a_client_that_is_wired_wrongly_is_no_result_and_plays_once_it_is_mended(cli):
    client = cli.folder / "client"
    client.write_text("""#!/bin/sh\ncat >/dev/null\necho '{"type": "result", "result": "Digging."}'\n""")
    client.chmod(0o755)
    stopped = json.loads(
        cli(
            "run", TOY, "--run-id", "r", "--model", f"command:{client}", "--max-turns", 2, "--json", code=1
        ).stdout
    )
    client.write_text("""#!/bin/sh\ncat >/dev/null\necho '{"text": "BEGIN", "calls": [{"name": "dig"}]}'\n""")
    card = cli.json("resume", "r")

    assert (stopped["ending"], stopped["valid"], stopped["requests"]) == ("provider_refused", False, 3)
    assert "Digging." in stopped["detail"]
    assert (card["valid"], card["turns"], card["score"]) == (True, 2, 20)
