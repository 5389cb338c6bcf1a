"""Reading users' TOML files into typed values, with errors that name the key and the fix."""

import re
import tomllib
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.text import from_file

MODEL_FACING = False
T = TypeVar("T")


def parse(data: bytes, into: type[T], name: str) -> T:
    """The contents of the file called `name`."""
    try:
        table = tomllib.loads(from_file(data))
    except UnicodeDecodeError as error:
        raise UsageError(f"{name} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{name} is not valid TOML: {error}. Correct that line.") from None
    return convert(table, into, name)


def convert(table: Any, into: type[T], name: str) -> T:
    """Settings as a typed value. Unlike an event, settings may hold no unknown key."""
    _check_keys(table, inspect.type_info(into), "", name)
    try:
        return msgspec.convert(table, into)
    except msgspec.ValidationError as error:
        problem = re.sub(r" - at `\$\.?(.*)`$", r" for `\1`", str(error)).replace(" | null", "")
        fix = "Add it" if "missing required" in problem else "Correct that setting"
        raise UsageError(f"{name}: {problem}. {fix}.") from None


def _check_keys(value: Any, expected: inspect.Type, path: str, name: str) -> None:
    """Refuses an unknown key or choice at any depth, and names the nearest known one."""
    match expected, value:
        case inspect.UnionType(types=options), _:
            for option in options:
                _check_keys(value, option, path, name)
        case inspect.Metadata(type=inner), _:
            _check_keys(value, inner, path, name)
        case inspect.StructType(fields=fields), dict():
            known = {field.encode_name: field.type for field in fields}
            for key, item in value.items():
                if key not in known:
                    place = f"[{path[:-1]}] key" if path else "key"
                    raise UsageError(f"{name}: {unknown(place, key, known)}")
                _check_keys(item, known[key], f"{path}{key}.", name)
        case inspect.DictType(value_type=inner), dict():
            for key, item in value.items():
                _check_keys(item, inner, f"{path}{key}.", name)
        case inspect.ListType(item_type=inner) | inspect.VarTupleType(item_type=inner), list():
            for item in value:
                _check_keys(item, inner, path, name)
        case inspect.LiteralType(values=choices), str() if value not in choices:
            raise UsageError(f"{name}: {unknown(path[:-1], value, map(str, choices))}")
