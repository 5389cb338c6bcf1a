"""The tool that a name means, when a chat format's prefix or tokens are stuck to it. Never a near match."""

import re
from collections.abc import Collection

_LONGEST = 200
_STRAY = re.compile(r"""<[^<>\s]*>|\[(?:TOOL_CALLS|ARGS)\]|\(\)|[\s"'`]""")
_PREFIX = re.compile(r"^(?:to=)?(?:(?:functions?|tools?|default_api|call)(?:[./=]|::?)|functions_)*")
_SUFFIX = re.compile(r"(?::\d+|\.?(?:commentary|analysis))$")  # A call's number, or harmony's channel.
_FORMAT_WORDS = ("", "assistant", "commentary", "analysis", "final", "json", "function", "functions")


def tool_meant(name: str, offered: Collection[str]) -> str | None:
    """The one offered tool that the name holds, if all the rest of it belongs to a chat format."""
    if name in offered:
        return name
    if len(name) > _LONGEST:
        return None
    meant: set[str] = set()
    for word in _STRAY.split(name):
        bare = _PREFIX.sub("", word)
        readings = [reading for reading in (word, bare, _SUFFIX.sub("", bare)) if reading in offered]
        if not readings and word not in _FORMAT_WORDS:
            return None
        meant.update(readings[:1])
    return meant.pop() if len(meant) == 1 else None
