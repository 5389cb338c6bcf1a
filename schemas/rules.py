"""Every rule of a run. `run.started` records them all; docs/settings.md explains each."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from longplay.schemas.base import Count, Positive, Seconds, Value

MODEL_FACING = False
Share = Annotated[float, Meta(gt=0, le=1)]
Whole = Annotated[int, Meta(ge=0, le=10**12)]
Preset = Literal["clock", "turns", "real_time"]


class Rules(Value, frozen=True):
    """A run's rules. A `Whole` limit of 0 is switched off.

    A stored run that lacks a rule gets the value here. A new run gets its preset's, where that has one.
    A new rule is part of new runs' fingerprints, unless `projections.benchmark` lists it as operational.
    """

    preset: Preset = "clock"

    # Budgets
    game_seconds: Positive | None = None
    max_turns: Count | None = None
    max_cost: Positive | None = None
    real_seconds: Seconds = 6 * 3600

    # Turns
    prepare_tries: Whole = 3
    min_turn_seconds: Seconds = 8
    blind_turn_seconds: Seconds = 5
    max_actions: Count = 8
    max_calls: Count = 32
    free_reading_replies: Whole = 11
    max_silent_replies: Whole = 4
    last_minute_seconds: Seconds = 60
    narrow_after_nudges: Whole = 0
    narrow_after_memory_turns: Whole = 0
    max_memory_changes: Whole = 0
    max_invalid_inputs: Whole = 50
    stagnation_turns: Whole = 0
    recover_calls: bool = True
    skip_after_failure: bool = False

    # Real time and assists
    real_time: bool = False
    min_frames: Whole = 6
    recent_actions: Whole = 3
    picture_every_turn: bool = False
    reflexes: bool = True
    plan_mode: bool = False
    plan_patience_seconds: Positive = 120
    abandon_below: Annotated[float, Meta(ge=0, le=1)] = 0
    abandon_after: Seconds = 10
    abandon_grace: Seconds = 90

    # After the game
    playbook_chars: Whole = 0
    research: bool = False
    interview: bool = False

    # Memory
    long_goal_chars: Whole = 200
    short_goal_chars: Whole = 100
    plan_steps: Whole = 20
    notebook_chars: Whole = 8192
    notebook_revisions: bool = True

    # Context
    context_tokens: Count = 120_000
    strategy: Literal["handoff", "evict"] = "handoff"
    compact_at: Share = 0.65
    evict_to: Share = 0.8
    max_messages: Whole = 0
    max_result_share: Share = 0.15
    handoff_min_bytes: Whole = 40
    handoff_max_bytes: Count = 12_288
    max_pictures: Count = 16
    keep_pictures: Count = 4
    picture_width: Annotated[int, Meta(ge=64, le=8000)] = 1280
    picture_tokens: Whole = 0
    bytes_per_token: Annotated[float, Meta(ge=0.5, le=10)] = 2.5

    # Requests
    request_timeout: Positive | None = None
    silence_timeout: Positive = 300
    retry_delays: Annotated[tuple[Seconds, ...], Meta(min_length=1)] = (2, 4, 8, 16, 30)
    max_retry_after: Seconds = 120
    outage_seconds: Seconds = 3 * 3600
    bad_reply_retries: Whole = 2

    # Video
    footage: bool = True

    # Recovery and watchdogs
    checkpoint_seconds: Seconds = 60
    max_restarts: Whole = 5
    restart_window_seconds: Positive = 600
    reader_silent_seconds: Positive = 30
    clock_stuck_seconds: Positive = 60
    bad_frame_seconds: Positive = 120
    host_absent_seconds: Positive = 900
    stall_seconds: Positive = 900
    max_repeats: Count = 8
    max_game_mb: Count = 7168
    min_free_mb: Whole = 512


def preset(name: Preset) -> dict[str, Any]:
    """Where a preset differs from the defaults."""
    common = {"preset": name, "skip_after_failure": True}
    if name == "clock":
        return common
    if name == "real_time":
        return common | {
            "real_time": True,
            "min_turn_seconds": 0,
            "blind_turn_seconds": 0,
            "picture_every_turn": True,
        }
    return common | {
        "real_seconds": 0,
        "prepare_tries": 0,
        "max_silent_replies": 10,
        "narrow_after_nudges": 3,
        "narrow_after_memory_turns": 10,
        "max_memory_changes": 3,
        "stagnation_turns": 200,
        "plan_steps": 0,
        "notebook_chars": 4000,
        "notebook_revisions": False,
        "strategy": "evict",
        "max_messages": 400,
    }
