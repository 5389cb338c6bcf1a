"""A score and a win as `--score` and `--win` give them."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from longplay.schemas import terms
from longplay.schemas.base import Stats
from longplay.schemas.conditions import WORDS, Condition, condition_in_log
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Win

_Sum = dict[str | None, float]  # The weight of each term. That of None is the constant.


class ConditionalWin(Win, frozen=True):
    """A win that is no range of one stat. Its `stat` is its whole condition. No log holds one."""

    @property
    def terms(self) -> list[str]:
        return self._condition.terms

    def of(self, stats: Stats) -> bool | None:
        return self._condition.holds(stats)

    @property
    def _condition(self) -> Condition:
        condition = condition_in_log(self.stat)
        assert condition, "It was checked when it was given."
        return condition


def parse_sum(formula: str) -> tuple[dict[str, float], float]:
    """A formula's weights and its constant."""
    tree = terms.parse(formula)
    try:
        found = _sum(tree) if tree else {}
    except (ValueError, ZeroDivisionError, RecursionError):
        found = {}
    if not (weights := {term: weight for term, weight in found.items() if term is not None}):
        raise UsageError(
            f"The formula {formula!r:.200} is not a sum of weighted stats. "
            "Write it as 'gold + 10*max(men) - debt/2 + 5', or name a .toml file."
        )
    return weights, found.get(None, 0.0)


def parse_win(text: str) -> Win:
    """A condition as a win. A range of one stat is the same win as a scenario that declares it has."""
    condition, tree = Condition(text), terms.parse(text, WORDS)
    bounds = list(_bounds(tree)) if tree and len(condition.terms) == 1 else [None]
    if None in bounds:
        return ConditionalWin(" ".join(text.split()))
    lows, highs = ([one[1] for one in bounds if one and one[0] == side] for side in (">=", "<="))
    return Win(condition.terms[0], max(lows, default=None), min(highs, default=None))


def _sum(node: ast.expr) -> _Sum:
    parts = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        parts.append((-1 if isinstance(node.op, ast.Sub) else 1, node.right))
        node = node.left
    total: _Sum = {}
    for sign, part in reversed([*parts, (1, node)]):
        for term, weight in _product(part).items():
            total[term] = total.get(term, 0) + sign * weight
    return total


def _product(node: ast.expr) -> _Sum:
    """Raises ValueError for what is not linear in the stats."""
    if term := terms.term_in(node):
        return {term: 1.0}
    if (number := terms.number_in(node)) is not None:
        return {None: number}
    match node:
        case ast.UnaryOp(op=ast.UAdd() | ast.USub()):
            sign = -1 if isinstance(node.op, ast.USub) else 1
            return {term: sign * weight for term, weight in _sum(node.operand).items()}
        case ast.BinOp(op=ast.Mult() | ast.Div()):
            left, right = _sum(node.left), _sum(node.right)
            if isinstance(node.op, ast.Div) and right.keys() == {None}:
                return {term: weight / right[None] for term, weight in left.items()}
            factor, scaled = (left, right) if left.keys() == {None} else (right, left)
            if isinstance(node.op, ast.Mult) and factor.keys() == {None}:
                return {term: weight * factor[None] for term, weight in scaled.items()}
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            return _sum(node)
    raise ValueError


def _bounds(node: ast.expr) -> Iterator[tuple[str, float] | None]:
    """Each `>=` or `<=` with a number that a condition sets on a term, and None for all else that it says."""
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        for part in node.values:
            yield from _bounds(part)
    elif isinstance(node, ast.Compare):
        for op, (left, right) in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
            is_turned = terms.number_in(left) is not None
            term, number = (right, terms.number_in(left)) if is_turned else (left, terms.number_in(right))
            if number is None or not terms.term_in(term) or not isinstance(op, ast.GtE | ast.LtE | ast.Eq):
                yield None
            elif isinstance(op, ast.Eq):
                yield from ((">=", number), ("<=", number))
            else:
                yield ">=" if isinstance(op, ast.GtE) != is_turned else "<=", number
    else:
        yield None
