"""Errors that a user can act on. The command line prints each as one line, with no traceback."""

import difflib
from collections.abc import Iterable


class LongplayError(Exception):
    """Something failed. The message names the cause and the fix. Exit code 1."""


class UsageError(LongplayError):
    """The command or its settings are wrong, and nothing was changed. Exit code 2."""


def unknown(what: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name outside a closed list, with the nearest match."""
    names = list(known)
    near = difflib.get_close_matches(name, names, n=1)
    guess = f" Did you mean {near[0]!r}?" if near else ""
    listed = ", ".join(names) or "(none)"
    choices = f"Choose from: {listed}." if len(names) <= 30 else "The docs list them all."
    return UsageError(f"Unknown {what} {name!r}.{guess} {choices}")
