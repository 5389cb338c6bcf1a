"""`command:PROGRAM`: any command-line client as a model. The conversation goes in, and JSON comes out."""

import asyncio
import base64
import contextlib
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import psutil
from msgspec.structs import asdict

from longplay.broker.system import children
from longplay.producers.models import failures, parts
from longplay.producers.models.history import AssistantEntry, Base64Image, Entry, entries
from longplay.producers.models.lenient_json import MAX_RESPONSE_BYTES, check_extra_body, dig, loads, present
from longplay.producers.models.parts import Part, ShapeError, Text, Thought, ToolUse
from longplay.producers.models.provider import Body, FailureKind, Heartbeat, Images, Provider, ProviderError
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings, Reply
from longplay.schemas.request import Request
from longplay.schemas.text import encodable, one_line

_TASK = (
    "Write the assistant's next reply in the conversation below, following `system` and using `tools`. "
    "Any attached images are those that the messages name, in order. "
    "Answer with one JSON object that fits `reply_schema`, and nothing else."
)
_FIELDS = {"text", "calls", "reasoning", "usage", "cost_usd"}
_CANNOT_RUN = (2, 126, 127)  # Wrong arguments; not executable; not found.
_QUOTED_CHARS = 200
_FIX = (
    'It must print only {"text": "...", "calls": [...]}. If the client has a format of its own, '
    "turn that off or add an adapter, as `longplay manual providers` shows."
)


class CommandProvider(Provider):
    name_form = "PROGRAM"
    sends_bills = True

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        try:
            self._words = shlex.split(settings.model)
        except ValueError as error:
            message = f"Cannot read the command in {settings.name!r}: {error}. Check its quotes."
            raise UsageError(message) from None

    def check(self) -> None:
        if shutil.which(self._words[0]) is None:
            raise UsageError(
                f"Cannot run the model client {self._words[0]!r}. "
                "Install it, or give the path of an executable file."
            )
        if self.settings.base_url or self.settings.api_key_env:
            raise UsageError("A command model takes no base URL or api_key_env. Set those in the client.")
        check_extra_body(self.settings.extra_body)
        if "messages" in self.settings.extra_body:
            raise UsageError("extra_body would replace the whole conversation. Remove `messages` from it.")

    def render(self, request: Request, images: Images) -> Body:
        """A body of two fields: `input` for the client's standard input, and `images` for its files."""
        settings = self.settings
        files: dict[str, str] = {}
        conversation = {
            "task": _TASK,
            "reply_schema": _reply_schema([tool.name for tool in request.tools]),
            "settings": present(
                max_output_tokens=settings.max_output_tokens,
                reasoning_effort=settings.reasoning_effort,
                temperature=settings.temperature,
            ),
            "system": request.system,
            "tools": [asdict(tool) for tool in request.tools],
            "messages": [_message(one, files, request.wire) for one in entries(request, images, settings)],
        }
        return {"input": conversation | settings.extra_body, "images": files}

    async def send(self, body: Body, session: str, heartbeat: Heartbeat) -> Reply:
        try:
            self.check()
            with tempfile.TemporaryDirectory(prefix="longplay-model-", ignore_cleanup_errors=True) as folder:
                return await self._run(body, session, Path(folder), heartbeat)
        except (UsageError, OSError) as error:
            raise ProviderError("fatal", f"The model client did not start. {error}", free=True) from None

    async def _run(self, body: Body, session: str, folder: Path, heartbeat: Heartbeat) -> Reply:
        """Runs the client, with its files in the folder."""
        source, printed, errors, schema = (folder / name for name in ("in", "out", "err", "schema.json"))
        source.write_bytes(json.dumps(body["input"], ensure_ascii=False).encode(errors="backslashreplace"))
        schema.write_text(json.dumps(body["input"]["reply_schema"]), encoding="utf-8")
        for name, data in body["images"].items():
            (folder / name).write_bytes(base64.b64decode(data))
        # In the order in which the messages name them, and as often.
        names = [name for message in body["input"]["messages"] for name in message.get("images", ())]
        command = list(_expand(self._words, schema, [folder / name for name in names]))
        environment = {name: value for name, value in os.environ.items() if not name.startswith("LONGPLAY_")}
        environment |= {"LONGPLAY_IMAGES": str(folder), "LONGPLAY_SESSION": session}
        with source.open("rb") as stdin, printed.open("wb") as stdout, errors.open("wb") as stderr:
            process = children.start(command, stdin=stdin, stdout=stdout, stderr=stderr, env=environment)
            try:
                code = await _watch(process, (stdout, stderr), heartbeat)
            finally:
                _kill(process)
        texts = (file.read_bytes().decode("utf-8-sig", "replace") for file in (printed, errors))
        return read_output(self.settings.name, code, *texts)


async def _watch(
    process: "subprocess.Popen[bytes]", outputs: Sequence[BinaryIO], heartbeat: Heartbeat
) -> int:
    """Waits for the client's exit code."""
    written = 0
    while True:
        code = process.poll()
        sizes = [os.fstat(file.fileno()).st_size for file in outputs]
        if max(sizes) > MAX_RESPONSE_BYTES:
            limit = MAX_RESPONSE_BYTES // 2**20
            raise ProviderError("transient", f"The model client wrote more than {limit} MiB.")
        if sum(sizes) > written:
            written = sum(sizes)
            heartbeat()
        if code is not None:
            return code
        await asyncio.sleep(0.02)


def _reply_schema(tools: list[str]) -> Body:
    """A reply's schema: closed objects with no optional field, as the strictest output modes demand."""

    def closed(**properties: Any) -> Body:
        schema = {"type": "object", "properties": properties}
        return schema | {"required": [*properties], "additionalProperties": False}

    call = closed(
        name={"type": "string", **present(enum=tools)},
        arguments={"type": "string", "description": "The tool's arguments: a JSON object, as text."},
    )
    return closed(text={"type": "string"}, calls={"type": "array", "items": call})


def _message(entry: Entry, files: dict[str, str], wire: int) -> Body:
    """One message for the client. It adds the pictures to `files`."""
    if isinstance(entry, AssistantEntry):
        text = "\n".join(part.text for part in entry.parts if isinstance(part, Text))
        calls = [part.call for part in entry.parts if isinstance(part, ToolUse)]
        written = [{"name": call.name, "arguments": call.arguments} for call in calls]
        return {"role": "assistant", "text": text, "calls": written}
    names = []
    for image in entry.images:
        name = _file_name(image, len(files) + 1, wire)
        names.append(name)
        files[name] = image.data
    content = {"text": entry.text, "images": names}
    if entry.call:
        return {"role": "tool", "name": entry.call.name, "is_error": entry.is_error, **content}
    return {"role": "user", **content}


def _file_name(image: Base64Image, number: int, wire: int) -> str:
    """A name by content, which stays when earlier pictures are pruned. Wire 1 numbered them."""
    label = number if wire == 1 else hashlib.sha256(base64.b64decode(image.data)).hexdigest()[:16]
    return f"image-{label}.{re.sub(r'[^a-z]', '', image.media_type.rpartition('/')[2])}"


def _expand(words: list[str], schema: Path, images: list[Path]) -> Iterator[str]:
    """The command with its placeholders filled in. A word with `{image}` is repeated for each image."""
    for word in words:
        word = word.replace("{schema}", str(schema))
        if "{image}" in word:
            yield from (word.replace("{image}", str(path)) for path in images)
        else:
            yield word


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """Ends the client's process group, and the descendants that left the group."""
    descendants = []
    with contextlib.suppress(psutil.NoSuchProcess):
        if process.poll() is None:
            descendants = psutil.Process(process.pid).children(recursive=True)
    with contextlib.suppress(PermissionError):
        children.kill(process)
    for descendant in descendants:
        with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            descendant.kill()
    process.wait()


def read_output(model: str, code: int, output: str, errors: str) -> Reply:
    """The reply of a client that exited with `code`. Raises ProviderError if the client reports a failure."""
    if code != 0:
        words = _last_lines(errors) or _last_lines(output)
        raise _failure(f"exited with code {code}", words, cannot_run=code in _CANNOT_RUN)
    if not (text := output.strip()):
        raise _failure("printed no reply", _last_lines(errors))
    if text.startswith("```") and text.endswith("```"):
        text = text.partition("\n")[2].removesuffix("```")
    answer = loads(text)
    if _is_reply(answer) and (answer.get("calls") or not _reported_error(answer)):
        counts = (dig(answer, "usage", name) for name in ("prompt", "cache_read", "cache_write", "output"))
        usage = parts.make_usage(*counts)
        return parts.make_reply(model, _reply_parts(answer), parts.FINISHED, usage, _cost(answer))
    envelope = _last_record(text)
    if reason := _reported_error(envelope):
        error = _failure("reported an error", reason)
        error.billed_usd = _cost(envelope)
        raise error
    printed = encodable(failures.without_secrets(output, _secrets()))
    detail = f"The client's output is not a reply: `{one_line(printed, _QUOTED_CHARS)}`. {_FIX}"
    return Reply("malformed", printed, billed_usd=_cost(envelope), detail=detail)


def _last_lines(text: str) -> str:
    return "\n".join(text.strip().splitlines()[-3:])


def _last_record(text: str) -> Any:
    """The result in a client's own JSON, which is one object, or the last of a list or of lines of them."""
    value = loads(text) or loads(text.rpartition("\n")[2])
    return value[-1] if isinstance(value, list) and value else value


def _is_reply(answer: Any) -> bool:
    """Whether it is a reply. With no `calls`, a `text` beside unknown keys is a client's own envelope."""
    if not isinstance(answer, dict) or not isinstance(answer.get("text"), str | None):
        return False
    if "calls" in answer:
        return isinstance(answer["calls"], list | None)
    return answer.get("text") is not None and answer.keys() <= _FIELDS


def _reported_error(envelope: Any) -> str | None:
    """The client's words, if its JSON says that the request failed."""
    if not isinstance(envelope, dict):
        return None
    labels = (str(envelope.get(name)) for name in ("type", "subtype", "status"))
    flagged = envelope.get("is_error") is True or envelope.get("success") is False
    named = any(re.search(r"^error|(^|\.)fail(ed|ure)$", label, re.IGNORECASE) for label in labels)
    if not (flagged or named or envelope.get("error")):
        return None
    for path in (("error", "message"), ("error",), ("message",), ("result",)):
        if isinstance(words := dig(envelope, *path), str) and words.strip():
            return words
    return json.dumps(envelope)


def _cost(answer: Any) -> float | None:
    return parts.dollars(dig(answer, "cost_usd"))


def _reply_parts(answer: dict[str, Any]) -> Iterator[Part]:
    if not isinstance(reasoning := answer.get("reasoning"), str | None):
        raise ShapeError("reasoning", reasoning)
    if reasoning:
        yield Thought({}, reasoning)
    yield Text(answer.get("text") or "")
    for call in answer.get("calls") or ():
        yield ToolUse.read(None, dig(call, "name"), dig(call, "arguments"), {})


def _failure(what: str, words: str, cannot_run: bool = False) -> ProviderError:
    known = failures.diagnose(words, "Check the client's key.")
    unknown: FailureKind = "fatal" if cannot_run else "transient"
    kind, remedy = known or (unknown, "")
    shown = failures.redact(words, _secrets()) or "(no message)"
    message = f"The model client {what}: {shown} {remedy}".strip()
    return ProviderError(kind, message, may_be_size=not (known or cannot_run))


def _secrets() -> list[str]:
    names = [name for name in os.environ if re.search("KEY|TOKEN|SECRET|PASSWORD", name)]
    return [os.environ[name] for name in names if len(os.environ[name]) >= 8]
