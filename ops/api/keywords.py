"""The API's keyword arguments, which are the commands' flags with underscores, and their checks."""

import functools
import inspect
import os
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, ParamSpec, TypedDict, TypeVar

from longplay.ops.config import settings
from longplay.ops.config.home import Home
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import View

P = ParamSpec("P")
T = TypeVar("T")

PathName = str | os.PathLike[str]


class Where(TypedDict, total=False):
    """Where the log is. By default, that is where the command line has it."""

    home: PathName | None
    nats: str | None


class PlayKeywords(Where, total=False):
    """What every new run takes, a fork too."""

    run_id: str | None
    prompt: str | None
    max_turns: int | None
    max_cost: float | None
    rule: Mapping[str, Any] | None
    display: str | None
    host: str | None
    quiet: bool


class GameKeywords(PlayKeywords, total=False):
    """What a run from the game's start takes, whoever plays."""

    scenario: str | None
    seed: int | str | None
    game_seconds: float | None
    guide_image: PathName | Sequence[PathName] | None
    view: View | None
    real_time: bool | None
    plan_mode: bool | None
    odds: PathName | None
    game_option: Mapping[str, Any] | None
    config: PathName | None


class ModelKeywords(TypedDict, total=False):
    """The player, for a run or a fork."""

    model: str | None
    agent: str | None
    agent_model: str | None
    context_tokens: int | None
    base_url: str | None
    price: str | None
    vision: bool | None
    reasoning_effort: str | None


class RunKeywords(GameKeywords, ModelKeywords, total=False):
    """The flags of `longplay run`."""

    request_timeout: float | None
    temperature: float | None
    max_output_tokens: int | None
    fallback: str | None
    interview: bool | None


class ForkKeywords(PlayKeywords, ModelKeywords, total=False):
    """The flags of `longplay fork`."""

    from_save: bool
    game: PathName | None
    game_option: Mapping[str, Any] | None


def settings_from(keywords: Mapping[str, Any]) -> settings.Settings:
    """A run's settings, from the keywords of a function that is `checked`."""
    config = keywords.get("config")
    return settings.load(Path(config) if config else None, settings.flags_from(keywords))


def home_from(keywords: Where) -> Home:
    return Home(keywords.get("nats"), keywords.get("home"))


def texts(given: object) -> list[str]:
    """One value or several, as a list of texts."""
    if given is None:
        return []
    return [str(one) for one in given] if isinstance(given, list) else [str(given)]


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Makes a public function check its arguments' names and types, and raise UsageError for a wrong one.

    The function is given paths as text, and NumPy's values as Python's. Its `**keywords: Unpack[...]`
    is written out in its signature, for `help` and for completion.
    """
    signature = _written_out(inspect.signature(function))

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> T:
        bound = _bound(function.__name__, signature, _plain(args), _plain(kwargs))
        for name, value in bound.arguments.items():
            kind = signature.parameters[name].annotation
            if not _fits(value, kind):
                raise UsageError(f"`{name}` cannot be {value!r:.80}. Give {_in_words(kind)}.")
        return function(*bound.args, **bound.kwargs)

    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def _bound(
    function: str, signature: inspect.Signature, args: list[Any], kwargs: dict[str, Any]
) -> inspect.BoundArguments:
    known = signature.parameters
    for name in kwargs:
        if name in known:
            continue
        if (opposite := name.removeprefix("no_")) in known:
            raise UsageError(f"{function}() has no `{name}`. Give {opposite}=False.")
        if name == "agent_model" and "agent" in known:
            raise UsageError(f"{function}() has no `agent_model`. Give the agent's model as `model`.")
        raise unknown(f"argument of {function}()", name, known)
    try:
        return signature.bind(*args, **kwargs)
    except TypeError as error:
        leading = [name for name, one in known.items() if one.kind is not one.KEYWORD_ONLY]
        form = f"{function}({', '.join([*leading, 'KEYWORD=VALUE', '...'])})"
        raise UsageError(f"{function}(): {error}. Call it as {form}.") from None


def _written_out(signature: inspect.Signature) -> inspect.Signature:
    parameters = []
    for parameter in signature.parameters.values():
        if parameter.kind is not parameter.VAR_KEYWORD:
            parameters.append(parameter)
            continue
        (keywords,) = typing.get_args(parameter.annotation)
        for name, kind in typing.get_type_hints(keywords).items():
            default = False if kind is bool else None
            parameters.append(
                inspect.Parameter(name, parameter.KEYWORD_ONLY, default=default, annotation=kind)
            )
    return signature.replace(parameters=parameters)


def _plain(value: Any) -> Any:
    """A value as a settings file would hold it."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range | types.GeneratorType):
        return [_plain(item) for item in value]
    if type(value).__module__.partition(".")[0] in ("numpy", "pandas") and hasattr(value, "tolist"):
        return _plain(value.tolist())  # A number or a column of a dataframe.
    return value


def _fits(value: Any, kind: Any) -> bool:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return any(_fits(value, part) for part in parts)
    if origin is Literal:
        return value in parts
    if origin is Sequence:
        return isinstance(value, list) and all(_fits(item, parts[0]) for item in value)
    if origin is Mapping:
        return isinstance(value, dict) and all(isinstance(key, str) for key in value)
    if kind in (int, float):
        return isinstance(value, int | kind) and not isinstance(value, bool)
    return isinstance(value, origin or kind)


def _in_words(kind: Any) -> str:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return " or ".join(_in_words(part) for part in parts if part is not types.NoneType)
    if origin is Literal:
        return " or ".join(map(repr, parts))
    words = {str: "text", int: "a whole number", float: "a number", bool: "True or False", type: "a class"}
    words |= {os.PathLike: "a path", Mapping: "a dict with text as keys", Sequence: "a list of these"}
    return words.get(origin or kind) or f"a {kind.__name__}"
