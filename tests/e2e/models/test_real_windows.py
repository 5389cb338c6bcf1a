"""Real servers whose window is smaller than the run was told: one refuses a long prompt, one cuts it."""

import json

import pytest

from support.llama import MODEL, llama_server
from support.llama_ollama import real_ollama

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(3600)]

WINDOW = 4096
FLAGS = ("--no-vision", "--max-output-tokens", 96, "--request-timeout", 1800, "--max-turns", 16, "--seed", 1)
RULES = ("--rule", "bad_reply_retries=5", "--rule", "retry_delays=[0]")


def play(cli, *model):
    card = cli.json("run", "trek", "--run-id", "r", *model, *FLAGS, *RULES)
    assert (card["ending"], card["valid"]) == ("turn_cap", True), card
    assert WINDOW / 2 < card["context_limit"] <= WINDOW
    assert cli.json("verify", "r")["ok"]
    return [event["data"] for event in cli.events("r") if event["kind"] == "model.failed"]


def test_the_window_of_llama_cpp_is_found(cli):
    (config := cli.folder / "local.toml").write_text('extra_body = { tool_choice = "required" }')
    with llama_server(WINDOW, [{"text": "srscan"}] * 3) as address:
        failures = play(cli, "--model", f"chat:{MODEL}", "--base-url", f"{address}/v1", "--config", config)

    assert {failure["error"] for failure in failures} == {"overflow"}


def test_a_prompt_that_ollamas_compatible_api_cuts_in_silence_is_never_played(cli):
    with real_ollama(OLLAMA_CONTEXT_LENGTH=str(WINDOW)) as ollama:
        ollama.create("scanner", example=("interact", {"text": "srscan"}))
        failures = play(cli, "--model", "chat:scanner", "--base-url", f"{ollama.address}/v1")
        bodies = [json.loads(cli("context", "r", "--turn", turn).stdout) for turn in range(1, 17)]
        preview = {"_debug_render_only": True, "stream": False, "stream_options": None}
        prompts = [ollama.call("/v1/chat/completions", body | preview)["_debug_info"] for body in bodies]

    assert [failure["error"] for failure in failures] == ["truncated"]
    assert all("You command the starship" in prompt["rendered_template"] for prompt in prompts)
