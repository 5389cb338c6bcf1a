"""The `Game` that a terminal profile describes: its tools, its scenarios, and how it is started."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec.structs import asdict, replace

from longplay.producers import milestones
from longplay.producers.backends.terminal import build, screen_text, terminal
from longplay.producers.backends.terminal import profile as profiles
from longplay.producers.backends.terminal.installation import Installation, resolve, resolve_program
from longplay.producers.backends.terminal.profile import ProfileOverrides, TerminalProfile, fill, read_profile
from longplay.producers.backends.terminal.screen_text import ScreenText, find
from longplay.producers.game import Arguments, Game, Launch, Move, Player, Session, Tool
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import GameSpec, PlainMove, Scenario, Score, Seed, Win
from longplay.schemas.highest import as_own_highest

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
            changes["command"] = (resolve_program(program, Path.cwd()), *arguments)
        if given.files:
            changes["files"] = str(resolve(given.files, Path.cwd()))
        if given.binary:
            changes["binary"] = tuple(str(resolve(path, Path.cwd())) for path in given.binary)
        more = (str(resolve(path, Path.cwd())) for path in given.writable)
        changes["writable"] = (*self.profile.writable, *more)
        game = type(self)(self.path, self.players)
        game.profile = replace(self.profile, **changes)
        profiles.check(game.profile, "[game]")
        return game

    def describe(self) -> GameSpec:
        profile, installed = terminal.adapted(self.profile), Installation(self.profile, self.path.parent)
        program = installed.program()
        installed.writable()  # A missing path is refused before play.
        is_repeatable = profile.seed is not None and not profile.terminal.quiet_seconds
        return GameSpec(
            name=self.name,
            title=self.title,
            build=f"{build.name_of(installed.own_files())}, profile {self.digest(profile)}",
            guide=profile.guide.strip(),
            tools=tuple(tool.spec() for tool in self.tools),
            scenarios=scenarios(profile),
            clock=False,
            seeded=profile.seed is not None,
            restores="inputs" if is_repeatable else "never",
            repeats=is_repeatable,
            progress=profile.progress,
            moves=_moves(profile),
            revision=REVISION,
            former_build=f"{build.name_of([program])}, profile {self.digest(profile)}",
            cautions=terminal.cautions(),
        )

    def digest(self, profile: TerminalProfile) -> str:
        """What stands for the profile in the game's build. A run resumes only on the same build."""
        return profiles.digest(profile)

    def list_scenarios(self) -> tuple[Scenario, ...]:
        return scenarios(self.profile)

    def stat_names(self, scenario: str) -> Collection[str]:
        return self.profile.stats

    def check_seed(self, seed: Seed) -> None:
        seeding = self.profile.seed
        if seeding is None:
            raise UsageError(f"{self.name} cannot be seeded. Leave the seed out.")
        if not (str(seed).isprintable() and re.fullmatch(seeding.pattern, str(seed))):
            raise UsageError(f"{self.name} cannot take the seed {seed!r}. Give {seeding.description}.")

    def open(self, launch: Launch) -> Session:
        from longplay.producers.backends.terminal.session import TerminalSession  # Only play needs pyte.

        profile, installed = terminal.adapted(self.profile), Installation(self.profile, self.path.parent)
        values = self._placeholders(launch.scenario.name, launch.seed)
        revision = REVISION if launch.revision is None else launch.revision
        steps = [replace(step, send=step.send and fill(step.send, values)) for step in profile.start]
        started = terminal.start(installed.prepare(launch.folder, values))
        session = TerminalSession(profile, started, launch, revision, partial(installed.play_copy, values))
        try:
            session.start(steps)
            if revision:
                installed.require_known_program(started.pid)
        except BaseException:
            session.close()
            raise
        return session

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


def _moves(profile: TerminalProfile) -> tuple[PlainMove, ...]:
    moves = profile.moves or profiles.Moves()
    typed: list[PlainMove] = [("interact", {"text": text}) for text in moves.text]
    return (*typed, *(("press", {"keys": [name]}) for name in moves.keys))


def scenarios(profile: TerminalProfile) -> tuple[Scenario, ...]:
    """The profile's scenarios. One with no score, win or milestones of its own takes the profile's."""
    found = []
    for entry in profile.scenarios:
        score = Score(**asdict(entry.score or profile.score))
        bounds = entry.win or profile.win
        win = Win(**asdict(bounds)) if bounds else None
        seed = profile.seed.default if profile.seed else None
        scenario = Scenario(entry.name, entry.goal.strip(), score, None, entry.max_turns, seed, win)
        scenario = replace(scenario, floor=entry.floor or None, reference=entry.reference or None)
        found.append(replace(scenario, milestones=milestones.of_entry(profile, entry)))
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
        raise UsageError(
            f"{game.name} is not a terminal game. Give a profile's file, or a game such as trek."
        )
    profile, shown = game.profile, ScreenText.pasted(pasted)
    stats = screen_text.read_stats(profile, shown.text)
    return {
        "prompt": find(profile.patterns.prompt, shown.last_line),
        "any_key": find(profile.patterns.any_key, shown.last_line),
        "game_over": find(profile.patterns.game_over, shown.text),
        "invalid": find(profile.patterns.invalid, shown.text),
        "unexpected": screen_text.unexpected_question(profile, shown),
        "stats": {name: stats.get(name) for name in profile.stats},
        "score": scenarios(profile)[0].score.of(as_own_highest(stats)),
    }
