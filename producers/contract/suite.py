"""The list of the contract's checks, and `examine`, which runs them against a game."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from longplay.producers.backends.desktop.first_run import NoChanceError
from longplay.producers.contract import across_sessions, checks, messages, milestones
from longplay.producers.contract.driver import Subject
from longplay.producers.game import Finding, Game, Session
from longplay.schemas.errors import LongplayError, unknown
from longplay.schemas.game import GameSpec, Scenario
from longplay.schemas.text import one_line

_Check = Callable[[Any], None]

# In this order, on one session.
_IN_A_SESSION: tuple[_Check, ...] = (
    checks.starts_ready,
    checks.can_be_scored,
    milestones.has_milestones_to_reach,
    messages.tells_each_message_once,
    checks.looking_is_free,
    checks.can_be_played_in_its_views,
    checks.waits_on_what_it_shows,
    checks.shows_its_window,
    checks.obeys_a_stop_of_input,
    checks.plays,
    checks.baseline_repeats_its_moves,
    checks.stands_still,
    checks.advances_to_the_mark,
    checks.stops_when_told,
    checks.runs_when_unpaused,
    checks.closes,
)
_ACROSS_SESSIONS: tuple[_Check, ...] = (
    across_sessions.repeats_from_its_seed,
    across_sessions.restores_its_save,
    across_sessions.baseline_survives_a_restore,
    across_sessions.notices_a_crash,
    across_sessions.posts_only_host_events,
)

Blame = Callable[[Exception], str]  # Words an error in the game's own code, for its author.


def scenario_of(spec: GameSpec, name: str | None) -> Scenario:
    """The scenario of that name, or with no name the game's first."""
    scenarios = {scenario.name: scenario for scenario in spec.scenarios}
    name = name or next(iter(scenarios), "")
    if name not in scenarios:
        raise unknown("scenario", name, scenarios)
    return scenarios[name]


def examine(
    game: Game, scenario: str | None = None, display: str | None = None, blame: Blame = repr
) -> Iterator[Finding]:
    """Each check's finding, as it is made. Raises UsageError if the game is not installed."""
    spec = game.describe()
    subject = Subject(game, spec, scenario_of(spec, scenario), display)
    yield _finding(checks.spec_is_whole, subject, blame)
    with contextlib.ExitStack() as stack:
        try:
            driver = stack.enter_context(subject.opened())
            yield Finding("opens")
            if type(game).first_run is not Game.first_run:  # It plays, so the checks need a new session.
                yield from _first_run(game, driver.session, blame)
                stack.close()
                driver = stack.enter_context(subject.opened())
        except Exception as error:  # noqa: BLE001 - The author's own code.
            yield Finding("opens", _problem(error, blame))
            return
        for check in _IN_A_SESSION:
            yield _finding(check, driver, blame)
    for check in _ACROSS_SESSIONS:
        yield _finding(check, subject, blame)


def _first_run(game: Game, session: Session, blame: Blame) -> Iterator[Finding]:
    try:
        yield from game.first_run(session)
    except Exception as error:  # noqa: BLE001 - The author's own code.
        yield Finding("first run", _problem(error, blame))


def _finding(check: _Check, target: object, blame: Blame) -> Finding:
    name = check.__name__.replace("_", " ")
    try:
        check(target)
    except NoChanceError as why:
        return Finding(name, str(why), tried=False)
    except Exception as error:  # noqa: BLE001 - The author's own code.
        return Finding(name, _problem(error, blame))
    return Finding(name)


def _problem(error: Exception, blame: Blame) -> str:
    return one_line(str(error), 1000) if isinstance(error, LongplayError) else blame(error)
