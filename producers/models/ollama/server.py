"""What an Ollama server says of itself and of a model. None of these requests is charged for."""

import re
from dataclasses import dataclass

from msgspec.structs import replace

from longplay.producers.models import failures
from longplay.producers.models.api.endpoint import Endpoint
from longplay.producers.models.lenient_json import dig, list_at, loads, token_count
from longplay.producers.models.ollama import messages, options
from longplay.producers.models.provider import Body, ProviderError
from longplay.schemas.model import Call, ModelSettings
from longplay.schemas.request import WIRE, AssistantMessage, OfferedTool, Request, ResultMessage, UserMessage

MODEL_FACING = False
DEFAULT_URL = "http://127.0.0.1:11434"
CHAT_PATH = "/api/chat"
_OLDEST = (0, 12, 6)  # The first that obeys `truncate` and `shift`.
# A conversation that Ollama writes without answering it, which shows what a model's template drops.
_SAMPLE = Request(
    system="sample-system",
    tools=(
        OfferedTool("note", "sample-tool", {"type": "object", "properties": {"text": {"type": "string"}}}),
    ),
    messages=(
        UserMessage("sample-opening"),
        AssistantMessage("sample-text", (Call("call00001", "note", '{"text": "sample-call"}'),)),
        ResultMessage("call00001", "note", "sample-result"),
        UserMessage("sample-question"),
    ),
    session="",
    wire=WIRE,
)
REPLY_WORDS = {"sample-text", "sample-call"}
NEEDED = {  # The words of each part that play needs.
    "sample-system": "the system prompt",
    "sample-tool": "the tools",
    "sample-opening": "earlier messages",
    "sample-result": "the results of tools",
    "sample-question": "the newest message",
}


@dataclass(frozen=True)
class Abilities:
    """What Ollama says of a model."""

    capabilities: frozenset[str]  # Such as `tools`, `vision` and `thinking`.
    trained_window: int | None
    is_cloud: bool  # It runs on another's machines, which set its window and may charge for it.


class OllamaEndpoint(Endpoint):
    """The server of one model. Each method that asks it raises ProviderError."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings, CHAT_PATH, DEFAULT_URL, settings.api_key_env or None)
        self._abilities: Abilities | None = None

    def check(self) -> None:
        super().check()
        options.check(self.settings)

    def base_url(self) -> str:
        return super().base_url().removesuffix("/v1")

    async def abilities(self) -> Abilities:
        """The model's abilities, asked once. A server too old to keep a prompt whole is a `fatal` failure."""
        if self._abilities is None:
            await self._check_version()
            shown = await self._call("/api/show", {"model": self.settings.model})
            architecture = dig(shown, "model_info", "general.architecture")
            self._abilities = Abilities(
                frozenset(map(str, list_at(shown, "capabilities"))),
                token_count(dig(shown, "model_info", f"{architecture}.context_length")),
                bool(shown.get("remote_host")) or self._is_named_as_cloud(),
            )
        return self._abilities

    async def load(self, window: int | None) -> set[str]:
        """Loads the model, and returns the sample's words that its template drops, if the server shows that.

        A `window` of None leaves it to Ollama.
        """
        body = messages.write(replace(self.settings, window=window), _SAMPLE, {})
        body |= {"stream": False, "_debug_render_only": True}
        body["options"]["num_predict"] = 1  # In case the server knows no such field, and answers.
        prompt = dig(await self._call(CHAT_PATH, body), "_debug_info", "rendered_template")
        if not isinstance(prompt, str):
            return set()
        return {words for words in (*NEEDED, *REPLY_WORDS) if words not in prompt}

    async def loaded_window(self) -> int | None:
        """The window that the model has in Ollama's memory now."""
        for model in list_at(await self._call("/api/ps"), "models"):
            if _short_name(str(dig(model, "name"))) == _short_name(self.settings.model):
                return token_count(dig(model, "context_length"))
        return None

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
        named = re.search(r":(.*-)?cloud$", self.settings.model, re.IGNORECASE)
        return bool(named or re.match(r"https?://(\w+\.)?ollama\.com\b", self.base_url()))

    async def _call(self, path: str, body: Body | None = None) -> Body:
        """The answer to a GET, or to a POST of `body`."""
        connection, model = await self.connection(), self.settings.model
        try:
            http = await connection.fetch(path, body)
        except ProviderError as error:
            message = str(error) if error.reached else f"{error}. Start `ollama serve`, or give --base-url."
            raise ProviderError("transient", message, free=True, reached=error.reached) from error
        answer = loads(http.content, otherwise=http.text)
        if http.is_success and isinstance(answer, dict):
            return answer
        if http.status_code == 404 and path == "/api/show":
            message = f"Ollama has no model {model}. Run `ollama pull {model}`."
            raise ProviderError("rejected", message, free=True)
        if http.is_success or (http.status_code == 404 and body is None):
            message = f"{self.base_url()} is not Ollama: it has no {path}. For other servers, use chat:NAME."
            raise ProviderError("rejected", message, free=True)
        failure = self.failure(http, answer)
        failure.free, failure.may_be_size = True, False
        raise failure


def _short_name(model: str) -> str:
    """A model's name as /api/ps writes it, less the usual tag."""
    name = model.lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    return name.removesuffix(":local").removesuffix(":latest")
