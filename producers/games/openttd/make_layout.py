"""Writes the layout of a build of OpenTTD, from the source that it was built from.

    python -m longplay.producers.games.openttd.make_layout SOURCE --name "OpenTTD 13.4, Fedora 38"

It compiles the game's headers with debugging information, and asks gdb where each member lies. That needs
cmake, make, g++, binutils and gdb, and none of the game's libraries.
"""

import argparse
import json
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

import msgspec

from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.games.openttd import structs, windows
from longplay.producers.games.openttd.layout import LayoutFile, Member, Struct, first_spelling
from longplay.schemas.errors import UsageError

MODEL_FACING = False
T = TypeVar("T")

_HEADERS = (
    *(
        "stdafx",
        "cheat_type",
        "company_base",
        "economy_type",
        "engine_base",
        "autoreplace_base",
        "town",
        "house",
    ),
    *("industry", "station_base", "linkgraph/linkgraph", "vehicle_base", "news_type", "language"),
    *("tilehighlight_type", "window_gui", "vehicle_gui_base", "table/strings", "table/control_codes"),
    *(f"widgets/{name}_widget" for name in ("toolbar", "company", "road", "rail", "airport", "bridge")),
    *(f"widgets/{name}_widget" for name in ("station", "vehicle", "order")),
)
_WINDOW_SOURCES = ("depot_gui", "build_vehicle_gui", "autoreplace_gui", "error_gui")  # These have no header.
_DEBUG_FLAGS = (
    "-g",
    "-O0",
    "-w",
    "-femit-class-debug-always",
    "-fno-eliminate-unused-debug-types",
    "-fno-eliminate-unused-debug-symbols",
)


def make(source: Path, program: Executable, name: str) -> LayoutFile:
    """Raises UsageError if the source or the program lacks something that Longplay reads."""
    read = list(_declared(Struct))
    members = [*_declared(Member), *(member for one in read for member in one.fields.values())]
    constants = [*_declared(StrEnum), *(widget.name for widget in _declared(windows.Widget))]
    with tempfile.TemporaryDirectory() as folder:
        compiled = _compile(source.resolve(), Path(folder))
        numbers = _evaluate(compiled, {first_spelling(one): one.split("|") for one in constants})
        sizes = _evaluate(compiled, {first_spelling(one.owner): _sizes(one.owner) for one in read})
        places = _evaluate(compiled, {member.key: _places(member) for member in members})
    return LayoutFile(
        name,
        program.build_id,
        _symbols(program, [*structs.GLOBALS, *(one.pool for one in read if one.pool)]),
        {key: number for key, (number,) in numbers.items()},
        {key: size for key, (size,) in sizes.items()},
        {key: (offset, size) for key, (offset, size) in places.items()},
    )


def encode(layout: LayoutFile) -> bytes:
    """The file's text, with one line for each name."""
    text = msgspec.json.format(msgspec.json.encode(layout), indent=1)
    return re.sub(rb"\[\s+(\d+),\s+(\d+)\s+\]", rb"[\1, \2]", text) + b"\n"


def _declared(kind: type[T]) -> Iterator[T]:
    """The values of that kind in `structs` and `windows`: alone, in tuples and in enumerations."""
    for value in (*vars(structs).values(), *vars(windows).values()):
        is_group = type(value) is tuple or (isinstance(value, type) and issubclass(value, StrEnum))
        yield from (one for one in (value if is_group else [value]) if isinstance(one, kind))


def _sizes(owner: str) -> list[str]:
    return [f"sizeof({spelling})" for spelling in owner.split("|")]


def _places(member: Member) -> list[str]:
    paths = (f"(({owner}*)0)->{path}" for owner in member.owner.split("|") for path in member.path.split("|"))
    return [f"&({path});sizeof({path})" for path in paths]


def _compile(source: Path, folder: Path) -> Path:
    """One object file with the debugging information of all the types."""
    _run("cmake", "-S", source, "-B", folder, "-DOPTION_DEDICATED=ON", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    _run("cmake", "--build", folder, "--target", "table_strings")
    commands = json.loads((folder / "compile_commands.json").read_text(encoding="utf-8"))
    words = shlex.split(next(one["command"] for one in commands if one["file"].endswith("/depot_gui.cpp")))
    flags = [word for word in words if word.startswith(("-D", "-I", "-std"))]
    headers = folder / "headers.cpp"
    headers.write_text("".join(f'#include "{name}.h"\n' for name in _HEADERS), encoding="utf-8")
    files = [headers, *(source / "src" / f"{name}.cpp" for name in _WINDOW_SOURCES)]
    _run(words[0], *flags, *_DEBUG_FLAGS, "-r", "-nostdlib", *files, "-o", folder / "types.o")
    return folder / "types.o"


def _evaluate(compiled: Path, wanted: dict[str, list[str]]) -> dict[str, list[int]]:
    """For each key, the numbers of its first choice that gdb can work out. A choice has ";" between them."""
    commands = ["-ex", "set language c++"]
    for key, choices in wanted.items():
        for choice in choices:
            numbers = [f"(long)({number})" for number in choice.split(";")]
            commands += ["-ex", f'printf "{key}={" %ld" * len(numbers)}\\n", {", ".join(numbers)}']
    found: dict[str, list[int]] = {}
    for key, values in re.findall(
        r"^(\S+)=(.+)$", _run("gdb", "-nx", "-batch", *commands, "-ex", "echo", compiled), re.M
    ):
        found.setdefault(key, [int(value) for value in values.split()])
    return _complete(found, wanted, "source")


def _symbols(program: Executable, wanted: Iterable[str]) -> dict[str, str]:
    """The symbol of each global. A C++ name is mangled."""
    plain, mangled = (
        _run(
            "nm", "--dynamic", "--defined-only", "--no-sort", "--just-symbols", *more, program.path
        ).splitlines()
        for more in (["--demangle"], [])
    )
    exported = {name.partition("[")[0]: symbol for name, symbol in zip(plain, mangled, strict=True)}
    choices = {first_spelling(one): one.split("|") for one in wanted}
    found = {key: exported[name] for key, names in choices.items() for name in names if name in exported}
    return _complete(found, choices, "program")


def _complete(found: dict[str, T], wanted: Iterable[str], where: str) -> dict[str, T]:
    if missing := [key for key in wanted if key not in found]:
        raise UsageError(
            f"The {where} has no {', '.join(missing)}. Add its names for them to structs.py and windows.py."
        )
    return dict(sorted(found.items()))


def _run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise UsageError(f"{command[0]} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the layout of a build of OpenTTD.")
    parser.add_argument("source", type=Path, help="the folder of the build's source")
    parser.add_argument("--program", type=Path, required=True)
    parser.add_argument("--name", required=True, help="what logs call this build")
    parser.add_argument("-o", "--output", type=Path, required=True)
    given = parser.parse_args()
    given.output.write_bytes(encode(make(given.source, Executable(given.program), given.name)))


if __name__ == "__main__":
    main()
