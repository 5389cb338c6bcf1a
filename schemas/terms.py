"""Reading text over a game's stats: the syntax that conditions and formulas share.

A term is a stat's name, which may be quoted or have dots, or `max(NAME)`.
"""

import ast
import keyword
import re
from collections.abc import Collection
from decimal import Decimal

from longplay.schemas import syntax
from longplay.schemas.highest import highest_of

MODEL_FACING = False
_TOKEN = re.compile(
    r"""(?P<quoted> "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' )
    | (?P<number> (?:\d[\d_]*\.?\d* | \.\d+) (?:[eE][-+]?\d+)? )
    | (?P<name> [^\W\d][\w.]* )
    | (?P<equals> (?<![<>=!]) = (?!=) )
    | (?P<comment> \# )""",
    re.VERBOSE,
)


def parse(text: str, operators: Collection[str] = ()) -> ast.expr | None:
    """The text's tree, or None if it has none. Any word but the `operators` is a name, even `def`."""

    def for_python(token: re.Match[str]) -> str:
        if token["comment"]:
            raise SyntaxError
        if token["number"]:
            return f"{Decimal(token[0])} "  # Python would refuse a leading zero, and warn of `1or`.
        if token["name"] and token[0] not in operators and not _is_plain(token[0]):
            return f"({token[0]!r})"
        return "==" if token["equals"] else token[0]

    try:
        return syntax.parse_expression(_TOKEN.sub(for_python, re.sub(r"\s", " ", text).strip()))
    except (SyntaxError, ValueError, ArithmeticError, RecursionError, MemoryError):
        return None


def term_in(node: ast.expr) -> str | None:
    """The term that a node is, if it is one."""
    match node:
        case ast.Call(func=ast.Name(id="max"), args=[only], keywords=[]) if name := _name_in(only):
            return highest_of(name)
    return _name_in(node)


def number_in(node: ast.expr) -> float | None:
    """The number that a node is, with any sign, if it is one."""
    match node:
        case ast.Constant(value=int() | float() as value):
            return float(Decimal(value))  # One that is too large is infinite.
        case ast.UnaryOp(op=ast.UAdd() | ast.USub(), operand=ast.Constant()):
            number = number_in(node.operand)
            return -number if number is not None and isinstance(node.op, ast.USub) else number
    return None


def _is_plain(name: str) -> bool:
    """Whether Python reads a name as it is written."""
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)


def _name_in(node: ast.expr) -> str | None:
    match node:
        case ast.Name(id=name) | ast.Constant(value=str(name)):
            return name
    return None
