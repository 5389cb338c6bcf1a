"""The expressions in a game's file: a small part of Python's syntax, checked at load and never eval'd.

A value that cannot be had (a null pointer, an index past the end) is unknown, and so is what is made of it.
"""

import ast
import operator
from collections.abc import Callable, Collection, Iterable
from contextvars import ContextVar
from functools import cache
from typing import Any, Protocol

from longplay.schemas import syntax
from longplay.schemas.errors import LongplayError, UsageError, unknown

Expression = str | bool | int | float  # Anything but text stands for itself.
_Lookup = Callable[[str], Any]
_Code = Callable[[_Lookup], Any]

_MOST_ITEMS = 2**21  # In one expression's ranges and loops, whose bounds may be misread or a model's.
_ITEMS_LEFT: ContextVar[int] = ContextVar("items_left")


class UnknownError(LongplayError):
    """A value cannot be had just now."""


class Scope(Protocol):
    """The names that an expression may use."""

    def __getitem__(self, name: str, /) -> Any:
        """A name's value. Raises UnknownError."""


def _counted(items: Any) -> Any:
    """The items, once they are counted against the limit of the expression that is being worked out."""
    _ITEMS_LEFT.set(_ITEMS_LEFT.get() - len(items))
    if _ITEMS_LEFT.get() < 0:
        raise UnknownError(f"It takes more than {_MOST_ITEMS:,} items to work out.")
    return items


def _all_known(items: Any) -> Any:
    """The items, if all are known. A list holds None for a null pointer or a float that is no number."""
    if isinstance(items, list) and None in items:
        raise UnknownError("An item of the list is unknown.")
    return items


def _round(value: Any, digits: Any = None) -> Any:
    if digits:
        digits = max(digits, -400)  # Far fewer would take for ever.
    return round(value, digits)


def _item(container: Any, key: Any) -> Any:
    if isinstance(key, int) and key < 0 and isinstance(container, list | tuple | str):
        raise IndexError(key)  # Off a map's left edge is not its right edge.
    if (value := container[key]) is None:
        raise UnknownError(f"`{key}` is unknown.")
    return value


# With the fewest and the most arguments of each. One known item may decide `all` and `any`.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], int, int]] = {
    "abs": (abs, 1, 1),
    "all": (lambda items: all(item is None or item for item in items) and all(_all_known(items)), 1, 1),
    "any": (lambda items: any(items) or any(_all_known(items)), 1, 1),
    "clamp": (lambda value, low, high: max(low, min(high, value)), 3, 3),
    "first": (lambda items: _item(list(items), 0), 1, 1),
    "int": (int, 1, 1),
    "join": (lambda between, items: str.join(between, map(str, _all_known(items))), 2, 2),
    "known": (bool, 1, 1),
    "len": (len, 1, 1),
    "max": (lambda *parts: max(*map(_all_known, parts)), 1, 99),
    "min": (lambda *parts: min(*map(_all_known, parts)), 1, 99),
    "range": (lambda *bounds: list(_counted(range(*bounds))), 1, 3),
    "round": (_round, 1, 2),
    "sum": (lambda items: sum(_all_known(items)), 1, 1),
    "trim": (lambda text: " ".join(str.split(text)), 1, 1),
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: lambda left, right: +left * +right,  # The signs refuse text and lists, which `*` would repeat.
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: lambda left, right: +left % right,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.RShift: operator.rshift,
    ast.LShift: lambda left, right: left << min(right, 64),
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_TRUTHS = {"true": True, "false": False}
RESERVED = frozenset({"before", "seed", "attached", "here", "folder", *_TRUTHS})


def evaluate(expression: Expression, scope: Scope) -> Any:
    """An expression's value. Raises UnknownError, or LongplayError if its types do not fit together."""
    if not isinstance(expression, str):
        return expression
    outer = _ITEMS_LEFT.set(_MOST_ITEMS)
    try:
        value = _run(_compiled(expression).code, scope.__getitem__)
        _counted(())  # Or `known` would have taken running out for an answer.
    except (TypeError, RecursionError) as error:
        raise LongplayError(f"`{expression}` cannot be worked out: {error}. Correct it.") from None
    finally:
        _ITEMS_LEFT.reset(outer)
    return value


def attempt(expression: Expression | None, scope: Scope) -> Any:
    """The value, or None if it is unknown. So a condition that is unknown does not hold."""
    try:
        return None if expression is None else evaluate(expression, scope)
    except UnknownError:
        return None


def check(expression: Expression, names: Collection[str], members: Collection[str]) -> None:
    """Raises UsageError unless it is well formed, and uses only these names and members of records."""
    if not isinstance(expression, str):
        return
    compiled = _compiled(expression)
    if strangers := compiled.names.difference(names):
        raise unknown("name", min(strangers), sorted(names))
    for used, known in ((compiled.members, members), (compiled.earlier, names)):
        if strangers := used.difference(known):
            raise unknown("member", min(strangers), sorted(known))


def names_in(expression: Expression | None) -> set[str]:
    """The names that an expression takes from its scope."""
    return set(_compiled(expression).names) if isinstance(expression, str) else set()


def earlier_names(expressions: Iterable[Expression]) -> set[str]:
    """Each NAME of a `before.NAME`."""
    return {name for text in expressions if isinstance(text, str) for name in _compiled(text).earlier}


class _Compiled:
    """An expression as a function of a look-up, with the names that it uses."""

    def __init__(self, text: str) -> None:
        self.names: set[str] = set()  # Those that no loop inside it binds.
        self.members: set[str] = set()
        self.earlier: set[str] = set()  # The members of `before`.
        try:
            tree = syntax.parse_expression(f"({text}\n)" if text.strip() else "")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise UsageError(
                f"{text!r} is not an expression. "
                "Write it as in Python, with ==, `and`, `or`, `not` and 'text'."
            ) from None
        try:
            self.code = self._code(tree)
        except RecursionError:
            raise UsageError("The expression is too long. Give its parts fields of their own.") from None

    def _code(self, node: ast.expr) -> _Code:
        """A syntax tree as a function of a look-up. Raises UsageError for syntax that is not listed here."""
        match node:
            case ast.Constant(value=bool() | int() | float() | str() as constant):
                return lambda look: constant
            case ast.Name(id=name) if name in _TRUTHS:
                return lambda look: _TRUTHS[name]
            case ast.Name(id=name):
                self.names.add(name)
                return lambda look: look(name)
            case ast.Attribute(value=record, attr=member):
                is_earlier = isinstance(record, ast.Name) and record.id == "before"
                used = self.earlier if is_earlier else self.members
                used.add(member)
                return self._applied(_item, record, ast.Constant(member))
            case ast.Subscript(value=container, slice=key):
                return self._applied(_item, container, key)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return self._applied(lambda *values: list(values), *items)
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return self._applied(_OPERATORS[type(op)], operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return self._applied(_OPERATORS[type(op)], left, right)
            case ast.Compare(left=left, ops=ops, comparators=rest) if set(map(type, ops)) <= set(_OPERATORS):
                pairs = zip(ops, [left, *rest], rest, strict=False)
                tests = [self._applied(_OPERATORS[type(op)], a, b) for op, a, b in pairs]
                return _joined(tests, ends_on=False)
            case ast.BoolOp(op=op, values=parts):
                return _joined([self._code(part) for part in parts], ends_on=isinstance(op, ast.Or))
            case ast.IfExp():
                test, then, otherwise = self._code(node.test), self._code(node.body), self._code(node.orelse)
                return lambda look: then(look) if test(look) else otherwise(look)
            case ast.ListComp(elt=item, generators=loops) | ast.GeneratorExp(elt=item, generators=loops):
                return self._looped(item, loops)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self._called(name, arguments)
        source = ast.unparse(node)
        raise UsageError(
            f"{source!r} is not allowed in an expression. `longplay manual game-file` lists what is."
        )

    def _applied(self, function: Callable[..., Any], *arguments: ast.expr) -> _Code:
        codes = [self._code(argument) for argument in arguments]
        return lambda look: function(*[code(look) for code in codes])

    def _called(self, name: str, arguments: list[ast.expr]) -> _Code:
        if name not in _FUNCTIONS:
            raise unknown("function", name, _FUNCTIONS)
        function, fewest, most = _FUNCTIONS[name]
        if not fewest <= len(arguments) <= most:
            wanted = fewest if len(arguments) < fewest else most
            raise UsageError(f"{name}() cannot take {len(arguments)} arguments. Give it {wanted}.")
        if name != "known":
            return self._applied(function, *arguments)
        code = self._code(arguments[0])

        def known(look: _Lookup) -> bool:
            try:
                _run(code, look)
            except UnknownError:
                return False
            return True

        return known

    def _looped(self, item: ast.expr, loops: list[ast.comprehension]) -> _Code:
        """The code of a comprehension."""
        loop, *inner = loops
        if not isinstance(loop.target, ast.Name) or loop.is_async:
            raise UsageError(f"`for {ast.unparse(loop.target)}` is not allowed. Give one name after `for`.")
        name, source = loop.target.id, self._code(loop.iter)
        is_used_outside = name in self.names
        tests = [self._code(test) for test in loop.ifs]
        body = self._looped(item, inner) if inner else self._applied(lambda value: [value], item)
        if not is_used_outside:
            self.names.discard(name)

        def collect(look: _Lookup) -> list[Any]:
            def within(wanted: str) -> Any:
                if wanted != name:
                    return look(wanted)
                if each is None:
                    raise UnknownError(f"`{name}` is null.")
                return each

            found: list[Any] = []
            for each in _counted(source(look)):  # noqa: B007 - `within` reads it.
                if all(test(within) for test in tests):
                    found += body(within)
            return found

        return collect


_compiled = cache(_Compiled)


def _run(code: _Code, look: _Lookup) -> Any:
    """The code's value. An index past the end, a division by zero and the like make it unknown."""
    try:
        return code(look)
    except (LookupError, ArithmeticError, ValueError) as error:
        raise UnknownError(f"{type(error).__name__}: {error}") from None


def _joined(parts: list[_Code], ends_on: bool) -> _Code:
    """The code of `or` and `and`. A part that decides the matter does so even beside an unknown one."""

    def join(look: _Lookup) -> Any:
        value, doubt = None, None
        for part in parts:
            try:
                value = _run(part, look)
                if bool(value) == ends_on:
                    return value
            except UnknownError as error:
                doubt = error
        if doubt:
            raise doubt
        return value

    return parts[0] if len(parts) == 1 else join
