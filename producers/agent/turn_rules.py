"""The rules of a turn, as pure functions of the run's state."""

from msgspec.structs import replace

from longplay.projections.agent_state import AgentState
from longplay.projections.baseline import PlayerHistory
from longplay.projections.turn import Turn, plays
from longplay.schemas.errors import unknown
from longplay.schemas.events import PlayerState, RunFinished, Settle, ToolCalled
from longplay.schemas.game import ToolStatus

Refusal = tuple[ToolStatus, str, str]  # With the text and the remedy.
_TURNS_WITHOUT_THE_METER = 10


def next_call(state: AgentState, baseline: PlayerHistory) -> ToolCalled:
    """The reply's next call. It goes to the host, unless it is refused or is for a memory tool."""
    turn, pace = state.turn, state.run.rules.pace
    call = turn.calls[turn.answered]
    tool = state.tool(call.name)
    for_host = tool and tool.effect != "remembers" and not refusal(state, baseline, call.name)
    return ToolCalled(
        call_id=f"{turn.number}.{turn.answered + 1}",
        turn=turn.number,
        name=call.name,
        arguments=call.arguments,
        by="model",
        to="host" if for_host else "agent",
        not_before=_earliest_end(state),
        decided_at=turn.began if pace.action_delay_seconds and not pace.real_time else None,
    )


def refusal(state: AgentState, baseline: PlayerHistory, name: str) -> Refusal | None:
    """Why the reply's next call is not carried out, if it is not."""
    rules, turn, tool = state.run.rules.turn, state.turn, state.tool(name)
    offered = turn.only or [tool.name for tool in state.run.tools]
    if baseline.disturbed and baseline.replied_last:
        return "refused", "The move was cut short.", "It is taken up again where the game now stands."
    if tool is None or name not in offered:
        return "invalid", str(unknown("tool", name[:100], offered)), "Call one of those tools."
    if turn.calls_made >= rules.max_calls:
        return "refused", f"A reply may make {rules.max_calls} calls.", "Call it in your next reply."
    if not plays(tool):
        return None
    if turn.rolled_back:
        return "refused", "The game was restarted since you last saw it.", "Read the new observation first."
    if state.over:
        return "refused", "The game is over, or its time is used up.", "Nothing more can be played."
    if turn.halt and rules.skip_after_failure and turn.by_model:
        return "refused", f"Skipped. {turn.halt}", "Read that result, and call this again if it still fits."
    if turn.actions >= rules.max_actions:
        return "refused", f"A reply may hold {rules.max_actions} actions.", "Call it in your next reply."
    return None


def narrowed_tools(state: AgentState) -> tuple[str, ...] | None:
    """The tools that play, for a model that keeps not playing. Some servers ignore `tool_choice`."""
    script = state.run.script
    if state.run.model.provider == "baseline" or (script and not script.by_model):  # To idle may be to look.
        return None
    rules, streaks = state.run.rules.turn, state.streaks
    is_silent = _reached(streaks.silent, rules.narrow_after_nudges)
    if is_silent or _reached(streaks.memory_turns, rules.narrow_after_memory_turns):
        return tuple(tool.name for tool in state.run.tools if plays(tool))
    return None


def settle(state: AgentState) -> Settle | None:
    """What the host must still do before the next request: let time pass, pause, show the game."""
    turn, pace = state.turn, state.run.rules.pace
    if state.must_look:
        return Settle(observe=True, picture=True)
    if turn.stage != "acting" or turn.settled:
        return None
    blind = turn.actions > 0 and not turn.looked
    until = _end_of_turn(state, blind) if state.run.game.clock and not state.over else 0
    picture = turn.pixels or pace.picture_every_turn
    run_on = pace.real_time and not state.over
    if until > state.clock:
        return Settle(until, observe=True, picture=picture or not turn.calls, run_on=run_on)
    if blind or (run_on and not turn.looked):
        return Settle(observe=True, picture=picture, run_on=run_on)
    is_paused = state.standing and state.standing.paused
    return None if run_on or is_paused else Settle()


def settle_after_restore(state: AgentState, player: PlayerState) -> Settle | None:
    """The settling that a baseline's turn still lacks, if it was restored to just after its last call."""
    if not (state.restored and player.so_far and player.decision) or player.calls:
        return None
    turn = Turn(calls=player.decision.calls)
    turn.take_up(player.so_far)
    return settle(replace(state, turn=turn))


def _earliest_end(state: AgentState) -> float:
    """The game's clock at which a turn that costs time may end."""
    return state.turn.began + max(state.run.rules.turn.min_turn_seconds, _least_frames_seconds(state))


def _least_frames_seconds(state: AgentState) -> float:
    rate = state.run.game.frame_rate
    return state.run.rules.pace.min_frames / rate if rate else 0


def _end_of_turn(state: AgentState, blind: bool) -> float:
    """The game's clock up to which this turn lasts, or 0 if it is free. A `blind` one acted unseen."""
    rules, turn, streaks = state.run.rules.turn, state.turn, state.streaks
    earliest = _earliest_end(state)
    if blind:
        return max(earliest, turn.acted_until + max(rules.blind_turn_seconds, _least_frames_seconds(state)))
    if turn.calls:
        reads_for_free = not state.run.rules.pace.real_time and streaks.reading < rules.free_reading_replies
        return 0 if reads_for_free and not turn.actions else earliest
    left = state.seconds_left
    is_last_minute = left is not None and left <= rules.last_minute_seconds
    if is_last_minute and _reached(streaks.silent, rules.max_silent_replies):
        return state.clock + (left or 0)
    return earliest


def ending(state: AgentState) -> RunFinished | None:
    """The ending that the rules give after a turn, if any."""
    rules, streaks = state.run.rules.turn, state.streaks
    if state.standing and state.standing.fault:
        return RunFinished("host_failed", state.standing.fault)
    if state.standing and state.standing.game_over:
        return RunFinished("game_over")
    if state.seconds_left == 0:
        return RunFinished("budget_used")
    if _reached(streaks.silent, rules.max_silent_replies):
        return RunFinished("no_tool_calls", f"{streaks.silent} replies in a row called no tool.")
    if _reached(streaks.invalid, rules.max_invalid_inputs):
        return RunFinished("invalid_inputs", f"{streaks.invalid} inputs in a row were invalid or refused.")
    if _reached(streaks.stagnant, rules.stagnation_turns):
        stat = state.run.game.progress
        return RunFinished("stagnation", f"{stat} has not changed for {streaks.stagnant} turns.")
    if _reached(state.turn.number - state.undone_turns, state.run.rules.budget.max_turns):
        return RunFinished("turn_cap")
    return None


def bad_replies_ending(state: AgentState) -> RunFinished | None:
    """The ending for a turn in which too many replies could not be played."""
    if len(state.turn.rejected) <= state.run.rules.turn.bad_reply_retries:
        return None
    detail = f"This turn's replies were {', '.join(state.turn.rejected)}. {state.last_flaw}"
    return set_up_ending(state) or RunFinished("bad_replies", detail)


def set_up_ending(state: AgentState) -> RunFinished | None:
    """The ending for bad replies that cannot be put down to the model."""
    if not state.has_unreadable_client:
        return None
    detail = f"The model client has never replied in the form that Longplay reads. {state.last_flaw}"
    return RunFinished("provider_refused", detail)


def cost_ending(state: AgentState, cap: float | None) -> RunFinished | None:
    """The ending for a cost cap that is reached, or that can no longer be kept.

    An outside agent's open requests do not count yet: they may be streams that are about to end.
    """
    spent = state.spending.settled if state.is_outside else state.spent
    if cap and spent >= cap:
        detail = f"Up to ${spent:.4f} is spent, and the cap is ${cap:g}."
    elif cap and state.spending.blind:
        detail = "A request brought no bill and no price is known, so the cap cannot be kept."
    elif cap and _bypasses_the_meter(state):
        detail = (
            f"No request has come through the meter in {_TURNS_WITHOUT_THE_METER} turns, so the cap cannot "
            "be kept. Give the agent's client the meter's address and key. If it has them, resume the run."
        )
    else:
        return None
    if state.has_unreadable_client:
        detail += f" {state.last_flaw}"
    return RunFinished("cost_cap", detail)


def _bypasses_the_meter(state: AgentState) -> bool:
    """Whether an agent seems to ask its model directly. One that Longplay starts has no key for that."""
    run, spending = state.run, state.spending
    if not run.model.connects or run.model.is_free or spending.has_requests or spending.resumed:
        return False
    return state.turn.number - (run.parent.turn if run.parent else 1) >= _TURNS_WITHOUT_THE_METER


def is_out_of_real_time(state: AgentState, now_ms: float) -> bool:
    """Whether the cap on real time is reached. An outage and a fork's catching up do not count."""
    spent_ms: float = state.real_time.capped_ms
    if not (state.real_time.in_outage or state.real_time.is_stopped):
        spent_ms += now_ms - state.real_time.last_at
    return _reached(spent_ms, state.run.rules.run.real_seconds * 1000)


def _reached(count: float, limit: float | None) -> bool:
    """Whether a count has reached its limit. A limit of 0 or None is switched off."""
    return bool(limit and count >= limit)
