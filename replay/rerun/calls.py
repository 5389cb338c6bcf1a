"""Following a run's story in a fresh game, and holding every logged standing against it."""

from collections.abc import Callable

from msgspec.structs import replace

from longplay.projections.inherited_achievements import InheritedAchievements
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.standings import unequal
from longplay.replay.rerun.findings import (
    Difference,
    DifferenceError,
    MismatchError,
    Rerun,
    compare,
    compare_standings,
    milestone_figures,
)
from longplay.replay.rerun.fresh_game import FreshGame
from longplay.replay.rerun.lineage import Part
from longplay.replay.rerun.making import CallMaker, LoggedCall
from longplay.replay.rerun.rules import RuleCheck
from longplay.schemas import events
from longplay.schemas.endings import counts
from longplay.schemas.envelope import Event
from longplay.schemas.game import GameSpec, Standing
from longplay.schemas.highest import highest_of


class StoryReplay:
    """Plays one part of a run, event by event. It blocks, and raises DifferenceError at the first difference.

    `logged` is the scorecard's fold of the log. `proven` is that of the same events with the fresh game's
    standings in place of the logged ones, and with none for play that was not made again.
    """

    def __init__(
        self, game: FreshGame, part: Part, offered: GameSpec, report: Rerun, on_result: Callable[[], None]
    ) -> None:
        self._game, self._part, self._report, self._on_result = game, part, report, on_result
        self._rules = RuleCheck(offered)
        self.logged, self.proven = ScorecardFold(), ScorecardFold()
        self.inherited: InheritedAchievements | None = None  # What its parent's play has earned it.
        self.for_fork: InheritedAchievements | None = None  # The same, for the part that follows.
        self.unproven: list[str] = []  # The ids of last samples since the opening that no call bears out.
        self.unread: list[str] = []  # The ids of results that have no stats, of calls that were made again.
        self.scrubbed: list[str] = []  # The ids of calls to the game that publishing has changed.
        self._replayed: dict[str, Standing] = {}
        self._maker = CallMaker(game, part.source.run, part.start.rules, self._replayed)
        self._open: dict[str, LoggedCall] = {}  # The outermost first.
        self._held: list[Event] = []  # For `proven`, until the open call has been made.
        self._late: list[Event] = []  # For `proven` too: play after the run's end, in case it is resumed.
        self._frames: dict[int, Event] = {}  # Logged, and not yet compared.
        self._ending_opening: Event | None = None  # It shows the game after the open call.
        self._recent: list[Standing] = []  # The last two.
        self._save: bytes | None = None  # The fresh game's own, from where the log's was made.
        self._has_opened = False
        self._catches_up = False  # Its game opens by its parent's play, until it has a save of its own.
        self._is_behind = False  # Undone calls have been left out since the game last opened.

    def take(self, event: Event) -> None:
        self._game.check_open()
        if isinstance(event.data, events.FrameShown):
            self._frames[event.data.frame] = event
            return
        try:
            self._follow(event)
            self._rules.take(event)
        except MismatchError as error:
            raise self._at(event, error) from None
        self.logged.apply(event)
        self._held.append(event)
        if not self._open:
            self.finish()

    def finish(self) -> None:
        """Brings `proven` up to date."""
        for event in map(self._as_proven, self._held):
            self._prove(event)
            if self.for_fork:
                self.for_fork.apply(event)
        self._held.clear()
        self._replayed.clear()

    def _prove(self, event: Event) -> None:
        """A scorecard ignores play between an ending and a resume, so a forger could hide a loss there."""
        self.proven.apply(event)
        if not self.proven.finished:
            for late in self._late:
                self.proven.apply(late)
            self._late.clear()
        elif isinstance(event.data, events.ToolFinished | events.GameOpened):
            self._late.append(event)

    def _follow(self, event: Event) -> None:
        match event.data:
            case events.ToolCalled(to="host") as call:
                self._open[call.call_id] = LoggedCall(call, event.id)
                if call.scrubbed:
                    self.scrubbed.append(event.id)
            case events.ControlsHeld() as held if self._open:
                next(reversed(self._open.values())).inputs.append(held)
            case events.ControlsHeld() if not self._catches_up:
                raise MismatchError("the controls change outside any call")
            case events.ToolFinished() as result:
                self._take_result(event, result)
            case events.GameSaved(standing=standing) if self._has_opened:
                self._take_save(standing)
            case events.RunForked() as fork if self.inherited:
                _check_inheritance(fork, self.inherited.added_to(fork))
                self._catches_up = bool(fork.catch_up)
            case events.GameOpened() as opened:
                self._take_opening(event, opened)
            case events.GameClosed(last=last) | events.WatchdogTripped(action="end", last=last) if last:
                self._take_last_sample(event, last)
            case events.RunFinished(ending=ending) if counts(ending):
                self._check_end()

    def _check_end(self) -> None:
        """An ending that counts must not rest on a standing that was never compared."""
        if self._is_behind:
            raise MismatchError("the run ends on play that a rollback undid")
        if self._ending_opening:
            raise MismatchError("the game ends in a call that has no result")

    def _take_result(self, event: Event, result: events.ToolFinished) -> None:
        self._on_result()
        if (logged := self._open.pop(result.call_id, None)) is None:
            if result.standing:
                raise MismatchError("this result has stats, and is of no call to the game")
            return
        logged.event, logged.result = event.id, result
        logged.is_cut = result.status != "ok" or self._rules.state.stop is not None
        if result.status == "interrupted":
            if result.standing or not logged.saw_opening:
                raise MismatchError("only a lost game interrupts a call, and that leaves no stats")
        elif not self._has_opened:
            raise MismatchError("the game has not opened")
        elif result.call_id in self._part.undone and not logged.saw_opening:
            self._report.undone_calls += 1
            self._is_behind = True
        elif self._open and logged.call.is_hosts:
            next(iter(self._open.values())).inner.append(logged)
        else:
            self._make(logged)

    def _make(self, logged: LoggedCall) -> None:
        now = self._maker.make(logged)
        self._report.calls += 1 + len(logged.inner)
        if logged.result and not (logged.result.standing or logged.saw_opening):
            self.unread.append(logged.event)
        self._recent = [*self._recent[-1:], now]
        self._compare_frames()
        if opening := self._ending_opening:
            assert isinstance(opening.data, events.GameOpened)
            self._ending_opening, self._replayed[opening.id] = None, now
            try:
                compare_standings(opening.data.standing, now)
            except MismatchError as error:
                raise self._at(opening, error) from None

    def _take_save(self, standing: Standing) -> None:
        game = self._game
        if game.spec.restores != "save":
            raise MismatchError("the game keeps no saves")
        if self._part.start.rules.pace.real_time:
            game.advance(standing.clock or 0)
        compare_standings(standing, game.standing())
        self._catches_up = False
        self._save = game.save()  # Saving may move a game's windows, on which later clicks depend.

    def _take_opening(self, event: Event, opened: events.GameOpened) -> None:
        """Opens the game again as the host did, since its windows and its view are in no save."""
        game, by_inputs = self._game, self._game.spec.restores == "inputs"
        for logged in self._open.values():
            logged.saw_opening, logged.inner, logged.inputs = True, [], []
        if not game.is_open:
            game.open()
        elif not self._has_opened:
            self._save = self._go_on_from_the_parent()
        elif by_inputs and self._open and opened.standing.game_over and not opened.rolled_back:
            self._ending_opening = self._ending_opening or event
            return
        elif not by_inputs:
            if not opened.rolled_back:
                compare_standings(opened.standing, game.standing())
            if not self._catches_up:
                game.open(self._save)
        now = game.standing()
        compare_standings(opened.standing, now)
        self._replayed[event.id], self._recent, self._frames = now, [now], {}
        self._has_opened, self._is_behind, self.unproven = True, False, []

    def _go_on_from_the_parent(self) -> bytes | None:
        self._game.play_by(self._part.start.rules)
        if self._game.spec.restores != "save" or self._catches_up:
            return None
        save = self._game.save()
        self._game.open(save)
        return save

    def _take_last_sample(self, event: Event, last: Standing) -> None:
        """A sample may be from the middle of a call. It then proves nothing, and no score may rest on it."""
        if same := [one for one in self._recent if not unequal(last, one)]:
            self._replayed[event.id] = same[0]
            return
        is_at_rest = not (self._open or self._is_behind or self._part.start.rules.pace.real_time)
        if is_at_rest and self._recent and (last.clock or 0) >= (self._recent[-1].clock or 0):
            compare_standings(last, self._recent[-1])
        self.unproven.append(event.id)

    def _compare_frames(self) -> None:
        """Compares the hashes of those frames that both the feed and the fresh emulator have shown."""
        if self._frames:
            self._game.look()
        shown, self._game.frames = self._game.frames, {}
        reached = max(shown, default=-1)
        for frame in sorted(frame for frame in self._frames if frame <= reached):
            event = self._frames.pop(frame)
            if shown.get(frame, event.data) != event.data:
                raise self._at(event, MismatchError(f"frame {frame} has another hash or value on replay"))

    def _as_proven(self, event: Event) -> Event:
        data, now = event.data, self._replayed.get(event.id)
        if isinstance(data, events.ToolFinished):
            return replace(event, data=replace(data, standing=now))
        if isinstance(data, events.GameClosed | events.WatchdogTripped):
            return replace(event, data=replace(data, last=now))
        if isinstance(data, events.GameOpened):
            return replace(event, data=replace(data, standing=now or Standing(None, True, {})))
        return event

    def _at(self, event: Event, error: MismatchError) -> DifferenceError:
        call = event.data if isinstance(event.data, events.ToolCalled) else None
        if isinstance(event.data, events.ToolFinished) and (called := self._rules.state.call):
            call = called if called.call_id == event.data.call_id else None
        call_id, tool = (call.call_id, call.name) if call else (None, None)
        reason = str(error) if call else f"{event.kind}: {error}"
        turn = self._rules.state.turn.number
        return DifferenceError(Difference(event.run, event.id, turn, call_id, tool, reason, *error.figures))


def _check_inheritance(logged: events.RunForked, earned: events.RunForked) -> None:
    """Raises MismatchError if a fork starts with achievements that its parent's play did not earn."""
    if logged.highest is not None:
        compare(
            *(
                {highest_of(stat): value for stat, value in (one.highest or {}).items()}
                for one in (logged, earned)
            )
        )
    if logged.won and logged.won != earned.won:
        raise MismatchError(f"its parent had not won since turn {logged.won.turn}")
    reached = {one.name: one for one in earned.milestones}
    for one in (one for one in logged.milestones if one.reached):
        if one.name not in reached:
            raise MismatchError(f"its parent had not reached the milestone {one.name!r}")
        compare(milestone_figures([one]), milestone_figures([reached[one.name]]))
