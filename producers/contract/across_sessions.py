"""The checks that open sessions of their own: seeds, saves and crashes. They are written like `checks`."""

import contextlib
from typing import Any

from longplay.broker.system.polling import poll
from longplay.producers.backends.desktop.first_run import NoChanceError, require
from longplay.producers.contract.checks import MOVES, STEP
from longplay.producers.contract.driver import SessionDriver, Subject
from longplay.producers.game import GameExitedError, UnreadableError
from longplay.producers.host.outbox import check_post


def repeats_from_its_seed(subject: Subject) -> None:
    spec = subject.spec
    require(
        not spec.repeats or (spec.seeded and _is_exact(subject)),
        "It says that it repeats. That needs a seed, and a clock that is exact and stands for actions.",
    )
    if not spec.seeded:
        raise NoChanceError("The game says that it cannot be seeded.")
    traces = []
    for pauses in ((), (STEP / 2,)):
        with subject.opened() as driver:
            if spec.repeats and spec.clock:  # A rerun does not pause a wait where the run did.
                for mark in (*pauses, STEP):
                    driver.clock.advance(mark, lambda: False)
            traces.append(_play_and_trace(driver))
    for first, second in zip(*traces, strict=False):
        require(first == second, f"With one seed, it gave {first} and then {second}.")


def restores_its_save(subject: Subject) -> None:
    if subject.spec.restores != "save":
        raise NoChanceError("The game keeps no saves.")
    tolerance = subject.game.clock_tolerance
    with subject.opened() as driver:
        _play_and_trace(driver)
        if tolerance:  # Far enough that a new game cannot pass for the saved one.
            driver.clock.advance(driver.now() + 2 * tolerance + STEP, lambda: False)
        save, saved = driver.session.save(), driver.standing()
    with subject.opened(save) as driver:
        require(driver.read().paused, "It is running after a restore.")
        restored = driver.standing()
        is_back = restored == saved
        if tolerance:  # Such a game runs for a moment between loading and pausing.
            is_back = 0 <= driver.now() - saved["clock"] <= tolerance
        require(is_back, f"Saved at {saved}, it came back at {restored}.")


def baseline_survives_a_restore(subject: Subject) -> None:
    """The calls that followed a checkpoint are made again in the restored game, as they would be in a run."""
    spec = subject.spec
    if spec.restores == "never":
        raise NoChanceError("The game cannot be restored.")
    if spec.restores == "inputs" and not spec.seeded:
        raise NoChanceError("The game is restored only from a host's snapshot.")
    with subject.opened() as driver:
        play, earlier = driver.play(MOVES), []
        for name, arguments, _ in play:  # Up to its first action, which may lie in the middle of a move.
            earlier.append((name, arguments))
            if driver.acts(name):
                break
        save = driver.session.save() if spec.restores == "save" else None
        later = list(play)
        ended = driver.standing()
    with subject.opened(save) as driver:
        if save is None:
            for name, arguments in earlier:
                driver.call(name, arguments)
        for name, arguments, first in later:
            result = driver.call(name, arguments)
            require(
                result.status == first.status,
                f"Its call of {name} was {first.status} at first, and {result.status} in the restored game. "
                f"Keep in the save all that the tools rely on. {result.text}",
            )
        now = driver.standing()
        if spec.seeded and _is_exact(subject):
            require(now == ended, f"The same calls led to {ended}, and then to {now}.")


def notices_a_crash(subject: Subject) -> None:
    with subject.opened() as driver:
        if driver.process is None:
            raise NoChanceError("The game has no process that Longplay started.")
        driver.process.kill()
        has_noticed = poll(lambda: _has_exited(driver), subject.patience, ignore=(UnreadableError,))
        require(has_noticed, "It still gives readings after its process was killed.")


def posts_only_host_events(subject: Subject) -> None:
    """It judges what was posted in the sessions of all checks before it."""
    for body in subject.posted:
        check_post(body)


def _play_and_trace(driver: SessionDriver) -> list[Any]:
    """Plays a few moves, and returns what must be the same in each game from one seed."""
    spec = driver.spec
    trace: list[Any] = [driver.standing()]
    if not _is_exact(driver.subject):  # Nothing repeats once a game has run in real time.
        return trace
    if spec.clock:
        driver.call("wait", {"seconds": STEP})
    else:
        trace.append(dict(driver.read().state))  # The stats are often zero at the start, whatever the seed.
    with contextlib.suppress(NoChanceError):
        for _, _, result in driver.play(MOVES):
            trace.append(result.text if spec.restores == "inputs" else result.status)
    return [*trace, driver.standing()]


def _is_exact(subject: Subject) -> bool:
    """Whether the same calls always lead to the same game: real time plays no part in it."""
    spec = subject.spec
    return not spec.clock or (spec.acts_paused and not subject.game.clock_tolerance)


def _has_exited(driver: SessionDriver) -> bool:
    try:
        driver.session.read()
    except GameExitedError:
        return True
    return False
