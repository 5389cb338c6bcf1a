"""The state of a scripted player, which is kept in step with its game across restores.

A model reads that its game was restored, and adapts. A script cannot, so its state is saved with each
checkpoint and goes back with the game. It then makes the calls that were left of its move at that point.
"""

import json
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from longplay.projections.agent_state import AgentState
from longplay.projections.context import BRANCHED, WAIT_STOPPED, result_text
from longplay.projections.turn import is_last_pause
from longplay.schemas import events
from longplay.schemas.events import PlayerState, Shown
from longplay.schemas.model import Call, Reply, is_scripted
from longplay.schemas.request import AssistantMessage, Message, ResultMessage

MODEL_FACING = False
_NO_MEMORY = "{}"
_INSTANT = 1e-6  # Game seconds. Less is an error of rounding.


def _memory_in(reply: Reply | AssistantMessage) -> str:
    """The player's memory in a reply, as JSON. Only a baseline's reply has one."""
    if reply.native is None or not is_scripted(reply.native.model):
        return _NO_MEMORY
    return json.dumps(json.loads(reply.native.json)[1])


def _baselines_of(start: events.RunStarted) -> list[str]:
    return [model.name for model in start.models if is_scripted(model.name)]


class PlayerHistory(Struct):
    """The state of a run's baseline, now and at the last checkpoint. It stays empty in a run with none."""

    now: PlayerState = PlayerState()
    saved: PlayerState | None = None
    disturbed: bool = False  # Play has left `now`, and `baseline.restored` is yet to bring it back.
    restores: int = 0
    replied_last: bool = False  # The last reply was a baseline's.
    call: events.ToolCalled | None = None
    called_at: float = 0  # On the game's clock.

    def apply(self, data: object, agent: AgentState) -> None:
        """Takes an event's data, after `agent` has taken the event."""
        if not (agent.start and _baselines_of(agent.start)):
            return
        match data:
            case events.RunForked() as fork:
                self._inherit(fork, agent)
            case events.GameSaved():
                self.saved = self.now
            case events.GameOpened(rolled_back=rolled_back):
                self._reopen(rolled_back, agent.run)
            case events.BaselineRestored() if not agent.must_look:  # Else the game was lost again.
                self.disturbed, self.restores = False, self.restores + 1
            case events.ModelReplied(purpose="play", kept=True) as replied:
                self._take_reply(replied, agent)
            case events.ToolCalled() as call if not call.is_hosts:
                self.call, self.called_at = call, agent.clock
            case events.ToolFinished() as result if self.call and self.call.call_id == result.call_id:
                if self.call.by == "harness":
                    self._take_settle(result, agent)
                elif not self.disturbed:
                    self._take_result(self.call, result, agent)
            case events.TurnEnded() if not (self.disturbed or self.now.calls):
                self.now = replace(self.now, so_far=None)

    def for_fork(self, start: events.RunStarted) -> PlayerState | None:
        """What a fork that begins with `start` takes over: nothing, unless the same baseline plays it."""
        return self.now if self.now.player in _baselines_of(start) else None

    def _inherit(self, fork: events.RunForked, agent: AgentState) -> None:
        state = fork.baseline or _state_in(fork.history, _baselines_of(agent.run), agent.turn.number)
        self.now, self.disturbed = state, bool(state.player)
        if self.saved is not None or fork.catch_up:  # A rollback leads back to here.
            self.saved = state

    def _reopen(self, rolled_back: bool, start: events.RunStarted) -> None:
        game = start.game
        is_another_game = self.saved is None and not game.seeded and game.restores != "inputs"
        if is_another_game:
            self.now = PlayerState()
        elif rolled_back and game.restores != "inputs":  # With inputs, only an interrupted call is lost.
            self.now = self.saved or PlayerState()
        if rolled_back:
            self.disturbed = True
            if not self.now.player:  # What is left of a model's reply is not made up for.
                self.now = PlayerState(turn=self.now.turn)

    def _take_reply(self, replied: events.ModelReplied, agent: AgentState) -> None:
        now, calls = self.now, replied.reply.calls
        self.replied_last = is_scripted(replied.model)
        if agent.turn.rolled_back:  # It answers a game that no longer exists.
            return
        turn = agent.turn.number - agent.undone_turns
        if not self.replied_last:
            self.now = PlayerState(turn=turn, calls=calls)
        elif now.player == replied.model and now.calls and not self.disturbed:
            self.now = replace(now, calls=calls)
        else:
            given = now.memory if now.player == replied.model else _NO_MEMORY
            # The first release let a baseline reply while disturbed, from other results than these.
            decision = None if self.disturbed else events.Decision(now.seen, given, calls)
            memory = _memory_in(replied.reply)
            self.now = PlayerState(replied.model, turn, memory, (), calls, _so_far(agent), decision)
        self.disturbed = False

    def _take_settle(self, result: events.ToolFinished, agent: AgentState) -> None:
        """Takes an observation. The one after a restore is kept from a player that had seen that game."""
        now = self.now
        if result.status != "ok" or is_last_pause(result.call_id):
            return
        if now.calls or (self.disturbed and (now.player or now.seen)):
            return
        text = result_text(result, agent.run.rules)
        looks = (Shown("observe", True, text),) if text else ()
        self.now = replace(now, seen=now.seen + looks, so_far=None)

    def _take_result(self, call: events.ToolCalled, result: events.ToolFinished, agent: AgentState) -> None:
        now = self.now
        if now.player and _is_lost(call, result, agent):
            self.disturbed = True
            return
        if now.player and call.name == "wait" and result.remedy == WAIT_STOPPED:
            if rest := self._rest_of_wait(call, agent.clock):
                self.now, self.disturbed = replace(now, calls=(rest, *now.calls[1:])), True
                return
            result = replace(result, status="ok")
        shown = Shown(call.name, result.status == "ok", result_text(result, agent.run.rules))
        so_far = _so_far(agent) if now.player else None
        self.now = replace(now, seen=(*now.seen, shown), calls=now.calls[1:], so_far=so_far)

    def _rest_of_wait(self, wait: events.ToolCalled, clock: float) -> Call | None:
        arguments = json.loads(wait.arguments)
        end = max(self.called_at + float(arguments["seconds"]), wait.not_before)
        if (left := end - clock) < _INSTANT:
            return None
        return Call(wait.call_id, wait.name, json.dumps(arguments | {"seconds": left}))


def _is_lost(call: events.ToolCalled, result: events.ToolFinished, agent: AgentState) -> bool:
    """Whether the result tells of a crash or a stop, and nothing of the game. Such a call is made anew."""
    if call.to != "host":
        return False
    if result.status == "failed" and result.standing is None:
        tool = agent.tool(call.name)
        return tool is not None and tool.effect == "reads"
    return result.status == "interrupted" or (result.status == "refused" and agent.stop is not None)


def _so_far(agent: AgentState) -> events.TurnSoFar:
    turn = agent.turn
    return events.TurnSoFar(turn.began, turn.calls_made, turn.actions, turn.acted_until, turn.looked)


def _state_in(history: Sequence[Message], players: Sequence[str], turn: int) -> PlayerState:
    """The state as far as a fork's context shows it, for a fork whose event does not hold one."""
    last: AssistantMessage | None = None
    seen: list[Shown] = []  # Since that reply.
    for message in history:
        if isinstance(message, AssistantMessage):
            last, seen = message, []
        elif isinstance(message, ResultMessage):
            seen.append(Shown(message.name, not message.is_error, message.text))
        elif message.observation:
            seen.append(Shown("observe", True, message.text))
    if not (last and last.native and last.native.model in players):
        return PlayerState(turn=turn, seen=tuple(seen))
    made = tuple(shown for shown in seen if shown.text != BRANCHED)
    not_made = len(seen) - len(made)
    left = last.calls[len(last.calls) - not_made :]
    return PlayerState(last.native.model, turn, _memory_in(last), made, left)


class BaselineCheck(Struct):
    """Whether a baseline that keeps a memory ever played on without being put back in step with its game."""

    remembers: bool = False
    disturbed: bool = False
    failed: bool = False

    def apply(self, data: object, start: events.RunStarted, model_calls: set[str]) -> None:
        """Takes an event's data. `model_calls` holds the player's calls that were open before it."""
        if not _baselines_of(start):
            return
        match data:
            case events.ModelReplied(purpose="play", kept=True, reply=reply):
                self.remembers = _memory_in(reply) != _NO_MEMORY
            case events.RunForked(history=history):
                self.disturbed = bool(_state_in(history, _baselines_of(start), 0).calls)
            case events.GameOpened(rolled_back=True):
                self.disturbed = True
            case events.BaselineRestored():
                self.disturbed = False
            case events.ToolFinished(call_id=call_id, status="interrupted") if call_id in model_calls:
                self.disturbed = self.disturbed or self.remembers
            case events.ToolStarted(call_id=call_id) if call_id in model_calls:
                if self.disturbed and self.remembers:
                    self.failed = True
                self.disturbed = False
