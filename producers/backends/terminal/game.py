"""A game made from a terminal profile."""

import hashlib
import re
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from longplay.broker.system import children
from longplay.producers.backends.terminal import system
from longplay.producers.backends.terminal.profile import (
    LocalSettings,
    TerminalProfile,
    digest,
    fill,
    problems,
    read_profile,
)
from longplay.producers.backends.terminal.screen_text import ScreenText, find, read_stats, unexpected_question
from longplay.producers.game import Arguments, Game, Launch, Move, Player, Seen, Session, Tool
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import GameSpec, Scenario, Score, Seed, Win


class Interact(Arguments, frozen=True):
    """Type one line into the game and get the screen that follows. Enter is pressed for you where the game
    needs it; empty text presses Enter alone."""

    text: str


def _press_enter(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    return Move("Do nothing.", [("interact", {"text": ""})])


class TerminalGame(Game):
    """The profile at `path` is read when it is first needed."""

    tools = (Tool("interact", Interact, lambda session, line: session.interact(line.text), observes=True),)

    def __init__(self, path: Path, players: Mapping[str, Player] | None = None) -> None:
        self.path = path.absolute()
        self.players = {"idle": _press_enter, **(players or {})}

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
        """Takes `command`, `files` and `environment`. Their paths count from the current folder."""
        given = tomlfile.convert(dict(options), LocalSettings, "[game]")
        changes: dict[str, Any] = {"environment": self.profile.environment | given.environment}
        if given.command:
            program, *arguments = given.command
            changes["command"] = (
                str(_located(program, Path.cwd())) if _is_path(program) else program,
                *arguments,
            )
        if given.files:
            changes["files"] = str(_located(given.files, Path.cwd()))
        game = type(self)(self.path, self.players)
        game.profile = msgspec.structs.replace(self.profile, **changes)
        if problem := next(problems(game.profile), None):
            raise UsageError(f"[game]: {problem}")
        return game

    def describe(self) -> GameSpec:
        profile, program = system.adapted(self.profile), self._program()
        self._files()
        with program.open("rb") as file:
            binary = hashlib.file_digest(file, "sha256").hexdigest()
        repeatable = profile.seed and not profile.terminal.quiet_seconds
        return GameSpec(
            name=self.name,
            title=self.title,
            build=f"{program.name} {binary[:12]}, profile {self.digest(profile)}",
            guide=profile.guide.strip(),
            tools=tuple(tool.spec() for tool in self.tools),
            scenarios=scenarios(profile),
            clock=False,
            seeded=profile.seed is not None,
            restores="inputs" if repeatable else "never",
            progress=profile.progress,
        )

    def digest(self, profile: TerminalProfile) -> str:
        """What stands for the profile in the game's build. A run resumes only on the same build."""
        return digest(profile)

    def check_seed(self, seed: Seed) -> None:
        if (seeding := self.profile.seed) is None:
            raise UsageError(f"{self.name} cannot be seeded. Leave the seed out.")
        if not (str(seed).isprintable() and re.fullmatch(seeding.pattern, str(seed))):
            raise UsageError(f"{self.name} cannot take the seed {seed!r}. Give {seeding.description}.")

    def open(self, launch: Launch) -> Session:
        from longplay.producers.backends.terminal.session import TerminalSession

        profile, values = system.adapted(self.profile), self._values(launch)
        command = [str(self._program()), *(fill(part, values) for part in profile.command[1:])]
        if files := self._files():
            shutil.copytree(files, launch.folder, dirs_exist_ok=True)
        environment = {"HOME": str(launch.folder), "TERM": "linux", "LC_ALL": "C.UTF-8"}
        environment |= profile.environment | {"SHELL": "/bin/false"}
        terminal = system.start(profile, command, launch.folder, environment)
        try:
            session = TerminalSession(profile, terminal, launch.announce)
            session.start([msgspec.structs.replace(s, send=fill(s.send, values)) for s in profile.start])
        except BaseException:
            terminal.close()
            raise
        return session

    def _values(self, launch: Launch) -> dict[str, str]:
        tasks = {task.name: task for task in self.profile.scenarios}
        if launch.scenario.name not in tasks:
            raise unknown("scenario", launch.scenario.name, tasks)
        values = tasks[launch.scenario.name].values | {"here": str(self.path.parent)}
        if seeding := self.profile.seed:
            seed = seeding.default if launch.seed is None else launch.seed
            self.check_seed(seed)
            values["seed"] = str(seed)
        return values

    def _program(self) -> Path:
        system.require_support()
        if not self.profile.command:
            raise UsageError(f"{self.name} has no `command` to start it with. {self.profile.install}")
        name = self.profile.command[0].replace("{here}", str(self.path.parent))
        found = children.find_program(str(_located(name, self.path.parent)) if _is_path(name) else name)
        if found is None:
            raise UsageError(
                f"{self.name} needs {name!r}, which is not a program here. {self.profile.install}"
            )
        return Path(found).absolute()

    def _files(self) -> Path | None:
        if self.profile.files is None:
            return None
        if not (folder := _located(self.profile.files, self.path.parent)).is_dir():
            raise UsageError(f"{self.name} has no folder {folder}. Set `files` to the game's folder.")
        return folder


def _is_path(program: str) -> bool:
    return Path(program).name != program


def _located(path: str, base: Path) -> Path:
    return base / (Path.home() / path[2:] if path.startswith("~/") else path)


def scenarios(profile: TerminalProfile) -> tuple[Scenario, ...]:
    return tuple(
        Scenario(
            name=task.name,
            goal=task.goal.strip(),
            score=Score(**msgspec.structs.asdict(task.score or profile.score)),
            max_turns=task.max_turns,
            seed=profile.seed.default if profile.seed else None,
            win=Win(**msgspec.structs.asdict(win)) if (win := task.win or profile.win) else None,
        )
        for task in profile.scenarios
    )


def load_profile(path: str | Path) -> TerminalGame:
    """The game in a user's file. Raises UsageError, naming the key and the fix."""
    game = TerminalGame(Path(path))
    game.profile = read_profile(Path(path))
    return game


def try_profile(game: Game, screen_text: str) -> dict[str, Any]:
    """What the profile makes of a pasted screen, as JSON values. The game need not be installed.

    A pattern's entry is the text that it matched. That, a stat and the score are None if not found.
    """
    if not isinstance(game, TerminalGame):
        raise UsageError(f"{game.name} is not a terminal game. Give a profile's file, or trek or warsim.")
    profile, view = game.profile, ScreenText.pasted(screen_text)
    stats = read_stats(profile, view.text)
    return {
        "prompt": find(profile.patterns.prompt, view.last_line),
        "any_key": find(profile.patterns.any_key, view.last_line),
        "game_over": find(profile.patterns.game_over, view.text),
        "invalid": find(profile.patterns.invalid, view.text),
        "unexpected": unexpected_question(profile, view),
        "stats": {name: stats.get(name) for name in profile.stats},
        "score": scenarios(profile)[0].score.of(stats),
    }
