"""A new score, win or milestones for old runs, from words or from TOML. Nothing in them is run."""

from collections.abc import Collection, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from longplay.consumers.report import formulas
from longplay.schemas import tomlfile
from longplay.schemas.conditions import MOST_MILESTONES, check_milestones, parse_milestone
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted
from longplay.schemas.game import Milestone, Score, Win
from longplay.schemas.highest import stat_in

_Number = Annotated[float, Meta(ge=-1e15, le=1e15)]


class _ScoreTable(Struct):
    weights: Annotated[dict[str, _Number], Meta(min_length=1)]
    constant: _Number = 0
    description: str = ""


class _WinTable(Struct):
    stat: str
    at_least: _Number | None = None
    at_most: _Number | None = None


class _ScoringFile(Struct):
    """A scoring as a TOML file holds it."""

    format: Literal[1] = 1
    score: _ScoreTable | None = None
    win: _WinTable | None = None
    milestones: dict[str, str] = {}


class Scoring(Struct, frozen=True):
    """A score, a win and more milestones to judge runs by. What is None stays as each run logged it."""

    score: Score | None = None
    win: Win | None = None
    milestones: tuple[Milestone, ...] = ()

    @property
    def changes_result(self) -> bool:
        """Whether it has a score or a win, and so gives runs another fingerprint."""
        return bool(self.score or self.win)

    @property
    def needs_past(self) -> bool:
        """Whether a fork's result under it depends on the play of its parent."""
        terms = self.score.weights if self.score else ()
        return bool(self.milestones or self.win) or any(stat_in(term) != term for term in terms)

    def applied_to(self, start: RunStarted) -> RunStarted:
        """A run's definition under this scoring. A milestone replaces a declared one of its name."""
        old = start.scenario
        milestones = tuple({one.name: one for one in (*old.milestones, *self.milestones)}.values())
        if self.milestones and len(milestones) > MOST_MILESTONES:
            raise UsageError(f"With its own, a run has over {MOST_MILESTONES} milestones. Leave some out.")
        new = replace(old, score=self.score or old.score, win=self.win or old.win, milestones=milestones)
        if not new.score.has_formula_of(old.score):
            new = replace(new, floor=None, reference=None)
        return replace(start, scenario=new)

    def check(self, logged: Collection[str]) -> None:
        """Raises if a milestone names a stat that is not among those that the runs have logged, if any."""
        check_milestones(self.milestones, logged or None)


def from_toml(data: bytes, name: str) -> Scoring:
    file = tomlfile.parse(data, _ScoringFile, name)
    if not (file.score or file.win or file.milestones):
        raise UsageError(
            f"{name} has no [score], [win] or [milestones]. Add one, as in [score] weights = {{ gold = 1 }}."
        )
    milestones = tuple(Milestone(*item) for item in file.milestones.items())
    try:
        check_milestones(milestones)
    except UsageError as error:
        raise UsageError(f"{name}: {error}") from None
    score = _score(file.score) if file.score else None
    return Scoring(score, _win(file.win, name) if file.win else None, milestones)


def from_words(formula: str | None, win: str | None, milestones: Sequence[str] = ()) -> Scoring:
    """The scoring that the flags give, as in `gold + 10*max(men)`, `gold >= 100` and `rich: gold > 9`."""
    score = None if formula is None else _parse_sum(formula)
    given = tuple(map(parse_milestone, milestones))
    check_milestones(given)
    return Scoring(score, None if win is None else _parse_win(win), given)


def describe(score: Score, win: Win | None) -> str:
    """A scoring in words, as in `gold + 10*men; won if gold >= 100`."""
    if not score.is_kept:
        return "none"
    terms = []
    for stat, weight in score.weights.items():
        terms.append((weight, stat if abs(weight) == 1 else f"{abs(weight):.12g}*{stat}"))
    if score.constant:
        terms.append((score.constant, f"{abs(score.constant):.12g}"))
    text = " ".join(f"{'-' if weight < 0 else '+'} {term}" for weight, term in terms).removeprefix("+ ")
    if win is None:
        return text
    bounds = {">=": win.at_least, "<=": win.at_most}
    conditions = (f"{win.stat} {sign} {bound:.12g}" for sign, bound in bounds.items() if bound is not None)
    return f"{text}; won if {' and '.join(conditions) or win.stat}"


def _parse_sum(formula: str) -> Score:
    weights, constant = formulas.parse_sum(formula)
    return _score(tomlfile.convert({"weights": weights, "constant": constant}, _ScoreTable, "The formula"))


def _parse_win(rule: str) -> Win:
    try:
        win = formulas.parse_win(rule)
    except UsageError as error:
        raise UsageError(f"The win rule: {error}") from None
    if win.at_least is not None and win.at_most is not None and win.at_least > win.at_most:
        raise UsageError(f"The win rule {rule!r} can never hold. Correct its bounds.")
    tomlfile.convert({key: value for key, value in asdict(win).items() if value}, _WinTable, "The win rule")
    return win


def _score(given: _ScoreTable) -> Score:
    return Score(given.description, given.weights, given.constant)


def _win(given: _WinTable, name: str) -> Win:
    low, high = given.at_least, given.at_most
    if (low is None and high is None) or (low is not None and high is not None and low > high):
        raise UsageError(f"{name}: [win] needs at_least, at_most, or both in that order. Correct its bounds.")
    return Win(given.stat, low, high)
