"""The rules of a turn, as pure functions of the run's progress."""

from msgspec.structs import replace

from longplay.projections.agent_state import AgentState
from longplay.projections.turn import Turn
from longplay.schemas.errors import unknown
from longplay.schemas.events import PlayerState, RunFinished, Settle
from longplay.schemas.game import ToolStatus

PAUSE_TRIES = 3

Refusal = tuple[ToolStatus, str, str]  # With the text and the remedy.


def refusal(progress: AgentState, name: str) -> Refusal | None:
    """Why the reply's next call is not carried out, if it is not."""
    rules, turn, tool = progress.run.rules, progress.turn, progress.tool(name)
    offered = turn.only or [tool.name for tool in progress.run.tools]
    if tool is None or name not in offered:
        return "invalid", str(unknown("tool", name[:100], offered)), "Call one of those tools."
    if turn.calls_made >= rules.turn.max_calls:
        return "refused", f"A reply may make {rules.turn.max_calls} calls.", "Call it in your next reply."
    if tool.effect not in ("acts", "waits"):
        return None
    if turn.rolled_back:
        return "refused", "The game was restarted since you last saw it.", "Read the new observation first."
    if progress.over:
        return "refused", "The game is over, or its time is used up.", "Nothing more can be played."
    if turn.halt and rules.turn.skip_after_failure and turn.by_model:
        return "refused", f"Skipped. {turn.halt}", "Read that result, and call this again if it still fits."
    if turn.actions >= rules.turn.max_actions:
        return "refused", f"A reply may hold {rules.turn.max_actions} actions.", "Call it in your next reply."
    return None


def closing(progress: AgentState) -> Settle | None:
    """What the host must still do before the next request: let time pass, pause, show the game."""
    turn, rules = progress.turn, progress.run.rules
    if progress.must_look:
        return Settle(observe=True, picture=True)
    if turn.stage != "acting" or turn.settled:
        return None
    blind = turn.actions > 0 and not turn.looked
    to = _closing_time(progress, blind) if progress.run.game.clock and not progress.over else 0
    picture, run_on = turn.pixels or rules.pace.picture_every_turn, rules.pace.real_time and not progress.over
    if to > progress.clock:
        return Settle(to, observe=True, picture=picture or not turn.calls, run_on=run_on)
    if blind or (run_on and not turn.looked):
        return Settle(observe=True, picture=picture, run_on=run_on)
    return None if run_on or (progress.standing and progress.standing.paused) else Settle()


def closing_after_restore(progress: AgentState, player: PlayerState) -> Settle | None:
    """The closing that a baseline's turn still lacks, if it was restored to just after its last call."""
    if not (progress.restored and player.so_far and player.decision) or player.calls:
        return None
    turn = Turn(calls=player.decision.calls)
    turn.take_up(player.so_far)
    return closing(replace(progress, turn=turn))


def earliest_end(progress: AgentState) -> float:
    """Of a turn that costs time, on the game's clock."""
    return progress.turn.began + max(progress.run.rules.turn.min_turn_seconds, _least_frames(progress))


def _least_frames(progress: AgentState) -> float:
    rate = progress.run.game.frame_rate
    return progress.run.rules.pace.min_frames / rate if rate else 0


def _closing_time(progress: AgentState, blind: bool) -> float:
    rules, turn, streaks = progress.run.rules, progress.turn, progress.streaks
    to = earliest_end(progress)
    if blind:
        return max(to, turn.acted_until + max(rules.turn.blind_turn_seconds, _least_frames(progress)))
    if turn.calls:
        return (
            to
            if turn.actions or rules.pace.real_time or streaks.reading >= rules.turn.free_reading_replies
            else 0
        )
    left = progress.seconds_left
    if (
        left is not None
        and left <= rules.turn.last_minute_seconds
        and _reached(streaks.silent, rules.turn.max_silent_replies)
    ):
        return progress.clock + left
    return to


def ending(progress: AgentState) -> RunFinished | None:
    """The ending that the rules give after a turn, if any."""
    rules, streaks = progress.run.rules, progress.streaks
    if progress.standing and progress.standing.game_over:
        return RunFinished("game_over")
    if progress.seconds_left == 0:
        return RunFinished("budget_used")
    if _reached(streaks.silent, rules.turn.max_silent_replies):
        return RunFinished("no_tool_calls", f"{streaks.silent} replies in a row called no tool.")
    if _reached(streaks.invalid, rules.turn.max_invalid_inputs):
        return RunFinished("invalid_inputs", f"{streaks.invalid} inputs in a row were invalid or refused.")
    if _reached(streaks.stagnant, rules.turn.stagnation_turns):
        stat = progress.run.game.progress
        return RunFinished("stagnation", f"{stat} has not changed for {streaks.stagnant} turns.")
    if _reached(progress.turn.number - progress.undone_turns, rules.budget.max_turns):
        return RunFinished("turn_cap")
    return None


def set_up_error(progress: AgentState) -> RunFinished | None:
    """The ending for bad replies that cannot be put down to the model."""
    if not progress.has_unreadable_client:
        return None
    detail = f"The model client has never replied in the form that Longplay reads. {progress.last_flaw}"
    return RunFinished("provider_refused", detail)


def narrowed(progress: AgentState) -> tuple[str, ...] | None:
    """The tools that play, for a model that keeps not playing. Some servers ignore `tool_choice`."""
    rules, streaks = progress.run.rules, progress.streaks
    if _reached(streaks.silent, rules.turn.narrow_after_nudges) or _reached(
        streaks.memory_turns, rules.turn.narrow_after_memory_turns
    ):
        return tuple(tool.name for tool in progress.run.tools if tool.effect in ("acts", "waits"))
    return None


def _reached(count: int, limit: int | None) -> bool:
    return bool(limit and count >= limit)
