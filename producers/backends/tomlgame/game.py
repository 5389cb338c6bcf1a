"""A desktop game made from a TOML file."""

import copy
import os
import shutil
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, starmap
from pathlib import Path, PureWindowsPath
from typing import Any

from msgspec.structs import asdict, replace

from longplay.broker.system import children
from longplay.producers import guides
from longplay.producers.backends import game_file
from longplay.producers.backends.desktop import running
from longplay.producers.backends.desktop.binary import Executable, require_build
from longplay.producers.backends.desktop.process import AttachedProcess, DesktopProcess, GameProcess
from longplay.producers.backends.desktop.screen import ocr
from longplay.producers.backends.desktop.screen.camera import Camera
from longplay.producers.backends.desktop.written_files import WrittenFile
from longplay.producers.backends.fields.definition import ScenarioEntry, scenario_of
from longplay.producers.backends.fields.templates import fill, slots
from longplay.producers.backends.fields.validation import check_seed
from longplay.producers.backends.tomlgame import actions, first_run, functions, looks
from longplay.producers.backends.tomlgame.clock_session import TomlClockSession
from longplay.producers.backends.tomlgame.definition import Assist, Definition, Guides, LocalSettings, Program
from longplay.producers.backends.tomlgame.loading import read_definition
from longplay.producers.backends.tomlgame.moves import moves_of
from longplay.producers.backends.tomlgame.session import TomlSession
from longplay.producers.backends.tomlgame.turn_session import TomlTurnSession, settled
from longplay.producers.game import Finding, Game, Launch, Move, Player, Reflex, Session, Tool
from longplay.producers.host.waiting import ObserveWithPicture
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.expressions import check
from longplay.schemas.game import GameSpec, Scenario, Seed, View

# The host gives this only to a game with a clock.
_OBSERVE = Tool(
    "observe", ObserveWithPicture, lambda session, _: session.observe(), "reads", observes=True, view="screen"
)
_LOOK = Move("Doing nothing.", [("observe", {})])


class TomlGame(Game):
    """The game in the file at `path`, which is read when first needed, with any additions from Python."""

    clock_tolerance = 5  # It is paused by input, which a busy machine delays.
    clock_session: type[TomlClockSession] = TomlClockSession

    def __init__(
        self,
        path: str | Path,
        tools: Sequence[Tool] = (),
        players: Mapping[str, Player] | None = None,
        reflexes: Sequence[Reflex] = (),
    ) -> None:
        self.path = Path(path).absolute()
        self._tools, self._players, self._reflexes = tools, players or {}, reflexes
        self._chosen: dict[str, str] = {}

    @cached_property
    def definition(self) -> Definition:
        return read_definition(self.path)

    @cached_property
    def _program(self) -> Program:
        return self.definition.program

    @cached_property
    def name(self) -> str:  # type: ignore[override]
        return self.definition.name

    @cached_property
    def title(self) -> str:  # type: ignore[override]
        return self.definition.title or self.name

    @cached_property
    def tried(self) -> str:  # type: ignore[override]
        return self.definition.tried

    @cached_property
    def tools(self) -> Sequence[Tool]:  # type: ignore[override]
        """The file's tools and Python's. One from Python replaces the file's tool of the same name."""
        looking = [] if self.definition.clock else [_OBSERVE]
        tools = (*looking, *actions.tools_of(self.definition), *self._tools)
        named = {tool.name: tool for tool in tools}.values()
        return tuple(named if self.definition.clock else map(settled, named))

    @cached_property
    def reflexes(self) -> Sequence[Reflex]:  # type: ignore[override]
        return (*starmap(actions.reflex_of, self.definition.reflexes.items()), *self._reflexes)

    @cached_property
    def players(self) -> Mapping[str, Player]:  # type: ignore[override]
        return (
            self._players if self.definition.clock else {"idle": lambda seen, memory: _LOOK, **self._players}
        )

    @cached_property
    def _functions(self) -> Mapping[str, functions.Function]:
        return functions.load(self.definition.fields, self.path.parent)

    def files(self) -> Sequence[Path]:
        """The file, the Python of its fields, and any Python beside it that its program is given to run."""
        file, here = self.definition, self.path.parent
        named = [path for path, _ in functions.places(file.fields, here).values()]
        arguments = chain(file.program.arguments, *(entry.arguments for entry in file.scenarios))
        given = [here / one.removeprefix("{here}/") for one in arguments if one.startswith("{here}/")]
        scripts = [path for path in given if path.suffix == ".py" and path.is_file()]
        return [self.path, *dict.fromkeys((*named, *scripts))]

    def configured(self, options: Mapping[str, Any]) -> "TomlGame":
        """This game with the user's choice of the file's options, and with where it is on their machine."""
        own = self.definition.options
        known = (*own, *LocalSettings.__struct_fields__)
        for name, value in options.items():
            if name not in known:
                raise unknown(f"setting of {self.name}", name, known)
            if name in own and str(value) not in own[name].choices:
                raise unknown(name, str(value), own[name].choices)
        game = copy.copy(self)
        game._program = _localised(self._program, {k: v for k, v in options.items() if k not in own})
        game._chosen = self._chosen | {name: str(options[name]) for name in own if name in options}
        return game

    def describe(self) -> GameSpec:
        file = self.definition
        self._require_readers()
        unusual = {
            name: value for name, value in self._chosen.items() if value != file.options[name].choices[0]
        }
        seed = self._seed
        # Behind a launcher, a player's fatal move looks like a crash, and a restore would undo it.
        can_repeat = file.repeats and seed is not None and not self._program.launcher
        assists = [one.text if isinstance(one, Assist) else one for one in file.assists]
        guide, other_guides = _guides(file)
        return GameSpec(
            name=self.name,
            title=self.title,
            build=f"{self._build(self._executable())}, file {game_file.digest(file)}",
            guide=guide,
            tools=tuple(tool.spec() for tool in self.tools),
            scenarios=self.list_scenarios(),
            clock=file.clock is not None,
            acts_paused=bool(file.pause and file.pause.acts),
            pictures=True,
            seeded=seed is not None,
            restores="inputs" if can_repeat else "never",
            repeats=bool(can_repeat),
            needs_last_score=file.has_sources,
            resources=file.resources,
            progress=file.progress,
            assists=(*assists, *(f"game {name}: {value}" for name, value in unusual.items())),
            rules=file.rules,
            moves=moves_of(file),
            guides=other_guides,
            assist_views={one.text: one.view for one in file.assists if isinstance(one, Assist)},
        )

    @property
    def _seed(self) -> int | None:
        return None if self._program.attach else self.definition.seed

    def list_scenarios(self) -> tuple[Scenario, ...]:
        return tuple(scenario_of(self.definition, entry, self._seed) for entry in self.definition.scenarios)

    def stat_names(self, scenario: str) -> Collection[str]:
        return self.definition.stats

    def check_seed(self, seed: Seed) -> None:
        check_seed(self.title, self.definition.seed, seed)

    def open(self, launch: Launch) -> TomlSession:
        session = self.connect(launch)
        try:
            session.start()
            session.follow_messages()
        except BaseException:
            session.close()
            raise
        return session

    def connect(self, launch: Launch) -> TomlSession:
        """Starts or finds the game, and sends it no input."""
        file, entries = self.definition, {entry.name: entry for entry in self.definition.scenarios}
        if (entry := entries.get(launch.scenario.name)) is None:
            raise unknown("scenario", launch.scenario.name, entries)
        options = {name: option.choices[0] for name, option in file.options.items()} | self._chosen
        seed = file.seed if launch.seed is None else launch.seed
        given = file.constants | options | entry.values | {"seed": seed, "attached": self._program.attach}
        with_paths = given | {"here": self.path.parent, "folder": launch.folder}
        self._require_readers()
        written = self._written_files(launch, with_paths)
        process = self._process(launch, entry, with_paths)
        memory = process.memory if file.reads_memory else None
        camera = Camera(process.window, file.park(process.window.size))
        reader = looks.AnyFieldReader(memory, file.fields, camera, written, self._functions)
        kind = self.clock_session if file.clock else TomlTurnSession
        return kind(file, process, reader, given, {tool.name: tool for tool in self.tools}, entry.name)

    def first_run(self, session: Session) -> Iterator[Finding]:
        assert isinstance(session, TomlSession)
        return first_run.findings(session)

    def _require_readers(self) -> None:
        """Raises UsageError unless all that reads the fields is here, and can be loaded."""
        if any(field.ocr for field in self.definition.fields.values()):
            ocr.find_tesseract()
        self._functions  # noqa: B018 - It loads them.

    def _written_files(self, launch: Launch, given: Mapping[str, Any]) -> dict[str, WrittenFile]:
        """The file of each field that has one. A relative path counts from the game's working folder."""
        program, began = self._program, time.time()
        if program.attach:
            began = running.require(self._running().pid).create_time()
        folder = _located(program.folder, self.path.parent) if program.folder else launch.folder
        return {
            name: WrittenFile(_located(fill(field.file, given, missing=None), folder), began)
            for name, field in self.definition.fields.items()
            if field.file
        }

    def _process(self, launch: Launch, entry: ScenarioEntry, given: Mapping[str, Any]) -> GameProcess:
        program, keys = self._program, self.definition.key_policy()
        executable, reads_memory = self._executable(), self.definition.reads_memory
        self._build(executable)
        if program.attach:
            return AttachedProcess(self._running(), launch, program.window, keys, reads_memory=reads_memory)
        if program.copy:  # A copy is not setgid, so its memory may be read.
            executable = Executable(shutil.copyfile(executable.path, launch.folder / executable.path.name))
            executable.path.chmod(0o700)
        folder = _located(program.folder, self.path.parent) if program.folder else None
        if folder and not folder.is_dir():
            raise UsageError(f"{self.title} has no folder {folder}. Correct `folder` under [program].")
        return DesktopProcess(
            executable,
            [fill(argument, given, missing=None) for argument in (*program.arguments, *entry.arguments)],
            launch,
            program.window,
            keys,
            {name: fill(value, given, missing=None) for name, value in program.environment.items()},
            folder,
            launcher=self._find(program.launcher) if program.launcher else None,
            reads_memory=reads_memory,
        )

    def _running(self) -> running.Running:
        return running.find(PureWindowsPath(self._program.path).name)

    def _executable(self) -> Executable:
        if self._program.attach:
            return self._running().executable
        return Executable(self._find(self._program.path), may_be_script=not self.definition.reads_memory)

    def _find(self, name: str) -> Path:
        if (found := find_executable(name, self.path.parent)) is None:
            raise UsageError(f"{self.title} needs {name!r}, which is not here. {self.definition.install}")
        return found

    def _build(self, executable: Executable) -> str:
        """The name of the program's build. If the file lists builds, any other is refused."""
        if self._program.builds:
            return require_build(executable, self._program.builds)
        return f"{executable.path.name} {executable.build_id}"


def _guides(file: Definition) -> tuple[str, dict[View, str]]:
    """The guide of the full view, and those of the views that have another. `guides.*` comes before marks."""
    marked = guides.by_view(file.guide.strip())
    others = {view: text for view, text in marked.items() if text != marked["full"]}
    written: dict[Any, str | None] = asdict(file.guides or Guides())
    return marked["full"], others | {view: text.strip() for view, text in written.items() if text}


def _localised(program: Program, settings: Mapping[str, Any]) -> Program:
    """[program] with the user's settings in place of its own. Their paths count from the current folder."""
    checked = tomlfile.convert(settings, LocalSettings, "[game]")
    changes = {name: getattr(checked, name) for name in settings}
    for name in changes.keys() & {"path", "launcher", "folder"}:
        if name == "folder" or _has_folder(changes[name]):
            changes[name] = str(_located(changes[name], Path.cwd()))
    for template in checked.environment.values():
        for slot in slots(template):
            check(slot, ("here", "folder"), ())
    changes["environment"] = program.environment | checked.environment
    return replace(program, **changes)


def find_executable(name: str, base: Path) -> Path | None:
    """A program's file. A bare name is looked for on PATH first, and a relative path counts from `base`."""
    on_path = None if _has_folder(name) else children.find_program(name)
    found = Path(on_path or _located(name, base))
    return found if found.is_file() else None


def _has_folder(name: str) -> bool:
    return "/" in name or "\\" in name


def _located(path: str, base: Path) -> Path:
    return base / os.path.expanduser(os.path.expandvars(path))  # noqa: PTH111 - Path's raises for ~nobody.
