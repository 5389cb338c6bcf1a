"""A bundle's list of files with their hashes, and checking a bundle against it."""

import hashlib
import os
from pathlib import Path

import msgspec
from msgspec import Struct

from longplay.schemas.base import Blob
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.text import one_line

FORMAT = 1
NAME = "manifest.json"


class PublishedRun(Struct):
    """What publishing changed in one run."""

    run: str
    verified: bool  # Before it was scrubbed.
    scrubbed_events: int = 0
    resealed_requests: int = 0
    withheld_files: int = 0


class BundleManifest(Struct, frozen=True):
    format: int
    longplay: str
    series: str
    runs: list[PublishedRun]
    files: dict[str, Blob]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())


class BundleCheck(Struct, frozen=True):
    """How a bundle differs from its manifest."""

    ok: bool
    series: str
    files: int
    missing: list[str]
    changed: list[str]
    unlisted: list[str]

    def require(self, folder: Path) -> None:
        """Raises unless the bundle matches its manifest."""
        faults = {"missing": self.missing, "changed": self.changed, "not in the manifest": self.unlisted}
        found = [
            f"{len(names)} {fault} ({one_line(names[0], 100)})" for fault, names in faults.items() if names
        ]
        if found:
            raise LongplayError(
                f"{folder} does not match its manifest: {', '.join(found)}. Copy or publish it again."
            )


def hashes(folder: Path) -> dict[str, Blob]:
    """Each file's hash and size, but for the manifest and what git and the Hub's client hide at the top."""
    found = {}
    for parent, folders, names in os.walk(folder):
        if Path(parent) == folder:
            folders[:] = [name for name in folders if not name.startswith(".")]
            names = [name for name in names if not name.startswith(".") and name != NAME]
        for path in (Path(parent, name) for name in names):
            if path.is_file():
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                found[path.relative_to(folder).as_posix()] = Blob(digest, path.stat().st_size)
    return dict(sorted(found.items()))


def read(folder: Path) -> BundleManifest:
    path, remedy = folder / NAME, "Name a folder from `longplay publish`."
    try:
        table = msgspec.json.decode(path.read_bytes(), type=dict)
        version = table.get("format")
        if isinstance(version, int) and version > FORMAT:
            raise UsageError(f"{folder} is a bundle of format {version}, from a newer Longplay. Upgrade.")
        return msgspec.convert(table, BundleManifest)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. {remedy}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not a bundle's manifest: {one_line(str(error))}. {remedy}") from None


def check(folder: Path) -> BundleCheck:
    manifest = read(folder)
    listed, found = manifest.files, hashes(folder)
    return BundleCheck(
        ok=listed == found,
        series=manifest.series,
        files=len(listed),
        missing=sorted(listed.keys() - found.keys()),
        changed=[name for name, file in found.items() if listed.get(name, file) != file],
        unlisted=sorted(found.keys() - listed.keys()),
    )
