"""OpenAI's Decisions API, which writes nothing: it chooses a value for each argument of one tool."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from longplay.producers.models import openai
from longplay.producers.models.history import UserEntry, entries
from longplay.producers.models.parts import FINISHED, Part, Stop, Text, make_reply, misshapen, tool_use
from longplay.producers.models.provider import Body, Images
from longplay.producers.models.wire import dig, present
from longplay.schemas.errors import UsageError
from longplay.schemas.game import ToolSpec
from longplay.schemas.model import ModelSettings, Reply
from longplay.schemas.request import AssistantMessage, Message, OfferedTool, Request, ResultMessage

PATH = "/decisions"
usage = openai.usage


def questions(settings: ModelSettings, tools: Sequence[OfferedTool | ToolSpec]) -> list[Body]:
    """One for each argument of the first tool whose arguments are all choices. Raises UsageError."""
    for tool in tools:
        controls = tool.parameters.get("properties", {})
        if 1 <= len(controls) <= 400 and all(2 <= len(_values(c)) <= 255 for c in controls.values()):
            if isinstance(tool, ToolSpec) and tool.effect != "acts":
                raise UsageError(
                    f"{settings.name} only chooses among options, so it would call {tool.name} and never "
                    "play. Play a game such as atari, or use openai:NAME."
                )
            return [_question(tool, name, control) for name, control in controls.items()]
    raise UsageError(
        f"{settings.name} only chooses among options, and no tool on offer takes only enums and booleans. "
        "Play a game that has one, such as atari, or use openai:NAME."
    )


def _values(control: Body) -> list[str | bool]:
    """The API has no numbers among its choices. A tool takes them as strings."""
    values = [False, True] if control.get("type") == "boolean" else control.get("enum", [])
    return [value if isinstance(value, str | bool) else json.dumps(value) for value in values]


def _question(tool: OfferedTool | ToolSpec, name: str, control: Body) -> Body:
    words = (f"{tool.name}: {tool.description}", f"What should `{name}` be now?", control.get("description"))
    return {
        "type": "choice",
        "name": f"{tool.name}.{name}",
        "instructions": "\n".join(filter(None, words)),
        "choices": [{"value": value} for value in _values(control)],
    }


def render(settings: ModelSettings, request: Request, images: Images) -> Body:
    """Only the task is the same from one request to the next, so only that is written to the cache."""
    task, now = (
        _content(settings, messages, images)
        for messages in (request.messages[: request.pinned], _latest(request.messages[request.pinned :]))
    )
    if task:
        task[-1]["prompt_cache_breakpoint"] = {"mode": "explicit"}
    said = (("developer", request.system.strip()), ("user", task), ("user", now))
    return present(
        model=settings.model,
        prompt_cache_key=openai.cache_key(request.session),
        prompt_cache_options={"mode": "explicit"},
        input=[{"role": role, "content": content} for role, content in said if content],
        questions=questions(settings, request.tools),
    )


def _latest(history: Sequence[Message]) -> list[Message]:
    """The last sight of the game, and what else was said since the last reply."""
    replies = [at for at, message in enumerate(history) if isinstance(message, AssistantMessage)]
    sights = [at for at, message in enumerate(history) if _may_show_game(message)]
    since = range(replies[-1] + 1 if replies else 0, len(history))
    return [history[at] for at in sorted({*since} - {*sights} | {*sights[-1:]})]


def _may_show_game(message: Message) -> bool:
    if isinstance(message, ResultMessage):
        return not message.is_error
    return not isinstance(message, AssistantMessage) and message.observation


def _content(settings: ModelSettings, messages: Sequence[Message], images: Images) -> list[Body]:
    heard = (
        e for e in entries(Request("", (), tuple(messages), ""), images, settings) if isinstance(e, UserEntry)
    )
    return [part for entry in heard for part in openai.content(entry)]


def assembler() -> None:
    """The API cannot stream."""


def error(body: Any) -> Any:
    return dig(body, "error") or (None if isinstance(dig(body, "answers"), list) else body)


def read(settings: ModelSettings, body: Body, sent: Body) -> Reply:
    """A move needs every control, so one refusal refuses it."""
    pairs = zip(sent["questions"], body["answers"], strict=False)
    refused = [_control(question) for question, answer in pairs if dig(answer, "type") == "refusal"]
    stop: Stop = ("refused", f"The model refused to choose {', '.join(refused)}.") if refused else FINISHED
    parts = _parts(sent["questions"], body["answers"])
    return replace(make_reply(settings.name, parts, stop, *usage(settings, body)), native=None)


def _control(question: Body) -> str:
    return str(question.get("name", "")).partition(".")[2]


def _parts(asked: list[Body], answers: list[Any]) -> Iterator[Part]:
    if len(answers) != len(asked):
        raise misshapen(f"answers to {len(asked)} questions", answers)
    arguments, words = {}, []
    for question, answer in zip(asked, answers, strict=True):
        choice, confidence = dig(answer, "choice"), dig(answer, "confidence")
        offered = isinstance(choice, str | bool) and {"value": choice} in question.get("choices", ())
        if not offered or dig(answer, "name") not in (question.get("name"), None):
            raise misshapen(f"answer for {_control(question)}", answer)
        arguments[_control(question)] = choice
        sure = f" ({confidence:.0%})" if type(confidence) in (int, float) and 0 <= confidence <= 1 else ""
        words.append(f"{_control(question)}: {str(choice).lower()}{sure}")
    yield Text(", ".join(words))
    yield tool_use(None, str(dig(asked, 0, "name")).partition(".")[0], arguments, {})
