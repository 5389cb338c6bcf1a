"""Why a run ended, and what that means for reports."""

from typing import Literal

MODEL_FACING = False
Outcome = Literal["completed", "model_failure", "stopped", "infrastructure"]

Ending = Literal[
    "budget_used",
    "game_over",
    "turn_cap",
    "abandoned",
    "no_tool_calls",
    "bad_replies",
    "invalid_inputs",
    "stagnation",
    "stopped",
    "cost_cap",
    "time_limit",
    "game_died",
    "host_failed",
    "watchdog",
    "store_full",
    "provider_unreachable",
    "provider_refused",
    "timed_out",
    "context_full",
    "crash_loop",
    "killed",
]

_ENDINGS: dict[Outcome, tuple[Ending, ...]] = {
    "completed": ("budget_used", "game_over", "turn_cap", "abandoned"),
    "model_failure": ("no_tool_calls", "bad_replies", "invalid_inputs", "stagnation"),
    "stopped": ("stopped", "cost_cap", "time_limit"),
    "infrastructure": (
        "game_died",
        "host_failed",
        "watchdog",
        "store_full",
        "provider_unreachable",
        "provider_refused",
        "timed_out",
        "context_full",
        "crash_loop",
        "killed",
    ),
}


def outcome_of(ending: Ending) -> Outcome:
    return next(outcome for outcome, endings in _ENDINGS.items() if ending in endings)


def counts(ending: Ending) -> bool:
    """Whether the run counts in reports."""
    return outcome_of(ending) in ("completed", "model_failure")
