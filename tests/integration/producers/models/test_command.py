"""A real program as a model's client."""

import asyncio
import json
import os
import re
import shlex
import sys
from pathlib import Path

import jsonschema
import psutil
import pytest

from longplay.producers.models.provider import ProviderError
from longplay.schemas.errors import UsageError
from longplay.schemas.model import Usage
from longplay.schemas.request import Request, UserMessage
from stand_ins.model_server import ModelServer, Say
from support.cli import ROOT
from support.model_conversation import Conversation

DOCS = ROOT / "docs/reference/providers.md"


def client(program, *arguments, **settings):
    return Conversation("command:" + shlex.join([sys.executable, "-ISc", program, *arguments]), **settings)


def printing(output):
    return Conversation("command:" + shlex.join(["printf", "%s", output]))


def test_the_documented_adapter_plays(tmp_path):
    script = tmp_path / "my client"
    source = re.search(r"```python\n#!.*?\n(.*?)```", DOCS.read_text(), re.DOTALL)[1]
    script.write_text(f"#!{sys.executable}\n{source}")
    script.chmod(0o755)
    chat = Conversation(f"command:'{script}'")
    chat.provider.check()
    chat.tools = chat.tools[::-1]
    chat.turn(pictures=(picture := chat.picture(),))
    reply = chat.ask()

    assert [(call.name, call.arguments) for call in reply.calls] == [("look", "{}")]
    assert reply.text == f"I read 5 messages and {picture.blob.size} bytes of images."


def test_the_client_gets_the_rendered_input_the_schema_and_the_images_and_no_shell(monkeypatch):
    monkeypatch.setenv("LONGPLAY_NATS_URL", "private")
    program = (
        "import json, os, sys; schema, word, *images = sys.argv[1:]; "
        "leaked = 'private' in os.environ.values(); "
        "seen = [json.load(sys.stdin), json.load(open(schema)), word, schema, leaked, "
        "[open(image[3:], 'rb').read().hex() for image in images]]; "
        "print(json.dumps({'text': json.dumps(seen)}))"
    )
    chat = client(program, "{schema}", "$HOME; `id`", "-i={image}", temperature=0.5)
    chat.messages.append(UserMessage("Café \0 {schema}", (chat.picture("red"), chat.picture("blue"))))
    given, schema, word, path, leaked, images = json.loads(chat.ask().text)

    assert given == chat.body()["input"]
    assert given["settings"]["temperature"] == 0.5
    assert given["messages"][-1]["images"] == [f"image-{digest[:16]}.png" for digest in chat.images]
    assert images == [data.hex() for data in chat.images.values()]
    assert (word, leaked, Path(path).parent.exists()) == ("$HOME; `id`", False, False)
    validator = jsonschema.Draft202012Validator(schema)
    assert validator.is_valid({"text": "", "calls": [{"name": "look", "arguments": "{}"}]})
    assert not validator.is_valid({"text": "", "calls": [{"name": "fire", "arguments": "{}"}]})


def test_a_reply_may_report_usage_and_cost():
    usage = {"prompt": 10, "cache_read": 4, "output": 2}
    calls = [{"name": "move", "arguments": {"x": 1}}, {"name": "move", "arguments": '{"x"'}]
    reply = printing(json.dumps({"calls": calls, "usage": usage, "cost_usd": 0.5})).ask()

    assert (reply.status, reply.usage, reply.billed_usd) == ("ok", Usage(6, 4, 0, 2), 0.5)
    assert [call.arguments for call in reply.calls] == ['{"x": 1}', '{"x"']
    assert len({call.id for call in reply.calls}) == 2


@pytest.mark.parametrize(
    ("output", "status"),
    [
        (r'```json\n{"text": "\\ud800", "calls": []}\n```\n', "ok"),
        ('{"text": "Thinking aloud."}', "ok"),
        ('{"calls": [{"name": "look"}], "model": "m", "error": null}', "ok"),
        ('{"text": "Hi.", "reasoning": 7}', "malformed"),
        ('{"text": "Hi.", "calls": "look"}', "malformed"),
        ('{"text": "", "calls": []}', "empty"),
        (r"Hello \377", "malformed"),
        ("[]", "malformed"),
        ('{"result": "Hello."}', "malformed"),
        ('{"text": "Hi.", "calls": [7]}', "malformed"),
    ],
)
def test_output_gets_a_status(output, status):
    reply = Conversation("command:" + shlex.join(["printf", "%b", output])).ask()

    assert (reply.status, reply.usage) == (status, None)
    assert reply.text.encode().decode() == reply.text


def test_a_picture_keeps_its_name_when_an_earlier_one_is_pruned():
    chat = client("import json, sys; print(json.dumps({'text': ' '.join(sys.argv[1:])}))", "{image}")
    red, blue = chat.picture("red"), chat.picture("blue")
    chat.messages = [UserMessage("Look.", (blue,))]
    (alone,) = chat.body()["images"]
    chat.messages = [UserMessage("Look.", (red, blue, red))]
    named = chat.body()["input"]["messages"][0]["images"]
    old = chat.provider.render(Request("", (), tuple(chat.messages), "run-1", wire=1), chat.images)

    assert named[1] == alone != named[0] == named[2]
    assert [Path(path).name for path in chat.ask().text.split()] == named
    assert list(old["images"]) == ["image-1.png", "image-2.png", "image-3.png"]


def test_growing_output_is_a_heartbeat(tmp_path):
    """The client writes each part only once the part before it was noticed."""
    program = (
        "import os, sys, time\n"
        "for beats, part in enumerate(['{\"text\":', '\"Slow.\"', '}']):\n"
        "    while os.path.getsize(sys.argv[1]) < beats: time.sleep(0.005)\n"
        "    print(part, flush=True)"
    )
    chat = client(f"exec({program!r})", str(tmp_path / "beats"))
    with (tmp_path / "beats").open("wb", buffering=0) as beats:
        sending = chat.provider.send(chat.body(), "run-1", lambda: beats.write(b"."))
        reply = asyncio.run(asyncio.wait_for(sending, 60))

    assert reply.text == "Slow."


@pytest.mark.parametrize(
    ("code", "said", "kind", "may_be_size"),
    [
        (1, "Server busy", "transient", True),
        (2, "No such option", "fatal", False),
        (1, "Invalid API key", "rejected", False),
        (1, "Prompt is too long", "overflow", True),
    ],
)
def test_a_failing_client_is_quoted_without_keys(monkeypatch, code, said, kind, may_be_size):
    monkeypatch.setenv("CLIENT_TOKEN", "very-private")
    program = (
        f"import os, sys; print('{said}', os.environ['CLIENT_TOKEN'], file=sys.stderr); sys.exit({code})"
    )
    with pytest.raises(ProviderError, match=rf"code {code}: {said} \[key\]") as raised:
        client(program).ask()

    assert (raised.value.kind, raised.value.may_be_size) == (kind, may_be_size)


def test_endless_output_is_cut_short():
    with pytest.raises(ProviderError, match="more than 4 MiB"):
        client("any(print('x' * 9999) for _ in iter(int, 1))").ask()


def test_a_missing_program_or_a_broken_quote_is_refused(tmp_path):
    missing = Conversation(f"command:{tmp_path}/absent --flag")
    with pytest.raises(UsageError, match="Cannot run the model client"):
        missing.provider.check()
    with pytest.raises(ProviderError) as raised:
        missing.ask()
    with pytest.raises(UsageError, match="Check its quotes"):
        Conversation("command:llm 'open")

    assert (raised.value.kind, raised.value.free) == ("fatal", True)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_cancelling_kills_the_client_and_its_children(tmp_path):
    program = (
        "import os, signal, subprocess, sys; signal.signal(signal.SIGTERM, signal.SIG_IGN); "
        "started = [subprocess.Popen(['sleep', '600'], start_new_session=own).pid for own in (False, True)]; "
        "print(os.getpid(), *started, file=open(sys.argv[1], 'w'), flush=True); signal.pause()"
    )
    (ids := tmp_path / "ids").touch()

    async def run():
        sending = asyncio.create_task(client(program, str(ids)).send())
        while not ids.read_text().endswith("\n"):
            await asyncio.sleep(0.01)
        processes = [psutil.Process(int(pid)) for pid in ids.read_text().split()]
        assert [alive(process) for process in processes] == [True] * 3
        sending.cancel()
        with pytest.raises(asyncio.CancelledError):
            await sending
        while any(map(alive, processes)):
            await asyncio.sleep(0.01)

    asyncio.run(asyncio.wait_for(run(), 60))


@pytest.mark.heavy
def test_the_documented_llm_recipe_plays(tmp_path, monkeypatch):
    recipe = re.search(r"--model '(command:llm .*)'", DOCS.read_text())[1]
    answer = json.dumps({"text": "East.", "calls": [{"name": "move", "arguments": '{"x": 1}'}]})
    monkeypatch.setenv("LLM_USER_PATH", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    with ModelServer(lambda _: Say(answer)) as server:
        model = {"model_id": "MODEL", "model_name": "m", "api_base": server.base_url("chat")}
        model |= {"api_key_name": "local", "vision": True, "supports_schema": True}
        (tmp_path / "extra-openai-models.yaml").write_text(json.dumps([model]))
        (tmp_path / "keys.json").write_text(json.dumps({"local": server.key}))
        chat = Conversation(recipe)
        chat.turn(pictures=(chat.picture(),))
        reply = chat.ask()

    sent, expected = server.requests[1], chat.body()["input"]
    assert (reply.text, reply.calls[0].name, reply.calls[0].arguments) == ("East.", "move", '{"x": 1}')
    assert (json.loads(sent.last_text), sent.images) == (expected, 1)
    assert sent.body["response_format"]["json_schema"]["schema"] == expected["reply_schema"]
