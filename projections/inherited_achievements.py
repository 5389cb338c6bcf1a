"""What a fork's parent had achieved where the fork begins."""

from msgspec.structs import replace

from longplay.projections.milestones import Achievements
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.envelope import Event

MODEL_FACING = False


class InheritedAchievements:
    """A fold of the parent's story, up to the fork. It judges by the fork's own milestones and win."""

    lane = "story"

    def __init__(self, fork: events.RunStarted) -> None:
        self._milestones, self._win = fork.scenario.milestones, fork.scenario.win
        self._parent = ScorecardFold(achievements=Achievements(watched=None))

    def apply(self, event: Event) -> None:
        if isinstance(start := event.data, events.RunStarted):
            scenario = replace(start.scenario, milestones=self._milestones, win=self._win)
            event = replace(event, data=replace(start, scenario=scenario))
        self._parent.apply(event)

    def added_to(self, forked: events.RunForked) -> events.RunForked:
        achieved = self._parent.achievements
        win, since = self._win, achieved.now.winning_since
        return replace(
            forked,
            milestones=tuple(one for one in achieved.results() if one.reached),
            won=events.InheritedWin(win, since.turn, since.game_seconds) if win and since else None,
            highest=None if achieved.lacks_past else achieved.now.highest,
        )
