"""The tools that a request offers its model, and which of them are not Longplay's."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from longplay.producers.models.lenient_json import dig, list_at
from longplay.producers.models.provider import Body
from longplay.schemas.text import one_line

_BESIDE_THE_GAMES = ("batch", "note", "briefing")
_MOST_NAMES = 100


def offered(body: Body) -> list[Any]:
    """Every tool's definition. Responses can also add tools among its input."""
    later = [tool for item in list_at(body, "input") for tool in list_at(item, "tools")]
    return [*list_at(body, "tools"), *list_at(body, "functions"), *later]


def other_tools(body: Body, game_tools: Collection[str]) -> tuple[str, ...]:
    """The names of the tools that are not Longplay's."""
    named = [pair for tool in offered(body) for pair in _names(tool)]
    functions = {name for name, is_function in named if is_function}
    prefix = _own_prefix(functions, game_tools)
    own = {prefix + name for name in (*game_tools, *_BESIDE_THE_GAMES)}
    others = [name for name, is_function in named if not (is_function and name in own)]
    shown = (one_line(name, 100) for name in (*others, *_switched_on(body)))
    return tuple(dict.fromkeys(shown))[:_MOST_NAMES]


def _names(tool: Any, prefix: str = "") -> Iterator[tuple[str, bool]]:
    """Each name in a definition, and whether it is a function of the agent's and not the provider's tool."""
    kind = dig(tool, "type")
    name = str(dig(tool, "name") or dig(tool, str(kind), "name") or dig(tool, "server_label") or kind)
    if kind == "namespace":
        for inner in list_at(tool, "tools"):
            yield from _names(inner, f"{prefix}{name.rstrip('_')}__")
    else:
        yield prefix + name, kind in (None, "function", "custom")


def _own_prefix(functions: Collection[str], game_tools: Collection[str]) -> str:
    """What the agent puts before the names of Longplay's tools.

    Another server may have a tool of the same name. So a prefix must name Longplay, or have all the game's.
    """
    found = Counter(
        name.removesuffix(tool) for name in functions for tool in game_tools if name.endswith(tool)
    )
    for name in functions:
        if "longplay" in name.lower():
            found.update(name.removesuffix(tool) for tool in _BESIDE_THE_GAMES if name.endswith(tool))
    named = (prefix for prefix, _ in found.most_common() if "longplay" in prefix.lower())
    whole = (prefix for prefix in sorted(found, key=len) if found[prefix] == len(game_tools))
    return next(named, None) or next(whole, "")


def _switched_on(body: Body) -> Iterator[str]:
    """The provider's tools that a field or the model's name turns on."""
    if body.get("web_search_options") is not None or str(body.get("model")).endswith(":online"):
        yield "web_search"
    for server in list_at(body, "mcp_servers"):
        yield str(dig(server, "name"))
    for plugin in list_at(body, "plugins"):
        if dig(plugin, "id") == "web" and dig(plugin, "enabled") is not False:
            yield "web_search"
