"""The builds of OpenTTD that can be played: those with a shipped layout, and those with a user's own."""

from collections.abc import Iterator
from enum import StrEnum
from importlib import resources
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
import platformdirs

from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.games.openttd import structs, windows
from longplay.producers.games.openttd.layout import Layout, LayoutFile, Member, Struct, first_spelling
from longplay.schemas.errors import UsageError

MODEL_FACING = False
T = TypeVar("T")

SCRIPT = "python -m longplay.producers.games.openttd.make_layout"
MAKE_AGAIN = f"Make it again from the source that the program was built from: {SCRIPT} SOURCE"


class Names(NamedTuple):
    """All that `structs` and `windows` ask of a layout, by the keys of its file."""

    symbols: dict[str, str]
    constants: dict[str, str]
    sizes: dict[str, str]
    members: dict[str, Member]


def names() -> Names:
    read = list(_declared(Struct))
    members = [*_declared(Member), *(member for one in read for member in one.fields.values())]
    spelled = (
        [*structs.GLOBALS, *(one.pool for one in read if one.pool)],
        [*_declared(StrEnum), *(widget.name for widget in _declared(windows.Widget))],
        [one.owner for one in read],
    )
    symbols, constants, sizes = ({first_spelling(name): str(name) for name in some} for some in spelled)
    return Names(symbols, constants, sizes, {member.key: member for member in members})


def missing(file: LayoutFile) -> list[str]:
    """The names that Longplay reads and the file lacks."""
    asked = names()._asdict()
    return [key for part, keys in asked.items() for key in keys if key not in getattr(file, part)]


def shipped() -> dict[str, LayoutFile]:
    """Longplay's own layouts, by the names of their files."""
    files = sorted(resources.files(__package__).joinpath("layouts").iterdir(), key=lambda file: file.name)
    return {file.name: msgspec.json.decode(file.read_bytes(), type=LayoutFile) for file in files}


def own_path(program: Executable) -> Path:
    """Where a user keeps the layout of this program. It serves all of that user's homes."""
    return platformdirs.user_config_path("longplay", appauthor=False) / "openttd" / f"{program.build_id}.json"


def own_name(version: str, build_id: str) -> str:
    """What logs call a build with a user's layout. No shipped build has such a name."""
    return f"OpenTTD {version}, build {build_id[:12]} with a user's layout"


def load(program: Executable) -> Layout:
    """The layout of this program. Raises UsageError if it has none, or one that cannot be trusted."""
    known = shipped().values()
    for file in known:
        if file.build_id == program.build_id:
            return Layout(file)
    path = own_path(program)
    try:
        file = _checked(path, program)
    except FileNotFoundError:
        raise UsageError(
            f"{program.path} is build {program.build_id}, whose memory layout is unknown. "
            f"Make its layout from the source that it was built from: {SCRIPT} SOURCE. "
            f"Or install one of: {'; '.join(file.name for file in known)}."
        ) from None
    except OSError as error:
        raise UsageError(f"Cannot read the layout {path}: {error.strerror}. {MAKE_AGAIN}") from None
    return Layout(msgspec.structs.replace(file, name=own_name(file.version, file.build_id)), path)


def _checked(path: Path, program: Executable) -> LayoutFile:
    try:
        file = msgspec.json.decode(path.read_bytes(), type=LayoutFile)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UsageError(f"The layout {path} is damaged: {error}. {MAKE_AGAIN}") from None
    if file != file.with_checksum():
        problem = "was changed or damaged after it was made"
    elif file.build_id != program.build_id:
        problem = f"was made for another program than {program.path}"
    elif lacking := missing(file):
        problem = f"was made by another version of Longplay, and lacks {lacking[0]}"
    else:
        return file
    raise UsageError(f"The layout {path} {problem}. {MAKE_AGAIN}")


def _declared(kind: type[T]) -> Iterator[T]:
    """The values of that kind in `structs` and `windows`: alone, in tuples and in enumerations."""
    for value in (*vars(structs).values(), *vars(windows).values()):
        is_group = type(value) is tuple or (isinstance(value, type) and issubclass(value, StrEnum))
        yield from (one for one in (value if is_group else [value]) if isinstance(one, kind))
