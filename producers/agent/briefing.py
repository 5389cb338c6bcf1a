"""The message with which each turn begins. It is stored in `turn.started`, so old runs keep their own."""

import statistics
from collections.abc import Iterator

from longplay.projections import formatting
from longplay.projections.agent_state import AgentState
from longplay.schemas.text import one_line

_TOO_LARGE_TO_DIVIDE = 1e300


def briefing(state: AgentState, only: tuple[str, ...] | None) -> str:
    """The last message of each turn's request. `only` names the tools on offer, if not all are."""
    max_turns, number = state.run.rules.budget.max_turns, state.turn.number + 1
    head = f"Turn {number} of {max_turns}." if max_turns else f"Turn {number}."
    if state.seconds_left is not None:
        head += f" Time left: {round(state.seconds_left, 1):g} game seconds."
    return "\n".join([head, *_memory_status(state), *_trends(state), *_timing(state), *_nudges(state, only)])


def _memory_status(state: AgentState) -> Iterator[str]:
    memory = state.memory
    if memory.long_goal:
        yield f"Long-term goal: {memory.long_goal}"
    if memory.short_goal:
        yield f"Short-term goal: {memory.short_goal}"
    if memory.plan:
        left = [step.text for step in memory.plan if not step.done]
        done = f"Plan: {len(memory.plan) - len(left)} of {len(memory.plan)} steps done."
        yield f"{done} Next: {left[0]}" if left else done
    if memory.revision:
        size = f"{len(memory.notebook)} of {state.run.rules.memory.notebook_chars} characters"
        yield f"Notebook: {size}, revision {memory.revision}, last edited in turn {memory.edited_turn}."


def _trends(state: AgentState) -> Iterator[str]:
    """What time alone has done to each resource. Only a steady fall is carried into the future."""
    stats = state.standing.stats if state.standing else {}
    for name in state.run.game.resources:
        trend = state.drift.trend(name)
        if name not in stats or trend is None:
            continue
        change = f"{'rose' if trend.gain > 0 else 'fell'} by {formatting.number(abs(trend.gain))}"
        period = f"the last {formatting.number(trend.seconds)} game seconds"
        line = f"Looking back over {period}, {name} {change} apart from your actions."
        if trend.steady and trend.gain < 0 and 0 < stats[name] < _TOO_LARGE_TO_DIVIDE:
            lasts = stats[name] / -trend.gain * trend.seconds
            line += f" At that rate it runs out in {formatting.number(round(lasts, 0))} game seconds."
        yield line


def _timing(state: AgentState) -> Iterator[str]:
    """In real time: the last actions, and how far the game will have moved on."""
    if not state.run.rules.pace.real_time:
        return
    if state.recent:
        actions = (
            f"{name} {one_line(formatting.arguments(arguments), 120)} ({state.clock - at:.2f} game s ago)"
            for at, name, arguments in state.recent
        )
        yield f"Your recent actions: {'; '.join(actions)}."
    if not state.ages:
        yield "How old this observation will be when your answer lands is not known yet."
        return
    seconds, rate = statistics.median(state.ages) / 1000, state.run.game.frame_rate
    frames = f" ({seconds * rate:.0f} frames at normal speed)" if rate else ""
    yield f"This observation will be about {seconds:.2f} real seconds old when your answer lands{frames}."


def _nudges(state: AgentState, only: tuple[str, ...] | None) -> Iterator[str]:
    rules, streaks = state.run.rules.turn, state.streaks
    if streaks.silent:
        limit = f" {rules.max_silent_replies} in a row end the run." if rules.max_silent_replies else ""
        yield f"Your last reply called no tool. Call one now.{limit}"
    waits_for_player = state.run.game.clock and not state.run.rules.pace.real_time
    if only:
        yield f"You have not played for some turns, so this turn offers only: {', '.join(only)}."
    elif waits_for_player and streaks.reading >= max(1, rules.free_reading_replies):
        yield f"Each further reply that only reads costs {round(rules.min_turn_seconds, 3):g} game seconds."
    if repeating := state.trips.by_rule.get("repeating"):
        yield f"{repeating.reason} Try something else."
