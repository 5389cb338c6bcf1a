"""Datasets in tests, and a reading of request bodies that shares no code with them."""

import base64
import itertools
import json
import re

import pytest
from msgspec.structs import replace

import longplay
from longplay.projections.context import Context
from longplay.schemas import envelope, events
from longplay.schemas.game import Standing
from longplay.schemas.model import Call, Reply
from stand_ins.model_server import Say
from support.written import MODEL, started

NUMBER = re.compile(r"Reply (\d+)\.")
_TEXTS = ("text", "content", "output", "instructions", "system", "input", "messages")


@pytest.fixture
def write(broker, tmp_path):
    """`write(runs, **keywords)` gives the summary, and the rows of each file."""

    def run(runs, **keywords):
        keywords = {"output": tmp_path / "play.jsonl", "home": tmp_path / "home"} | keywords
        made = longplay.dataset(runs, nats=broker.url, **keywords)
        return made, *(rows_in(file.path) for file in made.files)

    return run


def rows_in(path):
    with open(path, encoding="utf-8") as file:  # noqa: PTH123
        return [json.loads(line) for line in file]


def numbering(answer):
    """A script in which each reply names its request. `answer(number, received)` gives the step."""
    numbers = itertools.count()

    def script(received):
        step = answer(number := next(numbers), received)
        if not isinstance(step, Say):
            return step
        return Say(**vars(step) | {"text": f"Reply {number}. {step.text}".strip()})

    return script


def text_of(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def trained(rows):
    """Each reply with a weight of 1: its row, and its index there."""
    return [(row, at) for row in rows for at, message in enumerate(row["messages"]) if message.get("weight")]


def trained_numbers(rows):
    return sorted(int(NUMBER.match(text_of(row["messages"][at]))[1]) for row, at in trained(rows))


class Seen:
    """What a model is shown: each role's words without spaces, its calls, its reasoning and the pictures."""

    def __init__(self):
        self.said, self.pictures, self.tools = [], [], []

    def add(self, kind, value):
        if kind == "call":
            self.said.append((kind, value))
        elif words := "".join(value.split()):
            before = self.said.pop()[1] if self.said and self.said[-1][0] == kind else ""
            self.said.append((kind, before + words))

    def take(self, value, role):
        """Walks a body of any API."""
        match value:
            case str(text):
                self.add(role, text)
            case list(items):
                for item in items:
                    self.take(item, role)
            case {"image_url": str(url) | {"url": str(url)}} | {"source": {"data": url}}:
                self.pictures.append(base64.b64decode(url.rpartition(",")[2]))
            case {"type": "tool_use"}:
                self.add("call", (value["id"], value["name"], value["input"]))
            case {"type": "function_call"}:
                self.add("call", (value["call_id"], value["name"], json.loads(value["arguments"])))
            case {"type": "function", "function": {"name": name, "arguments": arguments}}:
                self.add("call", (value["id"], name, json.loads(arguments)))
            case {"type": "thinking"}:
                self.take(value["thinking"], "reasoning")
            case {"type": "reasoning"}:
                self.take(value.get("summary"), "reasoning")
            case dict():
                is_result = value.get("type") in ("tool_result", "function_call_output")
                role = "tool" if is_result else value.get("role", role)
                self.take(value.get("reasoning_content") or value.get("reasoning_details"), "reasoning")
                for name in (*_TEXTS, "tool_calls"):
                    self.take(value.get(name), role)

    @classmethod
    def in_body(cls, body):
        seen = cls()
        seen.take(body, "system")
        for tool in (one.get("function", one) for one in body.get("tools", ())):
            seen.tools.append(
                (tool["name"], tool["description"], tool.get("parameters") or tool["input_schema"])
            )
        return vars(seen)

    @classmethod
    def in_row(cls, row, messages, folder):
        seen, paths = cls(), iter(row.get("images", ()))
        seen.tools = [tuple(tool["function"].values()) for tool in row["tools"]]
        for message in messages:
            seen.add("reasoning", message.get("reasoning_content", ""))
            seen.add(message["role"], text_of(message))
            for call in message.get("tool_calls", ()):
                seen.add("call", (call["id"], call["function"]["name"], call["function"]["arguments"]))
            for part in message["content"]:
                if part == {"type": "image"}:
                    seen.pictures.append((folder / next(paths)).read_bytes())
        return vars(seen)


def assert_exact(rows, requests, folder):
    """Each reply to train on stands after the body that the server received for it."""
    assert rows
    for row, at in trained(rows):
        number = int(NUMBER.match(text_of(row["messages"][at]))[1])
        assert Seen.in_row(row, row["messages"][:at], folder) == Seen.in_body(requests[number].body), number


async def write_played(
    log, run, texts=("Digging.",), gold=10, ending="budget_used", calls="{}", reasoning="", result="", **start
):
    """A run of a turn for each text, with requests that rebuild. `start` changes its `run.started`."""
    writer, context = await log.claim(run, "agent"), Context()

    async def add(body):
        record = writer.stamp(body)
        await log.publish(record, body.lane)
        context.apply(envelope.decode(record, 0, "story"))
        return record.id

    await add(replace(started(), **start))
    if start.get("parent"):
        await add(events.RunForked((), (), events.Memory(), (), (), True))
    await add(events.GameOpened(Standing(0, True, {"gold": 0})))
    for turn, text in enumerate(texts, 1):
        await add(events.TurnStarted(turn, f"Turn {turn}."))
        digest = "forged" if text == "forged" else context.request().digest()
        request = await add(events.ModelRequested(turn, "play", MODEL, digest, 1))
        reply = Reply(text=text, reasoning=reasoning, calls=(Call(f"c{turn}", "dig", calls),))
        await add(events.ModelReplied(request, turn, "play", MODEL, reply, True, 0, 1))
        await add(events.ToolCalled(f"{turn}", turn, "dig", calls, "model"))
        standing = Standing(turn, True, {"gold": gold})
        await add(events.ToolFinished(f"{turn}", "ok", result or text, standing=standing))
        await add(events.TurnEnded(turn))
    await add(events.RunFinished(ending))
