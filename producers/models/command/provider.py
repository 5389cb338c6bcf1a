"""Any command-line client as a model: the conversation on its standard input, a JSON reply on its output."""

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

from longplay.broker.system import children
from longplay.producers.models import wire
from longplay.producers.models.command import output as command_output
from longplay.producers.models.history import AssistantEntry, Base64Image, UserEntry, entries
from longplay.producers.models.parts import Text, ToolUse
from longplay.producers.models.provider import Body, Heartbeat, Images, ProviderError
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings, Reply
from longplay.schemas.request import Request

_TASK = (
    "Write the assistant's next reply in the conversation below, following `system` and using `tools`. "
    "Any attached images are those that the messages name, in order. "
    "Answer with one JSON object that fits `reply_schema`, and nothing else."
)


class CommandProvider:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        try:
            self._words = shlex.split(settings.model)
        except ValueError as error:
            raise UsageError(
                f"Cannot read the command in {settings.name!r}: {error}. Check its quotes."
            ) from None

    def check(self) -> None:
        if shutil.which(self._words[0]) is None:
            raise UsageError(
                f"Cannot run the model client {self._words[0]!r}. "
                "Install it, or give the path of an executable file."
            )
        if self._settings.base_url or self._settings.api_key_env:
            raise UsageError("A command model takes no base URL or api_key_env. Set those in the client.")
        wire.check_extra_body(self._settings.extra_body)
        if "messages" in self._settings.extra_body:
            raise UsageError("extra_body would replace the whole conversation. Remove `messages` from it.")

    def render(self, request: Request, images: Images) -> Body:
        """`input` goes to the program's standard input, and each of `images` into a file."""
        settings = self._settings
        files: dict[str, str] = {}
        conversation = {
            "task": _TASK,
            "reply_schema": _reply_schema([tool.name for tool in request.tools]),
            "settings": wire.present(
                max_output_tokens=settings.max_output_tokens,
                reasoning_effort=settings.reasoning_effort,
                temperature=settings.temperature,
            ),
            "system": request.system,
            "tools": [
                {"name": t.name, "description": t.description, "parameters": t.parameters}
                for t in request.tools
            ],
            "messages": [
                _message(entry, files, request.wire) for entry in entries(request, images, settings)
            ],
        }
        return {"input": conversation | settings.extra_body, "images": files}

    async def warm_up(self) -> None:
        pass

    async def send(self, body: Body, session: str, heartbeat: Heartbeat) -> Reply:
        try:
            self.check()
            with tempfile.TemporaryDirectory(prefix="longplay-model-", ignore_cleanup_errors=True) as folder:
                code, output, errors = await self._run(body, session, Path(folder), heartbeat)
        except (UsageError, OSError) as error:
            raise ProviderError("fatal", f"The model client did not start. {error}", free=True) from None
        return command_output.read(self._settings.name, code, output, errors)

    async def close(self) -> None:
        """Nothing outlives a request."""

    async def _run(
        self, body: Body, session: str, folder: Path, heartbeat: Heartbeat
    ) -> tuple[int, str, str]:
        source, output, errors, schema = (folder / name for name in ("in", "out", "err", "schema.json"))
        source.write_bytes(json.dumps(body["input"], ensure_ascii=False).encode(errors="backslashreplace"))
        schema.write_text(json.dumps(body["input"]["reply_schema"]), encoding="utf-8")
        for name, data in body["images"].items():
            (folder / name).write_bytes(base64.b64decode(data))
        command = list(_expand(self._words, schema, [folder / name for name in _named_images(body)]))
        environment = {name: value for name, value in os.environ.items() if not name.startswith("LONGPLAY_")}
        environment |= {"LONGPLAY_IMAGES": str(folder), "LONGPLAY_SESSION": session}
        with source.open("rb") as stdin, output.open("wb") as stdout, errors.open("wb") as stderr:
            process = children.start(command, stdin=stdin, stdout=stdout, stderr=stderr, env=environment)
            try:
                code = await _watch(process, (stdout, stderr), heartbeat)
            finally:
                _kill(process)
        said, complaints = (file.read_bytes().decode("utf-8-sig", "replace") for file in (output, errors))
        return code, said, complaints


async def _watch(
    process: "subprocess.Popen[bytes]", outputs: Sequence[BinaryIO], heartbeat: Heartbeat
) -> int:
    """Waits for the client's exit code."""
    written = 0
    while True:
        code = process.poll()
        sizes = [os.fstat(file.fileno()).st_size for file in outputs]
        if max(sizes) > wire.MAX_RESPONSE_BYTES:
            limit = wire.MAX_RESPONSE_BYTES // 2**20
            raise ProviderError("transient", f"The model client wrote more than {limit} MiB.")
        if sum(sizes) > written:
            written = sum(sizes)
            heartbeat()
        if code is not None:
            return code
        await asyncio.sleep(0.02)


def _reply_schema(tools: list[str]) -> Body:
    """Closed objects with no optional field, as the strictest structured-output modes demand."""

    def closed(**properties: Any) -> Body:
        return {
            "type": "object",
            "properties": properties,
            "required": [*properties],
            "additionalProperties": False,
        }

    call = closed(
        name={"type": "string", **wire.present(enum=tools)},
        arguments={"type": "string", "description": "The tool's arguments: a JSON object, as text."},
    )
    return closed(text={"type": "string"}, calls={"type": "array", "items": call})


def _message(entry: UserEntry | AssistantEntry, files: dict[str, str], version: int) -> Body:
    if isinstance(entry, AssistantEntry):
        text = "\n".join(part.text for part in entry.parts if isinstance(part, Text))
        calls = [part.call for part in entry.parts if isinstance(part, ToolUse)]
        return {
            "role": "assistant",
            "text": text,
            "calls": [{"name": c.name, "arguments": c.arguments} for c in calls],
        }
    names = []
    for image in entry.images:
        names.append(_file_name(image, len(files) + 1, version))
        files[names[-1]] = image.data
    role = (
        {"role": "tool", "name": entry.call.name, "is_error": entry.is_error}
        if entry.call
        else {"role": "user"}
    )
    return {**role, "text": entry.text, "images": names}


def _file_name(image: Base64Image, number: int, version: int) -> str:
    """By content, so that a picture keeps its name when earlier ones are pruned. Wire 1 numbered them."""
    label = number if version == 1 else hashlib.sha256(base64.b64decode(image.data)).hexdigest()[:16]
    return f"image-{label}.{re.sub(r'[^a-z]', '', image.media_type.rpartition('/')[2])}"


def _named_images(body: Body) -> list[str]:
    """The files in the order in which the messages name them, and as often."""
    return [name for message in body["input"]["messages"] for name in message.get("images", ())]


def _expand(words: list[str], schema: Path, images: list[Path]) -> Iterator[str]:
    for word in words:
        word = word.replace("{schema}", str(schema))
        yield from (word.replace("{image}", str(path)) for path in images) if "{image}" in word else [word]


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """Ends the client's process group, and the descendants that left the group."""
    descendants = []
    with contextlib.suppress(psutil.NoSuchProcess):
        descendants = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
    with contextlib.suppress(PermissionError):
        children.kill(process)
    for descendant in descendants:
        with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            descendant.kill()
    process.wait()
