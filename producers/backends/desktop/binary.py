"""A game's executable file: which build it is, and where its globals are."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from longplay.schemas.errors import UsageError

_PAGE = 0x1000


class Executable:
    """An ELF program. Nothing is read until it is asked for."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).resolve()
        self._symbols: dict[str, int] = {}

    @cached_property
    def build_id(self) -> str:
        """The GNU build id, or the file's SHA-256 if it has none."""
        with self._open() as elf:
            for segment in elf.iter_segments("PT_NOTE"):
                for note in segment.iter_notes():
                    if note["n_type"] == "NT_GNU_BUILD_ID":
                        return str(note["n_desc"])
            elf.stream.seek(0)
            return hashlib.file_digest(elf.stream, "sha256").hexdigest()

    @cached_property
    def pointer_size(self) -> int:
        with self._open() as elf:
            return int(elf.elfclass) // 8

    def symbol(self, name: str) -> int:
        """The offset of a symbol from the program's first mapping. A C++ name is given mangled."""
        if name not in self._symbols:
            with self._open() as elf:
                found = next((s for s in _candidates(elf, name) if s["st_shndx"] != "SHN_UNDEF"), None)
                if found is None:
                    raise UsageError(f"{self.path} has no symbol {name!r}. List its symbols with `nm -D`.")
                first = min(segment["p_vaddr"] for segment in elf.iter_segments("PT_LOAD"))
                self._symbols[name] = found["st_value"] - first // _PAGE * _PAGE
        return self._symbols[name]

    @contextmanager
    def _open(self) -> Iterator[Any]:
        from elftools.common.exceptions import ELFError
        from elftools.elf.elffile import ELFFile

        try:
            with self.path.open("rb") as file:
                yield ELFFile(file)
        except OSError as error:
            raise UsageError(f"Cannot read {self.path}: {error.strerror}. Check the game's path.") from None
        except ELFError:
            raise UsageError(
                f"{self.path} is not a Linux program. If it is a launcher, name the program that it starts."
            ) from None


def _candidates(elf: Any, name: str) -> Iterator[Any]:
    """The hash tables answer at once. Only a program that is not stripped has the slow, full table."""
    for kind in ("SHT_GNU_HASH", "SHT_HASH"):
        for table in elf.iter_sections(kind):
            if symbol := table.get_symbol(name):
                yield symbol
    for table in elf.iter_sections("SHT_SYMTAB"):
        yield from table.get_symbol_by_name(name) or ()


def require_build(executable: Executable, known: Mapping[str, str]) -> str:
    """The name of this build, from a table of build ids. Any other is refused: its offsets differ."""
    if executable.build_id in known:
        return known[executable.build_id]
    accepted = ", ".join(f"{name} ({build_id})" for build_id, name in known.items())
    raise UsageError(
        f"{executable.path} is build {executable.build_id}, whose memory layout is unknown. "
        f"Install one of: {accepted}."
    )
