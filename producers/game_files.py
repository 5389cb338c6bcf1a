"""The files in which a user defined a game: those that it lists, and the user's Python that they import."""

import ast
import hashlib
import importlib.util
import json
import site
import sysconfig
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

from longplay.producers import syntax
from longplay.producers.game import Game
from longplay.schemas.errors import UsageError
from longplay.schemas.game import GameFile
from longplay.schemas.text import from_file

MODEL_FACING = False
MOST_BYTES = 256 * 1024  # Of all texts in a log. A file that finds no room there is only hashed.


def of(game: Game) -> tuple[GameFile, ...]:
    """A game's files, the one that it was loaded from first. A game that comes with Longplay has none."""
    paths = _with_imports([game.origin.path, *game.files()] if game.origin else game.files())
    files: list[GameFile] = []
    room = MOST_BYTES
    for path, name in zip(paths, _names(paths), strict=True):
        digest, text = _read(path)
        if game.origin and game.origin.name and not files:  # One file may define several games.
            digest = hashlib.sha256(f"{digest}:{game.origin.name}".encode()).hexdigest()
        size = len(json.dumps(text))
        fits = text is not None and size <= room
        if fits:
            room -= size
        files.append(GameFile(name, digest, text if fits else None))
    return tuple(files)


def _read(path: Path) -> tuple[str, str | None]:
    """A hash of what a file means, however an editor saved it, and its text unless it is binary."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}, a file of the game: {error.strerror}.") from None
    try:
        text = importlib.util.decode_source(data) if path.suffix == ".py" else from_file(data)
        is_toml = path.suffix.lower() == ".toml"
        meaning = json.dumps(tomllib.loads(text), default=str) if is_toml else text.rstrip()
    except (SyntaxError, ValueError):
        return hashlib.sha256(data).hexdigest(), None
    return hashlib.sha256(meaning.encode()).hexdigest(), text


def _names(paths: list[Path]) -> Iterator[str]:
    """Each file's place under the folder of the first. One from elsewhere goes by its name and a number."""
    top = paths[0].parent if paths else Path()
    while (top / "__init__.py").exists() and top != top.parent:
        top = top.parent
    for number, path in enumerate(paths):
        is_under = path.is_relative_to(top)
        yield path.relative_to(top).as_posix() if is_under else f"elsewhere/{number}/{path.name}"


def _with_imports(listed: Sequence[Path]) -> list[Path]:
    """The files that are not Longplay's, each once, and then the user's modules that they lead to."""
    own = _real(__file__).parent
    found = [path for path in dict.fromkeys(map(_real, listed)) if not path.is_relative_to(own)]
    packages = [_package_of(path) for path in found if path.suffix == ".py"]
    installed = libraries()

    def is_users(module: Path) -> bool:
        is_in_the_games_package = any(map(module.is_relative_to, packages))
        return is_in_the_games_package or not any(map(module.is_relative_to, installed))

    for path in found:  # It grows on the way.
        if path.suffix == ".py":
            modules = dict.fromkeys(map(_real, _imported_by(path)))
            found += [module for module in modules if module not in found and is_users(module)]
    return found


def _real(path: str | Path) -> Path:
    return Path(path).resolve()


def _package_of(module: Path) -> Path:
    """The folder of a module's outermost package, or the module itself if it is in none."""
    while (module.parent / "__init__.py").exists() and module != module.parent:
        module = module.parent
    return module


def libraries() -> list[Path]:
    """The folders of Python itself, and of what pip has installed."""
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return [_real(folder) for folder in folders]


def _imported_by(path: Path) -> Iterator[Path]:
    """The source of each module that a file's `import` statements name, and of the packages around it."""
    try:
        tree = syntax.parse_module(path.read_bytes())
    except (OSError, SyntaxError):  # `_read` reports the one, and the game's own import the other.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _absolute(alias.name.split("."), path)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                parts = [*filter(None, (node.module or "").split(".")), alias.name]
                if not node.level:
                    yield from _absolute(parts, path)
                elif node.level <= len(path.parents):
                    folder = path.parents[node.level - 1]
                    yield from _under(folder.parent, [folder.name, *parts])


def _absolute(parts: list[str], importer: Path) -> Iterator[Path]:
    """The sources along a dotted name. Finding them imports nothing."""
    if parts[0] in ("longplay", "__main__"):
        return
    spec = importlib.util.find_spec(parts[0])
    if spec is None:  # A function may yet put its own folder on the path.
        yield from _under(importer.parent, parts)
    elif spec.submodule_search_locations:
        for folder in map(Path, spec.submodule_search_locations):
            yield from _under(folder.parent, [folder.name, *parts[1:]])
    elif spec.origin and spec.origin.endswith(".py"):
        yield Path(spec.origin)


def _under(folder: Path, parts: list[str]) -> Iterator[Path]:
    for part in parts:
        yield from filter(Path.is_file, (folder / part / "__init__.py", folder / f"{part}.py"))
        folder /= part
