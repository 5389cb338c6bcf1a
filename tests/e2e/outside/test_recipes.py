"""The manual's recipes, with the real Claude Code and Codex against the stand-in model server.

Every command runs with an empty environment and a home of its own, in a network namespace with only loopback.
"""

import contextlib
import itertools
import json
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from longplay.ops.outside.program.prompt import PROMPT
from longplay.producers.models import prices
from longplay.schemas.model import ModelSettings
from stand_ins.model_server import ModelServer, Say
from support import node
from support.cli import PROGRAM, TOY, Cli, is_gone, role_process, wait_for
from support.manual import PAGES, write_files

pytestmark = pytest.mark.heavy
BOTH = pytest.mark.parametrize("recipe", ["claude", "codex"])
PAGE = PAGES["docs/guide/agent-programs.md"]
CLAUDE_CODE, CODEX = "2.1.358", "0.177.4"
OTHER_TOOLS = {
    "claude": [],
    "codex": ["functions__exec", "functions__wait", "functions__send_message_to_user_async"],
}
PRIVATE = "A private instruction of the user's"
# It keeps the namespace open, and hands out a socket that listens in there.
HOLDER = """
import socket, sys
with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(fileno=0) as parent:
    socket.send_fds(parent, [b"."], [listener.fileno()])
    parent.recv(1)
"""
MY_AGENT = """
import os, anthropic, longplay

client = anthropic.Anthropic()
with longplay.play() as game:
    tools = [{"name": tool.name, "input_schema": tool.parameters} for tool in game.tools]
    seen = game.briefing
    while not game.done:
        messages = [{"role": "user", "content": seen}]
        model = os.environ["LONGPLAY_AGENT_MODEL"]
        reply = client.messages.create(model=model, max_tokens=999, tools=tools, messages=messages)
        seen = game.call(reply.content[-1].name, reply.content[-1].input).text
"""


class Bench:
    """A command line and a model in one namespace. The model reads the briefing, and then asks `move`."""

    def __init__(self, cli, listener):
        self.cli, self.server, self._numbers = (
            cli,
            ModelServer(self._answer, listener=listener),
            itertools.count(1),
        )
        self.move = lambda number: ("interact", {"text": "srscan"})

    def _answer(self, received):
        if PROMPT in received.last_text:
            return Say("I will read the rules.", [("mcp__longplay__briefing", {})])
        if (move := self.move(next(self._numbers))) is None:
            return Say("That will do.")
        name = next(name for name in received.tools if name.rpartition("__")[2] == move[0])
        return Say("Playing.", [(name, move[1])], reasoning="Hmm.")

    def model_of(self, recipe):
        return tomllib.loads((self.cli.folder / f"{recipe}.toml").read_text())["model"]["agent_model"]

    def words(self, recipe, game="trek"):
        url = self.server.base_url(self.model_of(recipe).partition(":")[0])
        return "run", game, "--config", f"{recipe}.toml", "--base-url", url, "--run-id", "a"

    def billed(self, model):
        return sum(map(prices.lookup(ModelSettings(model)).cost, self.server.delivered))


@pytest.fixture(scope="module")
def programs():
    assert CLAUDE_CODE in PAGE and CODEX in PAGE
    return [
        node.npm_program("@anthropic-ai/claude-code", CLAUDE_CODE, "claude", "install.cjs").parent,
        node.npm_program("@openai/codex", CODEX, "codex").parent,
    ]


@pytest.fixture
def bench(tmp_path, programs):
    cli, user = Cli(tmp_path / "project"), tmp_path / "user"
    cli.env = node.bare_environment(user) | ModelServer.environment | {"LONGPLAY_HOME": str(cli.home)}
    cli.env["PATH"] = ":".join(map(str, [*programs, Path(PROGRAM).parent, cli.env["PATH"]]))
    write_files(PAGE, cli.folder)
    for path in (
        user / ".claude/CLAUDE.md",
        user / ".codex/AGENTS.md",
        *map(cli.folder.joinpath, ("CLAUDE.md", "AGENTS.md")),
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(PRIVATE)
    (user / ".codex/config.toml").write_text(f'developer_instructions = "{PRIVATE}"')
    (user / ".claude/settings.json").write_text('{"env": {"ANTHROPIC_API_KEY": "not-the-meters"}}')
    (cli.folder / ".git").mkdir()
    ours, theirs = socket.socketpair()
    holder = node.offline([sys.executable, "-c", HOLDER])
    with subprocess.Popen(holder, stdin=theirs) as namespace, ours, contextlib.closing(cli):
        theirs.close()
        made = Bench(cli, socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0]))
        cli.program = node.beside(namespace.pid, [PROGRAM])
        with made.server:
            yield made
    assert made.server.rejections == []


@BOTH
def test_it_plays_trek_through_the_meter_with_only_the_games_tools(bench, recipe):
    cli, server, model = bench.cli, bench.server, bench.model_of(recipe)

    card = cli.json(*bench.words(recipe), "--max-turns", 3, "--max-cost", 5)

    assert (card["ending"], card["valid"], card["turns"]) == ("turn_cap", True, 3)
    agent = card["agent"]
    assert (agent["confinement"], agent["joins"], agent["metered_models"]) == ("sandbox", 1, [model])
    assert agent["other_tools"] == OTHER_TOOLS[recipe]
    kinds = ("input", "cache_read", "cache_write", "output")
    assert card["tokens"] == {kind: sum(getattr(one, kind) for one in server.delivered) for kind in kinds}
    assert card["cost_usd"] == pytest.approx(bench.billed(model)) and card["tokens"]["cache_read"]
    assert "Short range sensor scan" in server.requests[2].last_text
    assert not any(PRIVATE.encode() in request.data for request in server.requests)
    assert json.loads(cli("context", "a", "--turn", 2).stdout) == server.requests[2].body
    assert cli.json("verify", "a")["ok"]


@pytest.mark.parametrize(
    ("model", "tool", "text"),
    [
        ("openai:gpt-6.2-sol", "exec", "text(6 * 7 + ' is the sum')"),
        ("openai:gpt-5.5", "apply_patch", "*** Begin Patch\n*** Add File: made.txt\n+42\n*** End Patch"),
    ],
)
def test_the_tools_that_codex_keeps_do_nothing(bench, model, tool, text):
    bench.move = lambda number: (tool, text) if number == 1 else ("interact", {"text": "srscan"})

    card = bench.cli.json(*bench.words("codex"), "--agent-model", model, "--max-turns", 1)

    result = bench.server.requests[2].last_text
    assert card["valid"] and any(name.endswith(tool) for name in card["agent"]["other_tools"])
    assert "42 is" not in result and ("disabled" in result or "rejected" in result), result
    assert not list(bench.cli.home.rglob("made.txt"))


def test_claude_code_plays_with_a_token_in_place_of_the_meter(bench):
    cli, recipe = bench.cli, bench.cli.folder / "claude.toml"
    text = recipe.read_text().replace("anthropic:", "").replace(" --bare", "")
    recipe.write_text(text.replace("agent:", "agent:CLAUDE_CODE_DISABLE_CLAUDE_MDS=1 "))
    cli.env["CLAUDE_CODE_OAUTH_TOKEN"] = cli.env.pop("ANTHROPIC_API_KEY")
    cli.env["ANTHROPIC_BASE_URL"] = bench.server.base_url("anthropic")

    card = cli.json("run", "trek", "--config", recipe, "--max-turns", 2)

    assert (card["valid"], card["cost_usd"], card["agent"]["other_tools"]) == (True, None, None)
    others = [name for name in bench.server.requests[-1].tools if not name.startswith("mcp__longplay__")]
    assert others == ["DeferredToolPlaceholder"]
    assert not any(PRIVATE.encode() in request.data for request in bench.server.requests)


@BOTH
def test_the_cap_stops_it_and_a_resume_goes_on(bench, recipe):
    cap = {"claude": 0.008, "codex": 0.028}[recipe]

    card = bench.cli.json(*bench.words(recipe), "--max-turns", 30, "--max-cost", cap, code=1)

    assert (card["ending"], card["valid"]) == ("cost_cap", False) and card["turns"] > 0
    billed, rates = bench.billed(bench.model_of(recipe)), prices.lookup(ModelSettings(bench.model_of(recipe)))
    assert billed - rates.cost(bench.server.delivered[-1]) < cap <= billed == pytest.approx(card["cost_usd"])
    card = bench.cli.json("resume", "a", "--max-cost", 5)
    assert (card["ending"], card["valid"], card["turns"]) == ("turn_cap", True, 30)


@BOTH
def test_it_is_started_again_after_an_early_quit_until_it_will_not_play(bench, recipe):
    bench.move = lambda number: ("interact", {"text": f"srscan {number}"}) if number in (1, 3) else None

    card = bench.cli.json(*bench.words(recipe), "--rule", "max_silent_replies=2")

    assert (card["ending"], card["valid"], card["turns"], card["agent"]["joins"]) == (
        "no_tool_calls",
        True,
        2,
        4,
    )
    assert "srscan 1" in bench.server.requests[4].last_text  # The second start's briefing.


@BOTH
@pytest.mark.parametrize("victim", ["program", "agent", "host"])
def test_a_kill_in_mid_call_repeats_no_input(bench, recipe, victim):
    cli, journal = bench.cli, bench.cli.folder / "journal"
    bench.move = lambda number: ("dig", {"mark": f"dig {number}", "hold": "hold" if number == 2 else ""})
    (cli.folder / "hold").touch()
    command = cli.start(*bench.words(recipe, TOY), "--game-option", "switches=.", "--max-turns", 4, "--json")
    wait_for(lambda: journal.exists() and "dig 2" in journal.read_text())
    family = role_process(command, "agent").children(recursive=True)
    shown = " ".join(word for process in family for word in process.cmdline())
    variables = family[-1].environ()
    assert not any(variables[name] in shown for name in ("LONGPLAY_AGENT_TOKEN", "OPENAI_API_KEY"))
    assert ModelServer.key not in str(variables)

    killed = (
        [one for one in family if recipe in one.name()]
        if victim == "program"
        else [role_process(command, victim)]
    )
    for process in killed:
        process.kill()
    wait_for(lambda: all(map(is_gone, killed if victim == "host" else family)))
    (cli.folder / "hold").unlink()

    card = cli.finish(command)
    assert (card["ending"], card["valid"], card["agent"]["joins"]) == (
        "turn_cap",
        True,
        1 if victim == "host" else 2,
    )
    assert journal.read_text().splitlines() == [f"dig {number}" for number in (1, 2, 3, 4)]
    assert cli.json("verify", "a")["ok"]


def test_a_series_sets_both_beside_a_script_and_the_built_in_loop(bench):
    cli, url = bench.cli, bench.server.base_url
    (cli.folder / "my_agent.py").write_text(MY_AGENT)
    own, claude, codex = ((cli.folder / f"{name}.toml").read_text() for name in ("agents", "claude", "codex"))
    shared = f'max_turns = 2\nprepare_tries = 0\nmax_cost = 5\nbase_url = "{url("anthropic")}"\n'
    recipes = f'{claude}{codex}base_url = "{url("openai")}"'.replace("[model]", "[[models]]")
    (cli.folder / "agents.toml").write_text(shared + own + recipes)

    summary = cli.json("series", "agents.toml")

    runs = [run for run in summary["runs"] if run["model"] != "baseline:idle"]
    assert summary["finished"] and [run["ending"] for run in runs] == ["turn_cap"] * 8
    assert all(run["counts"] and run["spent_usd"] > 0 for run in runs)
    assert summary["spent_usd"] == pytest.approx(
        sum(
            prices.lookup(
                ModelSettings(bench.model_of("claude" if asked.api == "messages" else "codex"))
            ).cost(usage)
            for asked, usage in zip(bench.server.requests, bench.server.delivered, strict=True)
        )
    )
    report = cli("report", "--series", "agents").stdout
    assert all(name in report for name in ("agent:claude-code with", "agent:codex with", "mine"))


@BOTH
def test_its_requests_become_one_row_of_a_dataset(bench, recipe):
    bench.cli(*bench.words(recipe), "--max-turns", 3)

    made = bench.cli.json("dataset", "a", "-o", "play.jsonl")

    assert (made["files"][0]["rows"], made["replies_left_out"]) == (1, {})
    row = json.loads((bench.cli.folder / "play.jsonl").read_text())
    assert [message["role"] for message in row["messages"][:4]] == ["system", "user", "assistant", "tool"]
    calls = [call for message in row["messages"] if message.get("weight") for call in message["tool_calls"]]
    names = [call["function"]["name"].removeprefix("mcp__longplay__") for call in calls]
    assert names == ["briefing", *["interact"] * 3]
    assert {call["function"]["name"] for call in calls} < {tool["function"]["name"] for tool in row["tools"]}
    assert str(bench.cli.home) not in json.dumps(row)
