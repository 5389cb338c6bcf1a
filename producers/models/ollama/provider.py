"""An Ollama model: its replies, and what its server says of it."""

import json
import re
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from longplay.producers.models import failures, wire
from longplay.producers.models.api.provider import ApiProvider, Service
from longplay.producers.models.chat import provider as chat
from longplay.producers.models.ollama import dialect, options, template
from longplay.producers.models.provider import Body, Heartbeat, Images, ProviderError
from longplay.schemas.model import ModelSettings, Reply
from longplay.schemas.request import Request

SERVICE = Service(dialect, "openai", "http://127.0.0.1:11434")
_WIRE_1 = Service(chat, "openai")
_OLDEST = (0, 12, 6)  # The first that obeys `truncate` and `shift`.


@dataclass(frozen=True)
class Abilities:
    """What Ollama says of a model."""

    capabilities: frozenset[str]  # Such as `tools`, `vision` and `thinking`.
    trained_window: int | None
    is_cloud: bool  # It runs on another's machines, which set its window and may charge for it.


class OllamaProvider(ApiProvider):
    """Each method that asks the server raises ProviderError."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings, SERVICE)
        self._abilities: Abilities | None = None
        self._text_apart: bool | None = None

    def check(self) -> None:
        super().check()
        options.check(self._settings)

    def render(self, request: Request, images: Images) -> Body:
        if request.wire == 1:
            return ApiProvider(self._settings, _WIRE_1).render(request, images)
        return dialect.render(self._settings, request, images)

    async def send(self, body: Body, session: str, heartbeat: Heartbeat) -> Reply:
        await self.warm_up()
        abilities = await self.abilities()
        if "vision" not in abilities.capabilities and any("images" in one for one in body["messages"]):
            message = (
                f"{self._settings.name} cannot see, and Ollama would drop the pictures. Use --no-vision."
            )
            raise ProviderError("fatal", message, free=True)
        if self._text_apart is None:
            self._text_apart = not abilities.is_cloud and template.hides_text_or_calls(await self.load())
        answer, reply = await self._post(body, session, heartbeat)
        if self._text_apart and reply.status == "ok":
            return dialect.read(self._settings, answer, body, text_apart=True)
        return reply

    async def abilities(self) -> Abilities:
        """Asked once. A server too old to keep a prompt whole is a `fatal` failure."""
        if self._abilities is None:
            await self._check_version()
            shown = await self._call("/api/show", {"model": self._settings.model})
            architecture = wire.dig(shown, "model_info", "general.architecture")
            listed = shown.get("capabilities")
            self._abilities = Abilities(
                frozenset(map(str, listed if isinstance(listed, list) else ())),
                _tokens(wire.dig(shown, "model_info", f"{architecture}.context_length")),
                bool(shown.get("remote_host")) or self._is_named_as_cloud(),
            )
        return self._abilities

    async def load(self) -> str | None:
        """Loads the model with these settings. Gives the sample conversation as its template writes it."""
        body: Body = dialect.render(self._settings, template.SAMPLE, {}) | {
            "stream": False,
            "_debug_render_only": True,
        }
        body["options"]["num_predict"] = 1  # In case the server knows no such field, and answers.
        prompt = wire.dig(await self._call(dialect.PATH, body), "_debug_info", "rendered_template")
        return prompt if isinstance(prompt, str) else None

    async def loaded_window(self) -> int | None:
        """The window that the model has in Ollama's memory now."""
        models, name = (await self._call("/api/ps")).get("models"), _short_name(self._settings.model)
        for model in models if isinstance(models, list) else ():
            if _short_name(str(wire.dig(model, "name"))) == name:
                return _tokens(wire.dig(model, "context_length"))
        return None

    def set_window(self, tokens: int | None) -> None:
        """Sets the window that later requests ask for. None leaves it to Ollama."""
        self._settings = replace(self._settings, window=tokens)

    async def _check_version(self) -> None:
        version = str((await self._call("/api/version")).get("version"))
        numbers = tuple(map(int, re.findall(r"\d{1,9}", version)[:3]))
        if any(numbers) and numbers < _OLDEST:  # A build from source says 0.0.0.
            message = (
                f"Ollama {failures.redact(version, [])} cuts long prompts without saying so. "
                f"Upgrade it to {'.'.join(map(str, _OLDEST))} or later."
            )
            raise ProviderError("fatal", message, free=True)

    def _is_named_as_cloud(self) -> bool:
        named = re.search(r":(.*-)?cloud$", self._settings.model, re.IGNORECASE)
        return bool(named or re.match(r"https?://(\w+\.)?ollama\.com\b", self._base_url()))

    async def _call(self, path: str, body: Body | None = None) -> Body:
        """A GET, or a POST of `body`. No such call is charged for."""
        await self.warm_up()
        assert self._connection
        try:
            if body is None:
                response = await self._connection.get(path)
            else:
                response = await self._connection.post(path, json.dumps(body).encode(), {})
        except ProviderError as error:
            message = str(error) if error.reached else f"{error}. Start `ollama serve`, or give --base-url."
            raise ProviderError("transient", message, free=True, reached=error.reached) from error
        try:
            answer = wire.loads(response.content)
        except ValueError:
            answer = response.text
        if response.is_success and isinstance(answer, dict):
            return answer
        if response.status_code == 404 and path == "/api/show":
            model = self._settings.model
            raise ProviderError(
                "rejected", f"Ollama has no model {model}. Run `ollama pull {model}`.", free=True
            )
        if response.is_success or (response.status_code == 404 and body is None):
            message = f"{self._base_url()} is not Ollama: it has no {path}. For other servers, use chat:NAME."
            raise ProviderError("rejected", message, free=True)
        remedy = (
            f"Check {self._key_variable}."
            if self._key_variable
            else "Name the key's variable in api_key_env."
        )
        failure = failures.from_response(
            response.status_code, response.headers, answer, self._connection.key, remedy
        )
        failure.free, failure.may_be_size = True, False
        raise failure

    def _base_url(self) -> str:
        return super()._base_url().removesuffix("/v1")


def _tokens(value: Any) -> int | None:
    return value if type(value) is int and 0 < value <= 10**12 else None


def _short_name(model: str) -> str:
    """As /api/ps writes it, less the usual tag."""
    name = model.lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    return name.removesuffix(":local").removesuffix(":latest")
