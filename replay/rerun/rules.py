"""Holding a log to its own rules: its calls, the time between them and its ending must be the referee's."""

from msgspec.structs import replace

from longplay.producers.agent import action_delay, turn_rules
from longplay.projections.agent_state import AgentState
from longplay.projections.baseline import PlayerHistory
from longplay.projections.host_state import settle_of
from longplay.projections.turn import is_last_pause
from longplay.replay.rerun.findings import MismatchError
from longplay.schemas import events
from longplay.schemas.endings import Ending, counts
from longplay.schemas.envelope import Event
from longplay.schemas.game import GameSpec

_FINAL = ("game_over", "budget_used", "turn_cap")


class RuleCheck:
    """The referee's state, rebuilt from a log. `offered` is the installed game as the run's rules give it.

    The agent may decide on a step just before it reads of a rollback, so that turn's timing is not judged.
    """

    def __init__(self, offered: GameSpec) -> None:
        self.state, self.baseline = AgentState(), PlayerHistory()
        self._offered = {tool.name: tool for tool in offered.tools}
        self._reflexes = offered.reflexes
        self._due: Ending | None = None  # What the rules gave after the last turn.

    def take(self, event: Event) -> None:
        """Raises MismatchError for an event that the referee would not have written."""
        try:
            if self.state.start and (objection := self._objection(event.data)):
                raise MismatchError(objection)
            self.state.apply(event)
            self.baseline.apply(event.data, self.state)
        except (ValueError, LookupError, TypeError, AssertionError) as error:
            raise MismatchError(f"{event.kind} makes no sense here ({error!r})") from None
        if isinstance(event.data, events.TurnEnded):
            self._due = self._ending()
        elif isinstance(event.data, events.GameOpened) and event.data.rolled_back:
            self._due = None

    def _objection(self, data: object) -> str | None:
        state, turn = self.state, self.state.turn
        match data:
            case events.TurnStarted(turn=number) if (number, turn.stage) != (turn.number + 1, "ended"):
                return f"turn {number} does not follow the end of the turn before it"
            case events.TurnStarted() if (ending := self._ending()) in _FINAL:
                return f"play goes on, although the rules had ended the run with {ending}"
            case events.ModelReplied(kept=True, purpose="play" | "metered") if not state.is_outside:
                return None if turn.stage == "asking" else "the turn has had its reply"
            case events.AgentCalled() if turn.stage != "asking":
                return "the turn has had its reply"
            case events.ToolCalled() as call:
                return self._of_call(call)
            case events.TurnEnded():
                return self._of_the_turns_end()
            case events.BaselineRestored(state=player) if not state.must_look:
                is_due = self.baseline.disturbed and player.turn == self.baseline.now.turn
                return None if is_due else "no restore called for the player to be rewound"
            case events.RunStarted():
                return "the run starts a second time"
            case events.RunResumed() if state.complete:
                return "the run is resumed after an ending that counts"
            case events.RunForked() if turn.number or not state.run.parent:
                return "the run is forked in the middle of its log"
            case events.RunFinished(ending=ending) if counts(ending) and not state.finished:
                return None if self._may_end(ending) else f"the rules do not end the run with {ending} here"
        return None

    def _of_call(self, call: events.ToolCalled) -> str | None:
        state = self.state
        if call.by != "model" and call.to != "host":
            return "the call did not go to the game"
        if call.by == "reflex":
            is_on = state.run.rules.assists.reflexes and call.name in self._reflexes
            is_in_time = state.call or state.run.rules.pace.real_time
            return None if is_on and is_in_time else "no such reflex could act here"
        if call.by == "executor":
            is_planned = state.call and state.call.name == "follow_plan"
            return self._of_tool(call.name) if is_planned else "no plan was being followed"
        if state.call:
            return f"call {state.call.call_id} has no result yet"
        settle = settle_of(call)
        return self._of_settle(call, settle) if settle else self._of_players_call(call)

    def _of_players_call(self, call: events.ToolCalled) -> str | None:
        state, turn = self.state, self.state.turn
        made = turn.calls[turn.answered : turn.answered + 1] if turn.stage == "acting" else ()
        if [(one.name, one.arguments) for one in made] != [(call.name, call.arguments)]:
            return "the player's reply did not make this call"
        if call.to != "host":
            return None
        if objection := self._of_tool(call.name):
            return objection
        unwarned = replace(state, turn=replace(turn, rolled_back=False))
        if refusal := turn_rules.refusal(unwarned, PlayerHistory(), call.name):
            return f"the rules refuse this call: {refusal[1].rstrip('.')}"
        if turn.rolled_back:
            return None
        if action_delay.due(state, self.baseline):
            return "the call did not wait for the action delay"
        if call.not_before > turn_rules.next_call(state, self.baseline).not_before:
            return "the call lasts longer than the rules let it"
        return None

    def _of_tool(self, name: str) -> str | None:
        logged, here = self.state.tool(name), self._offered.get(name)
        if logged and here and logged.effect == here.effect:
            return None
        return f"the run's view and rules offer no such tool as {name!r}"

    def _of_settle(self, call: events.ToolCalled, settle: events.Settle) -> str | None:
        state, turn = self.state, self.state.turn
        if is_last_pause(call.call_id):
            due = None
        elif turn.rolled_back:
            return None
        elif turn.answered < len(turn.calls):
            due = action_delay.due(state, self.baseline)
        else:
            due = turn_rules.settle(state) or turn_rules.settle_after_restore(state, self.baseline.now)
        due = due or events.Settle()
        if (settle.to, settle.seconds) != (due.to, due.seconds):
            return "the time that passes here is not what the rules give"
        return None

    def _of_the_turns_end(self) -> str | None:
        state, turn = self.state, self.state.turn
        if state.call or turn.stage != "acting" or turn.answered < len(turn.calls):
            return "the turn ends before the player's calls have their results"
        due = turn_rules.settle(state)
        if due and due.to is not None and not turn.rolled_back:
            return f"the turn ends before the clock reads {due.to:g}, as the rules ask"
        return None

    def _ending(self) -> Ending | None:
        end = turn_rules.ending(self.state)
        return end.ending if end else None

    def _may_end(self, ending: Ending) -> bool:
        state = self.state
        is_asked_for = state.stop is not None and state.stop.ending == ending
        if ending == "abandoned":
            return is_asked_for and state.run.rules.assists.abandon_below > 0
        if ending == "no_tool_calls" and state.is_outside:  # Its program kept ending without a call.
            return is_asked_for
        if ending == "bad_replies":
            return turn_rules.bad_replies_ending(state) is not None
        return state.turn.stage == "ended" and ending in (self._due, self._ending())
