"""A video's chapters: one for each turn, and one from each moment at which milestones were reached."""

import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from longplay.consumers.video.mp4 import Chapter
from longplay.consumers.video.shot import Shot
from longplay.projections import milestone_news
from longplay.schemas.milestones import MilestoneResult
from longplay.schemas.text import one_line

_LEAST_MS = 200  # A milestone's chapter begins at least this long before its turn ends.
_CAPTION_MS = 2500


@dataclass(frozen=True)
class Reached:
    """The milestones that were reached at one moment of the whole run's video, in ms."""

    at: int
    turn: int
    names: tuple[str, ...]

    @property
    def text(self) -> str:
        label = "Milestone" if len(self.names) == 1 else "Milestones"
        return f"{label}: {one_line('; '.join(self.names), 200)}"


@dataclass
class ChapterPlan:
    """Where each turn lies in a video, and where it first shows each milestone."""

    turns: dict[int, Chapter] = field(default_factory=dict)
    _shown_from: dict[str, int] = field(default_factory=dict)

    def add(self, shot: Shot) -> None:
        number, scene = max(1, shot.turn), shot.scene  # The title card goes with turn 1.
        title = f"Turn {number}"
        if scene.reason and scene.reason_turn == number:
            title += f": {one_line(scene.reason, 60)}"
        start = self.turns[number].start if number in self.turns else shot.start
        self.turns[number] = Chapter(start, shot.end, title)
        self._shown_from = {name: self._shown_from.get(name, shot.start) for name in scene.milestones}

    def reached(self, results: Sequence[MilestoneResult]) -> list[Reached]:
        """The moments of the milestones that stand at the end, each within the turn of the scorecard."""
        numbers, names = sorted(self.turns), defaultdict(list)
        for name, turn in milestone_news.turns_of(results).items():
            # A turn in which nothing is shown has no chapter.
            number = numbers[max(0, bisect.bisect_right(numbers, turn or 0) - 1)]
            within = self.turns[number]
            at = max(within.start, min(self._shown_from.get(name, within.end), within.end - _LEAST_MS))
            names[at, turn or 0].append(milestone_news.name(name))
        return [Reached(at, turn, tuple(found)) for (at, turn), found in sorted(names.items())]


def merged(turns: Sequence[Chapter], reached: Sequence[Reached]) -> list[Chapter]:
    """The turns' chapters, cut where a milestone's begins. One that begins with its turn takes its place."""
    starts = {chapter.start: chapter.title for chapter in turns}
    titles = defaultdict(list)
    for one in reached:
        if turns[0].start <= one.at < turns[-1].end:
            titles[one.at].append(f"{one.text} (turn {one.turn})")
    starts |= {at: "; ".join(texts) for at, texts in titles.items()}
    ordered = sorted(starts)
    ends = [*ordered[1:], turns[-1].end]
    return [Chapter(start, end, starts[start]) for start, end in zip(ordered, ends, strict=True)]


def from_moment(chapters: Sequence[Chapter], start: int) -> list[Chapter]:
    """The chapters of a video that begins at `start`."""
    kept = (chapter for chapter in chapters if chapter.end > start)
    return [replace(one, start=max(0, one.start - start), end=one.end - start) for one in kept]


def caption_at(reached: Sequence[Reached], now: int) -> str:
    """The words on the milestones that were reached just before `now`."""
    names = [name for one in reached if one.at <= now < one.at + _CAPTION_MS for name in one.names]
    return Reached(now, 0, tuple(names)).text if names else ""
