"""One run as one portable file: a ZIP of `manifest.json`, `story.jsonl`, `feed.jsonl` and `blobs/HASH`.

In a bundle, the images that the manifest lists lie in `../images/`, where all of a series' logs share them.
"""

import asyncio
import contextlib
import hashlib
import heapq
import io
import itertools
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import AsyncGenerator, Iterator
from pathlib import Path
from typing import BinaryIO, Literal, get_args

import msgspec

from longplay.broker.blobs import name_of
from longplay.broker.snapshots import save
from longplay.broker.source import Source
from longplay.broker.system import disk
from longplay.replay.comparison import compare
from longplay.schemas import envelope
from longplay.schemas.base import Blob, Picture
from longplay.schemas.envelope import Event, MalformedError
from longplay.schemas.errors import UsageError
from longplay.schemas.events import Lane

Suffix = Literal["png", "jpeg", "gif", "webp"]

FORMAT = 1
_SUFFIXES: dict[str, Suffix] = {f"image/{suffix}": suffix for suffix in get_args(Suffix)}
_LANES: tuple[Lane, ...] = get_args(Lane)
_BAD_CONTENT = (OSError, EOFError, KeyError, ValueError, TypeError, RuntimeError)
_LONGEST_LINE = envelope.MAX_EVENT_BYTES + 1024


class Manifest(msgspec.Struct, omit_defaults=True):
    longplay_export: int  # The format's version.
    run: str
    events: int
    sha256: dict[Lane, str]
    images: dict[str, Suffix] = {}  # By hash, those that are not in the file.


def pictures(event: Event) -> list[Picture]:
    """Every picture that an event names."""
    return list(_pictures(event.data)) if b'"media_type"' in bytes(event.raw) else []


def _pictures(value: object) -> Iterator[Picture]:
    if isinstance(value, Picture):
        yield value
    elif isinstance(value, msgspec.Struct | tuple):
        for part in value if isinstance(value, tuple) else msgspec.structs.astuple(value):
            yield from _pictures(part)


def image_name(sha256: str, suffix: Suffix) -> str:
    """An image's path in a bundle. It has a subfolder, since hosts of datasets limit a folder's files."""
    return f"images/{sha256[:2]}/{sha256}.{suffix}"


def _image_path(export: Path, manifest: Manifest, blob: Blob) -> Path | None:
    bundle = Path(os.path.normpath(export.absolute())).parent.parent
    suffix = manifest.images.get(blob.sha256)
    return bundle / image_name(blob.sha256, suffix) if suffix else None


async def write(source: Source, path: Path, share_images: bool = False) -> Manifest:
    """Exports a run to a file. A live run is exported as far as it has come."""
    with disk.writing(path) as file:
        return await write_into(file, source, path, share_images)


async def write_into(file: BinaryIO, source: Source, path: Path, share_images: bool = False) -> Manifest:
    """As `write`, into the open file that will be called `path`."""
    blobs: set[Blob] = set()
    manifest = Manifest(FORMAT, source.run, 0, {})
    hashes = {lane: hashlib.sha256() for lane in _LANES}
    with (
        tempfile.TemporaryFile(dir=path.parent) as feed,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        # A ZIP takes one member at a time, and both lanes must come from one pass.
        with archive.open("story.jsonl", "w", force_zip64=True) as story:
            async for batch in source.raw_batches():
                for event in batch:
                    lane: Lane = "feed" if event.lane == "feed" else "story"
                    line = event.line()
                    (feed if lane == "feed" else story).write(line)
                    hashes[lane].update(line)
                    blobs.update(event.blobs())
                    for picture in pictures(event) if share_images else ():
                        if suffix := _SUFFIXES.get(picture.media_type):
                            manifest.images[picture.blob.sha256] = suffix
                manifest.events += len(batch)
        with archive.open("feed.jsonl", "w", force_zip64=True) as member:
            feed.seek(0)
            shutil.copyfileobj(feed, member)
        for blob in sorted(blobs, key=lambda blob: blob.sha256):
            if (image := _image_path(path, manifest, blob)) is None:
                archive.writestr(f"blobs/{blob.sha256}", await source.blob(blob), zipfile.ZIP_STORED)
            elif not image.exists():
                save(image, await source.blob(blob))
        manifest.sha256 = {lane: digest.hexdigest() for lane, digest in hashes.items()}
        archive.writestr("manifest.json", msgspec.json.encode(manifest))
    return manifest


async def check_replaceable(path: Path, source: Source) -> None:
    """Refuses a path unless it is new, empty, or an export of which the source holds everything."""
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise UsageError(f"Cannot write {path}. Name a file in a folder that exists.")
    if not (path.exists() and path.stat().st_size):
        return
    remedy = "Name another file, or delete it."
    try:
        with contextlib.closing(Export(path)) as old:
            found = await compare(source, old)
    except UsageError:
        raise UsageError(f"{path} exists and is not an export that can be read. {remedy}") from None
    if found.events == "different":
        raise UsageError(f"{path} holds a different run, called {old.run}. {remedy}")
    if found.has_less_footage:
        raise UsageError(f"{path} holds footage of run {old.run} that would be left out. {remedy}")
    if found.events == "shorter":
        raise UsageError(f"{path} holds more of run {old.run} than would be written. {remedy}")


class Export(Source):
    """A `Source` that needs no broker. Damage raises UsageError when the reading reaches it."""

    def __init__(self, path: Path, file: BinaryIO | None = None) -> None:
        """Opens the export at `path`, or the open `file` that will have that name."""
        self.path = path
        with self._reading():
            self._zip = zipfile.ZipFile(file or path)
            text = self._zip.read("manifest.json")
            if (version := msgspec.json.decode(text)["longplay_export"]) > FORMAT:
                raise UsageError(f"{path} is in export format {version}, from a newer Longplay. Upgrade.")
            self.manifest = msgspec.json.decode(text, type=Manifest)
        self.run = envelope.check_run_id(self.manifest.run)

    def close(self) -> None:
        self._zip.close()

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise UsageError(
                f"Cannot read {self.path}: {error.strerror}. Name a file from `longplay export`."
            ) from None
        except (zipfile.BadZipFile, zlib.error, MalformedError, *_BAD_CONTENT) as error:
            raise UsageError(
                f"{self.path} is damaged or is not a Longplay export ({error}). Copy or export it again."
            ) from None

    def _lane(self, lane: Lane) -> Iterator[Event]:
        digest = hashlib.sha256()
        with self._reading(), io.BufferedReader(self._zip.open(f"{lane}.jsonl"), 2**18) as file:  # type: ignore[type-var]
            while line := file.readline(_LONGEST_LINE):
                digest.update(line)
                if (event := envelope.decode_line(line, lane)).run != self.run:
                    raise ValueError(f"event {event.id} is of another run")
                yield event
            if digest.hexdigest() != self.manifest.sha256[lane]:
                raise ValueError(f"{lane}.jsonl does not match its hash")

    def stored(self, lane: Lane | None = None) -> Iterator[Event]:
        """All that the file holds of a lane, or of both, in the log's order."""
        if lane:
            return self._lane(lane)
        return heapq.merge(*map(self._lane, _LANES), key=lambda event: event.seq)

    async def raw_batches(
        self, lane: Lane | None = None, follow: bool = False
    ) -> AsyncGenerator[list[Event]]:
        events = self.stored(lane)
        while batch := list(itertools.islice(events, 200)):
            yield batch
            await asyncio.sleep(0)  # Reading a file never waits, and others share the loop.

    async def blob(self, blob: Blob) -> bytes:
        if (image := _image_path(self.path, self.manifest, blob)) and not image.is_file():
            raise UsageError(
                f"{self.path} needs its bundle's image {image}. Leave the log in the bundle, "
                "and use `longplay export` there to make a copy that stands alone."
            )
        with self._reading(), image.open("rb") if image else self._zip.open(f"blobs/{blob.sha256}") as file:
            if name_of(data := file.read(blob.size + 1)) != blob:
                raise ValueError(f"the blob {blob.sha256} does not match its hash")
            return data

    async def check(self) -> None:
        """Reads all of it, so that any damage raises UsageError now."""
        for blob in {blob for event in self.stored() for blob in event.blobs()}:
            await self.blob(blob)
