"""Each promise that the host relies on, as a function that raises BreachError if it is broken."""

import contextlib
import json
import math
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, get_args

import msgspec
import psutil

from longplay.producers.contract.driver import (
    BreachError,
    NotTriedError,
    SessionDriver,
    Subject,
    choose,
    require,
    soon,
)
from longplay.producers.game import (
    HARNESS_TOOLS,
    GameExitedError,
    InputBlockedError,
    Reading,
    Result,
    UnreadableError,
)
from longplay.producers.host import pictures
from longplay.producers.host.posts import check_post
from longplay.producers.host.waiting import figures
from longplay.schemas import tomlfile
from longplay.schemas.game import GameSpec, ToolStatus
from longplay.schemas.rules import Rules

_MOVES = 3
_STEP = 1.0  # Game seconds.
_GRAIN = 0.05  # A clock that counts frames cannot end on every mark.
_WATCH_SECONDS = 0.5


def spec_is_whole(subject: Subject) -> None:
    spec, game = subject.spec, subject.game
    msgspec.json.decode(msgspec.json.encode(spec), type=GameSpec)
    require(spec == game.describe(), "Two calls of describe() differ, so no run could be resumed.")
    require(
        spec.name == game.name and spec.build and spec.guide.strip(), "It lacks its name, build or guide."
    )
    for kind, names in (
        ("tool", [tool.name for tool in spec.tools]),
        ("scenario", [s.name for s in spec.scenarios]),
    ):
        require(len(set(names)) == len(names), f"Two {kind}s have the same name.")
    require(spec.tools == tuple(tool.spec() for tool in game.tools), "The spec's tools are not the game's.")
    for tool in spec.tools:
        require(
            re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool.name), f"Providers refuse the tool name {tool.name!r}."
        )
        require(tool.description, f"The tool {tool.name} has no description.")
        is_taken = tool.name in HARNESS_TOOLS or (spec.clock and tool.name in ("observe", "wait"))
        require(not is_taken, f"Longplay adds a tool {tool.name} itself. Rename the game's.")
    require(spec.clock or "idle" in game.players, "A game with no clock needs an `idle` player.")
    require(spec.seeded or spec.restores != "inputs", "Inputs cannot restore a game that has no seed.")
    tomlfile.convert(spec.rules, Rules, "Its rules")


def starts_ready(trial: SessionDriver) -> None:
    now = trial.read()
    require(now.paused, "It starts unpaused.")
    require(not now.game_over, "It is over before it has begun.")
    require(now.clock == (0 if trial.spec.clock else None), f"Its clock starts at {now.clock}.")
    blocked = trial.session.blocked()
    require(blocked is None, f"It can take no input. {blocked}")


def can_be_scored(trial: SessionDriver) -> None:
    _check_reading(now := trial.read())
    spec, scenario = trial.spec, trial.subject.scenario
    needed = [*scenario.score.weights, *spec.resources, spec.progress, scenario.win and scenario.win.stat]
    for name in filter(None, needed):
        require(name in now.stats, f"The stat {name!r} is unknown at the start. Check where it is read from.")


def looking_is_free(trial: SessionDriver) -> None:
    before = trial.read()
    _check_result(trial, "observe", seen := trial.session.observe())
    require(seen.status == "ok" and seen.text.strip(), "An observation is empty, or not ok.")
    require(_standing(trial.read()) == _standing(before), "An observation changed the game.")


def waits_on_what_it_shows(trial: SessionDriver) -> None:
    """Each number at the top level of an observation's JSON, or under its `stats`, must suit `wait`."""
    if not trial.spec.clock:
        raise NotTriedError("The game has no clock.")
    text, taken = trial.session.observe().text, figures(trial.read())
    for line in text.splitlines():
        with contextlib.suppress(msgspec.DecodeError):
            seen = msgspec.json.decode(line, type=dict[str, Any])
            stats = seen["stats"] if isinstance(seen.get("stats"), dict) else {}
            for name, value in (seen | stats).items():
                require(
                    name in taken or not isinstance(value, int | float),
                    f"An observation shows the number {name!r}, and `wait` refuses it. Make it a stat.",
                )


def shows_its_window(trial: SessionDriver) -> None:
    image = trial.session.capture()
    require((image is not None) == trial.spec.pictures, "The spec's `pictures` and capture() disagree.")
    if image is None:
        raise NotTriedError("The game has no window.")
    flaw = pictures.flaw(pictures.summary(image), image.size)
    require(flaw is None, f"{flaw}")


def stands_still(trial: SessionDriver) -> None:
    if trial.spec.clock:
        trial.clock.set_paused(True)
    before = trial.read()
    time.sleep(_WATCH_SECONDS)
    after = trial.read()
    require(after.paused, "Pausing a paused game set it running.")
    require(_standing(after) == _standing(before), f"It went from {_standing(before)} to {_standing(after)}.")


def runs_when_unpaused(trial: SessionDriver) -> None:
    clock, start = trial.clock, trial.now()
    try:
        clock.set_paused(False)
        clock.set_paused(False)
        require(not trial.read().paused, "It reads as paused after being unpaused twice.")
        require(soon(lambda: trial.now() > start), "Its clock stands still while it is unpaused.")
    finally:
        clock.set_paused(True)
    require(trial.read().paused, "It reads as running after being paused.")


def advances_to_the_mark(trial: SessionDriver) -> None:
    clock, mark = trial.clock, trial.now() + _STEP
    late = mark + trial.subject.game.clock_tolerance + _GRAIN
    deadline = time.monotonic() + 120
    clock.advance(mark, lambda: time.monotonic() > deadline)
    require(trial.read().paused, "It was left running.")
    early = mark - min(trial.subject.game.clock_tolerance, _STEP / 2) - _GRAIN
    require(early <= trial.now() <= late, f"Sent to {mark:g} game seconds, it ended at {trial.now():g}.")


def stops_when_told(trial: SessionDriver) -> None:
    clock, mark = trial.clock, trial.now() + 60 + trial.subject.game.clock_tolerance
    clock.advance(mark, lambda: True)
    require(trial.now() < mark, "It ran to the mark although `stop` was true.")
    require(trial.read().paused, "It was left running.")


def obeys_a_stop_of_input(trial: SessionDriver) -> None:
    for name, arguments in trial.calls(_MOVES):
        if not trial.acts(name):
            trial.call(name, arguments)
            continue
        before, trial.gate.is_shut = trial.read(), True
        was_blocked = False
        try:
            trial.call(name, arguments)
        except InputBlockedError:
            was_blocked = True
        finally:
            trial.gate.is_shut = False
        has_run = trial.spec.clock and not trial.spec.acts_paused
        require(
            has_run or _standing(trial.read()) == _standing(before),
            f"{name} changed the game although `announce` refused every input.",
        )
        if was_blocked:  # Otherwise it may have had nothing to send.
            return
    raise NotTriedError("The baseline announced no input in its first moves.")


def plays(trial: SessionDriver) -> None:
    """While another thread reads and captures, as the host's do."""
    is_playing = True

    def watch() -> None:
        latest = -math.inf
        while is_playing:
            with contextlib.suppress(UnreadableError):
                _check_reading(now := trial.session.read())
                require((now.clock or 0) >= latest, "Its clock went backwards.")
                latest = now.clock or 0
                trial.session.capture()
            time.sleep(0.1)

    with ThreadPoolExecutor(1) as pool:
        watcher, statuses = pool.submit(watch), []
        try:
            for name, arguments in trial.calls(_MOVES):
                _check_result(trial, name, result := trial.call(name, arguments))
                statuses += [result.status] if trial.acts(name) else []
        finally:
            is_playing = False
        watcher.result()
    is_scripted = "script" in trial.subject.game.players
    require("ok" in statuses or not (statuses and is_scripted), "None of the baseline's actions worked.")


def baseline_repeats_its_moves(trial: SessionDriver) -> None:
    """A restore or a resume gives a baseline an earlier memory, so that must be all the state that it has."""
    player = trial.player
    if not trial.choices:
        for name, arguments in trial.calls(_MOVES):
            trial.call(name, arguments)
    tries = [(player, choice) for choice in reversed(trial.choices)]
    for other in trial.subject.game.players.values():  # Each of them, on the first sight of the game.
        tries += [(other, choose(other, choice.seen, "{}")) for choice in trial.choices[:1]]
    for chooser, first in tries:
        again = choose(chooser, first.seen, first.memory)
        require(
            again == first,
            f"From the same results and memory, it chose {first.calls} and then {again.calls}, "
            "or left another memory. Keep all that it remembers in `memory`, a random seed too.",
        )


def closes(trial: SessionDriver) -> None:
    trial.session.close()
    trial.session.close()
    require(soon(lambda: not _is_alive(trial.process)), "Its process is still running.")


def repeats_from_its_seed(subject: Subject) -> None:
    if not subject.spec.seeded:
        raise NotTriedError("The game says that it cannot be seeded.")
    stories = []
    for _ in range(2):
        with subject.opened() as trial:
            stories.append(list(_story(trial)))
    for first, second in zip(*stories, strict=False):
        require(first == second, f"With one seed, it gave {first} and then {second}.")


def restores_its_save(subject: Subject) -> None:
    if subject.spec.restores != "save":
        raise NotTriedError("The game keeps no saves.")
    tolerance = subject.game.clock_tolerance
    with subject.opened() as trial:
        list(_story(trial))
        if tolerance:  # Far enough that a new game cannot pass for the saved one.
            trial.clock.advance(trial.now() + 2 * tolerance + _STEP, lambda: False)
        save, saved = trial.session.save(), _standing(trial.read())
    with subject.opened(save) as trial:
        require(trial.read().paused, "It is running after a restore.")
        restored = _standing(trial.read())
        # Such a game runs for a moment between loading and pausing.
        is_back = 0 <= trial.now() - saved["clock"] <= tolerance if tolerance else restored == saved
        require(is_back, f"Saved at {saved}, it came back at {restored}.")


def baseline_survives_a_restore(subject: Subject) -> None:
    """The calls that followed a checkpoint are made again in the restored game, as they would be in a run."""
    spec = subject.spec
    if spec.restores == "never":
        raise NotTriedError("The game cannot be restored.")
    with subject.opened() as trial:
        calls, made, save = trial.calls(_MOVES), [], None
        for name, arguments in calls:  # Up to its first action, which may lie in the middle of a move.
            trial.call(name, arguments)
            made.append((name, arguments))
            if trial.acts(name):
                break
        if spec.restores == "save":
            save = trial.session.save()
        later = [(name, arguments, trial.call(name, arguments).status) for name, arguments in calls]
        ended = _standing(trial.read())
    with subject.opened(save) as trial:
        for name, arguments in made if save is None else ():
            trial.call(name, arguments)
        for name, arguments, status in later:
            result = trial.call(name, arguments)
            require(
                result.status == status,
                f"Its call of {name} was {status} at first, and {result.status} in the restored game. "
                f"Keep in the save all that the tools rely on. {result.text}",
            )
        now = _standing(trial.read())
        is_same = now == ended or not (spec.seeded and _is_exact(subject))
        require(is_same, f"The same calls led to {ended}, and then to {now}.")


def notices_a_crash(subject: Subject) -> None:
    with subject.opened() as trial:
        if trial.process is None:
            raise NotTriedError("The game has no process that Longplay started.")
        trial.process.kill()
        require(soon(lambda: _has_exited(trial)), "It still gives readings after its process was killed.")


def posts_only_host_events(subject: Subject) -> None:
    """In the sessions of all checks before it."""
    for body in subject.posted:
        check_post(body)


def _story(trial: SessionDriver) -> Iterator[Any]:
    """What must be the same in each game from one seed. Nothing is, once a game has run in real time."""
    yield _standing(trial.read())
    spec = trial.spec
    if not spec.clock:
        yield dict(trial.read().state)  # The stats are often zero at the start, whatever the seed.
    elif not _is_exact(trial.subject):
        return
    else:
        trial.call("wait", {"seconds": _STEP})
    with contextlib.suppress(NotTriedError):
        for name, arguments in trial.calls(_MOVES):
            result = trial.call(name, arguments)
            yield result.text if spec.restores == "inputs" else result.status
    yield _standing(trial.read())


def _is_exact(subject: Subject) -> bool:
    """Whether the same calls always lead to the same game: real time plays no part in it."""
    spec = subject.spec
    return not spec.clock or (spec.acts_paused and not subject.game.clock_tolerance)


def _standing(reading: Reading) -> dict[str, Any]:
    return {"clock": reading.clock, **{k: v for k, v in reading.stats.items() if v == v}}


def _check_reading(reading: Reading) -> None:
    for name, value in reading.stats.items():
        require(isinstance(value, int | float), f"The stat {name!r} is {value!r}, not a number.")
    try:
        json.dumps(dict(reading.state))
    except (TypeError, ValueError) as error:
        raise BreachError(f"Its state is not JSON: {error}.") from None


def _check_result(trial: SessionDriver, name: str, result: Result) -> None:
    require(result.status in get_args(ToolStatus), f"{name} gave the unknown status {result.status!r}.")
    require(result.status == "ok" or result.remedy, f"{name} was {result.status} and named no remedy.")
    require(trial.folder.name not in result.text + result.remedy, f"{name} shows the model a local path.")


def _is_alive(process: psutil.Process | None) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return bool(process and process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def _has_exited(trial: SessionDriver) -> bool:
    try:
        with contextlib.suppress(UnreadableError):
            trial.session.read()
    except GameExitedError:
        return True
    return False
