"""Why a run ended, and what that means for reports."""

from typing import Literal, get_args

MODEL_FACING = False
Outcome = Literal["completed", "model_failure", "stopped", "infrastructure"]

Completed = Literal["budget_used", "game_over", "turn_cap", "abandoned"]
ModelFailure = Literal["no_tool_calls", "bad_replies", "invalid_inputs", "stagnation"]
Stopped = Literal["stopped", "cost_cap", "time_limit", "agent_left"]
Infrastructure = Literal[
    "game_died",
    "host_failed",
    "watchdog",
    "store_full",
    "provider_unreachable",
    "provider_refused",
    "timed_out",
    "context_full",
    "agent_silent",
    "agent_failed",
    "crash_loop",
    "killed",
]
Ending = Literal[Completed, ModelFailure, Stopped, Infrastructure]

_ENDINGS: dict[Outcome, tuple[Ending, ...]] = {
    "completed": get_args(Completed),
    "model_failure": get_args(ModelFailure),
    "stopped": get_args(Stopped),
    "infrastructure": get_args(Infrastructure),
}


def outcome_of(ending: Ending) -> Outcome:
    """The group to which an ending belongs."""
    return next(outcome for outcome, endings in _ENDINGS.items() if ending in endings)


def counts(ending: Ending) -> bool:
    """Whether the run counts in reports."""
    return outcome_of(ending) in ("completed", "model_failure")
