"""A profile's game as this machine has it: its program, its files, and the command that starts it."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from longplay.broker.system import children
from longplay.producers.backends.terminal import build, terminal
from longplay.producers.backends.terminal.profile import TerminalProfile, fill, placeholders
from longplay.schemas.errors import UsageError
from longplay.schemas.text import one_line

MODEL_FACING = False


@dataclass(frozen=True)
class Installation:
    """A profile, whose paths count from the folder `here`."""

    profile: TerminalProfile
    here: Path

    def prepare(self, folder: Path, values: Mapping[str, str]) -> terminal.TerminalCommand:
        """Fills the game's own folder, and returns the command that starts the game there."""
        profile = self.profile
        self._fill(folder)
        environment = {"HOME": str(folder), "TMPDIR": str(folder), "TERM": "linux", "LC_ALL": "C.UTF-8"}
        if profile.keys:
            environment["ESCDELAY"] = "25"  # Curses would wait a second for what might follow Escape.
        environment |= {name: fill(value, values) for name, value in profile.environment.items()}
        environment["SHELL"] = "/bin/false"
        size = profile.terminal.columns, profile.terminal.rows
        words = self._words(values)
        return terminal.TerminalCommand(words, folder, environment, *size, profile.spawns, self.writable())

    def _fill(self, folder: Path) -> None:
        try:
            if files := self._files():
                shutil.copytree(files, folder, dirs_exist_ok=True)
            for name in self.profile.empty_files or ():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).touch()
        except OSError as error:
            raise UsageError(
                f"The folder of {self.profile.name} could not be filled: {one_line(str(error), 500)}. "
                "Check `files` and `empty_files`."
            ) from None

    def play_copy(self, values: Mapping[str, str], typed: str) -> str | None:
        """All that a new copy of the game prints for this input. It can write in no shared folder."""
        settings = self.profile.terminal
        with tempfile.TemporaryDirectory(prefix="longplay-copy-", ignore_cleanup_errors=True) as folder:
            command = replace(self.prepare(Path(folder), values), writable=())
            data = typed.encode(settings.encoding, "replace")
            output = terminal.transcript(command, data, settings.timeout_seconds)
        return None if output is None else output.decode(settings.encoding, "replace")

    def _words(self, values: Mapping[str, str]) -> list[str]:
        return [str(self.program()), *(fill(part, values) for part in self.profile.command[1:])]

    def own_files(self) -> list[Path]:
        """The files that the build stands for. Raises UsageError if one that the profile names is missing."""
        profile, folder = self.profile, self._files()
        if profile.binary:
            return [self._existing("binary", name, folder or self.here) for name in profile.binary]
        finder = build.FileFinder(profile.spawns, profile.environment)
        seed = {"seed": str(profile.seed.default)} if profile.seed else {}
        for entry in profile.scenarios:
            finder.add_command(self._words(entry.values | seed | {"here": str(self.here)}), folder)
        return [self.program(), *finder.found[1:]]

    def require_known_program(self, pid: int) -> None:
        """Raises if a launcher has started a game that the build does not stand for."""
        profile = terminal.adapted(self.profile)
        is_waiting_itself = not profile.terminal.quiet_seconds  # Under Wine, another program does.
        if not (profile.spawns and is_waiting_itself) or profile.binary:
            return
        if program := build.unknown_program(pid, self.own_files()):
            raise UsageError(
                f"The command of {self.profile.name} starts {program}, which its build does not cover. "
                f"Name the game's own files in the profile, as in binary = [{program!r}]."
            )

    def writable(self) -> list[Path]:
        """Where else the game may write. A path that needs a variable counts only if that is set."""
        values = self.profile.environment | {"here": str(self.here)}
        names = (name for name in self.profile.writable if placeholders(name) <= values.keys())
        return [self._existing("writable", fill(name, values), self.here) for name in names]

    def _existing(self, key: str, name: str, base: Path) -> Path:
        path = resolve(fill(name, {"here": str(self.here)}), base)
        if not (path.is_file() if key == "binary" else path.exists()):
            raise UsageError(f"{self.profile.name} has no {path}. Correct `{key}`.")
        return path

    def program(self) -> Path:
        """The program that the command runs. Raises UsageError if it is not installed."""
        terminal.require_support()
        if not self.profile.command:
            raise UsageError(f"{self.profile.name} has no `command` to start it with. {self.profile.install}")
        name = self.profile.command[0].replace("{here}", str(self.here))
        found = children.find_program(resolve_program(name, self.here))
        if found is None:
            raise UsageError(
                f"{self.profile.name} needs {name!r}, which is not a program here. {self.profile.install}"
            )
        return Path(found).absolute()

    def _files(self) -> Path | None:
        """The folder of which each session gets a copy. Raises UsageError if it is named but missing."""
        if self.profile.files is None:
            return None
        folder = resolve(self.profile.files, self.here)
        if not folder.is_dir():
            raise UsageError(f"{self.profile.name} has no folder {folder}. Set `files` to the game's folder.")
        return folder


def resolve(path: str, base: Path) -> Path:
    return Path.home() / path[2:] if path.startswith("~/") else base / path


def resolve_program(program: str, base: Path) -> str:
    """A program's path, counted from `base`. A bare name stays as it is, to be looked up in PATH."""
    return program if Path(program).name == program else str(resolve(program, base))
