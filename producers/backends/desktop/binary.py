"""A game's executable file: which build it is, and where its globals are.

The parsers are slow to import, so they are imported only when a file is read.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from longplay.schemas.errors import UsageError

_PAGE = 0x1000
_PE32_PLUS = 0x20B
_EXPORTS = 0  # Its place among a PE file's directories.


class Executable:
    """A Linux (ELF) or Windows (PE) program. Nothing is read until it is asked for.

    One whose memory is not read `may_be_script`.
    """

    def __init__(self, path: str | Path, may_be_script: bool = False) -> None:
        self.path = Path(path).resolve()
        self._may_be_script = may_be_script
        self._symbols: dict[str, int] = {}

    @cached_property
    def build_id(self) -> str:
        """The GNU build id or the PE header's TimeDateStamp, or the file's SHA-256 if it has neither."""
        if not self._is_script():
            with self._open() as program:
                if build_id := program.build_id():
                    return build_id
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def pointer_size(self) -> int:
        with self._open() as program:
            return program.pointer_size

    def symbol(self, name: str) -> int:
        """The offset of a symbol or an export from the program's base. A C++ name is given mangled."""
        if name not in self._symbols:
            with self._open() as program:
                if (offset := program.symbol(name)) is None:
                    raise UsageError(
                        f"{self.path} has no symbol {name!r}. List its symbols with `{program.lister}`."
                    )
            self._symbols[name] = offset
        return self._symbols[name]

    def _is_script(self) -> bool:
        with suppress(OSError), self.path.open("rb") as file:  # `_open` explains that error.
            return self._may_be_script and file.read(2) == b"#!"
        return False

    @contextmanager
    def _open(self) -> Iterator["_Elf | _Pe"]:
        from elftools.common.exceptions import ELFError
        from pefile import PEFormatError

        try:
            with self.path.open("rb") as file:
                yield _Pe(file.read()) if file.peek(2).startswith(b"MZ") else _Elf(file)
        except OSError as error:
            raise UsageError(f"Cannot read {self.path}: {error.strerror}. Check the game's path.") from None
        except (ELFError, PEFormatError):
            raise UsageError(
                f"{self.path} is not a Linux or Windows program. "
                "If it is a launcher, name the program that it starts."
            ) from None


class _Elf:
    """A Linux program's file."""

    lister = "nm -D"

    def __init__(self, file: BinaryIO) -> None:
        from elftools.elf.elffile import ELFFile

        self._elf: Any = ELFFile(file)
        self.pointer_size = int(self._elf.elfclass) // 8

    def build_id(self) -> str | None:
        notes = (note for segment in self._elf.iter_segments("PT_NOTE") for note in segment.iter_notes())
        return next((str(note["n_desc"]) for note in notes if note["n_type"] == "NT_GNU_BUILD_ID"), None)

    def symbol(self, name: str) -> int | None:
        found = next((s for s in self._candidates(name) if s["st_shndx"] != "SHN_UNDEF"), None)
        first = min(segment["p_vaddr"] for segment in self._elf.iter_segments("PT_LOAD"))
        return None if found is None else int(found["st_value"] - first // _PAGE * _PAGE)

    def _candidates(self, name: str) -> Iterator[Any]:
        """The symbols of that name, first from the hash tables, which answer at once."""
        for kind in ("SHT_GNU_HASH", "SHT_HASH"):
            for table in self._elf.iter_sections(kind):
                if symbol := table.get_symbol(name):
                    yield symbol
        for table in self._elf.iter_sections("SHT_SYMTAB"):  # Slow, and absent from a stripped program.
            yield from table.get_symbol_by_name(name) or ()


class _Pe:
    """A Windows program's file."""

    lister = "dumpbin /exports"

    def __init__(self, data: bytes) -> None:
        from pefile import PE

        self._pe: Any = PE(data=data, fast_load=True)
        self.pointer_size = 8 if self._pe.OPTIONAL_HEADER.Magic == _PE32_PLUS else 4

    def build_id(self) -> str | None:
        stamp = self._pe.FILE_HEADER.TimeDateStamp
        return f"{stamp:#010x}" if stamp else None

    def symbol(self, name: str) -> int | None:
        self._pe.parse_data_directories([_EXPORTS])
        table = getattr(self._pe, "DIRECTORY_ENTRY_EXPORT", None)
        exports = table.symbols if table else ()
        return next((int(e.address) for e in exports if e.name == name.encode() and not e.forwarder), None)


def require_build(executable: Executable, known: Mapping[str, str]) -> str:
    """The name of this build, from a table of build ids. Any other is refused: its offsets differ."""
    if executable.build_id in known:
        return known[executable.build_id]
    accepted = ", ".join(f"{name} ({build_id})" for build_id, name in known.items())
    raise UsageError(
        f"{executable.path} is build {executable.build_id}, whose memory layout is unknown. "
        f"Install one of: {accepted}."
    )
