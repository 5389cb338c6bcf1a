"""The owner's first-run check: it plays a level for a while, and compares all it sees with the data file."""

import time
from collections.abc import Iterator

from longplay.producers.backends.desktop.first_run import finding, run_checks
from longplay.producers.game import Finding, UnreadableError
from longplay.producers.games.pvz import rules, tools, view
from longplay.producers.games.pvz.data import WINDOW
from longplay.producers.games.pvz.lawn import Lawn
from longplay.producers.games.pvz.session import PvzSession
from longplay.producers.games.pvz.trial_play import VASES, TrialPlay, current_lawn, tool_finding

MODEL_FACING = False
_WATCH_SECONDS = 0.5


def findings(session: PvzSession) -> Iterator[Finding]:
    return run_checks(session, _checks(session))


def _checks(session: PvzSession) -> Iterator[Finding]:
    try:
        yield _choose_cards(session)
        yield finding(
            "the level begins",
            session.level.phase == "playing",
            f"It reads as {session.level.phase}. If somebody is talking, click on to the level and check "
            "again. If not, check `app.screen`, `intro.choosing`, `board.ticks` and `board.awarded`.",
        )
        if session.level.phase == "playing":
            yield _clock(session, "pause", paused=True)
            yield _clock(session, "clock", paused=False)
            yield from _fields(session, current_lawn(session))
            yield from TrialPlay(session).findings()
        if session.level.phase == "playing":
            yield _menu_button(session)
    except UnreadableError as error:
        yield Finding("the reader", str(error))


def _choose_cards(session: PvzSession) -> Finding:
    """Chooses what the level needs to be survived, and then the newest cards."""
    if session.level.phase != "choosing":
        return Finding("choose_cards", "This level does not ask for cards.", tried=False)
    lawn, offered = current_lawn(session), view.owned(session.now(), session.data)
    bases = [rules.BASES[cells[0]] for cells in lawn.ground if cells[0] in rules.BASES]
    needed = [*bases, "sun-shroom" if lawn.is_dark else "sunflower", "peashooter"]
    deck = dict.fromkeys(name for name in (*needed, *reversed(offered)) if name in offered)
    session.set_paused(False)
    result = session.call_tool(tools.CHOOSE_CARDS, {"cards": list(deck)[: lawn.slots]})
    suspects = "`pixels.chooser`, `pixels.chooser_step`, `pixels.lets_rock` and `card.type`"
    return tool_finding("choose_cards", result, suspects)


def _clock(session: PvzSession, name: str, paused: bool) -> Finding:
    session.set_paused(paused)
    before = current_lawn(session).ticks
    time.sleep(_WATCH_SECONDS)
    moved = current_lawn(session).ticks - before
    problem = f"`board.ticks` moved by {moved} while `board.paused` read {int(paused)}."
    return finding(name, moved == 0 if paused else moved > 0, problem)


def _fields(session: PvzSession, lawn: Lawn) -> Iterator[Finding]:
    """The fields whose values are known at the start of a level."""
    look = session.now()
    problem = f"`board.level` reads {lawn.number}, and `profile.level` {look.next_level}."
    yield finding("level", look.next_level == lawn.number, problem)

    kind = "night" if lawn.level == VASES else session.data.lawns[(lawn.number - 1) // 10]
    yield finding("lawn", lawn.kind.endswith(kind), f"`board.lawn` gives {lawn.kind}, not {kind}.")

    water = [row for row, cells in enumerate(lawn.ground) if "water" in cells]
    pool = [2, 3] if kind in ("pool", "fog") else []
    is_even = all(len(set(cells)) == 1 for cells in lawn.ground)
    problem = f"`board.ground` gives the rows {lawn.rows}, with water in {water}."
    yield finding("ground", lawn.rows and is_even and water == pool, problem)

    problem = f"The text across the lawn reads as {look.message!r}. Check `board.advice` and `advice`."
    yield finding("messages", look.message is not None and look.message.isprintable(), problem)
    yield finding("waves", lawn.waves or lawn.level == VASES, "`board.waves` reads 0.")

    grass = {row for row in lawn.rows if lawn.ground[row][0] == "grass"}
    problem = f"They read as in the rows {sorted(lawn.mowers)}. Check `mower`."
    yield finding("mowers", lawn.mowers >= grass, problem)

    if lawn.level not in session.data.conveyor_levels:
        yield _cards(session, lawn)
    if lawn.kind == "night" and lawn.level != VASES:
        graves = sorted(cell for cell, name in lawn.obstacles.items() if name == "grave")
        yield finding("graves", graves and min(c for _, c in graves) >= 3, f"`obstacle` gives {graves}.")


def _cards(session: PvzSession, lawn: Lawn) -> Finding:
    points = {card.point for card in lawn.cards}
    are_in_bank = len(points) == lawn.slots and all(0 < x < WINDOW[0] and 0 < y < 100 for x, y in points)
    are_known = len({card.name for card in lawn.cards} & session.data.plants.keys()) == lawn.slots
    seen = ", ".join(f"{card.name} at {card.point}" for card in lawn.cards) or "none"
    return finding("cards", lawn.cards and are_in_bank and are_known, f"They read as {seen}. Check `card`.")


def _menu_button(session: PvzSession) -> Finding:
    session.put_down()
    session.press("menu")
    opened = session.until(lambda look: look.lawn and look.lawn.paused)
    session.set_paused(False)
    return finding("click", opened, "A click on Menu did not pause the game. Check `pixels.menu`.")
