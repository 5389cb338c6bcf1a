"""Finding games and projections: built in, from an entry point, or in a user's file."""

import contextlib
import copy
import importlib
import importlib.util
import pkgutil
import sys
import traceback
from collections.abc import Iterator, Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from longplay.producers import games, milestones
from longplay.producers.backends.emulator.consoles import CONSOLES
from longplay.producers.game import Game, Origin
from longplay.projections.fold import Projection
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.text import one_line

USER_MODULE = "longplay_user_"
# An archive counts, so that its owner is told to unpack it.
_ROMS = (*(ending for console in CONSOLES.values() for ending in console.endings), ".zip", ".7z")


def game_names() -> list[str]:
    """The built-in and the installed games."""
    return sorted({*built_in_games(), *entry_points(group="longplay.games").names})


def built_in_games() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(games.__path__)]


def is_environment(reference: str) -> bool:
    return reference.startswith("gym:")


def is_installed(name: str) -> bool:
    """Whether a name stands for a game by itself. It names no file and no module, so a log may give it."""
    if is_environment(name):
        return name.count(":") == 1
    return not is_file(name) and name in game_names()


def is_file(reference: str) -> bool:
    if is_environment(reference):
        return False
    return reference.lower().endswith((".toml", *_ROMS)) or reference.endswith(".py") or ".py:" in reference


def relative_to(folder: Path, reference: str) -> str:
    """A game's reference as it was meant in `folder`. A name stays as it is."""
    return str(folder / Path(reference).expanduser()) if is_file(reference) else reference


def find_game(reference: str, folder: Path = Path()) -> Game:
    """A game by its name, as FILE.toml, as a ROM, or as FILE.py[:NAME], where NAME is GAME unless given.

    It may also be gym:ENV_ID, or gym:MODULE:ENV_ID with a module that is installed or lies in `folder`.
    """
    if is_environment(reference):
        from longplay.producers.backends.gym.registered.game import GymGame

        return GymGame(reference, folder)
    if reference.lower().endswith(_ROMS):
        from longplay.producers.backends.emulator.any_rom import AnyRom

        return AnyRom(Path(reference))
    if reference.lower().endswith(".toml"):
        return _from_toml(Path(reference))
    if is_file(reference):
        found = _from_file(reference, "GAME")
    elif reference in built_in_games():
        package = f"{games.__name__}.{reference.replace('-', '_')}"
        module = f"{package}.game" if importlib.util.find_spec(f"{package}.game") else package
        found = importlib.import_module(module).GAME
    elif reference in game_names():
        found = entry_points(group="longplay.games")[reference].load()
    else:
        raise unknown("game", reference, [*game_names(), "gym:ENV_ID", "FILE.toml", "FILE.py", "a ROM file"])
    if not isinstance(found, Game):
        raise UsageError(f"{reference} is not a game. Make it an instance of longplay.producers.game.Game.")
    return found


def configured_game(
    reference: str,
    options: Mapping[str, Any],
    folder: Path = Path(),
    changes: Mapping[str, Any] | None = None,
) -> Game:
    """The game of `find_game` with the user's options, whose paths count from `folder`, and its origin."""
    game = find_game(reference, folder)
    settings = dict(options)
    for key in game.path_settings:
        if (path := settings.get(key)) and isinstance(path, str):
            settings[key] = str(folder / Path(path).expanduser())
    settings |= changes or {}
    given = milestones.take_from(settings)
    game = game.configured(settings)
    if given is not None:
        game = copy.copy(game)  # A built-in game is one object for all of a process's runs.
        game.given_milestones = given
    game.origin = _origin(reference, settings)
    game.has_options = not settings.keys() <= set(game.path_settings)
    return game


def _origin(reference: str, options: Mapping[str, Any]) -> Origin | None:
    if reference.lower().endswith(_ROMS) or is_environment(reference):
        return None
    if reference.lower().endswith(".toml"):
        return Origin(Path(reference))
    if is_file(reference):
        return Origin(*_path_and_name(reference, "GAME"), options)
    installed = entry_points(group="longplay.games")
    if reference in built_in_games() or reference not in installed.names:
        return None
    source = sys.modules[installed[reference].module].__file__
    return Origin(Path(source), installed[reference].attr, options) if source else None


def find_projection(reference: str, built_in: Mapping[str, type[Projection]]) -> type[Projection]:
    """A projection by its name, or as FILE.py:CLASS."""
    if reference in built_in:
        return built_in[reference]
    installed = entry_points(group="longplay.projections")
    if ".py:" in reference:
        with importing_beside(reference):
            found = _from_file(reference, "")
    elif reference in installed.names:
        found = installed[reference].load()
    else:
        raise unknown("projection", reference, [*built_in, *installed.names, "FILE.py:CLASS"])
    if not (isinstance(found, type) and issubclass(found, Projection)):
        raise UsageError(
            f"{reference} is not a projection. Derive it from longplay.projections.fold.Projection."
        )
    return found


def file_of(reference: str) -> Path | None:
    """The file of a projection that is given as FILE.py:CLASS."""
    return _path_and_name(reference, "")[0] if ".py:" in reference else None


@contextlib.contextmanager
def importing_beside(projection: object) -> Iterator[None]:
    """Lets the block import the modules beside a projection's file, where they hide no installed one."""
    if not (isinstance(projection, str) and (file := file_of(projection))):
        yield
        return
    folder = file.absolute().parent
    sys.path.append(str(folder))
    try:
        yield
    finally:
        del sys.path[-1 - sys.path[::-1].index(str(folder))]


def blame(error: BaseException) -> str:
    """An error in a user's code on one line, with its place."""
    place = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__", "").startswith(USER_MODULE):
            place = f" ({Path(frame.f_code.co_filename).name}, line {line})"
    return f"{type(error).__name__}: {one_line(str(error))}{place}"


def _from_toml(path: Path) -> Game:
    """A console, desktop or terminal game, as the file's keys say."""
    # The back ends are slow to import, and most games need neither.
    from longplay.producers.backends import game_file

    keys = game_file.read(path, "Check the file's path.").keys()
    if not keys.isdisjoint({"console", "hashes"}):
        from longplay.producers.backends.consolefile import loading
        from longplay.producers.backends.consolefile.game import ConsoleFileGame

        console_game = ConsoleFileGame(path)
        console_game.definition = loading.read_definition(path)
        return console_game
    from longplay.producers.backends.terminal.game import load_profile
    from longplay.producers.backends.tomlgame.game import TomlGame
    from longplay.producers.backends.tomlgame.loading import read_definition

    if keys.isdisjoint({"program", "fields"}):
        return load_profile(path)
    game = TomlGame(path)
    game.definition = read_definition(path)
    return game


def _path_and_name(reference: str, default: str) -> tuple[Path, str]:
    stem, _, name = reference.rpartition(".py")
    return Path(f"{stem}.py"), name.removeprefix(":") or default


def _from_file(reference: str, default: str) -> Any:
    """The object FILE.py:NAME. For a bare FILE.py, NAME is `default`."""
    path, name = _path_and_name(reference, default)
    if not path.is_file():
        raise UsageError(f"There is no file {path}. Check the path.")
    spec = importlib.util.spec_from_file_location(USER_MODULE + path.stem, path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:  # noqa: BLE001 - The user's own code.
        raise UsageError(f"{path} cannot be loaded: {blame(error)}. Correct it.") from None
    if not hasattr(module, name):
        defined = (
            key for key, value in vars(module).items() if getattr(value, "__module__", "") == spec.name
        )
        raise unknown(f"name in {path}", name, defined)
    return getattr(module, name)
