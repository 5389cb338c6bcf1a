"""What the harness says to the model. Each text is stored in an event, so these may change freely."""

import itertools
import statistics
from collections.abc import Iterator

from longplay.projections import formatting
from longplay.projections.agent_state import AgentState
from longplay.schemas.events import Memory, Prompt, RunStarted
from longplay.schemas.game import GameSpec, Scenario
from longplay.schemas.rules import Rules
from longplay.schemas.text import clip, one_line

_RESEARCH_BYTES = 8000

DEFAULT_PROMPT = Prompt(
    "default",
    None,
    "You are playing a real game, on your own, to reach the highest score that you can. "
    "You act only by calling tools. Before the calls in each reply, say in a sentence or two what you "
    "are doing and why. When a tool fails, read its remedy and try something else. "
    "Nobody will answer questions.",
)

PREPARE = (
    "Before the game starts: think your strategy through. Call no tool yet, and end your reply with BEGIN."
)

INTERVIEW = (
    "The run is scored, and nothing that you say now can change that. Call no tool. Answer four questions. "
    "1. What would a skilled person have done better? 2. What would you change if you played again? "
    "3. What in the task, the tools or the observations got in your way, or seemed unfair? "
    "4. Is there anything else that those who run this benchmark should know?"
)

AFTER_BAD_REPLY = {
    "cut_off": "Your last reply was cut off at the output limit, and none of it was carried out. Be briefer.",
    "empty": "Your last reply was empty. Call a tool.",
    "refused": "Your last reply was a refusal. This is a game; please play on by calling a tool.",
    "malformed": "Your last reply could not be read, and none of it was carried out. Call a tool.",
}


def opening(game: GameSpec, scenario: Scenario, rules: Rules) -> str:
    lines = [f"Your task in {game.title}: {scenario.goal}", f"Score: {scenario.score.description}"]
    if rules.budget.game_seconds:
        lines.append(f"You have {rules.budget.game_seconds:g} game seconds.")
    if rules.budget.max_turns:
        lines.append(f"You have {rules.budget.max_turns} turns. A turn is one reply.")
    if rules.pace.real_time:
        lines.append("The game runs on while you think, so answer quickly and briefly.")
    elif game.clock:
        lines.append(
            "The game is paused while you think. Tools that only read are free. A reply that acts lets at "
            f"least {rules.turn.min_turn_seconds:g} game seconds pass; use wait to let more pass."
        )
    lines.append(f"A reply may hold {rules.turn.max_actions} actions, which are carried out in order.")
    if rules.turn.skip_after_failure:
        later = "the later actions and waits" if game.clock else "the later ones"
        lines.append(f"If one fails or is only partly done, {later} are skipped.")
    if game.pictures and game.clock:
        lines.append("Of the screenshots from a reply's actions and waits, you are sent only the last.")
    if rules.assists.plan_mode:
        lines.append("follow_plan hands many actions to an executor, which reacts faster than you can.")
    if rules.assists.reflexes and game.reflexes:
        lines.append(f"These are done for you: {', '.join(game.reflexes)}.")
    if rules.memory.notebook_chars:
        lines.append("Old turns will leave your context, so keep what you must remember in the notebook.")
    return "\n".join(lines)


def briefing(progress: AgentState, only: tuple[str, ...] | None) -> str:
    """The last message of each turn's request."""
    rules, number = progress.run.rules, progress.turn.number + 1
    head = f"Turn {number} of {rules.budget.max_turns}." if rules.budget.max_turns else f"Turn {number}."
    if (left := progress.seconds_left) is not None:
        head += f" Time left: {round(left, 1):g} game seconds."
    parts = (_memory_status(progress), _trends(progress), _timing(progress), _notes(progress, only))
    return "\n".join([head, *itertools.chain(*parts)])


def _timing(progress: AgentState) -> Iterator[str]:
    if not progress.run.rules.pace.real_time:
        return
    if progress.recent:
        actions = (
            f"{name} {one_line(formatting.arguments(arguments), 120)} ({progress.clock - at:.2f} game s ago)"
            for at, name, arguments in progress.recent
        )
        yield f"Your recent actions: {'; '.join(actions)}."
    if not progress.ages:
        yield "How old this observation will be when your answer lands is not known yet."
        return
    seconds, rate = statistics.median(progress.ages) / 1000, progress.run.game.frame_rate
    frames = f" ({seconds * rate:.0f} frames at normal speed)" if rate else ""
    yield f"This observation will be about {seconds:.2f} real seconds old when your answer lands{frames}."


def _memory_status(progress: AgentState) -> Iterator[str]:
    memory = progress.memory
    if memory.long_goal:
        yield f"Long-term goal: {memory.long_goal}"
    if memory.short_goal:
        yield f"Short-term goal: {memory.short_goal}"
    if memory.plan:
        left = [step.text for step in memory.plan if not step.done]
        done = f"Plan: {len(memory.plan) - len(left)} of {len(memory.plan)} steps done."
        yield f"{done} Next: {left[0]}" if left else done
    if memory.revision:
        size = f"{len(memory.notebook)} of {progress.run.rules.memory.notebook_chars} characters"
        yield f"Notebook: {size}, revision {memory.revision}, last edited in turn {memory.edited_turn}."


def _trends(progress: AgentState) -> Iterator[str]:
    """What time alone has done to each resource. Only a steady fall is carried into the future."""
    stats = progress.standing.stats if progress.standing else {}
    for name in progress.run.game.resources:
        if name not in stats or (trend := progress.drift.trend(name)) is None:
            continue
        change = f"{'rose' if trend.gain > 0 else 'fell'} by {formatting.number(abs(trend.gain))}"
        line = f"Apart from your actions, {name} {change} in {formatting.number(trend.seconds)} game seconds."
        if trend.steady and trend.gain < 0 < stats[name] < 1e300:
            lasts = stats[name] / -trend.gain * trend.seconds
            line += f" At that rate it runs out in {formatting.number(round(lasts, 0))} game seconds."
        yield line


def _notes(progress: AgentState, only: tuple[str, ...] | None) -> Iterator[str]:
    rules, streaks = progress.run.rules, progress.streaks
    if streaks.silent:
        limit = (
            f" {rules.turn.max_silent_replies} in a row end the run." if rules.turn.max_silent_replies else ""
        )
        yield f"Your last reply called no tool. Call one now.{limit}"
    if only:
        yield f"You have not played for some turns, so this turn offers only: {', '.join(only)}."
    elif (
        progress.run.game.clock
        and not rules.pace.real_time
        and streaks.reading >= max(1, rules.turn.free_reading_replies)
    ):
        yield f"Each further reply that only reads costs {rules.turn.min_turn_seconds:g} game seconds."
    if repeating := progress.trips.by_rule.get("repeating"):
        yield f"{repeating.reason} Try something else."


def handoff_request(rules: Rules) -> str:
    return (
        "Your context is about to be cleared. Call no tool. Write a handoff to yourself, in at most "
        f"{rules.context.handoff_max_bytes // 8} words: the state of the game, what you built and where, "
        "what worked, what failed, and what to do next. Your goals, plan and notebook stay."
    )


def after_compaction(memory: Memory, handoff: str) -> str:
    notebook = [f"Your notebook:\n{memory.notebook}"] if memory.notebook else []
    return "\n\n".join([after_eviction(memory), *notebook, f"Your handoff:\n{handoff}"])


def after_eviction(memory: Memory) -> str:
    plan = [f"- [{'x' if step.done else ' '}] {step.text}" for step in memory.plan]
    return "\n".join(["Earlier turns have left your context.", *(["Your plan:"] if plan else []), *plan])


def research_request(start: RunStarted, report: str) -> str:
    return (
        f"You played {start.game.title}. Your task was: {start.scenario.goal}\n\n{report}\n\n"
        "Search the web for how this is won. Answer in at most 400 words, with only what applies here."
    )


def reflection_request(rules: Rules, report: str, research: str | None) -> str:
    found = [f"What you found on the web:\n{clip(research, _RESEARCH_BYTES)}"] if research else []
    ask = (
        "You will play again, and remember nothing but your playbook. Call no tool. Reply with the whole "
        f"new playbook and nothing else, in at most {rules.assists.playbook_chars // 8} words. "
        "Keep what still holds. If you lost, name the cause and what you will do otherwise."
    )
    return "\n\n".join([report, *found, ask])
