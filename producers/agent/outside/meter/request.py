"""An agent's request, read and made ready to be logged and forwarded."""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from longplay.producers.agent.outside.meter import apis, bodies, pricing, tools
from longplay.producers.agent.outside.meter.apis import RefusedError
from longplay.producers.agent.outside.meter.parts import CutBody
from longplay.producers.models.api.provider import ApiProvider
from longplay.producers.models.chat.provider import ChatProvider
from longplay.producers.models.lenient_json import dig
from longplay.producers.models.provider import Body
from longplay.projections.tokens import Estimator
from longplay.schemas.events import Attachment, RunStarted

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Incoming:
    """An HTTP request that has come to the meter. The names of its headers are in lower case."""

    route: apis.Route
    query: list[tuple[str, str]]
    headers: Mapping[str, str]
    content: bytes | None  # None for a GET.

    def body(self) -> Body:
        return bodies.read(self.content or b"", self.headers.get("content-encoding", ""))


class BilledRequest:
    """A request for a reply. Making one takes time in step with its size, and raises RefusedError.

    With `may_ask_usage`, a Chat stream is asked for its usage, which it does not otherwise report.
    """

    def __init__(
        self, incoming: Incoming, provider: ApiProvider, run: RunStarted, may_ask_usage: bool
    ) -> None:
        assert incoming.route.api
        self.api, self.path = incoming.route.api, f"/v1{incoming.route.path}"
        self.body = body = incoming.body()
        self.reader = _reader(self.api, provider, body)
        self.model = self.reader.settings.name
        if body.get("background"):
            raise RefusedError(
                "Longplay's meter would not see a background response's bill. Remove `background`."
            )
        self.streams = bool(body.get("stream"))
        self.hides_usage = may_ask_usage and self._lacks_usage()
        if self.hides_usage:
            body["stream_options"] = (body.get("stream_options") or {}) | {"include_usage": True}
        self.cut = CutBody(body)
        self.other_tools = tools.other_tools(body, [tool.name for tool in run.tools])
        self.tariff = pricing.Tariff(provider.settings, self.reader, body)
        rules = run.rules.context
        self.tokens = self._estimate(
            Estimator(self.reader.settings, rules.bytes_per_token, rules.picture_tokens)
        )
        self.most_usd = self.tariff.worst_case(self.tokens)

    def _lacks_usage(self) -> bool:
        if not (self.streams and isinstance(self.reader, ChatProvider)) or self.reader.is_mistrals_api():
            return False
        is_well_formed = isinstance(self.body.get("stream_options"), dict | None)
        return is_well_formed and not dig(self.body, "stream_options", "include_usage")

    def _estimate(self, estimator: Estimator) -> int:
        tokens = estimator.text("".join(part for part in self.cut.parts if isinstance(part, str)))
        for file in (part for part in self.cut.parts if isinstance(part, Attachment)):
            if file.picture:
                tokens += estimator.picture(file.picture.width, file.picture.height)
            else:
                tokens += int(file.blob.size / estimator.bytes_per_token)
        return tokens


def _reader(api: apis.Api, provider: ApiProvider, body: Body) -> ApiProvider:
    """What reads this API's responses from the run's provider, under the name of the request's model."""
    model = body.get("model")
    if (
        not (isinstance(model, str) and 0 < len(model) <= _LONGEST_NAME and model.isprintable())
        or " " in model
    ):
        raise RefusedError(
            f"The request needs a `model`: a name of up to {_LONGEST_NAME} characters, no spaces."
        )
    name = f"{provider.settings.provider}:{model}"
    reader = api(replace(provider.settings, name=name, max_output_tokens=pricing.longest_reply(body)))
    reader.endpoint = provider.endpoint
    return reader
