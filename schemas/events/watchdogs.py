"""The watchdogs' events: trouble, its end, and the chance to win."""

from typing import Annotated, Literal

from msgspec import Meta

from longplay.schemas.endings import Ending
from longplay.schemas.events.body import Body
from longplay.schemas.game import Standing

Action = Literal["alert", "hold", "restart", "end"]


class WatchdogTripped(Body, frozen=True):
    """A watchdog found trouble.

    The action `hold` bars model calls until it clears. `last` is the last valid sample.
    """

    kind = "watchdog.tripped"
    writers = ("watchdog",)
    rule: str
    action: Action
    reason: str
    ending: Ending | None = None
    last: Standing | None = None


class WatchdogCleared(Body, frozen=True):
    """A watchdog's trouble is over."""

    kind = "watchdog.cleared"
    writers = ("watchdog",)
    rule: str


class OddsEstimated(Body, frozen=True):
    """An estimate of the chance to win.

    Any producer may write one. It expires after 10 s.
    """

    kind = "odds.estimated"
    writers = ("watchdog",)
    lane = "feed"
    probability: Annotated[float, Meta(ge=0, le=1)]
