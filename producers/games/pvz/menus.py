"""Working the game's menus, from wherever it was left to the start of a level."""

import time
from collections.abc import Callable
from functools import partial

from longplay.broker.system.polling import poll
from longplay.producers.games.pvz.lawn import TICKS_A_SECOND, Lawn, Snapshot, level_name
from longplay.producers.games.pvz.session import PvzSession
from longplay.schemas.errors import LongplayError

_MOST_SCREENS = 8
# The button that leaves each screen.
_BUTTONS = {"title": "title", "menu": "adventure", "lost": "try_again", "award": "next_level"}
_BY_HAND = "Correct that as `longplay manual pvz` says, or bring the game to the level's start yourself."


def open_level(session: PvzSession, level: int) -> None:
    """Brings the game to the start of a level, counted from 1.

    A won level's award is collected only when the next is asked for, so a level can be played again.
    """
    for _ in range(_MOST_SCREENS):
        look = session.now()
        _require_reachable(look, level)
        lawn = look.lawn
        if look.screen in ("intro", "choosing") or (look.screen == "playing" and lawn and _is_new(lawn)):
            return
        if look.screen == "playing" and lawn:
            _unpause(session)
            if lawn.number == level:
                _restart(session)
            else:
                _leave(session, session.now(), "the award (`coin`, `pixels.coin`)", _click_award)
        elif button := _BUTTONS.get(look.screen):
            _leave(session, look, f"`pixels.{button}`", partial(PvzSession.press, button=button))
        else:
            raise LongplayError("The game shows a screen that is not known here. Go to its main menu.")
    raise LongplayError("The game's menus did not lead to the level. Bring the game to its start yourself.")


def _is_new(lawn: Lawn) -> bool:
    planted = any(plant.species.layer != "base" for plant in lawn.plants)  # A roof comes with pots.
    return lawn.ticks < TICKS_A_SECOND and not (lawn.wave or planted)


def _require_reachable(look: Snapshot, level: int) -> None:
    if look.tick_ms * TICKS_A_SECOND != 1000:
        raise LongplayError(
            f"`app.tick_ms` reads {look.tick_ms}, not {1000 // TICKS_A_SECOND}. "
            "Close whatever changes the game's speed, or correct that offset."
        )
    if look.lawn and not look.is_adventure:
        raise LongplayError("The game is not in Adventure (`app.mode`). Go to its main menu.")
    at, source = (look.lawn.number, "board.level") if look.lawn else (look.next_level, "profile.level")
    if at is None and look.screen != "title":
        raise LongplayError("The game has no player's profile (`app.profile`). Make one in its main menu.")
    is_next_after_a_win = look.lawn and look.lawn.awarded and level == look.lawn.number + 1
    if at is not None and at != level and not is_next_after_a_win:
        raise LongplayError(
            f"Its profile is at level {level_name(at)} (`{source}`), and only a win moves it on. "
            f"Play --scenario {level_name(at)}, or change to a profile that is at {level_name(level)}."
        )


def _leave(session: PvzSession, look: Snapshot, what: str, click: Callable[[PvzSession], None]) -> None:
    """Clicks until the screen changes, since a button may appear only after an animation."""

    def click_leaves() -> bool | None:
        click(session)
        return session.until(lambda now: now.screen != look.screen)

    if not poll(click_leaves, session.data.seconds.screen, interval=0):
        raise LongplayError(f"Clicking {what} did not leave the {look.screen} screen. {_BY_HAND}")


def _unpause(session: PvzSession) -> None:
    lawn = session.now().lawn
    if lawn and lawn.paused:
        session.press_pause_key()
        if not session.until(lambda look: look.lawn and not look.lawn.paused):
            raise LongplayError("The space bar does not unpause the game (`board.paused`). Close its dialog.")
    session.put_down()


def _restart(session: PvzSession) -> None:
    session.press("menu")
    if not session.until(lambda look: look.lawn and look.lawn.paused):
        raise LongplayError(f"Clicking `pixels.menu` did not pause the game (`board.paused`). {_BY_HAND}")
    for button in ("restart_level", "restart"):
        time.sleep(session.data.seconds.dialog)
        session.press(button)
    if not session.until(lambda look: look.lawn and not look.lawn.paused, session.data.seconds.screen):
        raise LongplayError(
            f"Clicking `pixels.restart_level` and `pixels.restart` did not restart the level. {_BY_HAND}"
        )


def _click_award(session: PvzSession) -> None:
    lawn = session.now().lawn
    for coin in lawn.coins if lawn else ():
        if coin.kind == "award" and coin.in_reach and not coin.collected:
            session.controls.click(*coin.point)
