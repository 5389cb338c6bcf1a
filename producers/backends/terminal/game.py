"""The `Game` that a terminal profile describes: its one tool, its scenarios, and how it is started."""

import hashlib
import re
import shutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from longplay.broker.system import children
from longplay.producers.backends.terminal import profile as profiles
from longplay.producers.backends.terminal import screen_text, terminal
from longplay.producers.backends.terminal.profile import ProfileOverrides, TerminalProfile, fill, read_profile
from longplay.producers.backends.terminal.screen_text import ScreenText, find
from longplay.producers.game import Arguments, Game, Launch, Move, Player, Session, Tool
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import GameSpec, Scenario, Score, Seed, Win

_PRESS_ENTER = Move("Do nothing.", [("interact", {"text": ""})])


class Interact(Arguments, frozen=True):
    """Type one line into the game and get the screen that follows. Enter is pressed for you where the game
    needs it; empty text presses Enter alone."""

    text: str


_INTERACT = Tool(
    "interact", Interact, lambda session, line: session.interact(line.text), observes=True, view="screen"
)


class TerminalGame(Game):
    """A game that is played by typing lines. The profile at `path` is read when it is first needed."""

    tools = (_INTERACT,)

    def __init__(self, path: Path, players: Mapping[str, Player] | None = None) -> None:
        self.path = path.absolute()
        self.players = {"idle": lambda seen, memory: _PRESS_ENTER, **(players or {})}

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
        """This game with the user's `command`, `files` and `environment`. Paths count from here."""
        given = tomlfile.convert(dict(options), ProfileOverrides, "[game]")
        changes: dict[str, Any] = {"environment": self.profile.environment | given.environment}
        if given.command:
            program, *arguments = given.command
            changes["command"] = (_resolve_program(program, Path.cwd()), *arguments)
        if given.files:
            changes["files"] = str(_resolve(given.files, Path.cwd()))
        game = type(self)(self.path, self.players)
        game.profile = replace(self.profile, **changes)
        profiles.check(game.profile, "[game]")
        return game

    def describe(self) -> GameSpec:
        profile, program = terminal.adapted(self.profile), self._program()
        self._files()  # A missing folder is refused before play.
        with program.open("rb") as file:
            binary = hashlib.file_digest(file, "sha256").hexdigest()
        is_repeatable = profile.seed is not None and not profile.terminal.quiet_seconds
        return GameSpec(
            name=self.name,
            title=self.title,
            build=f"{program.name} {binary[:12]}, profile {self.digest(profile)}",
            guide=profile.guide.strip(),
            tools=tuple(tool.spec() for tool in self.tools),
            scenarios=scenarios(profile),
            clock=False,
            seeded=profile.seed is not None,
            restores="inputs" if is_repeatable else "never",
            progress=profile.progress,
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

        profile, values = terminal.adapted(self.profile), self._placeholders(launch)
        words = [str(self._program()), *(fill(part, values) for part in profile.command[1:])]
        if files := self._files():
            shutil.copytree(files, launch.folder, dirs_exist_ok=True)
        environment = {"HOME": str(launch.folder), "TERM": "linux", "LC_ALL": "C.UTF-8"}
        environment |= profile.environment | {"SHELL": "/bin/false"}
        size = profile.terminal.columns, profile.terminal.rows
        started = terminal.start(
            terminal.TerminalCommand(words, launch.folder, environment, *size, profile.spawns)
        )
        try:
            session = TerminalSession(profile, started, launch.announce)
            session.start([replace(step, send=fill(step.send, values)) for step in profile.start])
        except BaseException:
            started.close()
            raise
        return session

    def _placeholders(self, launch: Launch) -> dict[str, str]:
        """The value of each {name} that the command and the start steps may hold."""
        by_scenario = {scenario.name: scenario.values for scenario in self.profile.scenarios}
        if launch.scenario.name not in by_scenario:
            raise unknown("scenario", launch.scenario.name, by_scenario)
        values = by_scenario[launch.scenario.name] | {"here": str(self.path.parent)}
        if seeding := self.profile.seed:
            seed = seeding.default if launch.seed is None else launch.seed
            self.check_seed(seed)
            values["seed"] = str(seed)
        return values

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
