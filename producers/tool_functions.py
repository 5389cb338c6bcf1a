"""Tools that are written as plain functions, for a game that has many."""

import inspect
from collections.abc import Callable
from typing import Any, Literal

import msgspec

from longplay.producers.game import Arguments, Result, Tool

ToolDecorator = Callable[[Callable[..., Result]], Tool]


def tool(effect: Literal["reads", "acts"], **options: Any) -> ToolDecorator:
    """Makes a `Tool` of a function that takes the session and then the tool's arguments.

    The model is shown the function's name, its docstring and those arguments. `options` are the tool's.
    """

    def make(function: Callable[..., Result]) -> Tool:
        def run(session: object, given: Arguments) -> Result:
            return function(session, **msgspec.structs.asdict(given))

        name, described = function.__name__, {"__doc__": function.__doc__}
        _, *parameters = inspect.signature(function).parameters.values()
        fields = [_field(parameter) for parameter in parameters]
        arguments: Any = msgspec.defstruct(name, fields, bases=(Arguments,), namespace=described, frozen=True)
        return Tool(name, arguments, run, effect, **options)

    return make


def _field(parameter: inspect.Parameter) -> tuple[str, Any, Any]:
    default = msgspec.NODEFAULT if parameter.default is parameter.empty else parameter.default
    return parameter.name, parameter.annotation, default


def encode(value: object) -> str:
    """The value as JSON with no spaces, for a result's text."""
    return msgspec.json.encode(value).decode()
