"""The Chat Completions provider: its requests, and how the replies of many servers are read."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from longplay.producers.models import claude, history, parts
from longplay.producers.models.api.provider import ApiProvider
from longplay.producers.models.chat import messages, reasoning
from longplay.producers.models.chat.stream import ChatAssembler
from longplay.producers.models.lenient_json import dig, list_at, present
from longplay.producers.models.parts import Part, ShapeError, Stop, Text
from longplay.producers.models.provider import Body, Images
from longplay.schemas.model import Usage
from longplay.schemas.request import Request

_MISTRAL = re.compile("mistral|mixtral|ministral|magistral|devstral|codestral|pixtral", re.IGNORECASE)
_MISTRAL_ID = re.compile("[A-Za-z0-9]{9}")
# Such as vLLM's `abort`, DeepSeek's `insufficient_system_resource` and Z.ai's `network_error`.
_ABORTED = re.compile("error|abort|cancel|interrupt|insufficient|overload|time_?out|fail", re.IGNORECASE)


class ChatProvider(ApiProvider):
    path = "/chat/completions"
    assembler = ChatAssembler
    is_gateway = False  # It translates for the model's own API, so Gemini's and Mistral's demands are met.

    def is_claude(self) -> bool:
        """Whether requests reach Claude in a way that needs cache marks, and keeps its rules of thinking."""
        return False

    def options(self, request: Request) -> Body:
        """The fields of a request that differ between services."""
        return {"reasoning_effort": self.settings.reasoning_effort}

    def write(self, request: Request, images: Images) -> Body:
        settings, options = self.settings, self.options(request)
        if request.wire > 1:
            options["stream"] = True
            options["stream_options"] = None if self.is_mistrals_api() else {"include_usage": True}
        return present(
            model=settings.model,
            max_tokens=None if "max_completion_tokens" in settings.extra_body else settings.max_output_tokens,
            temperature=settings.temperature,
            **options,
            tools=messages.function_tools(request),
            messages=self._messages(request, images),
        )

    def _host(self) -> str:
        return urlsplit(self.settings.base_url or "").hostname or ""

    def is_mistrals_api(self) -> bool:
        """Whether the server is Mistral's own, which rejects `stream_options` and reports usage unasked."""
        is_its_alias = _MISTRAL.match(self.settings.model) and self.settings.model.endswith("-latest")
        return not self.is_gateway and bool(is_its_alias or self._host().endswith(".mistral.ai"))

    def _messages(self, request: Request, images: Images) -> list[Body]:
        settings, is_claude = self.settings, self.is_claude()
        is_mistral = _MISTRAL.search(settings.model)
        thinking: history.Thinking = "free"
        if is_claude:
            has_budget = request.wire > 1 and claude.traits(settings.model).on_a_budget
            thinking = "budgeted" if has_budget else "bound"
        id_form = _MISTRAL_ID if request.wire > 1 and is_mistral else None
        entries = history.entries(request, images, settings, thinking, id_form)
        written = messages.write(request, entries, mark_cache=is_claude)
        if is_mistral:
            written = list(messages.alternating(written))
        if request.wire > 1:
            reasoning.fill_in(written, request, settings, self._host(), self.is_gateway)
        return written if is_claude else [messages.with_plain_text(message) for message in written]

    def parts_of(self, response: Body, sent: Body) -> Iterator[Part]:
        message = dig(response, "choices", 0, "message")
        if not isinstance(message, dict):
            raise ShapeError("message", message)
        yield from reasoning.in_fields(message)
        for part in list_at(message, "content"):
            if dig(part, "type") == "thinking":
                yield reasoning.in_part(part)
        thought, text = reasoning.in_tags(_text_of(message.get("content")))
        if thought:
            yield thought
        yield Text(text)
        calls = message.get("tool_calls") or []
        if not isinstance(calls, list):
            raise ShapeError("tool calls", calls)
        for call in calls:  # `extra_content` holds Gemini's thought signature.
            yield messages.read_call(call, present(extra_content=dig(call, "extra_content")))

    def stop_of(self, response: Body, sent: Body) -> Stop:
        choice = dig(response, "choices", 0)
        reason = str(dig(choice, "finish_reason")).lower()
        if refusal := dig(choice, "message", "refusal"):
            return "refused", f"The model refused: {refusal}"
        if "malformed" in reason:
            return "malformed", "The server could not parse the model's tool call."
        if reason.startswith(("content_filter", "refusal", "safety", "sensitive")):
            return parts.FILTERED
        return parts.CUT_OFF if reason in ("length", "model_length", "max_tokens") else parts.FINISHED

    def usage_of(self, response: Any) -> Usage | None:
        counts = dig(response, "usage")
        prompt, output, total = (dig(counts, f"{name}_tokens") for name in ("prompt", "completion", "total"))
        if all(type(count) is int for count in (prompt, output, total)):
            output = max(output, total - prompt)  # Some servers count reasoning in the total alone.
        details = dig(counts, "prompt_tokens_details")
        read, written = dig(details, "cached_tokens"), dig(details, "cache_write_tokens")
        return parts.make_usage(prompt, read, written, output)

    def error_of(self, response: Any) -> Any:
        choice = dig(response, "choices", 0)
        if stated := dig(response, "error") or dig(choice, "error"):
            return stated
        reason = str(dig(choice, "finish_reason"))
        if _ABORTED.search(reason) and "malformed" not in reason.lower():
            return f"The server ended the reply early, for the reason `{reason}`."
        return response if choice is None else None


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        texts = [dig(part, "text") for part in content if dig(part, "type") != "thinking"]
    else:
        texts = ["" if content is None else content]
    if not all(isinstance(text, str) for text in texts):
        raise ShapeError("content", content)
    return "".join(texts)
