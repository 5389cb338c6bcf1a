"""Outside agents, on Wine's Minesweeper. These run on Windows: see ../test_under_wine.py."""

import asyncio
import os
import shlex
import sys

from mcp import Client, StdioServerParameters

import longplay

FLAG = {"row": 2, "column": 3}
PROGRAM = f"""
import longplay

with longplay.play() as game:
    game.call("flag", {FLAG})
"""


def assert_flagged(run):
    card = longplay.score(run)
    assert (card.ending, card.valid, card.stats["flags"]) == ("turn_cap", True, 1), card


def test_a_python_agent_plays():
    with longplay.play("winemine", agent="mine", run_id="python", max_turns=1) as game:
        game.call("flag", FLAG)

    assert_flagged("python")
    assert list(game.scorecard.df()["run"]) == ["python"]


def test_an_agent_program_plays():
    command = shlex.join([sys.executable, "-c", PROGRAM])
    card = longplay.run("winemine", model=f"agent:{command}", agent="mine", run_id="program", max_turns=1)

    assert_flagged("program")
    assert card.agent.confinement == "none"


def test_an_mcp_client_plays():
    longplay_mcp = ["-c", "from longplay.ops.cli import main; main()", "mcp"]
    arguments = [*longplay_mcp, "winemine", "--agent", "mine", "--run-id", "mcp", "--max-turns", "1"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def play():
        async with Client(server) as client:
            return await client.call_tool("flag", FLAG)

    assert not asyncio.run(play()).is_error
    assert_flagged("mcp")
