"""`decisions:NAME`: OpenAI's Decisions API. It writes nothing, but chooses each argument of one tool."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from longplay.producers.models import openai
from longplay.producers.models.api.provider import ApiProvider
from longplay.producers.models.history import UserEntry, entries
from longplay.producers.models.lenient_json import dig, present
from longplay.producers.models.parts import FINISHED, Part, ShapeError, Stop, Text, ToolUse
from longplay.producers.models.provider import Body, Images
from longplay.schemas.errors import UsageError
from longplay.schemas.game import ToolSpec
from longplay.schemas.model import Reply, Usage
from longplay.schemas.request import AssistantMessage, Message, OfferedTool, Request, ResultMessage


class DecisionsProvider(ApiProvider):
    default_url = openai.OpenAIProvider.default_url
    key_variable = openai.OpenAIProvider.key_variable
    price_list = "openai-decisions"
    bills_output = False
    official = True
    path = "/decisions"
    reply_field = "answers"

    def check(self) -> None:
        super().check()
        if self.settings.temperature is not None or self.settings.reasoning_effort:
            raise UsageError(f"{self.settings.name} has no temperature or reasoning_effort. Remove them.")

    def check_tools(self, tools: Sequence[ToolSpec]) -> None:
        self._questions(tools)

    def write(self, request: Request, images: Images) -> Body:
        """Only the task is the same from one request to the next, so only that is written to the cache."""
        task = self._content(request.messages[: request.pinned], images)
        now = self._content(_latest(request.messages[request.pinned :]), images)
        if task:
            task[-1]["prompt_cache_breakpoint"] = {"mode": "explicit"}
        messages = (("developer", request.system.strip()), ("user", task), ("user", now))
        return present(
            model=self.settings.model,
            prompt_cache_key=openai.cache_key(request.session),
            prompt_cache_options={"mode": "explicit"},
            input=[{"role": role, "content": content} for role, content in messages if content],
            questions=self._questions(request.tools),
        )

    def _content(self, messages: Sequence[Message], images: Images) -> list[Body]:
        every = entries(Request("", (), tuple(messages), ""), images, self.settings)
        return [part for one in every if isinstance(one, UserEntry) for part in openai.input_content(one)]

    def _questions(self, tools: Sequence[OfferedTool | ToolSpec]) -> list[Body]:
        """A question for each argument of the first tool that takes only choices. Raises UsageError."""
        for tool in tools:
            arguments = tool.parameters.get("properties", {})
            all_are_choices = all(2 <= len(_choices(schema)) <= 255 for schema in arguments.values())
            if all_are_choices and 1 <= len(arguments) <= 400:
                if isinstance(tool, ToolSpec) and tool.effect != "acts":
                    raise UsageError(
                        f"{self.settings.name} only chooses among options, so it would call {tool.name} and "
                        "never play. Play a game such as atari, or use openai:NAME."
                    )
                return [_question(tool, name, schema) for name, schema in arguments.items()]
        raise UsageError(
            f"{self.settings.name} only chooses among options, and no tool on offer takes only enums and "
            "booleans. Play a game that has one, such as atari, or use openai:NAME."
        )

    def parts_of(self, response: Body, sent: Body) -> Iterator[Part]:
        questions, answers = sent["questions"], response["answers"]
        if len(answers) != len(questions):
            raise ShapeError(f"answers to {len(questions)} questions", answers)
        arguments, words = {}, []
        for question, answer in zip(questions, answers, strict=True):
            name = _argument_of(question)
            choice, confidence = dig(answer, "choice"), dig(answer, "confidence")
            offered = isinstance(choice, str | bool) and {"value": choice} in question.get("choices", ())
            if not offered or dig(answer, "name") not in (question.get("name"), None):
                raise ShapeError(f"answer for {name}", answer)
            arguments[name] = choice
            sure = f" ({confidence:.0%})" if type(confidence) in (int, float) and 0 <= confidence <= 1 else ""
            words.append(f"{name}: {str(choice).lower()}{sure}")
        yield Text(", ".join(words))
        yield ToolUse.read(None, str(dig(questions, 0, "name")).partition(".")[0], arguments, {})

    def stop_of(self, response: Body, sent: Body) -> Stop:
        """A move needs every argument, so one refusal refuses it."""
        pairs = zip(sent["questions"], response["answers"], strict=False)
        refused = [_argument_of(question) for question, answer in pairs if dig(answer, "type") == "refusal"]
        return ("refused", f"The model refused to choose {', '.join(refused)}.") if refused else FINISHED

    def usage_of(self, response: Any) -> Usage | None:
        return openai.read_usage(dig(response, "usage"))

    def read(self, response: Body, sent: Body) -> Reply:
        return replace(super().read(response, sent), native=None)  # No reply is ever sent back.


def _choices(schema: Body) -> list[str | bool]:
    """An argument's values. The API has no numbers among its choices, and a tool takes them as strings."""
    values = [False, True] if schema.get("type") == "boolean" else schema.get("enum", [])
    return [value if isinstance(value, str | bool) else json.dumps(value) for value in values]


def _question(tool: OfferedTool | ToolSpec, name: str, schema: Body) -> Body:
    words = (f"{tool.name}: {tool.description}", f"What should `{name}` be now?", schema.get("description"))
    return {
        "type": "choice",
        "name": f"{tool.name}.{name}",
        "instructions": "\n".join(filter(None, words)),
        "choices": [{"value": value} for value in _choices(schema)],
    }


def _argument_of(question: Body) -> str:
    return str(question.get("name", "")).partition(".")[2]


def _latest(history: Sequence[Message]) -> list[Message]:
    """The last view of the game, and what else was said since the last reply."""
    kept: list[Message] = []
    for message in history:
        if isinstance(message, AssistantMessage):
            kept = [earlier for earlier in kept if _may_show_game(earlier)]
        elif _may_show_game(message):
            kept = [earlier for earlier in kept if not _may_show_game(earlier)] + [message]
        else:
            kept.append(message)
    return kept


def _may_show_game(message: Message) -> bool:
    if isinstance(message, ResultMessage):
        return not message.is_error
    return not isinstance(message, AssistantMessage) and message.observation
