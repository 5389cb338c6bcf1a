"""The files in which a user defined a game: those that it lists, and the user's Python that they import."""

import ast
import hashlib
import importlib.util
import json
import re
import site
import sysconfig
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from longplay.producers import unhashed
from longplay.producers.game import Game
from longplay.schemas import syntax
from longplay.schemas.errors import UsageError
from longplay.schemas.game import GameFile
from longplay.schemas.text import from_file

MODEL_FACING = False
MOST_BYTES = 256 * 1024  # Of all texts in a log. A file that finds no room there is only hashed.
OPTIONS = "game-options.txt"  # The name under which the options of a Python game count as one of its files.
_SECRET = re.compile("auth|credential|key|pass|pin|secret|token", re.IGNORECASE)  # In an option's name.


def of(game: Game) -> tuple[GameFile, ...]:
    """A game's files, the one that it was loaded from first. A game that comes with Longplay has none."""
    paths = _with_imports([game.origin.path, *game.files()] if game.origin else game.files())
    files: list[GameFile] = []
    room = MOST_BYTES
    for path, name in zip(paths, _names(paths), strict=True):
        digest, text = _read(path)
        if game.origin and game.origin.name and not files:  # One file may define several games.
            digest = _sha256(f"{digest}:{game.origin.name}")
        size = len(json.dumps(text))
        fits = text is not None and size <= room
        if fits:
            room -= size
        files.append(GameFile(name, digest, text if fits else None))
    if game.origin and (text := _options_text(game.origin.options, game.path_settings)):
        files.append(GameFile(OPTIONS, _sha256(text), text))
    return tuple(files)


def shown_options(options: Mapping[str, Any]) -> list[str]:
    """Each option as NAME=VALUE, for a log. A value that could be a path or a secret is only hashed."""

    def shown(name: str, value: Any) -> str:
        is_word = isinstance(value, str) and re.fullmatch(r"[\w-]{1,12}", value) and not _SECRET.search(name)
        text = json.dumps(value, default=str, sort_keys=True)
        return text if is_word or isinstance(value, int | float | None) else f"#{_sha256(text)[:12]}"

    return [f"{name}={shown(name, value)}" for name, value in sorted(options.items())]


def hash_of(path: Path) -> str:
    """A hash of what a file means, however an editor saved it."""
    return _read(path)[0]


def _options_text(options: Mapping[str, Any], path_settings: Sequence[str]) -> str:
    """A line for each option. Of a path, only what its file holds counts, and a folder does not."""
    counted = {name: value for name, value in options.items() if name not in path_settings}
    paths = {name: Path(options[name]) for name in path_settings if isinstance(options.get(name), str)}
    counted |= {name: hash_of(path) for name, path in paths.items() if path.is_file()}
    return "".join(f"{line}\n" for line in shown_options(counted))


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _read(path: Path) -> tuple[str, str | None]:
    """A file's `hash_of`, and its text unless it is binary."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}, a file of the game: {error.strerror}.") from None
    try:
        text = importlib.util.decode_source(data) if path.suffix == ".py" else from_file(data)
        meaning = text.rstrip()
        if path.suffix.lower() == ".toml":
            meaning = json.dumps(unhashed.table_without(tomllib.loads(text)), default=str)
    except (SyntaxError, ValueError):
        return hashlib.sha256(data).hexdigest(), None
    return _sha256(meaning), text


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
    """The source of each module that a file imports by a fixed name, and of the packages around it."""
    try:
        tree = syntax.parse_module(path.read_bytes())
    except (OSError, SyntaxError):  # `_read` reports the one, and the game's own import the other.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _absolute(alias.name.split("."), path)
        elif name := _name_in_call(node):
            yield from _absolute(name.split("."), path)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                parts = [*filter(None, (node.module or "").split(".")), alias.name]
                if not node.level:
                    yield from _absolute(parts, path)
                elif node.level <= len(path.parents):
                    folder = path.parents[node.level - 1]
                    yield from _under(folder.parent, [folder.name, *parts])


def _name_in_call(node: ast.AST) -> str | None:
    """The module of a call such as `importlib.import_module("rules")`."""
    match node:
        case ast.Call(
            func=ast.Name(id=function) | ast.Attribute(attr=function), args=[ast.Constant(name), *_]
        ):
            is_absolute = isinstance(name, str) and name.split(".")[0].isidentifier()
            return str(name) if is_absolute and function in ("import_module", "__import__") else None
    return None


def _absolute(parts: list[str], importer: Path) -> Iterator[Path]:
    """The sources along a dotted name. Finding them imports nothing."""
    if parts[0] in ("longplay", "__main__"):
        return
    try:
        spec = importlib.util.find_spec(parts[0])
    except ValueError:  # It was put into `sys.modules` by hand.
        spec = None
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
