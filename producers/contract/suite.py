"""Running the contract against a game."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from longplay.producers.contract import checks, messages
from longplay.producers.contract.driver import NotTriedError, Subject
from longplay.producers.game import Finding, Game, Session
from longplay.schemas.errors import LongplayError, unknown
from longplay.schemas.game import GameSpec, Scenario
from longplay.schemas.text import one_line

# In this order, on one session.
_IN_A_SESSION = (
    checks.starts_ready,
    checks.can_be_scored,
    messages.tells_each_message_once,
    checks.looking_is_free,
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
_ACROSS_SESSIONS = (
    checks.repeats_from_its_seed,
    checks.restores_its_save,
    checks.baseline_survives_a_restore,
    checks.notices_a_crash,
    checks.posts_only_host_events,
)

Blame = Callable[[Exception], str]


def scenario_of(spec: GameSpec, name: str | None) -> Scenario:
    scenarios = {scenario.name: scenario for scenario in spec.scenarios}
    if (found := scenarios.get(name or next(iter(scenarios), ""))) is None:
        raise unknown("scenario", name or "", scenarios)
    return found


def examine(
    game: Game, scenario: str | None = None, display: str | None = None, blame: Blame = repr
) -> Iterator[Finding]:
    """Each check's finding, as it is made. Raises UsageError if the game is not installed."""
    spec = game.describe()
    subject = Subject(game, spec, scenario_of(spec, scenario), display)
    yield _finding(checks.spec_is_whole, subject, blame)
    with contextlib.ExitStack() as stack:
        try:
            trial = stack.enter_context(subject.opened())
            yield Finding("opens")
            if type(game).first_run is not Game.first_run:
                yield from _first_run(game, trial.session, blame)
                stack.close()
                trial = stack.enter_context(subject.opened())
        except Exception as error:  # noqa: BLE001 - The author's own code.
            yield Finding("opens", _told(error, blame))
            return
        for check in _IN_A_SESSION:
            yield _finding(check, trial, blame)
    for wider in _ACROSS_SESSIONS:
        yield _finding(wider, subject, blame)


def _first_run(game: Game, session: Session, blame: Blame) -> Iterator[Finding]:
    try:
        yield from game.first_run(session)
    except Exception as error:  # noqa: BLE001 - The author's own code.
        yield Finding("first run", _told(error, blame))


def _finding(check: Callable[[Any], None], target: object, blame: Blame) -> Finding:
    name = check.__name__.replace("_", " ")
    try:
        check(target)
    except NotTriedError as why:
        return Finding(name, str(why), tried=False)
    except Exception as error:  # noqa: BLE001 - The author's own code.
        return Finding(name, _told(error, blame))
    return Finding(name)


def _told(error: Exception, blame: Blame) -> str:
    return one_line(str(error), 1000) if isinstance(error, LongplayError) else blame(error)
