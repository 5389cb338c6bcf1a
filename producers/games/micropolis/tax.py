"""The rule that a rise in tax waits for the next January.

The game collects a whole year's tax at the rate of that moment, while demand follows the rate week by week.
Under this rule, the rate that is collected is the lowest that the city has had since the year's first week.
"""

import contextlib
import threading
from dataclasses import replace
from typing import Any

from longplay.producers.backends.tomlgame.clock_session import TomlClockSession
from longplay.producers.game import Result, Tool
from longplay.schemas.errors import LongplayError

_WEEKS_A_YEAR = 48
_HIGHEST_RATE = 20
_WATCH_SECONDS = 0.02


class CitySession(TomlClockSession):
    """A running city, which keeps the rise that its mayor has asked for and makes it when it is due."""

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self._budget = threading.RLock()  # Over the tax's slider and the budget's window.
        self._due_week: int | None = None

    def start(self) -> None:
        super().start()
        threading.Thread(target=self._watch, name="tax", daemon=True).start()

    def dismiss_popups(self) -> None:
        """Closes the budget's window, and makes a rise that is due. It comes before every tool and pause."""
        with self._budget:
            super().dismiss_popups()
            if self._is_rise_due():
                self._run_own_steps(self.definition.routines["raise_tax"])
                self._note_rise(0, None)

    def ask_for_tax(self, slide: Tool, rate: int) -> Result:
        """Sets the rate with the tool `slide`, or keeps a rise for January. Either replaces a kept rise."""
        with self._budget:
            self.dismiss_popups()
            now = self.fields()
            if rate > now["tax"] and self._time(now)[0] != 0 and not self.is_over(now):
                # Tax is collected during a year's week 0, so week 1 is the first that is surely after it.
                self._note_rise(rate, (now["weeks"] // _WEEKS_A_YEAR + 1) * _WEEKS_A_YEAR + 1)
                text = f"The tax rate will rise to {rate}% next January, once this year's tax has come in."
                return Result("ok", text, screen=text)
            self._note_rise(0, None)
            return self.call_tool(slide, {"rate": rate})

    def _note_rise(self, rate: int, due_week: int | None) -> None:
        self.given = {**self.given, "asked_tax": rate}
        self._due_week = due_week

    def _is_rise_due(self) -> bool:
        due_week, now = self._due_week, self.fields()
        return due_week is not None and now["weeks"] >= due_week and not self.is_over(now)

    def _watch(self) -> None:
        """Makes a rise between calls too, since in real time January may come while the player thinks."""
        while not self._closed.wait(_WATCH_SECONDS):
            # The rise stays due, so the next tool or pause meets the same error, and raises it.
            with contextlib.suppress(LongplayError):
                if self._due_week is not None and self._is_rise_due():
                    self.dismiss_popups()


def under_the_rule(tool: Tool, slide: Tool) -> Tool:
    """One of the file's tools, with the rule on it if it can move the slider. `slide` is its `set_tax`."""

    def set_tax(session: CitySession, given: Any) -> Result:
        return session.ask_for_tax(slide, given.rate)

    def point(session: CitySession, gesture: Any) -> Result:
        pixels, slider = [getattr(gesture, name) for name in tool.pixels], session.given["slider"]
        left, top, right, bottom = slider["area"]
        if not (left <= pixels[0] <= right and top <= pixels[1] <= bottom):
            return tool.run(session, gesture)
        rate = round((pixels[-2] - slider["zero"]) / slider["step"])  # Where the button is released.
        return replace(session.ask_for_tax(slide, min(max(rate, 0), _HIGHEST_RATE)), picture=True)

    if tool is slide:
        return replace(tool, run=set_tax)
    return replace(tool, run=point) if tool.pixels else tool
