"""The files that a terminal game's build stands for: its own, also behind a launcher or a wrapper script."""

import contextlib
import hashlib
import itertools
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from string import Template

from longplay.broker.system import children

MODEL_FACING = False
_SHELLS = {"sh", "bash", "dash", "ash", "ksh", "zsh"}
_BEFORE_A_COMMAND = {"exec", "export", "if", "then", "elif", "else", "do", "while", "command", "!", "{"}
# What wrappers run on the way to a game.
_CHORES = {
    *("[", "test", "true", "false", "echo", "printf", "cat", "cp", "mv", "rm", "ln", "mkdir", "touch"),
    *("chmod", "dirname", "basename", "readlink", "stty", "clear", "sleep"),
}
_OWN_FOLDER = re.compile(r"""\$\(dirname "?\$0"?\)|`dirname "?\$0"?`|\$\{0%/\*\}""")
_LONGEST_SCRIPT = 1 << 16


def name_of(files: Sequence[Path]) -> str:
    """The last file's name, with a hash of all of them."""
    hashes = []
    for path in files:
        with path.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    whole = hashes[0] if len(hashes) == 1 else hashlib.sha256(" ".join(hashes).encode()).hexdigest()
    return f"{files[-1].name} {whole[:12]}"


class FileFinder:
    """Collects what commands run, and the files that they are given. It starts nothing.

    Only a game that `spawns` can have a wrapper, whose text is then searched for more commands.
    """

    def __init__(self, spawns: bool, variables: Mapping[str, str]) -> None:
        self.found: list[Path] = []
        self._spawns, self._variables = spawns, dict(variables)

    def add_command(self, words: Sequence[str], folder: Path | None) -> None:
        """`folder` is where it runs, or None for a new and empty one."""
        program = _program(words[0], folder)
        if program is None:
            return
        self._add(program, folder)
        is_shell = program.resolve().name in _SHELLS
        for before, word in itertools.pairwise(words):
            if is_shell and re.fullmatch(r"-\w*c", before):
                self._add_script(word, folder)
            elif path := _file(word.rpartition("=")[2], folder):
                self._add(path, folder, is_shell)
            elif self._spawns and (launched := _program(word, folder)):
                self._add(launched, folder)

    def _add(self, path: Path, folder: Path | None, is_shell_script: bool = False) -> None:
        if any(path.samefile(known) for known in self.found):
            return
        self.found.append(path)
        if not self._spawns or path.stat().st_size > _LONGEST_SCRIPT:
            return
        text = path.read_text("utf-8", "replace")
        interpreter = re.findall(r"\w+", text.partition("\n")[0]) if text.startswith("#!") else []
        if is_shell_script or _SHELLS.intersection(interpreter):
            self._add_script(_OWN_FOLDER.sub(lambda _: str(path.parent), text), folder)

    def _add_script(self, text: str, folder: Path | None) -> None:
        for command in _commands(text):
            words = [Template(word).safe_substitute(self._variables) for word in command]
            while words and (words[0] in _BEFORE_A_COMMAND or re.match(r"\w+=", words[0])):
                name, _, value = words.pop(0).partition("=")
                self._variables[name] = value
            if words[:1] == ["cd"]:
                folder = _within(words[-1], folder)
            elif words and words[0] not in _CHORES:
                self.add_command(words, folder)


def unknown_program(pid: int, files: Sequence[Path]) -> str | None:
    """What the process has turned into or started, if none of that is one of the files or was given one."""
    import psutil  # It is slow to import, and few commands get here.

    with contextlib.suppress(psutil.Error):  # A game that has gone is noticed elsewhere.
        game = psutil.Process(pid)
        newest = [one for one in (game, *game.children(recursive=True)) if not one.children()]
        for process in newest:
            used = (_file(word, Path(process.cwd())) for word in (process.exe(), *process.cmdline()))
            if any(path and (path.name == own.name or path.samefile(own)) for path in used for own in files):
                return None
        return next((process.exe() for process in newest), None)
    return None


def _commands(script: str) -> Iterator[list[str]]:
    """The words of each simple command in a shell script, without its redirections."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words: list[str] = []
        with contextlib.suppress(ValueError):  # A quotation that goes on in the next line.
            for word in lexer:
                if re.fullmatch(r"[<>]+&?", word):
                    lexer.get_token()
                elif re.fullmatch(r"[;&|()]+", word):
                    yield words
                    words = []
                else:
                    words.append(word)
        yield words


def _within(word: str, folder: Path | None) -> Path | None:
    if Path(word).is_absolute():
        return Path(word)
    return folder / word if folder else None


def _file(word: str, folder: Path | None) -> Path | None:
    path = _within(word, folder)
    return path if path and os.access(path, os.R_OK) and path.is_file() else None


def _program(word: str, folder: Path | None) -> Path | None:
    is_bare_name = Path(word).name == word
    return _file(children.find_program(word) or "", None) if is_bare_name else _file(word, folder)
