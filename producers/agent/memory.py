"""The tools with which a model keeps goals, a plan and a notebook. They never touch the game.

Each gets a `draft`, a copy of the agent's state, and replaces its `memory` to make a change.
"""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from longplay.producers.game import Arguments, Result, Tool
from longplay.projections.agent_state import AgentState
from longplay.schemas.events import Step, ToolCalled, ToolFinished
from longplay.schemas.rules import Rules

_STEP_CHARS = 200


class SetGoal(Arguments, frozen=True):
    """Set your long-term or short-term goal. Both are repeated to you every turn."""

    slot: Literal["long", "short"]
    text: str


def _set_goal(draft: AgentState, goal: SetGoal) -> Result:
    rules = draft.run.rules.memory
    limit = rules.long_goal_chars if goal.slot == "long" else rules.short_goal_chars
    if len(goal.text) > limit:
        return Result("refused", f"That goal has {len(goal.text)} characters.", f"Use at most {limit}.")
    draft.memory = replace(draft.memory, **{f"{goal.slot}_goal": goal.text})
    return Result("ok", "Goal set.")


class SetPlan(Arguments, frozen=True):
    """Replace your plan. The first step that is not done is repeated to you every turn."""

    steps: list[str]
    done: Annotated[int, Meta(ge=0, description="How many of the first steps are done")] = 0


def _set_plan(draft: AgentState, plan: SetPlan) -> Result:
    most = draft.run.rules.memory.plan_steps
    if len(plan.steps) > most or any(len(step) > _STEP_CHARS for step in plan.steps):
        limits = f"Use at most {most} steps of {_STEP_CHARS} characters."
        return Result("refused", "That plan is too long.", limits)
    steps = tuple(Step(text, index < plan.done) for index, text in enumerate(plan.steps))
    draft.memory = replace(draft.memory, plan=steps)
    return Result("ok", "Plan set.")


class Notebook(Arguments, frozen=True):
    """Your notes, which outlast old turns. `write` replaces all; `edit` replaces `old` with `text`."""

    action: Literal["read", "append", "edit", "write"]
    text: str = ""
    old: str = ""


class RevisedNotebook(Notebook, frozen=True):
    """Your notes, which outlast old turns. `write` replaces all; `edit` replaces `old` with `text`.
    A change must quote the current `revision`, which starts at 0."""

    revision: int = 0


def _notebook(draft: AgentState, call: Notebook) -> Result:
    memory, notes = draft.memory, draft.memory.notebook
    if call.action == "read":
        return Result("ok", f"Revision {memory.revision}:\n{notes or '(empty)'}")
    if isinstance(call, RevisedNotebook) and call.revision != memory.revision:
        text = f"The notebook is at revision {memory.revision}."
        return Result("refused", text, "Read it, and quote that.")
    if call.action == "edit":
        if not call.old or notes.count(call.old) != 1:
            return Result("refused", "`old` is not in the notebook exactly once.", "Read it, and quote more.")
        notes = notes.replace(call.old, call.text)
    elif call.action == "append" and notes:
        notes = f"{notes}\n{call.text}"
    else:
        notes = call.text
    limit = draft.run.rules.memory.notebook_chars
    if len(notes) > limit:
        return Result("refused", f"That makes {len(notes)} characters.", f"Rewrite it in at most {limit}.")
    revision = memory.revision + 1
    draft.memory = replace(memory, notebook=notes, revision=revision, edited_turn=draft.turn.number)
    return Result("ok", f"Saved as revision {revision}.")


def memory_tools(rules: Rules) -> list[Tool]:
    """The memory tools on offer. A size of 0 switches a tool off."""
    sizes, tools = rules.memory, []
    if sizes.long_goal_chars or sizes.short_goal_chars:
        tools.append(Tool("set_goal", SetGoal, _set_goal, "remembers"))
    if sizes.plan_steps:
        tools.append(Tool("set_plan", SetPlan, _set_plan, "remembers"))
    if sizes.notebook_chars:
        arguments = RevisedNotebook if sizes.notebook_revisions else Notebook
        tools.append(Tool("notebook", arguments, _notebook, "remembers"))
    return tools


def remember(state: AgentState, call: ToolCalled) -> ToolFinished:
    """The result of a memory tool, with the new memory if it changed."""
    rules = state.run.rules
    tool = next(tool for tool in memory_tools(rules) if tool.name == call.name)
    draft = replace(state)
    arguments = tool.parse(call.arguments)
    result = arguments if isinstance(arguments, Result) else tool.run(draft, arguments)
    if draft.memory is state.memory:
        return ToolFinished(call.call_id, result.status, result.text, result.remedy)
    if 0 < rules.turn.max_memory_changes <= state.streaks.memory_changes:
        text = f"You have changed your memory {rules.turn.max_memory_changes} times without playing."
        return ToolFinished(call.call_id, "refused", text, "Make a move in the game first.")
    return ToolFinished(call.call_id, result.status, result.text, memory=draft.memory)
