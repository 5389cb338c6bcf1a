"""`longplay mcp` as a client starts it, and as a person does."""

import asyncio
import json
import re
import signal

import httpx2
import openai
import pytest
from mcp import Client, StdioServerParameters

from stand_ins.model_server import ModelServer, Say
from support.cli import PROGRAM, TOY, wait_for
from support.mcp_clients import MODERN, TOKEN, BareStdio, ToyRun, address_of, http_client, text_of

SLOW_AND_NOISY_GAME = """
import os, runpy, subprocess, time

while not os.path.exists("may-load"):
    time.sleep(0.01)
print("Noise from the game's file.", flush=True)
subprocess.run(["echo", "Noise from a child."])
GAME = runpy.run_path({toy!r})["GAME"]
"""


def test_over_stdio_the_same_command_goes_on_after_a_hang_up(cli):
    toy = ToyRun(cli, "--max-turns", 4)
    toy.words[0] = cli.folder / "noisy.py"
    toy.words[0].write_text(SLOW_AND_NOISY_GAME.format(toy=TOY))

    first = BareStdio(cli, *toy.words)
    assert "`briefing`" in first.hello["instructions"]
    (cli.folder / "may-load").touch()
    together = [first.begin("dig", mark=mark) for mark in "abc"]
    run = first.answer(together[-1])["_meta"]["longplay/run"]
    first.process.kill()  # As clients do, and this one starts it again at once.
    second = BareStdio(cli, *toy.words)
    ending = text_of(second.call("dig", mark="d"))
    late = text_of(second.call("briefing"))
    first.hang_up()

    assert second.hang_up() == 0 and toy.journal == [*"abcd"]
    assert "The run has ended: turn_cap. Score: 40." in ending
    assert late.startswith(f"Run {run}") and "Score: 40." in late
    assert "Noise from a child." in second.err.read_text()
    card = cli.json("score", run)
    assert (card["valid"], card["resumes"], card["rollbacks"], card["agent"]["via"]) == (
        True,
        1,
        0,
        ["stdio"],
    )


def test_over_http_ctrl_c_stops_the_run_in_order(cli):
    server = cli.start("mcp", *ToyRun(cli).words, "--port", 0, "--run-id", "web", "--json")
    url, token = address_of(server)

    async def play():
        async with http_client(url, token=token) as client:
            await client.call_tool("briefing")
            return await client.call_tool("dig")

    assert text_of(asyncio.run(play())).startswith("Dug 10")
    server.send_signal(signal.SIGINT)

    card = cli.finish(server, code=1)
    assert (card["outcome"], card["score"], card["agent"]["via"]) == ("stopped", 10, ["http"])
    assert token == (cli.home / "broker" / "agent.token").read_text().strip()
    assert "--run-id web" in server.err.read_text()


@pytest.mark.heavy
@pytest.mark.parametrize(
    "words, problem",
    [
        (["trec"], "trec"),
        (["trek", "--model", "openai:gpt-5"], "add --port N"),
        (["trek", "--fork", "other"], "needs both --fork RUN and --turn N"),
        (["trek", "--rule", "interview=true"], "cannot question an outside agent"),
        (["trek", "--run-id", "../x"], "not a valid run id"),
    ],
)
def test_a_mistake_in_the_set_up_is_one_line_for_the_user_and_for_the_client(cli, words, problem):
    client = BareStdio(cli, *words, "--agent", "tester")

    assert problem in client.answer(client.send("tools/list", {}))["message"]
    assert client.process.wait(60) == client.hang_up() == 2
    [line] = client.err.read_text().splitlines()
    assert problem in line
    assert problem in cli("mcp", *words, "--agent", "tester", code=2, input="").stderr


@pytest.mark.heavy
def test_a_probe_starts_no_run_and_a_complete_run_is_followed_by_a_new_one(cli):
    toy = ToyRun(cli, "--max-turns", 1)
    assert BareStdio(cli, *toy.words).hang_up() == 0 and cli.json("runs") == []

    runs = []
    for _ in range(2):
        client = BareStdio(cli, *toy.words)
        runs.append(client.call("dig")["_meta"]["longplay/run"])
        assert client.hang_up() == 0
    assert runs == [f"{runs[0][:-2]}-{number}" for number in (1, 2)]

    again = BareStdio(cli, *toy.words, "--run-id", runs[0])
    assert "has ended: turn_cap, with the score 10" in text_of(again.call("dig"))
    assert again.hang_up() == 2


@pytest.mark.heavy
def test_a_fork_hands_its_agent_the_story_so_far(cli):
    cli("run", TOY, "--model", "baseline:script", "--run-id", "parent", "--rule", "checkpoint_seconds=0.001")
    client = BareStdio(cli, TOY, "--agent", "tester", "--fork", "parent", "--turn", 3)

    story = client.call("briefing")

    assert "dig 2" in text_of(story) and "dig 3" not in text_of(story)
    assert client.hang_up() == 1
    assert cli.json("score", story["_meta"]["longplay/run"])["parent"]["run"] == "parent"


@pytest.mark.heavy
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_sdks_client_wins_trek(cli, transport):
    rules = ["trek", "--scenario", "novice", "--seed", "3"]
    baseline = cli.json("run", *rules, "--model", "baseline:script", "--run-id", "script")
    replies = [event["data"]["reply"] for event in cli.events("script", "--kind", "model.replied")]
    words = ["mcp", *rules, "--agent", "copier", "--run-id", "copy", "--json"]
    if transport == "http":
        url, token = address_of(server := cli.start(*words, "--port", 0))
        connection = http_client(url, "legacy", token)
    else:
        connection = Client(StdioServerParameters(command=PROGRAM, args=words, env=cli.env), mode=MODERN)

    async def play():
        async with connection as client:
            for reply in replies:
                calls = [{"tool": c["name"], "arguments": json.loads(c["arguments"])} for c in reply["calls"]]
                result = await client.call_tool("batch", {"calls": calls, "reason": reply["text"]})
        return result

    async def ask_again():
        async with http_client(url, token=token) as client:
            return await client.call_tool("observe")

    assert "The run has ended" in asyncio.run(play()).content[-1].text
    if transport == "http":
        assert "The run has ended" in text_of(asyncio.run(ask_again()))
        assert cli.finish(server)["run"] == "copy"
    card = cli.json("score", "copy")
    assert (card["won"], card["valid"], card["score"]) == (True, True, baseline["score"])
    cli("verify", "copy")


@pytest.mark.heavy
def test_the_printed_variables_lead_to_the_meter_whose_key_does_not_open_the_game(cli):
    cli.env["LONGPLAY_AGENT_TOKEN"] = TOKEN
    with ModelServer([Say("Dig.")]) as provider:
        model = ["--model", "chat:stand-in", "--base-url", provider.base_url("chat"), "--price", "1,1"]
        server = cli.start("mcp", *ToyRun(cli).words, *model, "--max-turns", 1, "--port", 0, "--json")
        url, printed_token = address_of(server)
        wait_for(lambda: "LONGPLAY_AGENT_MODEL" in server.err.read_text())
        variables = dict(re.findall(r"export (\w+)=(\S+)", server.err.read_text()))
        meter = {"base_url": variables["OPENAI_BASE_URL"], "api_key": variables["OPENAI_API_KEY"]}
        with openai.OpenAI(**meter) as api:
            reply = api.chat.completions.create(
                model="stand-in", messages=[{"role": "user", "content": "Go."}]
            )
        assert httpx2.post(url, params={"token": meter["api_key"]}, trust_env=False).status_code == 401

        async def play():
            async with http_client(url) as client:
                await client.call_tool("dig", {"reason": reply.choices[0].message.content})

        asyncio.run(play())
        card = cli.finish(server)

    assert (card["valid"], card["requests"]) == (True, 1) and card["cost_usd"] > 0
    assert printed_token == "$LONGPLAY_AGENT_TOKEN" and TOKEN not in server.err.read_text()
