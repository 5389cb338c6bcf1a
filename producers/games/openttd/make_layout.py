"""Writes the layout of a build of OpenTTD, from the source that it was built from.

    python -m longplay.producers.games.openttd.make_layout SOURCE

It compiles the game's headers with debugging information, and asks gdb where each member lies. That takes
about a minute. It needs cmake, make, g++, binutils and gdb, and none of the game's libraries.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from longplay.broker.system.children import find_program
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.games.openttd import builds
from longplay.producers.games.openttd.layout import LayoutFile, Member
from longplay.schemas.errors import UsageError

MODEL_FACING = False
T = TypeVar("T")

_TOOLS = {"cmake": "cmake", "make": "make", "g++": "g++", "nm": "binutils", "gdb": "gdb"}  # And packages.
_HEADERS = (
    *("stdafx", "cheat_type", "company_base", "economy_type", "engine_base", "autoreplace_base"),
    *("town", "house", "industry", "station_base", "linkgraph/linkgraph", "vehicle_base", "news_type"),
    *("language", "tilehighlight_type", "window_gui", "vehicle_gui_base"),
    *("table/strings", "table/control_codes"),
    *(f"widgets/{name}_widget" for name in ("toolbar", "company", "road", "rail", "airport", "bridge")),
    *(f"widgets/{name}_widget" for name in ("station", "vehicle", "order")),
)
_WINDOW_SOURCES = ("depot_gui", "build_vehicle_gui", "autoreplace_gui", "error_gui")  # These have no header.
_DEBUG_FLAGS = (
    *("-g", "-O0", "-w", "-femit-class-debug-always"),
    *("-fno-eliminate-unused-debug-types", "-fno-eliminate-unused-debug-symbols"),
)
_AN_ASSERTION = b"this->checked != 0"  # Only a program that was built with assertions has its text.
# A program states the size of each global. These are one object of that class, or an array of them.
_CLASSES = {
    "_town_pool": "TownPool",
    "_settings_game": "GameSettings",
    "_economy": "Economy",
    "_cheats": "Cheats",
    "_thd": "TileHighlightData",
    "_house_specs": "HouseSpec",
    "_industry_specs": "IndustrySpec",
    "CargoSpec::array": "CargoSpec",
}


class _Global(NamedTuple):
    symbol: str  # A C++ name is mangled.
    size: int


def make(source: Path, program: Executable, name: str = "", options: Sequence[str] = ()) -> LayoutFile:
    """`options` are CMake's, as NAME=VALUE. Raises UsageError unless the source fits the program."""
    if not (source / "src" / "openttd.cpp").is_file():
        raise UsageError(
            f"{source} is not OpenTTD's source. Name the folder that has CMakeLists.txt and src/. "
            "On Debian, `apt-get source openttd` fetches it."
        )
    _require_tools()
    version, asked = _version(program), builds.names()
    exported = _globals(program, asked.symbols)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        assertions = "ON" if _AN_ASSERTION in program.path.read_bytes() else "OFF"
        _configure(source, folder, version, [f"OPTION_USE_ASSERTS={assertions}", *options])
        compiled = _compile(source.resolve(), folder)
        numbers = _evaluate(compiled, {key: name.split("|") for key, name in asked.constants.items()})
        sizes = _evaluate(compiled, {key: _sizes(name) for key, name in asked.sizes.items()})
        places = _evaluate(compiled, {key: _places(member) for key, member in asked.members.items()})
        _compare_sizes(compiled, exported)
    return LayoutFile(
        name or builds.own_name(version, program.build_id),
        version,
        program.build_id,
        {key: one.symbol for key, one in exported.items()},
        {key: number for key, (number,) in numbers.items()},
        {key: size for key, (size,) in sizes.items()},
        {key: (offset, size) for key, (offset, size) in places.items()},
    ).with_checksum()


def _require_tools() -> None:
    if lacking := [package for tool, package in _TOOLS.items() if not shutil.which(tool)]:
        raise UsageError(f"Some tools are missing. On Debian: apt-get install {' '.join(lacking)}")


def _version(program: Executable) -> str:
    """The version that the program states, such as "14.1"."""
    if program.pointer_size != 8:
        raise UsageError(f"{program.path} is a 32-bit program. Install a 64-bit build.")
    found = _gdb(program.path, ['printf "version=%s\\n", (char*)&_openttd_revision'])
    if "version" not in found:
        raise UsageError(
            f"{program.path} is not OpenTTD, or does not export its variables. "
            "Name a distribution's Linux build with --program."
        )
    return re.sub(r"[^\w.+-]", "_", found["version"])[:80]


def _configure(source: Path, folder: Path, version: str, options: Sequence[str]) -> None:
    """Prepares a build of the source in the folder. Raises UsageError unless it is of that version."""
    settings = ("OPTION_DEDICATED=ON", "CMAKE_EXPORT_COMPILE_COMMANDS=ON", "CMAKE_CXX_COMPILER=g++", *options)
    _run("cmake", "-S", source, "-B", folder, "-G", "Unix Makefiles", *(f"-D{one}" for one in settings))
    _run("cmake", "--build", folder, "--target", "find_version")
    stated = re.search(r'_openttd_revision\S* = "(.*)"', (folder / "generated/rev.cpp").read_text("utf-8"))
    if not stated or stated[1] != version:
        raise UsageError(
            f"{source} is the source of version {stated[1] if stated else 'unknown'}, "
            f"and the program is version {version}. Get the source of {version}."
        )


def _compare_sizes(compiled: Path, exported: dict[str, _Global]) -> None:
    sizes = _evaluate(compiled, {owner: _sizes(owner) for owner in _CLASSES.values()})
    for variable, owner in _CLASSES.items():
        if exported[variable].size % sizes[owner][0]:
            raise UsageError(
                f"{owner} has another size in the source than in the program. Apply the patches that the "
                "program was built with, and state its CMake options with -D."
            )


def _sizes(owner: str) -> list[str]:
    return [f"sizeof({spelling})" for spelling in owner.split("|")]


def _places(member: Member) -> list[str]:
    paths = (f"(({owner}*)0)->{path}" for owner in member.owner.split("|") for path in member.path.split("|"))
    return [f"&({path});sizeof({path})" for path in paths]


def _compile(source: Path, folder: Path) -> Path:
    """One object file with the debugging information of all the types."""
    _run("cmake", "--build", folder, "--target", "table_strings")
    commands = json.loads((folder / "compile_commands.json").read_text(encoding="utf-8"))
    words = shlex.split(next(one["command"] for one in commands if one["file"].endswith("/depot_gui.cpp")))
    flags = [word for word in words if word.startswith(("-D", "-I", "-std"))]
    (beside := folder / "generated" / "empty").mkdir()  # One header includes "../table/strings.h".
    flags.append(f"-I{beside}")
    headers = folder / "headers.cpp"
    headers.write_text("".join(f'#include "{name}.h"\n' for name in _HEADERS), encoding="utf-8")
    files = [headers, *(source / "src" / f"{name}.cpp" for name in _WINDOW_SOURCES)]
    _run(words[0], *flags, *_DEBUG_FLAGS, "-r", "-nostdlib", *files, "-o", folder / "types.o")
    return folder / "types.o"


def _evaluate(compiled: Path, wanted: dict[str, list[str]]) -> dict[str, list[int]]:
    """For each key, the numbers of its first choice that gdb can work out. A choice has ";" between them."""
    commands = ["set language c++"]
    for key, choices in wanted.items():
        for choice in choices:
            numbers = [f"(long)({number})" for number in choice.split(";")]
            commands.append(f'printf "{key}={" %ld" * len(numbers)}\\n", {", ".join(numbers)}')
    found = {key: list(map(int, values.split())) for key, values in _gdb(compiled, commands).items()}
    return _complete(found, wanted, "source")


def _gdb(file: Path, commands: Sequence[str]) -> dict[str, str]:
    """The first value that the commands print for each key, as KEY=VALUE. One that fails prints nothing."""
    words = (
        word for command in (*commands, "echo") for word in ("-ex", command)
    )  # The last sets the status.
    output = _run("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", *words, file)
    return dict(reversed(re.findall(r"^([^\s=]+)=(.+)$", output, re.M)))


def _globals(program: Executable, wanted: dict[str, str]) -> dict[str, _Global]:
    listing = ("nm", "--dynamic", "--defined-only", "--no-sort", program.path)
    plain = _run(*listing, "--just-symbols", "--demangle").splitlines()
    rows = (line.split() for line in _run(*listing, "--portability").splitlines())  # Name, kind, place, size.
    exported = {
        name.partition("[")[0]: _Global(row[0], int(row[3], 16))
        for name, row in zip(plain, rows, strict=True)
        if len(row) == 4
    }
    found = {key: exported[one] for key, name in wanted.items() for one in name.split("|") if one in exported}
    return _complete(found, wanted, "program")


def _complete(found: dict[str, T], wanted: Iterable[str], where: str) -> dict[str, T]:
    if missing := [key for key in wanted if key not in found]:
        raise UsageError(
            f"The {where} has no {', '.join(missing)}. Longplay knows the names of versions 13 and 14. "
            f"Install one of those, or add this version's to Longplay's structs.py and windows.py."
        )
    return dict(sorted(found.items()))


def _run(*command: str | Path) -> str:
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    done = subprocess.run(
        command, capture_output=True, text=True, errors="replace", env=environment, check=False
    )
    if done.returncode:
        raise UsageError(f"{command[0]} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def _write(given: argparse.Namespace) -> str:
    """Does what the command line asks, and says what came of it."""
    path = given.program or find_program("openttd")
    if path is None:
        raise UsageError("OpenTTD is not installed. Put it on PATH, or name it with --program.")
    program = Executable(path)
    if not given.output:
        if given.name:
            raise UsageError("--name is only for a layout that Longplay ships. Leave it out, or add -o.")
        for file in builds.shipped().values():
            if file.build_id == program.build_id:
                return (
                    f"{program.path} is {file.name}, whose layout comes with Longplay. Nothing was written."
                )
    layout = make(given.source, program, given.name, given.options)
    output: Path = given.output or builds.own_path(program)
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(layout.encode())
    except OSError as error:
        raise UsageError(f"Cannot write {output}: {error.strerror}.") from None
    return f"Wrote {output}, for {layout.name}."


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(builds.SCRIPT, description="Write the layout of a build of OpenTTD.")
    parser.add_argument("source", type=Path, help="the folder of the source that the program was built from")
    parser.add_argument("--program", type=Path, help="the game's program (default: the installed one)")
    parser.add_argument(
        "-D",
        dest="options",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a CMake option that the program was built with (whether it has assertions is found out)",
    )
    parser.add_argument("-o", "--output", type=Path, help="the file to write (default: where Longplay looks)")
    parser.add_argument(
        "--name", default="", help="what logs call the build, if Longplay is to ship the file"
    )
    try:
        print(_write(parser.parse_args(words)))
    except UsageError as error:
        sys.exit(f"make_layout: {error}")


if __name__ == "__main__":
    main()
