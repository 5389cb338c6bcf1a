"""The tools with which a model keeps goals, a plan and a notebook. They never touch the game."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from longplay.producers.game import Arguments, Result, Tool
from longplay.projections.agent_state import AgentState
from longplay.schemas.events import Memory, Step, ToolCalled, ToolFinished
from longplay.schemas.rules import Rules

_STEP_CHARS = 200


@dataclass
class _Desk:
    memory: Memory
    rules: Rules
    turn: int


class SetGoal(Arguments, frozen=True):
    """Set your long-term or short-term goal. Both are repeated to you every turn."""

    slot: Literal["long", "short"]
    text: str


def _set_goal(desk: _Desk, goal: SetGoal) -> Result:
    limit = desk.rules.memory.long_goal_chars if goal.slot == "long" else desk.rules.memory.short_goal_chars
    if len(goal.text) > limit:
        return Result("refused", f"That goal has {len(goal.text)} characters.", f"Use at most {limit}.")
    desk.memory = replace(desk.memory, **{f"{goal.slot}_goal": goal.text})
    return Result("ok", "Goal set.")


class SetPlan(Arguments, frozen=True):
    """Replace your plan. The first step that is not done is repeated to you every turn."""

    steps: list[str]
    done: Annotated[int, Meta(ge=0, description="How many of the first steps are done")] = 0


def _set_plan(desk: _Desk, plan: SetPlan) -> Result:
    if len(plan.steps) > desk.rules.memory.plan_steps or any(len(step) > _STEP_CHARS for step in plan.steps):
        limits = f"Use at most {desk.rules.memory.plan_steps} steps of {_STEP_CHARS} characters."
        return Result("refused", "That plan is too long.", limits)
    steps = tuple(Step(text, index < plan.done) for index, text in enumerate(plan.steps))
    desk.memory = replace(desk.memory, plan=steps)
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


def _notebook(desk: _Desk, call: Notebook) -> Result:
    memory, notes = desk.memory, desk.memory.notebook
    if call.action == "read":
        return Result("ok", f"Revision {memory.revision}:\n{notes or '(empty)'}")
    if isinstance(call, RevisedNotebook) and call.revision != memory.revision:
        return Result(
            "refused", f"The notebook is at revision {memory.revision}.", "Read it, and quote that."
        )
    if call.action == "edit":
        if not call.old or notes.count(call.old) != 1:
            return Result("refused", "`old` is not in the notebook exactly once.", "Read it, and quote more.")
        notes = notes.replace(call.old, call.text)
    else:
        notes = f"{notes}\n{call.text}" if call.action == "append" and notes else call.text
    if len(notes) > (limit := desk.rules.memory.notebook_chars):
        return Result("refused", f"That makes {len(notes)} characters.", f"Rewrite it in at most {limit}.")
    desk.memory = replace(memory, notebook=notes, revision=memory.revision + 1, edited_turn=desk.turn)
    return Result("ok", f"Saved as revision {desk.memory.revision}.")


def memory_tools(rules: Rules) -> list[Tool]:
    notebook = RevisedNotebook if rules.memory.notebook_revisions else Notebook
    limits = (
        (
            rules.memory.long_goal_chars or rules.memory.short_goal_chars,
            Tool("set_goal", SetGoal, _set_goal, "remembers"),
        ),
        (rules.memory.plan_steps, Tool("set_plan", SetPlan, _set_plan, "remembers")),
        (rules.memory.notebook_chars, Tool("notebook", notebook, _notebook, "remembers")),
    )
    return [tool for limit, tool in limits if limit]


def remember(progress: AgentState, call: ToolCalled) -> ToolFinished:
    """The result of a memory tool, with the new memory if it changed."""
    rules = progress.run.rules
    tool = next(tool for tool in memory_tools(rules) if tool.name == call.name)
    desk = _Desk(progress.memory, rules, call.turn)
    arguments = tool.parse(call.arguments)
    result = arguments if isinstance(arguments, Result) else tool.run(desk, arguments)
    if desk.memory is progress.memory:
        return ToolFinished(call.call_id, result.status, result.text, result.remedy)
    if 0 < rules.turn.max_memory_changes <= progress.streaks.memory_changes:
        text = f"You have changed your memory {rules.turn.max_memory_changes} times without playing."
        return ToolFinished(call.call_id, "refused", text, "Make a move in the game first.")
    return ToolFinished(call.call_id, result.status, result.text, memory=desk.memory)
