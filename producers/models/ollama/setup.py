"""Fitting a model's settings to what its Ollama says of it, before play."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Collection
from urllib.parse import urlsplit

from msgspec.structs import replace

from longplay.producers.models.ollama import options
from longplay.producers.models.ollama.server import DEFAULT_URL, NEEDED, OllamaEndpoint
from longplay.producers.models.provider import ProviderError
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings, Prices, Rates

MODEL_FACING = False
_USUAL_PROMPT = 24_576  # With the default output limit, a window of 32,768, which most machines can load.
_SMALLEST_WINDOW = 4096
_ANSWER_SECONDS = 30
_LOAD_SECONDS = 900
_LESS_MEMORY = "If it lacks memory, give a smaller --context-tokens, or use a smaller model."
_FREE = Prices("local", (Rates(0, 0, 0, 0),))


async def fit(model: ModelSettings, context_tokens: int, stated: Collection[str]) -> ModelSettings:
    """The settings with the address, window, output limit, vision and price that this model has.

    `stated` names those of `vision`, `max_output_tokens` and `context_tokens` that the user set, which are
    kept or refused. It leaves the model loaded. Raises UsageError.
    """
    OllamaEndpoint(model).check()
    given_limit = options.given_output_limit(model)
    model = replace(
        model,
        base_url=model.base_url or _address_in_environment(),
        window=options.given_window(model),
        max_output_tokens=given_limit or model.max_output_tokens,
    )
    async with _asking(model) as server:
        abilities = await server.abilities()
        sees = "vision" in abilities.capabilities
        if model.vision and not sees and "vision" in stated:
            raise UsageError(
                f"{model.name} cannot see, and Ollama would drop every picture. "
                "Choose a model with vision, or play with --no-vision and no guide images."
            )
        window = await _window(server, context_tokens, "context_tokens" in stated)
    longest_reply = model.max_output_tokens
    if window and not (given_limit or "max_output_tokens" in stated):
        longest_reply = min(longest_reply, max(window // 4, window - context_tokens, 1))
    is_free = not (abilities.is_cloud or model.api_key_env)
    return replace(
        model,
        vision=model.vision and sees,
        window=window,
        max_output_tokens=longest_reply,
        prices=model.prices or (_FREE if is_free else None),
    )


async def window_for(model: ModelSettings, context_tokens: int, chosen: bool) -> int | None:
    """The window that `fit` would choose, for a run that has begun and whose other settings stand."""
    model = replace(model, window=options.given_window(model))
    async with _asking(model) as server:
        return await _window(server, context_tokens, chosen)


@contextlib.asynccontextmanager
async def _asking(model: ModelSettings) -> AsyncIterator[OllamaEndpoint]:
    """The server of a model that can call tools. Its failures become UsageErrors."""
    server = OllamaEndpoint(model)
    try:
        async with asyncio.timeout(_ANSWER_SECONDS) as deadline:
            abilities = await server.abilities()
            if "tools" not in abilities.capabilities:
                raise UsageError(
                    f"Ollama says that {model.name} cannot call tools, so it cannot play. "
                    "Choose a model for which `ollama show` lists tools."
                )
            deadline.reschedule(asyncio.get_running_loop().time() + _LOAD_SECONDS)
            yield server
    except ProviderError as error:
        raise UsageError(f"Cannot use {model.name}. {error}") from None
    except TimeoutError:
        message = f"Ollama did not get {model.name} ready in time. See its log, and `ollama ps`."
        raise UsageError(message) from None
    finally:
        await server.close()


async def _window(server: OllamaEndpoint, context_tokens: int, chosen: bool) -> int | None:
    """A window that loads: no larger than the model was trained for, nor than the run can use."""
    model, abilities = server.settings, await server.abilities()
    wanted = model.window or context_tokens + model.longest_reply
    tokens = min(wanted, abilities.trained_window or wanted)
    if abilities.is_cloud:
        return tokens if model.window or abilities.trained_window else None
    may_choose = not (chosen or model.window)
    usual = _USUAL_PROMPT + model.longest_reply
    if may_choose and tokens > usual:
        tokens = min(tokens, max(usual, await _own_window(server) or 0))
    while failure := await _load(server, tokens):
        if not may_choose or tokens <= _SMALLEST_WINDOW:
            remedy = "" if "--context-tokens" in str(failure) else f" {_LESS_MEMORY}"
            raise UsageError(
                f"Ollama cannot load {model.name} with a window of {tokens} tokens. {failure}{remedy}"
            )
        tokens = max(tokens // 2, _SMALLEST_WINDOW)
    return min(tokens, await server.loaded_window() or tokens)


async def _own_window(server: OllamaEndpoint) -> int | None:
    """The window that Ollama's own settings give the model. Only a load reveals it."""
    try:
        await server.load(None)
    except ProviderError:
        return None  # It may be too large. Any other cause comes again at the next load.
    return await server.loaded_window()


async def _load(server: OllamaEndpoint, tokens: int) -> ProviderError | None:
    """Loads the model. Returns the failure if it is a 500, as a lack of memory is, in its many wordings."""
    try:
        missing = await server.load(tokens)
    except ProviderError as error:
        if str(error).startswith("HTTP 500"):
            return error
        raise
    if dropped := [part for words, part in NEEDED.items() if words in missing]:
        raise UsageError(
            f"The template of {server.settings.name} leaves out {' and '.join(dropped)}, so the model could "
            "not play. Choose another model, or mend the TEMPLATE in its Modelfile."
        )
    return None


def _address_in_environment() -> str | None:
    """Where the `ollama` command looks for its server, if that is not the usual place."""
    if not (given := os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")):
        return None
    url, usual_port = (given, None) if "://" in given else (f"http://{given}", 11434)
    try:
        parts = urlsplit(url)
        port = parts.port or usual_port
    except ValueError:
        raise UsageError("OLLAMA_HOST is not an address. Set it to HOST:PORT, or give --base-url.") from None
    host = parts.hostname or "127.0.0.1"
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # There the server listens on every address.
    place = f"[{host}]" if ":" in host else host
    if port:
        place += f":{port}"
    address = f"{parts.scheme}://{place}{parts.path.rstrip('/')}"
    return None if address == DEFAULT_URL else address
