"""A CrusaderArena run folder, raw or published. Its fields were added over time, so any may be missing."""

import base64
import collections
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longplay.broker.blobs import name_of
from longplay.producers.models.lenient_json import dig
from longplay.schemas.base import Picture
from longplay.schemas.errors import UsageError
from longplay.schemas.text import clip, encodable

LONGEST_LINE = 32 * 2**20
_NOT_JSON = (ValueError, RecursionError)


def number(value: Any, *keys: str) -> int | float | None:
    """The number under a path of keys, or None if there is none of a sane size."""
    found = dig(value, *keys)
    return found if type(found) in (int, float) and abs(found) < 2**47 else None


def text(value: Any, *keys: str) -> str:
    """The text under a path of keys, or an empty one."""
    found = dig(value, *keys)
    return encodable(found) if isinstance(found, str) else ""


def clipped(long: str) -> str:
    """As much of a text as an event keeps."""
    return clip(long, 2**20)


def blocks(message: Any, kind: str) -> list[dict[str, Any]]:
    """A message's content blocks of one type. Plain text is one block."""
    content = message if isinstance(message, str) else dig(message, "content")
    found = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [block for block in found if dig(block, "type") == kind] if isinstance(found, list) else []


def words(message: Any, kind: str = "text") -> str:
    """The text of a message's blocks of one type."""
    return "\n".join(text(block, kind) for block in blocks(message, kind))


def objects_in(message: Any) -> Iterator[dict[str, Any]]:
    """The JSON objects that a result or an observation holds as text."""
    for block in blocks(message, "text"):
        try:
            if isinstance(found := json.loads(text(block, "text")), dict):
                yield found
        except _NOT_JSON:
            continue


class RunFolder:
    """A run's files. `skipped` counts what the last pass over its events could not read."""

    def __init__(self, path: Path) -> None:
        self.path, self._log = path, path / "events.jsonl"
        self.skipped: collections.Counter[str] = collections.Counter()
        self.run, self.episode, self.results, self.interview = (
            self._json(f"{name}.json") for name in ("run", "episode", "results", "interview")
        )
        if not (text(self.run, "id") and self._log.is_file()):
            raise UsageError(
                f"{path} is not a CrusaderArena run. It needs events.jsonl, and a run.json with an id."
            )
        self._size = self._log.stat().st_size  # Each pass reads the same lines of a log that is growing.

    def _json(self, name: str) -> dict[str, Any]:
        try:
            found = json.loads((self.path / name).read_bytes())
            if not isinstance(found, dict):
                raise ValueError("it holds another kind of value")
        except FileNotFoundError:
            return {}
        except _NOT_JSON as error:
            fix = "Copy the run again" if name == "run.json" else "Copy the run again, or delete that file"
            raise UsageError(f"{self.path / name} is not a JSON object ({error}). {fix}.") from None
        return found

    def _lines(self) -> Iterator[bytes]:
        with self._log.open("rb") as file:
            while line := file.readline(min(LONGEST_LINE, self._size - file.tell())):
                if len(line) < LONGEST_LINE or line.endswith(b"\n"):
                    yield line
                    continue
                self.skipped[f"lines over {LONGEST_LINE >> 20} MiB"] += 1
                while line and not line.endswith(b"\n"):
                    line = file.readline(min(2**20, self._size - file.tell()))

    def events(self) -> Iterator[tuple[int, str, dict[str, Any]]]:
        """The time, type and fields of each line, one line in memory at a time."""
        self.skipped.clear()
        at, any_read = max(0, int(number(self.run, "startedAt") or 0)), False
        for line in self._lines():
            try:
                record = json.loads(line)
            except _NOT_JSON:
                record = None
            event = dig(record, "event")
            if isinstance(event, dict):
                at, any_read = max(0, int(number(record, "at") or at)), True
                if kind := text(event, "type"):
                    yield at, kind, event
            elif line.strip():
                self.skipped["unreadable lines" if line.endswith(b"\n") else "cut last line"] += 1
        if not any_read and (number(self.run, "turns") or self.skipped["unreadable lines"]):
            raise UsageError(
                f"{self._log} holds no events as lines of UTF-8 JSON. Copy it again. "
                "In a Git clone, `git lfs pull` gets the large files."
            )

    def picture(self, images: list[Any], store: Path) -> Picture | None:
        """The first of these image blocks that can be read, copied to `store`. Publishing leaves some out."""
        from PIL import Image  # It is slow to import, and few commands get here.

        for block in images:
            try:
                data = self._image_bytes(block)
                if not data:
                    continue
                with Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "WEBP", "GIF")) as image:
                    image.load()
                    found = Picture(name_of(data), image.get_format_mimetype() or "", *image.size)
            except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
                self.skipped["missing or damaged images"] += 1
            else:
                (store / found.blob.sha256).write_bytes(data)
                return found
        return None

    def _image_bytes(self, block: Any) -> bytes:
        if isinstance(block, str):  # A frame's image.
            block = {"path": block} if block.startswith("images/") else {"data": block.rpartition(",")[2]}
        if name := text(block, "path"):
            # By name alone: in a Hugging Face cache, each file is a link to another folder.
            if Path(name).anchor or ".." in Path(name).parts or not (self.path / name).is_file():
                raise ValueError("It is not a file of the run.")
            with (self.path / name).open("rb") as file:
                return file.read(LONGEST_LINE)
        return base64.b64decode(text(block, "data"))
