"""The Python functions that a file's fields name, as FILE.py:NAME."""

import importlib.util
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec

from longplay.producers.backends.tomlgame.definition import Field
from longplay.producers.blame import blame
from longplay.producers.game import GameExitedError, UnreadableError
from longplay.schemas.errors import LongplayError, UsageError, unknown
from longplay.schemas.expressions import UnknownError

MODEL_FACING = False
Function = Callable[[Any], Any]


def places(fields: Mapping[str, Field], here: Path) -> dict[str, tuple[Path, str]]:
    """The file and the function's name, for each field that has one."""
    named = {name: field.python.rpartition(":") for name, field in fields.items() if field.python}
    return {name: (here / file, function) for name, (file, _, function) in named.items()}


def load(fields: Mapping[str, Field], here: Path) -> dict[str, Function]:
    """Each field's function. Their files are run, once each. Raises UsageError for a mistake in one."""
    modules: dict[Path, ModuleType] = {}
    functions = {}
    for field, (path, name) in places(fields, here).items():
        key = f"`fields.{field}.python`"
        if path not in modules:
            modules[path] = _run(key, path)
        defined = {one: value for one, value in vars(modules[path]).items() if callable(value)}
        if name not in defined:
            raise UsageError(f"{key}: {unknown(f'function in {path.name}', name, defined)}")
        functions[field] = _checked(key, path, defined[name])
    return functions


def _run(key: str, path: Path) -> ModuleType:
    if not path.is_file():
        raise UsageError(f"{key}: There is no file {path}. Give its path from the game's file.")
    spec = importlib.util.spec_from_file_location(f"longplay_fields_{path.stem}", path)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        # From its text, which is what the fingerprint has, and never from a cached compilation.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - The user's own code.
        raise UsageError(f"{key} cannot be loaded: {blame(error, path)}. Correct it.") from None
    return module


def _checked(key: str, path: Path, function: Function) -> Function:
    """The function, whose value is made plain JSON, and whose errors name their line."""

    def call(look: Any) -> Any:
        try:
            return msgspec.json.decode(msgspec.json.encode(function(look), enc_hook=_from_numpy))
        except (UnknownError, UnreadableError, GameExitedError, _BrokeError):
            raise
        except (Exception, SystemExit) as error:  # noqa: BLE001 - The user's own code.
            raise _BrokeError(f"{key} broke: {blame(error, path)}. Correct it.") from None

    return call


class _BrokeError(LongplayError):
    """A field's function raised an error, or gave what cannot be logged."""


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"It returned a {type(value).__name__}, which is no number, text, list or dict")
    return value.tolist()
