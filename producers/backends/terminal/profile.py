"""A terminal game's TOML profile: its tables, how it is read, and the mistakes that it may hold.

docs/reference/terminal-profile.md describes every key. The order of the fields is part of a build's hash.
"""

import codecs
import hashlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from longplay.producers.backends import game_file
from longplay.producers.backends.game_file import Environment, Name, ScoreEntry, Template, Text, Timeout
from longplay.schemas import tomlfile
from longplay.schemas.base import Count
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import Seed

MODEL_FACING = False
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Patterns(Struct, frozen=True):
    """The regular expressions that tell what a screen means."""

    prompt: Text
    any_key: Text | None = None
    game_over: Text | None = None
    invalid: Text | None = None
    unchanged: Text | None = None
    unexpected: Text | None = None
    expected: Text | None = None


class StartStep(Struct, frozen=True):
    """A line that is typed before play, once the screen matches `expect`."""

    send: str
    expect: Text | None = None


class StatProbe(Struct, frozen=True):
    """A command that costs nothing in the game, typed after each turn for the stats in its answer."""

    send: str
    at: Text


class Forbidden(Struct, frozen=True):
    """Input that is never typed, and the reason that the player is given."""

    pattern: Text
    reason: Text


class Seeding(Struct, frozen=True):
    """The seeds that the game takes."""

    default: Seed = 1
    pattern: Text = "[0-9]{1,9}"
    description: Text = "a whole number of up to 9 digits"


class ProfileWin(game_file.WinEntry, frozen=True):
    stat: Name


class ProfileScenario(Struct, frozen=True):
    """One scenario. Its `values` fill the placeholders in the command and the start steps."""

    name: Name
    goal: Text
    max_turns: Count | None = None
    score: ScoreEntry | None = None
    win: ProfileWin | None = None
    values: dict[str, Template] = {}


class TerminalSettings(Struct, frozen=True):
    columns: Annotated[int, Meta(ge=20, le=500)] = 80
    rows: Annotated[int, Meta(ge=5, le=500)] = 24
    encoding: str = "utf-8"
    show: Literal["new", "screen"] = "new"
    enter: bool = True
    quiet_seconds: Annotated[float, Meta(gt=0, le=60)] | None = None
    timeout_seconds: Timeout = 60


class ProfileOverrides(Struct, frozen=True):
    """The keys that differ from one machine to the next, which `[game]` settings may replace."""

    command: tuple[Template, ...] = ()
    files: Template | None = None
    environment: Environment = {}


class TerminalProfile(ProfileOverrides, frozen=True, kw_only=True):
    """A whole profile. Each field is one of the file's keys or tables."""

    format: int
    name: Name
    guide: Text
    patterns: Patterns
    score: ScoreEntry
    scenarios: Annotated[tuple[ProfileScenario, ...], Meta(min_length=1)]
    title: str = ""
    tried: str = "not stated"
    install: str = "Install it, or correct `command`."
    spawns: bool = False
    terminal: TerminalSettings = TerminalSettings()
    seed: Seeding | None = None
    win: ProfileWin | None = None
    start: tuple[StartStep, ...] = ()
    stats: dict[Name, Text] = {}
    probes: tuple[StatProbe, ...] = ()
    forbidden: tuple[Forbidden, ...] = ()
    progress: str | None = None
    resources: tuple[str, ...] = ()  # Stored profiles have it. A game with no clock gets no forecast.


def read_profile(path: Path) -> TerminalProfile:
    """Raises UsageError, naming the key and the fix."""
    table = game_file.read(path, "Check the profile's path.")
    game_file.require_format(table, path, "A game profile")
    profile = tomlfile.convert(table, TerminalProfile, str(path))
    check(profile, str(path))
    return profile


def digest(profile: TerminalProfile) -> str:
    """A hash of the profile. A pattern that it leaves out counts as it did before the format had that key."""
    table = msgspec.to_builtins(profile)
    for key in ("unexpected", "expected"):
        if table["patterns"][key] is None:
            del table["patterns"][key]
    return hashlib.sha256(msgspec.json.encode(table)).hexdigest()[:12]


def fill(text: str, values: Mapping[str, str]) -> str:
    """The text with each {name} replaced."""
    return _PLACEHOLDER.sub(lambda match: values[match[1]], text)


def check(profile: TerminalProfile, source: str) -> None:
    """Raises UsageError, which begins with `source`, for the first mistake that types cannot show."""
    for find_problems in (_pattern_problems, _placeholder_problems, _stat_problems, _other_problems):
        if problem := next(find_problems(profile), None):
            raise UsageError(f"{source}: {problem}")


def _stat_problems(profile: TerminalProfile) -> Iterator[str]:
    scores = [profile.score, *(scenario.score for scenario in profile.scenarios if scenario.score)]
    wins = [win for win in (profile.win, *(scenario.win for scenario in profile.scenarios)) if win]
    for win in wins:
        if win.at_least is None and win.at_most is None:
            yield "`win` has no bound. Give `at_least` or `at_most`."
        elif win.at_least is not None and win.at_most is not None and win.at_least > win.at_most:
            yield "`win.at_least` is above `win.at_most`, so no game can be won. Change one of them."
    for key, names in (
        ("win.stat", [win.stat for win in wins]),
        ("score.weights", [name for score in scores for name in score.weights]),
        ("progress", [profile.progress] if profile.progress else []),
        ("resources", profile.resources),
    ):
        for name in names:
            if name not in profile.stats:
                yield f"`{key}`: {unknown('stat', name, profile.stats)}"


def _other_problems(profile: TerminalProfile) -> Iterator[str]:
    names = [scenario.name for scenario in profile.scenarios]
    yield from (f"two scenarios are called {name!r}. Rename one." for name in names if names.count(name) > 1)
    if profile.seed and not re.fullmatch(profile.seed.pattern, str(profile.seed.default)):
        yield "`seed.default` does not match `seed.pattern`. Change one of them."
    try:
        "".encode(codecs.lookup(profile.terminal.encoding).name)  # This refuses a codec such as hex too.
    except (LookupError, ValueError):
        yield f"`terminal.encoding` {profile.terminal.encoding!r} is unknown. Use one such as utf-8 or cp437."


def _pattern_problems(profile: TerminalProfile) -> Iterator[str]:
    patterns = [
        *((f"patterns.{key}", getattr(profile.patterns, key)) for key in Patterns.__struct_fields__),
        *((f"stats.{name}", pattern) for name, pattern in profile.stats.items()),
        *(("start.expect", step.expect) for step in profile.start),
        *(("probes.at", probe.at) for probe in profile.probes),
        *(("forbidden.pattern", rule.pattern) for rule in profile.forbidden),
        ("seed.pattern", profile.seed.pattern if profile.seed else None),
    ]
    for key, pattern in patterns:
        try:
            groups = re.compile(pattern or "").groups
        except (re.error, OverflowError) as error:
            yield f"`{key}` is not a regular expression: {error}. Write a literal ( [ * or ? after a \\."
        else:
            if pattern and "\b" in pattern:
                yield f"`{key}` holds a backspace. Put it in 'single quotes', which keep \\b as it is."
            if key.startswith("stats.") and not groups:
                yield f"`{key}` captures nothing. Put the number in brackets, as in 'Gold: (\\d+)'."


def _placeholder_problems(profile: TerminalProfile) -> Iterator[str]:
    texts = [*profile.command, *(step.send for step in profile.start)]
    used = set(_PLACEHOLDER.findall(" ".join(texts)))
    if profile.seed and "seed" not in used and profile.command:
        yield "[seed] is given but never reaches the game. Put {seed} in `command` or in a `start` step."
    if "seed" in used and not profile.seed:
        yield "{seed} is used, but there is no [seed] table. Add one."
    for entry in profile.scenarios:
        for name in sorted(used - {"seed", "here", *entry.values}):
            yield f"scenario {entry.name!r} has no value for {{{name}}}. Add it to that scenario's `values`."
