"""What the commands print of a run that an unmetered agent program played."""

import shlex
import sys

from support.cli import TOY

AGENT = r"""
import longplay
with longplay.play() as game:
    game.note("A [red]note\x1b[2J.")
    game.call("dig", reason="For\ngold.")
"""


def test_the_terminal_has_an_agents_words_and_nothing_that_was_not_seen(cli):
    (script := cli.folder / "agent.py").write_text(AGENT)
    command = f"agent:{shlex.join([sys.executable, str(script)])}"
    played = cli("run", TOY, "--model", command, "--max-turns", 2, "--run-id", "a")
    lines = played.stderr.splitlines()
    assert lines.count("  Note: A [red]note?[2J.") == lines.count("  For gold.") == 2
    assert "The agent was started again" in played.stderr and "longplay context" not in played.stderr
    assert "with 1 restart" in played.stdout and str(cli.folder) not in played.stdout
    assert cli("runs").stdout.rstrip().endswith("unknown")
    assert "kept its own context" in cli("replay", "a", "--projection", "context", code=2).stderr
