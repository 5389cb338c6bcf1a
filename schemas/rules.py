"""A run's rules, in groups. Users write them, and `run.started` stores them, as one flat table."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from longplay.schemas.base import Count, Positive, Seconds, Value
from longplay.schemas.game import View

MODEL_FACING = False
Share = Annotated[float, Meta(gt=0, le=1)]
Probability = Annotated[float, Meta(ge=0, le=1)]
Whole = Annotated[int, Meta(ge=0, le=10**12)]  # As a limit, 0 switches it off.
Delays = Annotated[tuple[Seconds, ...], Meta(min_length=1)]
Preset = Literal["clock", "turns", "real_time"]


def _is(description: str) -> Meta:
    return Meta(description=description)


class BenchmarkRules(Value, frozen=True):
    """A group of rules that change how a game can be played, and so are part of a run's fingerprint."""


class OperationalRules(Value, frozen=True):
    """A group of rules that decide only whether a run finishes, and what is recorded of it.

    They are no part of the fingerprint. Moving a stored rule into such a group would change stored runs'.
    """


class BudgetRules(BenchmarkRules, frozen=True):
    """How long the game lasts."""

    game_seconds: Annotated[Positive | None, _is("The budget on the game's clock.")] = None
    max_turns: Annotated[Count | None, _is("The budget in turns.")] = None


class TurnRules(BenchmarkRules, frozen=True):
    """What a player may do in a turn, and when poor play ends the run."""

    prepare_tries: Annotated[Whole, _is("Requests in which the model may say BEGIN.")] = 3
    min_turn_seconds: Annotated[Seconds, _is("The least game time that a turn with an action lasts.")] = 8
    blind_turn_seconds: Annotated[Seconds, _is("Game time after an action that was not looked at.")] = 5
    max_actions: Annotated[Count, _is("The most actions in one reply.")] = 8
    max_calls: Annotated[Count, _is("The most calls of any kind in one reply.")] = 32
    free_reading_replies: Annotated[Whole, _is("Replies in a row that may read at no cost in time.")] = 11
    max_silent_replies: Annotated[Whole, _is("The most replies in a row without a call.")] = 4
    last_minute_seconds: Annotated[Seconds, _is("With this much left, silence runs the clock out.")] = 60
    narrow_after_nudges: Annotated[Whole, _is("Nudges after which only playing tools are offered.")] = 0
    narrow_after_memory_turns: Annotated[Whole, _is("The same, for turns that only change memory.")] = 0
    max_memory_changes: Annotated[Whole, _is("The most changes to memory between two moves.")] = 0
    max_invalid_inputs: Annotated[Whole, _is("Invalid or refused calls in a row that end the run.")] = 50
    stagnation_turns: Annotated[Whole, _is("Turns without progress that end the run.")] = 0
    max_repeats: Annotated[Count, _is("Repeats of a call with no effect that raise an alert.")] = 8
    recover_calls: Annotated[bool, _is("Play calls that the model wrote as text.")] = True
    skip_after_failure: Annotated[bool, _is("Skip the actions after one that fails or is partial.")] = False
    bad_reply_retries: Annotated[Whole, _is("Further requests after a reply that cannot be played.")] = 2


class PaceRules(BenchmarkRules, frozen=True):
    """Whether the game waits for the player, and what each turn shows."""

    real_time: Annotated[bool, _is("The game runs while the model thinks.")] = False
    action_delay_seconds: Annotated[Seconds, _is("Game time before a reply's actions take effect.")] = 0
    min_frames: Annotated[Whole, _is("The least frames between decisions, in an emulator.")] = 6
    recent_actions: Annotated[Whole, _is("Past actions that each real-time request repeats.")] = 3
    picture_every_turn: Annotated[bool, _is("Each observation has a screenshot.")] = False


class AssistRules(BenchmarkRules, frozen=True):
    """Help that the player gets, and when a hopeless game is given up."""

    view: Annotated[View, _is("What the player gets: `screen`, `state` or `full`.")] = "full"
    reflexes: Annotated[bool, _is("The game's reflexes act.")] = True
    plan_mode: Annotated[bool, _is("The model may hand plans to an executor.")] = False
    plan_patience_seconds: Annotated[Positive, _is("Idle game time after which a plan ends.")] = 120
    abandon_below: Annotated[Probability, _is("The chance to win under which the game is given up.")] = 0
    abandon_after: Annotated[Seconds, _is("For how many game seconds, or turns, it must stay there.")] = 10
    abandon_grace: Annotated[Seconds, _is("For how long after the start it is ignored.")] = 90
    playbook_chars: Annotated[Whole, _is("The size of the playbook that is kept between runs.")] = 0
    research: Annotated[bool, _is("The model may search the web after a loss.")] = False


class MemoryRules(BenchmarkRules, frozen=True):
    """The goals, plan and notebook that a model keeps."""

    long_goal_chars: Annotated[Whole, _is("The longest long-term goal.")] = 200
    short_goal_chars: Annotated[Whole, _is("The longest short-term goal.")] = 100
    plan_steps: Annotated[Whole, _is("The most steps for `set_plan`.")] = 20
    notebook_chars: Annotated[Whole, _is("The notebook's size.")] = 8192
    notebook_revisions: Annotated[bool, _is("A change must quote the notebook's revision.")] = True


class ContextRules(BenchmarkRules, frozen=True):
    """How large a request may be, and how the history is cut to fit."""

    context_tokens: Annotated[Count, _is("The largest request.")] = 120_000
    strategy: Annotated[Literal["handoff", "evict"], _is("How to cut: `handoff` or `evict`.")] = "handoff"
    compact_at: Annotated[Share, _is("The share of the budget at which a handoff is asked for.")] = 0.65
    evict_to: Annotated[Share, _is("The share that an eviction leaves.")] = 0.8
    max_messages: Annotated[Whole, _is("The most messages in the history.")] = 0
    max_result_share: Annotated[Share, _is("The share that one result may take.")] = 0.15
    handoff_min_bytes: Annotated[Whole, _is("The shortest usable handoff.")] = 40
    handoff_max_bytes: Annotated[Count, _is("The longest handoff.")] = 12_288
    max_pictures: Annotated[Count, _is("The most screenshots in the history.")] = 16
    keep_pictures: Annotated[Count, _is("The screenshots that pruning leaves.")] = 4
    picture_width: Annotated[int, Meta(ge=64, le=8000), _is("Wider screenshots are scaled down.")] = 1280
    picture_tokens: Annotated[Whole, _is("A picture's size in estimates. With 0, it is computed.")] = 0
    bytes_per_token: Annotated[float, Meta(ge=0.5, le=10), _is("The size of text in estimates.")] = 2.5


class RunRules(OperationalRules, frozen=True):
    """The preset, the caps on money and real time, and what is recorded."""

    preset: Annotated[Preset, _is("What to start from: `clock`, `turns` or `real_time`.")] = "clock"
    max_cost: Annotated[Positive | None, _is("USD. No request is made once this much is spent.")] = None
    real_seconds: Annotated[Seconds, _is("The cap on real time. A resume grants as much again.")] = 6 * 3600
    agent_silence_seconds: Annotated[Positive, _is("How long an outside agent may make no call.")] = 1800
    checkpoint_seconds: Annotated[Seconds, _is("Real time between saves.")] = 60
    footage: Annotated[bool, _is("Record the game's window for video.")] = True
    interview: Annotated[bool, _is("Ask the model questions once the run is scored.")] = False


class RetryRules(OperationalRules, frozen=True):
    """How long a model's server is waited for. All times are in seconds."""

    request_timeout: Annotated[Positive | None, _is("For a whole request, in place of the usual.")] = None
    silence_timeout: Annotated[Positive, _is("How long a server may send nothing.")] = 300
    retry_delays: Annotated[Delays, _is("The pause before each retry. The last repeats.")] = (2, 4, 8, 16, 30)
    max_retry_after: Annotated[Seconds, _is("The longest Retry-After that is obeyed.")] = 120
    outage_seconds: Annotated[Seconds, _is("How long an outage is waited out.")] = 3 * 3600


class WatchdogRules(OperationalRules, frozen=True):
    """When the watchdogs hold, restart or end a run."""

    max_restarts: Annotated[Whole, _is("The most restarts of the game, or of a role, in the window.")] = 5
    restart_window_seconds: Annotated[Positive, _is("That window.")] = 600
    reader_silent_seconds: Annotated[Positive, _is("When `reader_stale` and `host_silent` trip.")] = 30
    clock_stuck_seconds: Annotated[Positive, _is("When `clock_stuck` trips.")] = 60
    bad_frame_seconds: Annotated[Positive, _is("How long `bad_frame` holds a run.")] = 120
    host_absent_seconds: Annotated[
        Positive, _is("How long `host_silent`, `input_blocked` and `memory` hold a run.")
    ] = 900
    stall_seconds: Annotated[Positive, _is("When `stall` trips.")] = 900
    max_game_mb: Annotated[Count, _is("The most memory that the game may use.")] = 7168
    min_free_mb: Annotated[Whole, _is("The least memory that its machine must have free.")] = 512


GROUPS: dict[str, type[Value]] = {
    "budget": BudgetRules,
    "turn": TurnRules,
    "pace": PaceRules,
    "assists": AssistRules,
    "memory": MemoryRules,
    "context": ContextRules,
    "run": RunRules,
    "retry": RetryRules,
    "watchdogs": WatchdogRules,
}
OPERATIONAL = frozenset(
    name
    for group in GROUPS.values()
    if issubclass(group, OperationalRules)
    for name in group.__struct_fields__
)

if TYPE_CHECKING:  # So that the type checker holds Longplay's own code to the groups.
    _FlatRules = Value
else:
    _FlatRules = msgspec.defstruct(
        "_FlatRules",
        [
            (field.name, field.type, field.default)
            for group in GROUPS.values()
            for field in msgspec.structs.fields(group)
        ],
        bases=(Value,),
        frozen=True,
    )

G = TypeVar("G", bound=Value)


def _view(group: type[G]) -> "cached_property[G]":
    """An attribute of `Rules` that holds one group."""
    return cached_property(lambda rules: group(*(getattr(rules, name) for name in group.__struct_fields__)))


class Rules(_FlatRules, frozen=True, dict=True):
    """All of a run's rules, each as a field of its own. A component takes its group, such as `rules.turn`.

    A stored run that lacks a rule gets its default. A new run gets its preset's value, where that has one.
    """

    budget = _view(BudgetRules)
    turn = _view(TurnRules)
    pace = _view(PaceRules)
    assists = _view(AssistRules)
    memory = _view(MemoryRules)
    context = _view(ContextRules)
    run = _view(RunRules)
    retry = _view(RetryRules)
    watchdogs = _view(WatchdogRules)

    def changed(self, **values: Any) -> "Rules":
        """These rules, with some of them set anew."""
        return msgspec.structs.replace(self, **values)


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
