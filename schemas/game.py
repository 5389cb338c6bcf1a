"""What the log says about a game, in terms that hold for every game."""

import math
from typing import Any, Literal, get_args

from longplay.schemas.base import Stats, Value
from longplay.schemas.highest import as_own_highest

BUDGET_SLACK = 0.05  # Game seconds. A budget that falls between two ticks is met by the nearer one.

Seed = int | str
PlainMove = tuple[str, dict[str, Any]]  # A tool's name and its arguments.

# What the player gets. Each view has all that the one before it has.
View = Literal[
    "screen",  # The screen, and plain input.
    "state",  # Also the game's state as text.
    "full",  # Also the helper tools.
]

ToolStatus = Literal[
    "ok",  # Done, and seen in a later sample.
    "partial",  # Some of it was done; the text says which part.
    "refused",  # Not tried: a check failed before any input.
    "invalid",  # No such tool, malformed arguments, or an input that the game did not understand.
    "failed",  # Input was sent, and the game did not do it.
    "interrupted",  # It started and its effect is unknown. It is never run again.
]

SampleStatus = Literal["ok", "torn", "stale", "unavailable", "exited"]


def is_in_view(least: View, view: View) -> bool:
    """Whether `view` has something that is first given in the view `least`."""
    return get_args(View).index(least) <= get_args(View).index(view)


class ToolSpec(Value, frozen=True):
    """A tool as the model sees it, and what it does to a turn."""

    name: str
    description: str
    parameters: dict[str, Any]
    effect: Literal["reads", "acts", "waits", "remembers"] = "acts"
    observes: bool = False  # Its result shows the game, so the turn needs no further observation.
    pixels: bool = False  # It takes screenshot coordinates, so the next observation has a picture.
    needs_vision: bool = False  # Though it takes no pixels, it is of no use without screenshots.
    view: View = "full"  # The narrowest view that offers it.


class Score(Value, frozen=True):
    """A score as data: the sum of weight times stat, or times `max(STAT)`, plus a constant."""

    description: str
    weights: dict[str, float]
    constant: float = 0
    is_kept: bool = True  # False for a game that has no score.

    def of(self, stats: Stats) -> float | None:
        """The score, or None when none is kept or a stat that it needs is unknown.

        One sample has no highest values: `ScorecardFold.score_of` adds them.
        """
        if not (self.is_kept and self.weights.keys() <= stats.keys()):
            return None
        try:
            total = self.constant + sum(weight * stats[name] for name, weight in self.weights.items())
        except OverflowError:
            return None
        return total if math.isfinite(total) else None

    def has_formula_of(self, other: "Score") -> bool:
        return (self.weights, self.constant) == (other.weights, other.constant)


class Win(Value, frozen=True):
    """The game is won if a stat ends within these bounds."""

    stat: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def terms(self) -> list[str]:
        return [self.stat]

    def of(self, stats: Stats) -> bool | None:
        """Whether these stats win, or None if the stat is unknown."""
        if (value := stats.get(self.stat)) is None:
            return None
        high_enough = self.at_least is None or value >= self.at_least
        low_enough = self.at_most is None or value <= self.at_most
        return high_enough and low_enough


class Milestone(Value, frozen=True):
    """A named condition over a game's stats, such as `klingons <= 0`. The player is not told of it."""

    name: str
    when: str


class Anchor(Value, frozen=True):
    """A scenario's floor or reference: a score, and what earns it, such as `baseline:random`."""

    value: float
    source: str


def normalised(score: float | None, floor: Anchor | None, reference: Anchor | None) -> float | None:
    """Where a score lies, with the floor as 0 and the reference as 1. It is not clipped.

    None if any of the three is unknown, or the reference is not above the floor.
    """
    if score is None or floor is None or reference is None or not reference.value > floor.value:
        return None
    place = (score - floor.value) / (reference.value - floor.value)
    return place if math.isfinite(place) else None


class Scenario(Value, frozen=True):
    """One task in a game. `goal` is shown to the model."""

    name: str
    goal: str
    score: Score
    game_seconds: float | None = None
    max_turns: int | None = None
    seed: Seed | None = None
    win: Win | None = None  # None for a task that has only a score.
    needs_vision: bool = False  # It cannot be played from text alone.
    milestones: tuple[Milestone, ...] = ()  # They are no part of the fingerprint.
    # Nor are these two. They hold for its own budget and score, and a run's start has them only if they do.
    floor: Anchor | None = None  # What play without skill earns.
    reference: Anchor | None = None  # What competent play earns.

    @property
    def anchors(self) -> tuple[Anchor | None, Anchor | None]:
        return self.floor, self.reference

    @property
    def terms(self) -> list[str]:
        """What its score and its win read: each is a stat's name, or `max(NAME)`."""
        return [*self.score.weights, *(self.win.terms if self.win else [])]

    def is_judged_by(self, stats: Stats) -> bool:
        """Whether these stats tell its score, and whether it is won."""
        if not all(term in stats for term in self.terms):
            stats = as_own_highest(stats)
        return self.score.of(stats) is not None and (self.win is None or self.win.of(stats) is not None)


class GameFile(Value, frozen=True):
    """A file in which a user defined a game. Longplay never loads one from a log."""

    name: str
    digest: str  # Of what it means, so that a file's line ends play no part.
    text: str | None  # Null for a file that is binary or too large.


class GameSpec(Value, frozen=True):
    """A game as installed on its host."""

    name: str
    title: str
    build: str
    guide: str
    tools: tuple[ToolSpec, ...]
    scenarios: tuple[Scenario, ...]  # The first is the default.
    clock: bool  # False for a turn-based game.
    acts_paused: bool = False  # It takes commands while paused, so its clock runs only in waits.
    pictures: bool = False
    seeded: bool = True
    restores: Literal["save", "inputs", "never"] = "never"
    resources: tuple[str, ...] = ()  # Stats of which the model is told how they change as game time passes.
    progress: str | None = None  # A stat that keeps changing in healthy play, such as the year.
    assists: tuple[str, ...] = ()  # Help that the tools give, beyond a person's mouse and eyes.
    frame_rate: float | None = None  # Of an emulator, whose clock is its frames over this.
    rules: dict[str, Any] = {}  # Where this game differs from its preset. The user's rules win.
    reflexes: tuple[str, ...] = ()
    in_order: bool = False  # It is one running copy, whose scenarios open in turn as each is won.
    wording: str | None = None  # A hash of the fixed words of its host. The host fills it in.
    line_tool: str = "interact"  # The name of its tool that takes a typed line as `text`, if it has one.
    moves: tuple[PlainMove, ...] = ()  # For `baseline:random`: all its moves, if they are a closed set.
    guides: dict[View, str] = {}  # For the views in which `guide` is not true.
    assist_views: dict[str, View] = {}  # The narrowest view that has each assist. Every view has the others.
    # Its stats can be unreadable while they change, so no earlier score stands in for an unknown last one.
    needs_last_score: bool = False
    stepped: bool = False  # It is an environment, whose actions are logged step by step.
    files: tuple[GameFile, ...] = ()  # The host fills them in.
    revision: int = 0  # Of how its back end types and draws. A run keeps the one that it began with.
    former_build: str = ""  # What an earlier revision called this build.
    cautions: tuple[str, ...] = ()  # What the user is told before play, such as a protection that is missing.
    # In paused play, the same seed and calls give the same game. Ask the installed game: old logs do not say.
    repeats: bool = False
    quick_saves: bool = False  # A save is cheap. Unless it repeats, it is saved at each turn of paused play.

    def has_build_of(self, played: "GameSpec") -> bool:
        """Whether this installed game is the build that a run began with."""
        is_earlier = played.revision < self.revision and played.build == self.former_build
        return played.build == self.build or is_earlier

    def changed_files(self, here: "GameSpec") -> str | None:
        """A sentence on the files in which the game that is installed `here` differs, if any do."""
        played, found = ({file.digest: file.name for file in spec.files} for spec in (self, here))
        changed = {(played | found)[digest] for digest in played.keys() ^ found.keys()}
        if not (played and changed):  # The first release recorded no files.
            return None
        names = ", ".join(sorted(changed))
        return f"The game's files are not those that the run began with: {names}. Put them back."

    @property
    def is_emulated(self) -> bool:
        """Whether it runs in an emulator, with no window, so that its logged inputs can be played again."""
        return bool(self.frame_rate)

    @property
    def restores_mid_call(self) -> bool:
        """Whether a restore brings back the very state before a call that was cut short, to make it there."""
        return self.stepped and self.seeded and self.restores == "inputs"

    @property
    def takes_lines(self) -> bool:
        """Whether it is played by typing lines."""
        return any(tool.name == self.line_tool for tool in self.tools)


def is_year(stat: str) -> bool:
    """Whether a stat is a calendar year, which a game says by naming it `year` or `*_year`."""
    return stat.rpartition("_")[2] == "year"


class Standing(Value, frozen=True):
    """Where the game stood in one valid sample."""

    clock: float | None  # Game seconds since the scenario began.
    paused: bool
    stats: Stats
    game_over: bool = False
    fault: str = ""  # Why the score cannot be trusted, and the remedy. It ends the run as not valid.


class Stretch(Value, frozen=True):
    """Game time in which no action was made, and what each resource gained in it."""

    seconds: float
    gains: dict[str, float]


class Input(Value, frozen=True):
    """One gesture sent to the game, in the pixels of its window."""

    action: Literal["click", "drag", "scroll", "move", "key", "text", "buttons"]
    points: tuple[tuple[int, int], ...] = ()
    detail: str = ""  # The button, the key or the text.
