"""The layout of one build of OpenTTD: where the things that `structs` and `windows` name are in its memory.

Each build has a data file, which `make_layout` writes from the game's source. A C++ name that differs
between versions is given as "old|new". The file knows it by its first spelling.
"""

import hashlib
import re
import struct
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, NamedTuple

import msgspec

MODEL_FACING = False
# Numbers of four and eight bytes are signed. A field of any other size is read as bytes.
_FORMATS = {1: "B", 2: "H", 4: "i", 8: "q"}


def first_spelling(name: str) -> str:
    return name.partition("|")[0]


class Member(NamedTuple):
    """A member of a C++ class, by the path that leads to it."""

    owner: str
    path: str

    @property
    def key(self) -> str:
        return f"{first_spelling(self.owner)}::{first_spelling(self.path)}"


class Struct:
    """Some members of a C++ class that are read together, and the global pool that holds its objects."""

    def __init__(self, owner: str, pool: str = "", /, **fields: str) -> None:
        self.owner = owner
        self.pool = pool
        self.fields = {name: Member(owner, path) for name, path in fields.items()}


class LayoutFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What is known of one build."""

    name: str
    version: Annotated[str, msgspec.Meta(pattern=r"\A[\w.+-]{1,80}\Z")]  # As the program states it.
    build_id: str
    symbols: dict[str, str]  # Of the globals, as the program exports them.
    constants: dict[str, int]
    sizes: dict[str, int]  # Of classes.
    members: dict[str, tuple[int, int]]  # The offset and the size of each.
    checksum: str = ""  # Of all the rest. A running game cannot show that every number is right.

    def with_checksum(self) -> "LayoutFile":
        rest = msgspec.json.encode(msgspec.structs.replace(self, checksum=""), order="sorted")
        return msgspec.structs.replace(self, checksum=hashlib.sha256(rest).hexdigest()[:16])

    def encode(self) -> bytes:
        """The file's text, with one line for each name."""
        text = msgspec.json.format(msgspec.json.encode(self), indent=1)
        return re.sub(rb"\[\s+(\d+),\s+(\d+)\s+\]", rb"[\1, \2]", text) + b"\n"


class Unpacker:
    """Turns the bytes of a `Struct` into a record: a namespace with its fields, and its `address`."""

    def __init__(self, places: dict[str, tuple[int, int]]) -> None:
        self._names = sorted(places, key=places.__getitem__)
        self.start = places[self._names[0]][0]  # The offset of the first field.
        whole = "<"
        for name in self._names:
            offset, size = places[name]
            padding = offset - self.start - struct.calcsize(whole)
            whole += f"{padding}x{_FORMATS.get(size, f'{size}s')}"
        self.format = struct.Struct(whole)

    def record(self, address: int, values: tuple[object, ...]) -> SimpleNamespace:
        """The object at `address`, from the values that `format` unpacks at `start`."""
        record = SimpleNamespace(address=address)
        vars(record).update(zip(self._names, values, strict=True))
        return record


class Layout:
    """A build's file, asked by the names that the source uses. A shipped one has no `path`."""

    def __init__(self, file: LayoutFile, path: Path | None = None) -> None:
        self.name = file.name
        self.path = path
        self._file = file
        self._unpackers: dict[Struct, Unpacker] = {}

    def symbol(self, name: str) -> str:
        return self._file.symbols[name]

    def constant(self, name: str) -> int:
        return self._file.constants[first_spelling(name)]

    def offset(self, member: Member) -> int:
        return self._file.members[member.key][0]

    def size(self, of: Struct | Member) -> int:
        if isinstance(of, Member):
            return self._file.members[of.key][1]
        return self._file.sizes[first_spelling(of.owner)]

    def unpacker(self, fields: Struct) -> Unpacker:
        if fields not in self._unpackers:
            places = {name: self._file.members[member.key] for name, member in fields.fields.items()}
            self._unpackers[fields] = Unpacker(places)
        return self._unpackers[fields]
