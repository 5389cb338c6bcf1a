"""Whole runs through the command line, with a real model under llama.cpp and the real games."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.llama import MODEL, llama_server

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(3600)]

# So small a model calls tools only when the server makes it, and never says that it is ready.
CONFIG = """
[model]
temperature = 0.3
max_output_tokens = 96
extra_body = { tool_choice = "required" }

[rules]
prepare_tries = 0
request_timeout = 900
bad_reply_retries = 5
"""


@pytest.fixture
def longplay(tmp_path):
    def run(*arguments):
        command = [Path(sys.executable).with_name("longplay"), *map(str, arguments), "--json"]
        environment = os.environ | {"LONGPLAY_HOME": str(tmp_path / "home")}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    return run


def play(longplay, folder, game, turns, context_tokens, examples):
    (config := folder / "local.toml").write_text(CONFIG)
    with llama_server(context_tokens, examples) as address:
        card = longplay(
            *("run", game, "--model", f"chat:{MODEL}", "--base-url", f"{address}/v1", "--no-vision"),
            *("--max-turns", turns, "--context-tokens", context_tokens, "--seed", 1, "--config", config),
        )
    longplay("verify", card["run"])
    assert (card["ending"], card["turns"], card["valid"]) == ("turn_cap", turns, True), card
    assert card["tool_calls"] >= turns
    assert min(card["tokens"][kind] for kind in ("input", "cache_read", "output")) > 0
    assert card["cost_usd"] is None
    return card


def test_it_plays_trek_for_thirty_turns_within_its_context(longplay, tmp_path):
    examples = [{"text": command} for command in ("lrscan", "status", "srscan")]
    play(longplay, tmp_path, "trek", turns=30, context_tokens=4096, examples=examples)

    counts = longplay("sql", "select kind, count(*) as n from events group by kind")
    kinds = {row["kind"]: row["n"] for row in counts}
    assert kinds["context.evicted"] > 0
    assert "model.failed" not in kinds


def test_it_plays_a_few_turns_of_openttd(longplay, tmp_path):
    card = play(longplay, tmp_path, "openttd", turns=3, context_tokens=16000, examples=[{}] * 3)

    assert card["score"] is not None
