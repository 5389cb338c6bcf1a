"""An agent program's command: its words, its placeholders, and the files that it names."""

import itertools
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings

PLACEHOLDERS = ("mcp_url", "mcp_config", "agent_url", "meter_url", "model", "prompt", "folder")
# `{{name}}` stands for the text `{name}`. A shell's `${name}` is no placeholder.
_PLACEHOLDER = re.compile(r"\{(\{[a-z][a-z_]*\})\}|(?<!\$)\{([a-z][a-z_]*)\}")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=", re.ASCII)
_SCRIPTS = (".py", ".js", ".mjs", ".ts", ".sh")


class Command(NamedTuple):
    """A program with its arguments, and the variables that NAME=VALUE words before it set."""

    words: list[str]
    variables: dict[str, str]


def parsed(agent: ModelSettings) -> Command:
    """The command, with its placeholders. Raises UsageError if those could not be filled in."""
    try:
        words = shlex.split(agent.model)
    except ValueError as error:
        raise UsageError(f"Cannot read the agent's command: {error}. Check its quotes.") from None
    assignments = list(itertools.takewhile(_ASSIGNMENT.match, words))
    rest = words[len(assignments) :]
    if not (rest and rest[0]) or "\0" in agent.model:
        raise UsageError(
            "No command is given for the agent. Name one, as in 'agent:python my_agent.py'. "
            "An agent that starts by itself plays through `longplay mcp` or `longplay.play`."
        )
    for word in words:
        for _, name in _PLACEHOLDER.findall(word):
            _check_placeholder(name, agent)
    return Command(rest, dict(word.split("=", 1) for word in assignments))


def _check_placeholder(name: str, agent: ModelSettings) -> None:
    if name and name not in PLACEHOLDERS:
        raise UsageError(
            f"The agent's command has the unknown placeholder {{{name}}}. Use one of "
            f"{', '.join(PLACEHOLDERS)}, or write {{{{{name}}}}} to keep it as text."
        )
    if name == "meter_url" and not agent.metered:
        raise UsageError("{meter_url} needs the meter. Name the agent's model: --agent-model PROVIDER:NAME.")
    if name == "model" and not agent.agent_model:
        raise UsageError("{model} stands for the agent's model. Name that with --agent-model.")


def resolved(agent: ModelSettings, origin: Path, values: Mapping[str, str]) -> Command:
    """The command to start, which means in any folder what it meant in `origin`.

    Raises UsageError if the program or its script is missing.
    """

    def filled(word: str) -> str:
        return _absolute(_PLACEHOLDER.sub(lambda at: at[1] or values.get(at[2], at[0]), word), origin)

    (program, *arguments), variables = parsed(agent)
    words = [_program(program, origin), *map(filled, arguments)]
    script = words[1] if arguments and re.fullmatch(r"[\w./\\-]+", arguments[0]) else ""
    if script.endswith(_SCRIPTS) and not os.path.isfile(origin / script):  # noqa: PTH113 - As below.
        raise UsageError(f"The agent's command names {script}, which is not in {origin}. Check the path.")
    return Command(words, {name: filled(value) for name, value in variables.items()})


def _program(word: str, origin: Path) -> str:
    path = origin / os.path.expanduser(word)  # noqa: PTH111 - Path.expanduser raises on an unknown user.
    is_bare = Path(word).name == word
    found = (shutil.which(word) if is_bare else None) or shutil.which(path)
    if found is None:
        raise UsageError(
            f"Cannot run the agent's program {word!r}. Install it, or give the path of an executable file."
        )
    return str(Path(found).absolute())  # Not resolved: a virtual environment's Python is a link.


def _absolute(word: str, origin: Path) -> str:
    """The word with the file that it names, alone or after `=`, made absolute. A folder needs a slash."""
    key, equals, value = word.partition("=")
    for before, name in (("", word), (key + equals, value)):
        path = origin / name
        # Path.is_file raises on a word that is too long for a file's name.
        if os.path.isfile(path) or ("/" in name and os.path.isdir(path)):  # noqa: PTH112, PTH113
            return word if Path(name).is_absolute() else f"{before}{path}"
    return word
