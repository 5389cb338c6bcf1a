"""What is asked of Ollama before play, against the stand-in."""

import asyncio
import socket
from pathlib import Path

import pytest

from longplay.ops.config import settings
from longplay.ops.run import model_limits
from longplay.producers.models import registry
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings
from stand_ins.model_server import ModelServer
from stand_ins.ollama_server import OllamaServer


def fit(address, **flags):
    chosen = settings.from_table({}, {"model": "ollama:m", "base_url": address} | flags, "Settings", Path())
    return asyncio.run(model_limits.fit(chosen, flags.get("context_tokens", 120_000)))


@pytest.mark.parametrize(
    ("server", "flags", "window", "longest_reply"),
    [
        ({}, {}, 32_768, 8192),
        ({"own_window": 65_536}, {}, 65_536, 8192),
        ({"own_window": 262_144, "trained": 262_144}, {}, 128_192, 8192),
        ({"trained": 8192}, {}, 8192, 2048),
        ({"trained": 8192}, {"max_output_tokens": 3000}, 8192, 3000),
        ({"own_window": 65_536, "loadable": 20_000}, {}, 16_384, 4096),
        ({}, {"context_tokens": 16_000}, 24_192, 8192),
        ({}, {"context_tokens": 100_000}, 108_192, 8192),
        ({}, {"max_output_tokens": 32_768}, 57_344, 32_768),
        ({}, {"window": 12_000}, 12_000, 3000),
        ({}, {"extra_body": {"options": {"num_ctx": 12_000, "num_predict": 5000}}}, 12_000, 5000),
    ],
)
def test_the_window_fits_the_model_the_machine_and_the_run(server, flags, window, longest_reply):
    with OllamaServer(**server) as ollama:
        model = fit(ollama.address, **flags).model

    assert (model.window, model.longest_reply, ollama.loads[-1]) == (window, longest_reply, window)
    assert ollama.requests == []


def test_only_a_model_that_sees_plays_with_vision():
    with OllamaServer() as text, OllamaServer(capabilities=("tools", "vision")) as sighted:
        both = fit(sighted.address, fallback={"name": "ollama:m", "base_url": text.address})
        told_not_to = fit(sighted.address, vision=False)

    assert (both.model.vision, both.fallback.vision, told_not_to.model.vision) == (True, False, False)
    assert both.fallback.window == 32_768


def test_only_a_local_model_is_known_to_be_free():
    with OllamaServer() as local, OllamaServer(remote=True) as cloud:
        assert fit(local.address).model.is_free
        assert fit(cloud.address).model.prices is None

    assert cloud.loads == []


@pytest.mark.parametrize(
    ("server", "flags", "fix"),
    [
        ({}, {"vision": True}, "--no-vision"),
        ({}, {"guide_images": ["map.png"]}, "no guide images"),
        ({}, {"model": "ollama:other"}, "`ollama pull other`"),
        ({}, {"reasoning_effort": "low"}, "does not support thinking"),
        ({"capabilities": ("completion",)}, {}, "cannot call tools"),
        ({"hides": ("tool",)}, {}, "leaves out the results of tools"),
        ({"version": "0.11.10"}, {}, "Upgrade it to 0.12.6"),
        ({"loadable": 1000}, {}, "smaller model"),
        ({"loadable": 20_000}, {"context_tokens": 50_000}, "smaller --context-tokens"),
    ],
)
def test_a_model_that_cannot_play_is_refused_with_the_fix(server, flags, fix):
    with OllamaServer(**server) as ollama, pytest.raises(UsageError, match=fix):
        fit(ollama.address, **flags)


def test_an_address_with_no_ollama_is_refused_with_the_fix():
    with socket.socket() as closed, pytest.raises(UsageError, match="ollama serve"):
        closed.bind(("127.0.0.1", 0))
        fit(f"http://127.0.0.1:{closed.getsockname()[1]}")
    with ModelServer([]) as other, pytest.raises(UsageError, match="chat:NAME"):
        fit(other.base_url("chat"))


@pytest.mark.parametrize("form", ["127.0.0.1:{}", "0.0.0.0:{}", ":{}", "http://127.0.0.1:{}/"])
def test_the_address_is_where_the_ollama_command_looks(monkeypatch, form):
    with OllamaServer() as ollama:
        monkeypatch.setenv("OLLAMA_HOST", form.format(ollama.address.rpartition(":")[2]))

        assert fit(None).model.base_url == ollama.address


def test_a_run_that_has_begun_gets_a_window_for_its_own_output_limit():
    with OllamaServer() as ollama:
        model = ModelSettings("ollama:m", f"{ollama.address}/v1", max_output_tokens=1000)

        assert asyncio.run(registry.window_for(model, 16_000, chosen=True)) == 17_000
    assert asyncio.run(registry.window_for(ModelSettings("chat:m"), 16_000, chosen=True)) is None
