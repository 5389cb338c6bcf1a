"""What Longplay says to a model, apart from each turn's briefing. Each text is stored in an event."""

from longplay.schemas.events import Memory, Prompt, RunStarted
from longplay.schemas.game import GameSpec, Scenario
from longplay.schemas.rules import ContextRules, Rules
from longplay.schemas.text import clip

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
    """The task and its rules, as the first message of a run states them."""
    lines = [f"Your task in {game.title}: {scenario.goal}", f"Score: {scenario.score.description}"]
    if rules.assists.view == "screen":
        lines.append("You get only the screen and plain input, as a person would.")
    if rules.budget.game_seconds:
        lines.append(f"You have {rules.budget.game_seconds:g} game seconds.")
    if rules.budget.max_turns:
        lines.append(f"You have {rules.budget.max_turns} turns. A turn is one reply.")
    if rules.pace.real_time:
        lines.append("The game runs on while you think, so answer quickly and briefly.")
    elif game.clock:
        lines.append(
            "The game is paused while you think. Tools that only read are free. A reply that acts lets at "
            f"least {round(rules.turn.min_turn_seconds, 3):g} game seconds pass; use wait to let more pass."
        )
    if delay := rules.pace.action_delay_seconds:
        lines.append(
            f"A reply that acts reaches the game {delay:g} game seconds late. Until then the game runs on as "
            "you left it. The delay passes once for each reply, so aim for where things will be."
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


def handoff_request(rules: ContextRules) -> str:
    return (
        "Your context is about to be cleared. Call no tool. Write a handoff to yourself, in at most "
        f"{rules.handoff_max_bytes // 8} words: the state of the game, what you built and where, "
        "what worked, what failed, and what to do next. Your goals, plan and notebook stay."
    )


def after_compaction(memory: Memory, handoff: str) -> str:
    notebook = [f"Your notebook:\n{memory.notebook}"] if memory.notebook else []
    return "\n\n".join([after_eviction(memory), *notebook, f"Your handoff:\n{handoff}"])


def after_eviction(memory: Memory) -> str:
    plan = [f"- [{'x' if step.done else ' '}] {step.text}" for step in memory.plan]
    heading = ["Your plan:"] if plan else []
    return "\n".join(["Earlier turns have left your context.", *heading, *plan])


def research_request(start: RunStarted, report: str) -> str:
    return (
        f"You played {start.game.title}. Your task was: {start.scenario.goal}\n\n{report}\n\n"
        "Search the web for how this is won. Answer in at most 400 words, with only what applies here."
    )


def reflection_request(playbook_chars: int, report: str, research: str | None) -> str:
    found = [f"What you found on the web:\n{clip(research, _RESEARCH_BYTES)}"] if research else []
    ask = (
        "You will play again, and remember nothing but your playbook. Call no tool. Reply with the whole "
        f"new playbook and nothing else, in at most {playbook_chars // 8} words. "
        "Keep what still holds. If you lost, name the cause and what you will do otherwise."
    )
    return "\n\n".join([report, *found, ask])
