"""Conditions over a game's stats, and the milestones that are made of them.

A condition is the arithmetic part of `expressions`, so it has no loops and its work is bounded by its length.
"""

import ast
import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from longplay.schemas import expressions, terms
from longplay.schemas.base import Stats
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import Milestone
from longplay.schemas.highest import stat_in

MODEL_FACING = False
MOST_MILESTONES = 100
WORDS = ("and", "or", "not", "True", "False")
_LONGEST_NAME = 80
_LONGEST_CONDITION = 500
_DEEPEST = 50
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod)
_COMPARISONS = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_HOW = "Use stats, numbers, + - * /, < <= == != >= >, and, or and not, as in 'gold >= 100 and debt == 0'."


class Condition:
    """A checked condition, such as `gold >= 100 and "wood planks" > max(debt)`. Raises UsageError."""

    def __init__(self, text: str) -> None:
        if len(text) > _LONGEST_CONDITION:
            raise UsageError(f"The condition is longer than {_LONGEST_CONDITION} characters. Shorten it.")
        self.terms: list[str] = []  # Each is a stat's name, or `max(NAME)`.
        if (tree := terms.parse(text, WORDS)) is None:
            raise UsageError(
                f"{text!r} is not a condition. {_HOW} Quote a stat whose name has a space or a dash."
            )
        self._expression = ast.unparse(self._rewritten(tree, 0))
        if not self.terms:
            raise UsageError(f"The condition {text!r} names no stat. {_HOW}")

    @property
    def stats(self) -> set[str]:
        """The names of the stats that it reads."""
        return set(map(stat_in, self.terms))

    def holds(self, stats: Stats) -> bool | None:
        """Whether it holds, or None if that depends on an unknown stat or a division by zero."""
        scope = {f"s{place}": stats[term] for place, term in enumerate(self.terms) if term in stats}
        value = expressions.attempt(self._expression, scope)
        return None if value is None else bool(value)

    def _rewritten(self, node: ast.expr, depth: int) -> ast.expr:
        """The tree with a plain name for each stat. Raises for syntax that is not listed here."""
        if depth > _DEEPEST:
            raise UsageError(f"The condition has more than {_DEEPEST} levels of operators. Shorten it.")

        def inner(part: ast.expr) -> ast.expr:
            return self._rewritten(part, depth + 1)

        match node:
            case ast.Constant(value=bool() | int() | float()) | ast.Name(id="true" | "false"):
                return node
            case _ if term := terms.term_in(node):
                return self._term(term)
            case ast.UnaryOp(op=ast.UAdd()):
                return inner(node.operand)
            case ast.UnaryOp(op=ast.Not() | ast.USub()):
                return ast.UnaryOp(node.op, inner(node.operand))
            case ast.BinOp() if isinstance(node.op, _ARITHMETIC):
                return ast.BinOp(inner(node.left), node.op, inner(node.right))
            case ast.Compare() if all(isinstance(op, _COMPARISONS) for op in node.ops):
                return ast.Compare(inner(node.left), node.ops, list(map(inner, node.comparators)))
            case ast.BoolOp():
                return ast.BoolOp(node.op, list(map(inner, node.values)))
        raise UsageError(f"{ast.unparse(node)!r} is not allowed in a condition. {_HOW}")

    def _term(self, term: str) -> ast.Name:
        if term not in self.terms:
            self.terms.append(term)
        return ast.Name(f"s{self.terms.index(term)}")


@lru_cache(maxsize=1024)
def condition_in_log(text: str) -> Condition | None:
    """A logged condition, or None if this release cannot read it."""
    try:
        return Condition(text)
    except UsageError:
        return None


def parse_milestone(text: str) -> Milestone:
    """The milestone that `NAME: CONDITION` gives. Raises UsageError."""
    name, colon, when = text.partition(":")
    if not colon:
        raise UsageError(
            f"The milestone {text[:_LONGEST_NAME]!r} has no name. "
            "Write it as 'NAME: CONDITION', as in 'rich: gold >= 100'."
        )
    milestone = Milestone(name.strip(), when.strip())
    check_milestones([milestone])
    return milestone


def check_milestones(milestones: Iterable[Milestone], stats: Collection[str] | None = None) -> None:
    """Raises UsageError for a bad name or condition, a name used twice, or a stat that is not in `stats`."""
    names: set[str] = set()
    for milestone in milestones:
        name = milestone.name
        if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
            raise UsageError(
                f"{name[:_LONGEST_NAME]!r} cannot name a milestone. "
                f"Give one line of 1 to {_LONGEST_NAME} characters."
            )
        if name in names:
            raise UsageError(f"Two milestones are called {name!r}. Rename one.")
        names.add(name)
        if len(names) > MOST_MILESTONES:
            raise UsageError(f"There are more than {MOST_MILESTONES} milestones. Leave some out.")
        try:
            _check_condition(milestone.when, stats)
        except UsageError as error:
            raise UsageError(f"Milestone {name!r}: {error}") from None


def _check_condition(text: str, stats: Collection[str] | None) -> None:
    used = Condition(text).stats
    if stats is None or not (strangers := used.difference(stats)):
        return
    stranger = min(strangers)
    for stat in stats:
        if stat in text and stranger in re.findall(r"\w+", stat) and re.search(r"[^\w.]", stat):
            raise UsageError(f'Unknown stat {stranger!r}. Write "{stat}" in quotes.')
    raise unknown("stat", stranger, sorted(stats))
