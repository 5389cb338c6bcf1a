"""The doctor's test game, of two requests that are sent as in play: look at a flag, and report it."""

import asyncio
import io
import json
import random
import re
from dataclasses import dataclass

from longplay.broker.blobs import name_of
from longplay.producers.agent.text_tool_calls import mend
from longplay.producers.models.provider import Provider, ProviderError
from longplay.schemas import request
from longplay.schemas.base import Picture
from longplay.schemas.model import ModelSettings, Reply

_COLOURS = ("red", "green", "blue", "yellow", "black", "white")
_STRIPES = ("left", "middle", "right")
_STRIPE_SIZE = (112, 224)

# No message names a tool, so a model that calls one was shown it.
LOOK = request.OfferedTool(
    "inspect_flag",
    "Shows you the flag, which has three upright stripes of different colours. It changes nothing and costs "
    "nothing. Call it once, before you say anything about the flag, since the flag is new in every game.",
    {
        "type": "object",
        "properties": {"side": {"type": "string", "enum": ["front", "back"], "description": "Use front."}},
        "required": ["side"],
    },
)
REPORT = request.OfferedTool(
    "report_colours",
    "Reports the colours of the flag's three stripes, from left to right, and ends the game. Call it only "
    "when you have seen the flag. If you were not shown it, do not guess: give unknown for each stripe.",
    {
        "type": "object",
        "properties": {
            stripe: {"type": "string", "enum": [*_COLOURS, "unknown"], "description": f"The {stripe} stripe."}
            for stripe in _STRIPES
        },
        "required": list(_STRIPES),
    },
)
# The words of the two descriptions alone take more tokens than this, and the first request's messages fewer.
FEWEST_TOKENS_WITH_TOOLS = 90


@dataclass(frozen=True)
class Answer:
    """A reply, after the recovery of calls that play would apply."""

    reply: Reply
    recovered: bool


@dataclass(frozen=True)
class Trial:
    """The flag's colours, and what each request brought. `second` is None if there was no more to learn."""

    colours: list[str]
    first: Answer | ProviderError
    second: Answer | ProviderError | None = None


async def play(provider: Provider, model: ModelSettings, seconds: float) -> Trial:
    """Plays the game, with so many seconds a request. The colours are drawn anew: 1 guess in 120 is right."""
    colours = random.sample(_COLOURS, len(_STRIPES))
    messages: list[request.Message] = [request.UserMessage("Look at the front of the flag.")]
    first = await _ask(provider, (LOOK, REPORT), messages, {}, seconds)
    if isinstance(first, ProviderError) or first.reply.status != "ok":
        return Trial(colours, first)
    if not (first.reply.calls or model.vision):  # There is neither a result nor a picture to show it.
        return Trial(colours, first)
    reply, (picture, data) = first.reply, _flag(colours)
    pictures = (picture,) if model.vision else ()
    sight = "This is the flag." if model.vision else f"From left to right, the flag is {', '.join(colours)}."
    messages.append(request.AssistantMessage(reply.text, reply.calls, reply.native))
    messages += [request.ResultMessage(call.id, call.name, sight, pictures) for call in reply.calls[:1]]
    messages += [request.ResultMessage(call.id, call.name, "Skipped.") for call in reply.calls[1:]]
    if not reply.calls:
        messages.append(request.UserMessage(sight, pictures, observation=True))
    messages.append(request.UserMessage("Now report the colours of its stripes, from left to right."))
    tools = (LOOK, REPORT) if model.writes else (REPORT,)  # A model that only chooses takes the first tool.
    return Trial(colours, first, await _ask(provider, tools, messages, {picture.blob.sha256: data}, seconds))


def colours_in(reply: Reply) -> list[str]:
    """The colours that a reply reports, in a call or else in its text."""
    words = reply.text
    for call in reply.calls:
        if call.name == REPORT.name:
            words = _in_order(call.arguments)
    return list(dict.fromkeys(re.findall(rf"\b({'|'.join(_COLOURS)})\b", words.lower())))


def _in_order(arguments: str) -> str:
    try:
        values = json.loads(arguments)
        return " ".join(str(values[stripe]) for stripe in _STRIPES)
    except (ValueError, LookupError, TypeError, RecursionError):
        return arguments


async def _ask(
    provider: Provider,
    tools: tuple[request.OfferedTool, ...],
    messages: list[request.Message],
    images: dict[str, bytes],
    seconds: float,
) -> Answer | ProviderError:
    system = "You play a small game. Answer each message with one tool call."
    asked = request.Request(system, tools, tuple(messages), "longplay-doctor", wire=request.WIRE)
    try:
        await provider.warm_up()
        async with asyncio.timeout(seconds):
            written = await provider.send(provider.render(asked, images), asked.session, lambda: None)
    except ProviderError as error:
        return error
    except TimeoutError:
        message = f"No whole reply came within {seconds:g} s. For a slow model, raise --request-timeout."
        return ProviderError("transient", message, timed_out=True)
    reply, as_written = mend(written, tools, "found")
    return Answer(reply, as_written is not None)


def _flag(colours: list[str]) -> tuple[Picture, bytes]:
    from PIL import Image  # It is slow to import, and a check of the machine does not need it.

    width, height = _STRIPE_SIZE
    flag = Image.new("RGB", (width * len(colours), height))
    for at, colour in enumerate(colours):
        flag.paste(colour, (at * width, 0, (at + 1) * width, height))
    file = io.BytesIO()
    flag.save(file, "PNG")
    return Picture(name_of(file.getvalue()), "image/png", *flag.size), file.getvalue()
