"""The `Game` that a terminal profile describes: its tools, its scenarios, and how it is started."""

import re
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import replace as replace_fields
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec.structs import asdict, replace

from longplay.broker.system import children
from longplay.producers.backends.terminal import build, screen_text, terminal
from longplay.producers.backends.terminal import profile as profiles
from longplay.producers.backends.terminal.profile import ProfileOverrides, TerminalProfile, fill, read_profile
from longplay.producers.backends.terminal.screen_text import ScreenText, find
from longplay.producers.game import Arguments, Game, Launch, Move, Player, Session, Tool
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import GameSpec, PlainMove, Scenario, Score, Seed, Win

# Revision 0 drew with plain pyte, told no cursor, and sent a text at once even to a game of single keys.
REVISION = 1
_PRESS_ENTER = Move("Do nothing.", [("interact", {"text": ""})])


class Interact(Arguments, frozen=True):
    """Type one line into the game and get the screen that follows. Enter is pressed for you where the game
    needs it; empty text presses Enter alone."""

    text: str


class Press(Arguments, frozen=True):
    """Press keys that text cannot type, one after another, and get the screen that follows."""

    keys: Annotated[list[str], msgspec.Meta(min_length=1, max_length=50)]


_INTERACT = Tool(
    "interact", Interact, lambda session, line: session.interact(line.text), observes=True, view="screen"
)


def _press_tool(keys: tuple[str, ...]) -> Tool:
    description = f"{Press.__doc__} The keys are {', '.join(keys)}."
    arguments = msgspec.defstruct("Press", [], bases=(Press,), namespace={"__doc__": description})
    assert issubclass(arguments, Press)
    return Tool(
        "press", arguments, lambda session, given: session.press(given.keys), observes=True, view="screen"
    )


class TerminalGame(Game):
    """A game that is played by typing. The profile at `path` is read when it is first needed."""

    def __init__(self, path: Path, players: Mapping[str, Player] | None = None) -> None:
        self.path = path.absolute()
        self.players = {"idle": lambda seen, memory: _PRESS_ENTER, **(players or {})}

    @cached_property
    def tools(self) -> tuple[Tool, ...]:  # type: ignore[override]
        return (_INTERACT, _press_tool(self.profile.keys)) if self.profile.keys else (_INTERACT,)

    @cached_property
    def profile(self) -> TerminalProfile:
        return read_profile(self.path)

    @cached_property
    def name(self) -> str:  # type: ignore[override]
        return self.profile.name

    @cached_property
    def title(self) -> str:  # type: ignore[override]
        return self.profile.title or self.profile.name

    @cached_property
    def tried(self) -> str:  # type: ignore[override]
        return self.profile.tried

    def configured(self, options: Mapping[str, Any]) -> "TerminalGame":
        """This game with the user's `ProfileOverrides`. Paths count from here."""
        given = tomlfile.convert(dict(options), ProfileOverrides, "[game]")
        changes: dict[str, Any] = {"environment": self.profile.environment | given.environment}
        if given.command:
            program, *arguments = given.command
            changes["command"] = (_resolve_program(program, Path.cwd()), *arguments)
        if given.files:
            changes["files"] = str(_resolve(given.files, Path.cwd()))
        for key, paths in (("binary", given.binary), ("writable", given.writable)):
            if paths:
                changes[key] = tuple(str(_resolve(path, Path.cwd())) for path in paths)
        game = type(self)(self.path, self.players)
        game.profile = replace(self.profile, **changes)
        profiles.check(game.profile, "[game]")
        return game

    def describe(self) -> GameSpec:
        profile, program = terminal.adapted(self.profile), self._program()
        self._writable()  # A missing path is refused before play.
        is_repeatable = profile.seed is not None and not profile.terminal.quiet_seconds
        return GameSpec(
            name=self.name,
            title=self.title,
            build=f"{build.name_of(self._own_files())}, profile {self.digest(profile)}",
            guide=profile.guide.strip(),
            tools=tuple(tool.spec() for tool in self.tools),
            scenarios=scenarios(profile),
            clock=False,
            seeded=profile.seed is not None,
            restores="inputs" if is_repeatable else "never",
            progress=profile.progress,
            moves=_moves(profile),
            revision=REVISION,
            former_build=f"{build.name_of([program])}, profile {self.digest(profile)}",
            cautions=terminal.cautions(),
        )

    def digest(self, profile: TerminalProfile) -> str:
        """What stands for the profile in the game's build. A run resumes only on the same build."""
        return profiles.digest(profile)

    def check_seed(self, seed: Seed) -> None:
        seeding = self.profile.seed
        if seeding is None:
            raise UsageError(f"{self.name} cannot be seeded. Leave the seed out.")
        if not (str(seed).isprintable() and re.fullmatch(seeding.pattern, str(seed))):
            raise UsageError(f"{self.name} cannot take the seed {seed!r}. Give {seeding.description}.")

    def open(self, launch: Launch) -> Session:
        from longplay.producers.backends.terminal.session import TerminalSession  # Only play needs pyte.

        profile, values = (
            terminal.adapted(self.profile),
            self._placeholders(launch.scenario.name, launch.seed),
        )
        revision = REVISION if launch.revision is None else launch.revision
        steps = [replace(step, send=step.send and fill(step.send, values)) for step in profile.start]
        started = terminal.start(self._prepare(launch.folder, values))
        session = TerminalSession(profile, started, launch, revision, partial(self._play_copy, values))
        try:
            session.start(steps)
            if revision:
                self._require_known_program(started.pid)
        except BaseException:
            session.close()
            raise
        return session

    def _prepare(self, folder: Path, values: Mapping[str, str]) -> terminal.TerminalCommand:
        """Fills the game's own folder, and returns the command that starts the game there."""
        profile = self.profile
        if files := self._files():
            shutil.copytree(files, folder, dirs_exist_ok=True)
        for name in profile.empty_files or ():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).touch()
        environment = {"HOME": str(folder), "TMPDIR": str(folder), "TERM": "linux", "LC_ALL": "C.UTF-8"}
        if profile.keys:
            environment["ESCDELAY"] = "25"  # Curses would wait a second for what might follow Escape.
        environment |= {name: fill(value, values) for name, value in profile.environment.items()}
        environment["SHELL"] = "/bin/false"
        size = profile.terminal.columns, profile.terminal.rows
        words = self._words(values)
        return terminal.TerminalCommand(words, folder, environment, *size, profile.spawns, self._writable())

    def _play_copy(self, values: Mapping[str, str], typed: str) -> str | None:
        """All that a new copy of the game prints for this input. It can write in no shared folder."""
        settings = self.profile.terminal
        with tempfile.TemporaryDirectory(prefix="longplay-copy-", ignore_cleanup_errors=True) as folder:
            command = replace_fields(self._prepare(Path(folder), values), writable=())
            data = typed.encode(settings.encoding, "replace")
            output = terminal.transcript(command, data, settings.timeout_seconds)
        return None if output is None else output.decode(settings.encoding, "replace")

    def _words(self, values: Mapping[str, str]) -> list[str]:
        return [str(self._program()), *(fill(part, values) for part in self.profile.command[1:])]

    def _placeholders(self, scenario: str, seed: Seed | None) -> dict[str, str]:
        """The value of each {name} that the command, the environment and the start steps may hold."""
        by_scenario = {entry.name: entry.values for entry in self.profile.scenarios}
        if scenario not in by_scenario:
            raise unknown("scenario", scenario, by_scenario)
        values = by_scenario[scenario] | {"here": str(self.path.parent)}
        if seeding := self.profile.seed:
            seed = seeding.default if seed is None else seed
            self.check_seed(seed)
            values["seed"] = str(seed)
        return values

    def _own_files(self) -> list[Path]:
        """The files that the build stands for. Raises UsageError if one that the profile names is missing."""
        profile, folder = self.profile, self._files()
        if profile.binary:
            return [self._existing("binary", name, folder or self.path.parent) for name in profile.binary]
        finder = build.FileFinder(profile.spawns, profile.environment)
        for entry in profile.scenarios:
            finder.add_command(self._words(self._placeholders(entry.name, None)), folder)
        changing = self._writable()
        given = (path for path in finder.found[1:] if not any(map(path.is_relative_to, changing)))
        return [self._program(), *given]

    def _require_known_program(self, pid: int) -> None:
        """Raises if a launcher has started a game that the build does not stand for."""
        profile = terminal.adapted(self.profile)
        is_waiting_itself = not profile.terminal.quiet_seconds  # Under Wine, another program does.
        if not (profile.spawns and is_waiting_itself) or profile.binary:
            return
        if program := build.unknown_program(pid, self._own_files()):
            raise UsageError(
                f"The command of {self.name} starts {program}, which its build does not cover. "
                f"Name the game's own files in the profile, as in binary = [{program!r}]."
            )

    def _writable(self) -> list[Path]:
        """Where else the game may write. A path that needs a variable counts only if that is set."""
        values = self.profile.environment | {"here": str(self.path.parent)}
        names = (name for name in self.profile.writable if profiles.placeholders(name) <= values.keys())
        return [self._existing("writable", fill(name, values), self.path.parent) for name in names]

    def _existing(self, key: str, name: str, base: Path) -> Path:
        path = _resolve(fill(name, {"here": str(self.path.parent)}), base)
        if not (path.is_file() if key == "binary" else path.exists()):
            raise UsageError(f"{self.name} has no {path}. Correct `{key}`.")
        return path

    def _program(self) -> Path:
        """The program that the command runs. Raises UsageError if it is not installed."""
        terminal.require_support()
        if not self.profile.command:
            raise UsageError(f"{self.name} has no `command` to start it with. {self.profile.install}")
        name = self.profile.command[0].replace("{here}", str(self.path.parent))
        found = children.find_program(_resolve_program(name, self.path.parent))
        if found is None:
            raise UsageError(
                f"{self.name} needs {name!r}, which is not a program here. {self.profile.install}"
            )
        return Path(found).absolute()

    def _files(self) -> Path | None:
        """The folder of which each session gets a copy. Raises UsageError if it is named but missing."""
        if self.profile.files is None:
            return None
        folder = _resolve(self.profile.files, self.path.parent)
        if not folder.is_dir():
            raise UsageError(f"{self.name} has no folder {folder}. Set `files` to the game's folder.")
        return folder


def _resolve(path: str, base: Path) -> Path:
    return Path.home() / path[2:] if path.startswith("~/") else base / path


def _resolve_program(program: str, base: Path) -> str:
    """A program's path, counted from `base`. A bare name stays as it is, to be looked up in PATH."""
    return program if Path(program).name == program else str(_resolve(program, base))


def _moves(profile: TerminalProfile) -> tuple[PlainMove, ...]:
    moves = profile.moves or profiles.Moves()
    typed: list[PlainMove] = [("interact", {"text": text}) for text in moves.text]
    return (*typed, *(("press", {"keys": [name]}) for name in moves.keys))


def scenarios(profile: TerminalProfile) -> tuple[Scenario, ...]:
    """The profile's scenarios. One with no score or win of its own takes the profile's."""
    found = []
    for entry in profile.scenarios:
        score = Score(**asdict(entry.score or profile.score))
        bounds = entry.win or profile.win
        win = Win(**asdict(bounds)) if bounds else None
        seed = profile.seed.default if profile.seed else None
        goal = entry.goal.strip()
        found.append(Scenario(entry.name, goal, score, max_turns=entry.max_turns, seed=seed, win=win))
    return tuple(found)


def load_profile(path: str | Path) -> TerminalGame:
    """The game in a user's file. Raises UsageError, naming the key and the fix."""
    game = TerminalGame(Path(path))
    game.profile = read_profile(Path(path))
    return game


def try_profile(game: Game, pasted: str) -> dict[str, Any]:
    """What the profile makes of a pasted screen, as JSON values. The game need not be installed.

    A pattern's entry is the text that it matched. That, a stat and the score are None if not found.
    """
    if not isinstance(game, TerminalGame):
        raise UsageError(f"{game.name} is not a terminal game. Give a profile's file, or trek or warsim.")
    profile, shown = game.profile, ScreenText.pasted(pasted)
    stats = screen_text.read_stats(profile, shown.text)
    return {
        "prompt": find(profile.patterns.prompt, shown.last_line),
        "any_key": find(profile.patterns.any_key, shown.last_line),
        "game_over": find(profile.patterns.game_over, shown.text),
        "invalid": find(profile.patterns.invalid, shown.text),
        "unexpected": screen_text.unexpected_question(profile, shown),
        "stats": {name: stats.get(name) for name in profile.stats},
        "score": scenarios(profile)[0].score.of(stats),
    }
