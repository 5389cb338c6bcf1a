"""The driver of an owner's first-run check, which tries a game's adapter on their own copy of the game."""

from collections.abc import Callable, Iterable, Iterator

from longplay.producers.game import ClockSession, Finding, GameExitedError, Session
from longplay.schemas.errors import LongplayError

MODEL_FACING = False

# A name, and a function that returns if all is well. It raises LongplayError for a problem, as `require`
# does, and NoChanceError if it cannot be tried.
Check = tuple[str, Callable[[], object]]


class NoChanceError(Exception):
    """The game, as it stands, gives a check no chance to be tried. The message says why."""


def require(holds: object, problem: str) -> None:
    """Fails the running check unless `holds` is true."""
    if not holds:
        raise LongplayError(problem)


def finding(name: str, agrees: object, problem: str) -> Finding:
    """A finding that has the problem unless `agrees` is true."""
    return Finding(name, "" if agrees else problem)


def run_checks(session: Session, checks: Iterable[Check | Finding]) -> Iterator[Finding]:
    """Runs each check in turn and yields its finding. One that is a finding already is passed on.

    A failed check does not stop the others, unless the game has exited. A game with a clock is left paused.
    """
    try:
        for check in checks:
            yield check if isinstance(check, Finding) else _run(*check)
    finally:
        if isinstance(session, ClockSession):
            session.set_paused(True)


def _run(name: str, check: Callable[[], object]) -> Finding:
    try:
        check()
    except GameExitedError:
        raise
    except NoChanceError as why:
        return Finding(name, str(why), tried=False)
    except LongplayError as error:
        return Finding(name, str(error))
    return Finding(name)
