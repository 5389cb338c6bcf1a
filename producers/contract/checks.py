"""The checks of a game's spec, and of one session of it.

Each is a promise that the host relies on, and raises LongplayError if that is broken. Its name is its line
in `longplay game check`. Add a new one to the list in `suite`.
"""

import contextlib
import json
import math
import re
import time
from typing import Any, get_args

import msgspec
import psutil

from longplay.broker.system.polling import poll
from longplay.producers.backends.desktop.first_run import NoChanceError, require
from longplay.producers.contract.driver import SessionDriver, Subject, choose, meanwhile
from longplay.producers.game import HARNESS_TOOLS, InputBlockedError, Reading, Result
from longplay.producers.host import pictures
from longplay.producers.host.waiting import figures
from longplay.schemas import tomlfile
from longplay.schemas.errors import LongplayError
from longplay.schemas.game import GameSpec, ToolStatus
from longplay.schemas.highest import stat_in
from longplay.schemas.rules import Rules

MOVES = 3  # Of the baseline, in each check that plays.
STEP = 1.0  # Game seconds.
_GRAIN = 0.05  # A clock that counts frames cannot end on every mark.
_WATCH_SECONDS = 0.5


def spec_is_whole(subject: Subject) -> None:
    spec, game = subject.spec, subject.game
    msgspec.json.decode(msgspec.json.encode(spec), type=GameSpec)
    require(spec == game.describe(), "Two calls of describe() differ, so no run could be resumed.")
    is_described = spec.name == game.name and spec.build and spec.guide.strip()
    require(is_described, "It lacks its name, build or guide.")
    for kind, items in (("tool", spec.tools), ("scenario", spec.scenarios)):
        require(len({item.name for item in items}) == len(items), f"Two {kind}s have the same name.")
    require(spec.tools == tuple(tool.spec() for tool in game.tools), "The spec's tools are not the game's.")
    for tool in spec.tools:
        is_plain = re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool.name)
        require(is_plain, f"Providers refuse the tool name {tool.name!r}.")
        require(tool.description, f"The tool {tool.name} has no description.")
        is_taken = tool.name in HARNESS_TOOLS or (spec.clock and tool.name in ("observe", "wait"))
        require(not is_taken, f"Longplay adds a tool {tool.name} itself. Rename the game's.")
    require(spec.clock or "idle" in game.players, "A game with no clock needs an `idle` player.")
    can_repeat = spec.seeded or spec.stepped  # An environment goes on from a snapshot.
    require(can_repeat or spec.restores != "inputs", "Inputs cannot restore a game that has no seed.")
    tomlfile.convert(spec.rules, Rules, "Its rules")


def starts_ready(driver: SessionDriver) -> None:
    now = driver.read()
    require(now.paused, "It starts unpaused.")
    require(not now.game_over, "It is over before it has begun.")
    require(now.clock == (0 if driver.spec.clock else None), f"Its clock starts at {now.clock}.")
    blocked = driver.session.blocked()
    require(blocked is None, f"It can take no input. {blocked}")


def can_be_scored(driver: SessionDriver) -> None:
    spec, scenario, now = driver.spec, driver.subject.scenario, driver.read()
    _check_reading(now)
    if not scenario.score.is_kept:
        raise NoChanceError("The game has no score.")
    needed = [*map(stat_in, scenario.terms), *spec.resources, spec.progress]
    for name in filter(None, needed):
        require(name in now.stats, f"The stat {name!r} is unknown at the start. Check where it is read from.")


def looking_is_free(driver: SessionDriver) -> None:
    before, seen = driver.standing(), driver.session.observe()
    _check_result(driver, "observe", seen)
    require(seen.status == "ok" and seen.text.strip(), "An observation is empty, or not ok.")
    require(driver.standing() == before, "An observation changed the game.")


def can_be_played_in_its_views(driver: SessionDriver) -> None:
    """Its closed set of moves is well formed, and a game with plain input has a screen to go with it."""
    spec = driver.spec
    for name, arguments in spec.moves:
        require(name in driver.tools or (spec.clock and name == "wait"), f"The move {name!r} is no tool.")
        if name in driver.tools and isinstance(
            parsed := driver.tools[name].parse(json.dumps(arguments)), Result
        ):
            raise LongplayError(f"A move calls {name} wrongly. {parsed.text}")
    unlisted = spec.assist_views.keys() - spec.assists
    require(not unlisted, f"`assist_views` names what is no assist: {', '.join(sorted(unlisted))}.")
    has_plain_input = any(tool.view == "screen" and tool.effect == "acts" for tool in spec.tools)
    if has_plain_input and not spec.pictures:
        require(
            driver.session.observe().screen, "It has no pictures, and an observation has no `screen` text."
        )


def waits_on_what_it_shows(driver: SessionDriver) -> None:
    """Each number at the top level of an observation's JSON, or under its `stats`, must suit `wait`."""
    if not driver.spec.clock:
        raise NoChanceError("The game has no clock.")
    text, taken = driver.session.observe().text, figures(driver.read())
    for line in text.splitlines():
        with contextlib.suppress(msgspec.DecodeError):
            seen = msgspec.json.decode(line, type=dict[str, Any])
            stats = seen["stats"] if isinstance(seen.get("stats"), dict) else {}
            for name, value in (seen | stats).items():
                require(
                    name in taken or not isinstance(value, int | float),
                    f"An observation shows the number {name!r}, and `wait` refuses it. Make it a stat.",
                )


def shows_its_window(driver: SessionDriver) -> None:
    image = driver.session.capture()
    require((image is not None) == driver.spec.pictures, "The spec's `pictures` and capture() disagree.")
    if image is None:
        raise NoChanceError("The game has no window.")
    flaw = pictures.flaw(pictures.summary(image), image.size, driver.session.can_be_black)
    require(flaw is None, f"{flaw}")


def stands_still(driver: SessionDriver) -> None:
    if driver.spec.clock:
        driver.clock.set_paused(True)
    before = driver.standing()
    time.sleep(_WATCH_SECONDS)
    after = driver.standing()
    require(driver.read().paused, "Pausing a paused game set it running.")
    require(after == before, f"It went from {before} to {after}.")


def runs_when_unpaused(driver: SessionDriver) -> None:
    clock, start = driver.clock, driver.now()
    try:
        clock.set_paused(False)
        clock.set_paused(False)
        require(not driver.read().paused, "It reads as paused after being unpaused twice.")
        has_moved = poll(lambda: driver.now() > start, driver.subject.patience)
        require(has_moved, "Its clock stands still while it is unpaused.")
    finally:
        clock.set_paused(True)
    require(driver.read().paused, "It reads as running after being paused.")


def advances_to_the_mark(driver: SessionDriver) -> None:
    clock, mark = driver.clock, driver.now() + STEP
    late = mark + driver.subject.game.clock_tolerance + _GRAIN
    deadline = time.monotonic() + 120
    clock.advance(mark, lambda: time.monotonic() > deadline)
    require(driver.read().paused, "It was left running.")
    early = mark - min(driver.subject.game.clock_tolerance, STEP / 2) - _GRAIN
    require(early <= driver.now() <= late, f"Sent to {mark:g} game seconds, it ended at {driver.now():g}.")


def stops_when_told(driver: SessionDriver) -> None:
    clock, mark = driver.clock, driver.now() + 60 + driver.subject.game.clock_tolerance
    clock.advance(mark, lambda: True)
    require(driver.now() < mark, "It ran to the mark although `stop` was true.")
    require(driver.read().paused, "It was left running.")


def obeys_a_stop_of_input(driver: SessionDriver) -> None:
    for name, arguments in driver.calls(MOVES):
        if not driver.acts(name):
            driver.call(name, arguments)
            continue
        before, was_blocked = driver.standing(), False
        driver.refuses_input = True
        try:
            driver.call(name, arguments)
        except InputBlockedError:
            was_blocked = True
        finally:
            driver.refuses_input = False
        has_run = driver.spec.clock and not driver.spec.acts_paused
        require(
            has_run or driver.standing() == before,
            f"{name} changed the game although `announce` refused every input.",
        )
        if was_blocked:  # Otherwise it may have had nothing to send.
            return
    raise NoChanceError("The baseline announced no input in its first moves.")


def plays(driver: SessionDriver) -> None:
    """The baseline's calls work, while another thread reads and captures as the host's threads do."""
    latest, statuses = -math.inf, []

    def watch() -> None:
        nonlocal latest
        now = driver.session.read()
        _check_reading(now)
        require((now.clock or 0) >= latest, "Its clock went backwards.")
        latest = now.clock or 0
        driver.session.capture()

    with meanwhile(watch, 0.1):
        for name, _, result in driver.play(MOVES):
            _check_result(driver, name, result)
            if driver.acts(name):
                statuses.append(result.status)
    if statuses and "script" in driver.subject.game.players:
        require("ok" in statuses, "None of the baseline's actions worked.")


def baseline_repeats_its_moves(driver: SessionDriver) -> None:
    """A baseline's memory is all its state, since a restore or a resume gives it an earlier one."""
    player = driver.player
    if not driver.choices:
        for name, arguments in driver.calls(MOVES):
            driver.call(name, arguments)
    tries = [(player, choice) for choice in reversed(driver.choices)]
    for other in driver.subject.game.players.values():  # Each of them, on the first sight of the game.
        tries += [(other, choose(other, choice.seen, "{}")) for choice in driver.choices[:1]]
    for chooser, first in tries:
        again = choose(chooser, first.seen, first.memory)
        require(
            again == first,
            f"From the same results and memory, it chose {first.calls} and then {again.calls}, "
            "or left another memory. Keep all that it remembers in `memory`, a random seed too.",
        )


def closes(driver: SessionDriver) -> None:
    driver.session.close()
    driver.session.close()
    has_ended = poll(lambda: not _is_alive(driver.process), driver.subject.patience)
    require(has_ended, "Its process is still running.")


def _check_reading(reading: Reading) -> None:
    for name, value in reading.stats.items():
        require(isinstance(value, int | float), f"The stat {name!r} is {value!r}, not a number.")
    try:
        json.dumps(dict(reading.state))
    except (TypeError, ValueError) as error:
        raise LongplayError(f"Its state is not JSON: {error}.") from None


def _check_result(driver: SessionDriver, name: str, result: Result) -> None:
    require(result.status in get_args(ToolStatus), f"{name} gave the unknown status {result.status!r}.")
    require(result.status == "ok" or result.remedy, f"{name} was {result.status} and named no remedy.")
    require(driver.folder.name not in result.text + result.remedy, f"{name} shows the model a local path.")


def _is_alive(process: psutil.Process | None) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return bool(process and process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False
