"""A terminal game's TOML profile: its tables, how it is read, and the mistakes that it may hold.

docs/reference/terminal-profile.md describes every key. The order of the fields is part of a build's hash,
in which a key that is UNSET plays no part.
"""

import codecs
import hashlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from longplay.producers import milestones, unhashed
from longplay.producers.backends import game_file
from longplay.producers.backends.game_file import Environment, Name, ScoreEntry, Template, Text, Timeout
from longplay.producers.backends.terminal.keys import KEYS
from longplay.schemas import tomlfile
from longplay.schemas.base import Count
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import Anchor, Seed
from longplay.schemas.highest import stat_in

MODEL_FACING = False
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_Path = Annotated[str, Meta(pattern=r"^[^\x00]+\Z")]


class Patterns(Struct, frozen=True):
    """The regular expressions that tell what a screen means."""

    prompt: Text
    any_key: Text | None = None
    game_over: Text | None = None
    invalid: Text | None = None
    unchanged: Text | None = None
    unexpected: Text | None = None
    expected: Text | None = None


class Step(Struct, frozen=True):
    """A line, and then named keys, that are typed before or after play if the screen matches `expect`."""

    send: str | UnsetType = UNSET
    expect: Text | None = None
    keys: tuple[str, ...] | UnsetType = UNSET


class StatProbe(Struct, frozen=True):
    """A command that is typed after each turn for the stats in its answer, into the game or a `copy`."""

    send: str
    at: Text
    after: Text | UnsetType = UNSET
    copy: bool | UnsetType = UNSET


class Moves(Struct, frozen=True):
    """All of a game's moves, if they are a closed set: texts to type, and named keys."""

    text: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()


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
    """One scenario. Its `values` fill the placeholders in the command, the environment and the steps."""

    name: Name
    goal: Text
    max_turns: Count | None = None
    score: ScoreEntry | None = None
    win: ProfileWin | None = None
    values: dict[str, Template] = {}
    milestones: dict[str, str] | UnsetType = UNSET
    floor: Anchor | UnsetType = UNSET
    reference: Anchor | UnsetType = UNSET


class TerminalSettings(Struct, frozen=True):
    columns: Annotated[int, Meta(ge=20, le=500)] = 80
    rows: Annotated[int, Meta(ge=5, le=500)] = 24
    encoding: str = "utf-8"
    show: Literal["new", "screen"] = "new"
    enter: bool = True
    quiet_seconds: Annotated[float, Meta(gt=0, le=60)] | None = None
    timeout_seconds: Timeout = 60
    cursor: bool | UnsetType = UNSET
    colour: bool | UnsetType = UNSET


class ProfileOverrides(Struct, frozen=True):
    """The keys that differ from one machine to the next, which `[game]` settings may replace."""

    command: tuple[Template, ...] = ()
    files: Template | None = None
    environment: Environment = {}
    binary: tuple[_Path, ...] = ()
    writable: tuple[_Path, ...] = ()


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
    start: tuple[Step, ...] = ()
    stats: dict[Name, Text] = {}
    probes: tuple[StatProbe, ...] = ()
    forbidden: tuple[Forbidden, ...] = ()
    progress: str | None = None
    resources: tuple[str, ...] = ()  # Stored profiles have it. A game with no clock gets no forecast.
    keys: tuple[str, ...] | UnsetType = UNSET
    moves: Moves | UnsetType = UNSET
    closing: tuple[Step, ...] | UnsetType = UNSET
    empty_files: tuple[_Path, ...] | UnsetType = UNSET
    milestones: dict[str, str] | UnsetType = UNSET


def read_profile(path: Path) -> TerminalProfile:
    """Raises UsageError, naming the key and the fix."""
    table = game_file.read(path, "Check the profile's path.")
    game_file.require_format(table, path, "A game profile")
    profile = tomlfile.convert(table, TerminalProfile, str(path))
    check(profile, str(path))
    return profile


def digest(profile: TerminalProfile) -> str:
    """A hash of the profile. A pattern that it leaves out counts as it did before the format had that key."""
    table = msgspec.to_builtins(unhashed.without(profile))
    del table["binary"], table["writable"]  # They are places on one machine, and change no rule.
    for key in ("unexpected", "expected"):
        if table["patterns"][key] is None:
            del table["patterns"][key]
    return hashlib.sha256(msgspec.json.encode(table)).hexdigest()[:12]


def fill(text: str, values: Mapping[str, str]) -> str:
    """The text with each {name} that has a value replaced."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)


def placeholders(*texts: str | UnsetType) -> set[str]:
    """The name of each {name} in the texts."""
    return {name for text in texts for name in _PLACEHOLDER.findall(text or "")}


def check(profile: TerminalProfile, source: str) -> None:
    """Raises UsageError, which begins with `source`, for the first mistake that types cannot show."""
    finders = (_pattern_problems, _placeholder_problems, _stat_problems, _input_problems, _other_problems)
    for find_problems in finders:
        if problem := next(find_problems(profile), None):
            raise UsageError(f"{source}: {problem}")
    try:
        milestones.check_file(profile, profile.stats)
    except UsageError as error:
        raise UsageError(f"{source}: {error}") from None


def judged_stats(profile: TerminalProfile) -> set[str]:
    """The stats that a score or a win depends on."""
    return {*_weighted_stats(profile), *(stat_in(win.stat) for win in _wins(profile))}


def _weighted_stats(profile: TerminalProfile) -> list[str]:
    scores = [profile.score, *(scenario.score for scenario in profile.scenarios if scenario.score)]
    return [stat_in(name) for score in scores for name in score.weights]


def _wins(profile: TerminalProfile) -> list[ProfileWin]:
    return [win for win in (profile.win, *(scenario.win for scenario in profile.scenarios)) if win]


def _stat_problems(profile: TerminalProfile) -> Iterator[str]:
    wins = _wins(profile)
    for win in wins:
        if win.at_least is None and win.at_most is None:
            yield "`win` has no bound. Give `at_least` or `at_most`."
        elif win.at_least is not None and win.at_most is not None and win.at_least > win.at_most:
            yield "`win.at_least` is above `win.at_most`, so no game can be won. Change one of them."
    for key, names in (
        ("win.stat", [stat_in(win.stat) for win in wins]),
        ("score.weights", _weighted_stats(profile)),
        ("progress", [profile.progress] if profile.progress else []),
        ("resources", profile.resources),
    ):
        for name in names:
            if name not in profile.stats:
                yield f"`{key}`: {unknown('stat', name, profile.stats)}"


def _input_problems(profile: TerminalProfile) -> Iterator[str]:
    named = {"keys": list(profile.keys or ())}
    for key, steps in (("start", profile.start), ("closing", profile.closing or ())):
        named[f"{key}.keys"] = [name for step in steps for name in step.keys or ()]
        if any(step.send is UNSET and not step.keys for step in steps):
            yield f"a step of `{key}` types nothing. Give it `send` or `keys`."
    for key, names in named.items():
        yield from (f"`{key}`: {unknown('key', name, KEYS)}" for name in names if name not in KEYS)
    if moves := profile.moves:
        if not (moves.text or moves.keys):
            yield "`moves` is empty. Give it `text` or `keys`, or remove it."
        for name in set(moves.keys) - set(named["keys"]):
            yield f"`moves.keys` has {name!r}, which the player may not press. Add it to `keys`."
        for text in moves.text:
            is_forbidden = any(re.search(rule.pattern, text, re.IGNORECASE) for rule in profile.forbidden)
            if is_forbidden or not text.isprintable():
                yield f"`moves.text` has {text!r}, which the player may not type. Remove it."
    can_be_copied = profile.seed and profile.terminal.enter and not profile.keys
    if any(probe.copy for probe in profile.probes) and not can_be_copied:
        yield "a probe with `copy` needs a game that has a [seed], reads whole lines and has no `keys`."


def _other_problems(profile: TerminalProfile) -> Iterator[str]:
    for name in profile.empty_files or ():
        if Path(name).anchor or ".." in Path(name).parts:
            yield f"`empty_files` has {name!r}, which is outside the game's folder. Give a plain name."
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
        *(("closing.expect", step.expect) for step in profile.closing or ()),
        *(("probes.at", probe.at) for probe in profile.probes),
        *(("probes.after", probe.after or None) for probe in profile.probes),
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
    used = placeholders(*profile.command, *(step.send for step in profile.start))
    # Other braces in a variable are the game's own.
    given = {"seed", *(name for entry in profile.scenarios for name in entry.values)}
    used |= placeholders(*profile.environment.values()) & given
    if profile.seed and "seed" not in used and profile.command:
        yield "[seed] is given but never reaches the game. Put {seed} in `command`, `environment` or `start`."
    if "seed" in used and not profile.seed:
        yield "{seed} is used, but there is no [seed] table. Add one."
    for entry in profile.scenarios:
        for name in sorted(used - {"seed", "here", *entry.values}):
            yield f"scenario {entry.name!r} has no value for {{{name}}}. Add it to that scenario's `values`."
