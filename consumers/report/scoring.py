"""A new formula for scoring old runs, from words or from TOML. It is data: nothing in it is run."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted
from longplay.schemas.game import Score, Win

_Number = Annotated[float, Meta(ge=-1e15, le=1e15)]
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_STAT = r"[^\W\d][\w.]*"
_TERM = re.compile(
    rf"""\s* (?P<sign>[-+]) \s* (?:
        (?: (?P<before>{_NUMBER}) \s*\*\s* )? (?P<stat>{_STAT})
        (?: \s* (?P<by>[*/]) \s* (?P<after>{_NUMBER}) )?
        | (?P<constant>{_NUMBER})
    ) \s*""",
    re.VERBOSE,
)
_BOUND = re.compile(rf"\s*({_STAT})\s*(>=|<=|==?)\s*([-+]?{_NUMBER})\s*")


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


class Scoring(Struct, frozen=True):
    """A score and a win to judge runs by. What is None stays as each run logged it."""

    score: Score | None = None
    win: Win | None = None

    def applied_to(self, start: RunStarted) -> RunStarted:
        old = start.scenario
        return replace(start, scenario=replace(old, score=self.score or old.score, win=self.win or old.win))


def from_toml(data: bytes, name: str) -> Scoring:
    file = tomlfile.parse(data, _ScoringFile, name)
    if not (file.score or file.win):
        raise UsageError(
            f"{name} has no [score] and no [win]. Add one, as in [score] weights = {{ gold = 1 }}."
        )
    return Scoring(_score(file.score) if file.score else None, _win(file.win, name) if file.win else None)


def from_words(formula: str | None, win: str | None) -> Scoring:
    """The scoring that `--score` and `--win` give, as in `gold + 10*men` and `gold >= 100`."""
    score = None if formula is None else _parse_sum(formula)
    return Scoring(score, None if win is None else _parse_bound(win))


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
    return f"{text}; won if {' and '.join(conditions)}"


def _parse_sum(formula: str) -> Score:
    text = formula if formula.lstrip().startswith(("+", "-")) else f"+{formula}"
    weights: dict[str, float] = {}
    constant, at = 0.0, 0
    while term := _TERM.match(text, at):
        weight = float(term["sign"] + (term["before"] or term["constant"] or "1"))
        after = float(term["after"] or 1)
        if term["by"] == "/" and not after:
            break
        if stat := term["stat"]:
            weights[stat] = weights.get(stat, 0) + (weight / after if term["by"] == "/" else weight * after)
        else:
            constant += weight
        at = term.end()
    if at < len(text) or not weights:
        raise UsageError(
            f"The formula {formula!r} is not a sum of weighted stats. "
            "Write it as 'gold + 10*men - debt/2 + 5', or name a .toml file."
        )
    return _score(tomlfile.convert({"weights": weights, "constant": constant}, _ScoreTable, "The formula"))


def _parse_bound(rule: str) -> Win:
    match = _BOUND.fullmatch(rule)
    if not match:
        raise UsageError(
            f"The win rule {rule!r} is not a bound on a stat. Write it as 'gold >= 100', with <= or ==."
        )
    stat, sign, bound = match.groups()
    keys = {">=": ["at_least"], "<=": ["at_most"]}.get(sign, ["at_least", "at_most"])
    table = {"stat": stat} | dict.fromkeys(keys, float(bound))
    return _win(tomlfile.convert(table, _WinTable, "The win rule"), "The win rule")


def _score(given: _ScoreTable) -> Score:
    return Score(given.description, given.weights, given.constant)


def _win(given: _WinTable, name: str) -> Win:
    low, high = given.at_least, given.at_most
    if (low is None and high is None) or (low is not None and high is not None and low > high):
        raise UsageError(f"{name}: [win] needs at_least, at_most, or both in that order. Correct its bounds.")
    return Win(given.stat, low, high)
