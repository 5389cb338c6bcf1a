"""The messages of a request that do not come from play: the opening, a transcript and a probe's filler."""

import math

from longplay.schemas import events
from longplay.schemas.request import AssistantMessage, Message, OfferedTool, ResultMessage, UserMessage


def opening(start: events.RunStarted, vision: bool) -> tuple[tuple[OfferedTool, ...], UserMessage]:
    """The tools and the first message, for a model with or without vision."""
    told = events.TextOnly(start.game.guide, start.opening, start.game.tools)
    if start.text_only and not vision:
        told = start.text_only
    specs = told.tools + start.memory_tools
    tools = tuple(OfferedTool(tool.name, tool.description, tool.parameters) for tool in specs)
    parts = [told.guide, told.opening]
    if start.playbook:
        parts.append(f"Your playbook, from your earlier games:\n{start.playbook}")
    return tools, UserMessage("\n\n".join(filter(None, parts)), start.opening_pictures if vision else ())


def as_text(message: Message) -> str:
    """A message as a part of a transcript, for a request that has no tools."""
    if isinstance(message, AssistantMessage):
        calls = (f"{call.name}({call.arguments})" for call in message.calls)
        return "\n".join([f"You: {message.text}", *calls])
    if isinstance(message, ResultMessage):
        return f"Result of {message.name}: {message.text}"
    return message.text


def filler(size: int, turn: int) -> tuple[Message, ...]:
    """A conversation of at least `size` tokens that says nothing, to see how a server counts it.

    Each word is a token in any tokenizer. The messages are short, as some servers drop only whole ones.
    """
    words = " the and for not" * 50
    messages: list[Message] = []
    for number in range(math.ceil(size / 200)):
        messages += [UserMessage(f"Test {turn}.{number}:{words}"), AssistantMessage("OK")]
    return (*messages, UserMessage("This is a test of the connection. Reply with the one word OK."))
