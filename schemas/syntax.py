"""Parsing Python's syntax from any thread."""

import ast
import threading

MODEL_FACING = False
_PARSING = threading.Lock()  # Python 3.11 may raise SystemError if two threads build a tree at once.


def parse_module(source: bytes) -> ast.Module:
    with _PARSING:
        return ast.parse(source)


def parse_expression(source: str) -> ast.expr:
    with _PARSING:
        return ast.parse(source, mode="eval").body
