"""The floors and references that a report is given by `--floor` and `--reference`."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import Anchor

_SOURCE = "given to this report"


@dataclass(frozen=True)
class GivenAnchors:
    """Values by their kind, and by a game or GAME/SCENARIO."""

    values: tuple[tuple[str, str, float], ...] = ()

    @classmethod
    def from_words(cls, floors: Iterable[str], references: Iterable[str]) -> "GivenAnchors":
        given = [
            *(_parse("floor", text) for text in floors),
            *(_parse("reference", text) for text in references),
        ]
        places = [(kind, name) for kind, name, _ in given]
        for kind, name in places:
            if places.count((kind, name)) > 1:
                raise UsageError(f"The {kind} of {name} is given twice. Remove one.")
        return cls(tuple(given))

    def find(self, kind: str, game: str, scenario: str) -> Anchor | None:
        values = {name: value for of_kind, name, value in self.values if of_kind == kind}
        value = values.get(f"{game}/{scenario}", values.get(game))
        return None if value is None else Anchor(value, _SOURCE)

    def check(self, tasks: Collection[tuple[str, str]]) -> None:
        """Refuses a name that stands for no scenario of the report, or for several."""
        for kind, name, _ in self.values:
            meant = [task for task in tasks if name in (task[0], "/".join(task))]
            if tasks and not meant:
                raise unknown(f"scenario for --{kind}", name, sorted(map("/".join, tasks)))
            if len(meant) > 1:
                raise UsageError(f"{name} has several scenarios here. Write --{kind} {name}/SCENARIO=SCORE.")


NO_ANCHORS = GivenAnchors()


def _parse(kind: str, text: str) -> tuple[str, str, float]:
    name, _, written = text.rpartition("=")
    try:
        value = float(written)
    except ValueError:
        value = math.nan
    if not (name.strip() and abs(value) <= 1e15):
        raise UsageError(f"{text!r} is no {kind}. Write it as GAME/SCENARIO=SCORE, as in trek/novice=600.")
    return kind, name.strip(), value
