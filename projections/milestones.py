"""What a run has achieved, less what rollbacks undid: its milestones, its highest stats and its win.

All are judged by the standings in the story, as the score is: at the opening, after each call, and at the
game's last sample. The feed's samples play no part, since which of them exist depends on the machine's load.
"""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import asdict, replace

from longplay.schemas import events
from longplay.schemas.base import Stats
from longplay.schemas.conditions import MOST_MILESTONES, condition_in_log
from longplay.schemas.game import Standing, Win
from longplay.schemas.highest import highest_of, stat_in
from longplay.schemas.milestones import MilestoneResult, Moment

MODEL_FACING = False
# The only events that bear on it.
ACHIEVING = (
    events.ToolFinished,
    events.GameSaved,
    events.GameOpened,
    events.GameClosed,
    events.WatchdogTripped,
    events.RunForked,
)


class _Record(Struct, frozen=True):
    """What had been achieved at one point of the play."""

    reached: dict[str, Moment] = {}  # By the milestone's name, in the order of reaching.
    highest: Stats = {}
    winning_since: Moment | None = None  # Stays null while `always_winning`.
    always_winning: bool | None = None  # The win has held since the first stats. Null before those.


class Achievements(Struct):
    """A part of `ScorecardFold`, which tells it the time and the cost."""

    declared: dict[str, str] = {}  # Each milestone's condition, by its name.
    watched: list[str] | None = []  # The stats whose highest values are kept. None keeps all.
    lacks_past: bool = False  # It is a fork that was not told its parent's highest values.
    now: _Record = _Record()
    saved: _Record | None = None  # What a rollback goes back to. None is the start of a new game.
    before_loss: _Record | None = None  # Without the last sample of a game that may be opened again.
    judged: set[str] = set()  # The milestones whose condition has been known at some time.
    inherited: set[str] = set()
    has_opened: bool = False
    untimed: list[int] = []  # The `at` of each moment that the agent's clock has yet to pass.

    def begin(self, start: events.RunStarted) -> None:
        scenario = start.scenario
        self.declared = {one.name: one.when for one in scenario.milestones[:MOST_MILESTONES]}
        terms = list(scenario.terms)
        for condition in filter(None, map(condition_in_log, self.declared.values())):
            terms += condition.terms
        if self.watched is not None:
            self.watched = sorted({stat_in(term) for term in terms if stat_in(term) != term})

    def apply(self, data: object, start: events.RunStarted, moment: Callable[[Standing], Moment]) -> None:
        """Takes the data of an event of play. `moment` says when a standing in it was seen."""
        match data:
            case events.ToolFinished(standing=Standing() as standing):
                self._take(standing, start, moment)
                self.before_loss = None
                if start.game.restores == "inputs" and (start.game.seeded or data.digest):
                    self.saved = self.now
            case events.GameSaved():
                self.saved = self.now
            case events.GameOpened() as opened:
                self._open(opened, start, moment)
            case events.GameClosed(last=last) | events.WatchdogTripped(action="end", last=last) if last:
                self.before_loss = self.before_loss or self.now
                self._take(last, start, moment)
            case events.RunForked() as fork:
                self._inherit(fork, start.scenario.win)

    def take_real_time(self, seconds: float) -> None:
        """Gives the newest moments the agent's time, which counts a call only once it has the result."""

        def timed(moment: Moment) -> Moment:
            return replace(moment, real_seconds=seconds) if moment.at in self.untimed else moment

        def mended(record: _Record) -> _Record:
            reached = {name: timed(moment) for name, moment in record.reached.items()}
            since = record.winning_since and timed(record.winning_since)
            return replace(record, reached=reached, winning_since=since)

        self.now = mended(self.now)
        self.saved = self.saved and mended(self.saved)
        self.before_loss = self.before_loss and mended(self.before_loss)
        self.untimed = []

    def with_highest(self, stats: Stats) -> Stats:
        """These stats, and `max(NAME)` for each one that is watched."""
        if not self.now.highest:
            return stats
        return stats | {highest_of(stat): value for stat, value in self.now.highest.items()}

    def results(self) -> list[MilestoneResult]:
        """Every milestone, in the order in which they were declared."""
        return [self._result(name, when) for name, when in self.declared.items()]

    def _result(self, name: str, when: str) -> MilestoneResult:
        if moment := self.now.reached.get(name):
            return MilestoneResult(name, when, True, inherited=name in self.inherited, **asdict(moment))
        return MilestoneResult(name, when, False if name in self.judged else None)

    def _inherit(self, fork: events.RunForked, win: Win | None) -> None:
        reached = {
            one.name: Moment(one.turn, one.game_seconds)
            for one in fork.milestones
            if one.reached and self.declared.get(one.name) == one.when
        }
        since = Moment(fork.won.turn, fork.won.game_seconds) if fork.won and fork.won.win == win else None
        self.inherited, self.lacks_past = set(reached), fork.highest is None
        highest = self._watched_in(fork.highest or {})
        self.now = self.saved = _Record(reached, highest, since, False if since else None)

    def _open(
        self, opened: events.GameOpened, start: events.RunStarted, moment: Callable[[Standing], Moment]
    ) -> None:
        lost, self.now, self.before_loss = self.now, self.before_loss or self.now, None
        is_another_game = opened.rolled_back and self.saved is None and not start.game.seeded
        if opened.rolled_back:
            self.now = self.saved or _Record()
        kept = self.now
        self._take(opened.standing, start, moment)
        if start.parent and not self.has_opened:  # The parent got there, at a time that the log does not say.
            anew = self.now.reached.keys() - kept.reached.keys()
            self.inherited |= anew
            self.now = self.saved = replace(
                self.now, reached=self.now.reached | dict.fromkeys(anew, Moment())
            )
        elif not is_another_game:
            self._keep_what_stands(lost, kept)
        self.has_opened = True

    def _keep_what_stands(self, lost: _Record, kept: _Record) -> None:
        """What holds in a restored game was not undone, so it keeps the time at which it was first seen."""

        def earlier(first: Moment | None, again: Moment) -> Moment:
            return replace(first, game_seconds=again.game_seconds) if first else again

        reached = {name: earlier(lost.reached.get(name), again) for name, again in self.now.reached.items()}
        since = self.now.winning_since
        if since and not kept.winning_since:
            since = earlier(lost.winning_since, since)
        self.now = replace(self.now, reached=reached | kept.reached, winning_since=since)

    def _take(
        self, standing: Standing, start: events.RunStarted, moment: Callable[[Standing], Moment]
    ) -> None:
        if self.watched != [] and not self.lacks_past:
            self._raise_highest(standing.stats)
        stats, win = self.with_highest(standing.stats), start.scenario.win
        for name, when in self.declared.items():
            if name not in self.now.reached and self._holds(name, when, stats):
                self.now = replace(self.now, reached=self.now.reached | {name: self._noted(moment(standing))})
        if win and standing.stats:
            self._follow_win(win.of(stats), lambda: moment(standing))

    def _follow_win(self, holds: bool | None, moment: Callable[[], Moment]) -> None:
        if self.now.always_winning is None:
            self.now = replace(self.now, always_winning=bool(holds))
        is_ahead = self.now.always_winning or self.now.winning_since
        if holds and not is_ahead:
            self.now = replace(self.now, winning_since=self._noted(moment()))
        elif holds is False and is_ahead:
            self.now = replace(self.now, winning_since=None, always_winning=False)

    def _holds(self, name: str, when: str, stats: Stats) -> bool | None:
        condition = condition_in_log(when)
        holds = condition.holds(stats) if condition else None
        if holds is not None:
            self.judged.add(name)
        return holds

    def _noted(self, moment: Moment) -> Moment:
        if moment.at is not None and moment.turn:
            self.untimed.append(moment.at)
        return moment

    def _raise_highest(self, stats: Stats) -> None:
        highest = self.now.highest
        seen = self._watched_in(stats).items()
        if higher := {stat: value for stat, value in seen if stat not in highest or value > highest[stat]}:
            self.now = replace(self.now, highest=highest | higher)

    def _watched_in(self, stats: Stats) -> Stats:
        return (
            stats if self.watched is None else {stat: stats[stat] for stat in self.watched if stat in stats}
        )
