"""Every kind of event. A field added later needs a default; any other change needs a new `v`."""

from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from longplay.schemas.base import Blob, Picture, Stats, Value
from longplay.schemas.endings import Ending
from longplay.schemas.game import (
    GameSpec,
    Input,
    SampleStatus,
    Scenario,
    Seed,
    Standing,
    ToolSpec,
    ToolStatus,
)
from longplay.schemas.model import ModelSettings, Reply, Usage
from longplay.schemas.rules import Rules

Lane = Literal["story", "feed"]
Purpose = Literal["prepare", "play", "handoff"]


class Body(Value, frozen=True):
    """The `data` of an event."""

    kind: ClassVar[str]
    v: ClassVar[int] = 1
    lane: ClassVar[Lane] = "story"


class Unknown(Value, frozen=True):
    """Stands for the `data` of a kind or version that this release does not know."""


class EpochClaimed(Body, frozen=True):
    """A process took over a role. What older epochs of that role write from here on is ignored."""

    kind = "epoch.claimed"
    token: str  # Random, so that a claimant can tell its own claim from a rival's.


# Runs


class Prompt(Value, frozen=True):
    """A system prompt. `version` is null for one that was not kept in the broker."""

    name: str
    version: int | None
    text: str


class RunStarted(Body, frozen=True):
    """All that defines a run."""

    kind = "run.started"
    longplay: str
    renderer: int
    game: GameSpec
    scenario: Scenario
    seed: Seed | None
    model: ModelSettings
    prompt: Prompt
    rules: Rules
    opening: str  # The goal and the rules in words. With the game's guide, it is the first message.
    memory_tools: tuple[ToolSpec, ...] = ()
    opening_pictures: tuple[Picture, ...] = ()
    fallback: ModelSettings | None = None
    assists: tuple[str, ...] = ()
    host: str | None = None  # The name of the waiting host that plays it; null for a host of its own.

    @property
    def tools(self) -> tuple[ToolSpec, ...]:
        return self.game.tools + self.memory_tools


class RunResumed(Body, frozen=True):
    """A run that was stopped, failed or killed goes on, perhaps under a new cost cap or host."""

    kind = "run.resumed"
    max_cost: float | None = None
    host: str | None = None
    host_alive: bool = False  # If not, the game is known to be gone before a new host says so.


class RunFinished(Body, frozen=True):
    """The run ended. Only `run.resumed` reopens it."""

    kind = "run.finished"
    ending: Ending
    detail: str = ""


class StopRequested(Body, frozen=True):
    """Someone asks the agent to pause the game and end the run."""

    kind = "stop.requested"
    reason: str
    ending: Ending = "stopped"


class RoleRestarted(Body, frozen=True):
    """The supervisor starts a role again, after its process ended with `exit_code`."""

    kind = "role.restarted"
    role: str
    exit_code: int


# The game host


class HostOffered(Body, frozen=True):
    """A host waits for a run of its game. In the scope `_host-NAME`."""

    kind = "host.offered"
    game: GameSpec


class GameOpened(Body, frozen=True):
    """The game is ready and paused. After a rollback, play since the last checkpoint is gone."""

    kind = "game.opened"
    standing: Standing
    restored: bool = False
    rolled_back: bool = False
    notice: str = ""  # The model is told this with its next observation.


class GameSaved(Body, frozen=True):
    """A checkpoint: the game's own save."""

    kind = "game.saved"
    save: Blob
    standing: Standing


class GamePaused(Body, frozen=True):
    """The host paused the game by itself."""

    kind = "game.paused"
    reason: str


class GameClosed(Body, frozen=True):
    """The game is gone. `ending` is set if that ends the run; `last` is the last valid sample."""

    kind = "game.closed"
    reason: str
    last: Standing | None = None
    ending: Ending | None = None


class ReaderSampled(Body, frozen=True):
    """One look at the game. It expires 1.5 s after `at`. Unless `ok`, it holds no values."""

    kind = "reader.sampled"
    lane = "feed"
    status: SampleStatus
    clock: float | None = None
    paused: bool | None = None
    stats: Stats = {}
    state: dict[str, Any] = {}
    game_over: bool = False
    reason: str = ""


class Frame(Value, frozen=True):
    """A window's picture in brief. `brightness` is that of its brightest part, from 0 to 255."""

    width: int
    height: int
    brightness: int
    digest: str


class HostChecked(Body, frozen=True):
    """The game machine's health, once a second."""

    kind = "host.checked"
    lane = "feed"
    frame: Frame | None = None
    bad_frame: str | None = None  # Why no model should be shown the window.
    game_mb: float | None = None
    free_mb: float | None = None
    blocked: str | None = None  # Why no input can be sent.


class InputSent(Body, frozen=True):
    """The host is about to send a gesture, for a call or, without one, to pause or save."""

    kind = "input.sent"
    lane = "feed"
    input: Input
    call_id: str | None = None


class FootageRecorded(Body, frozen=True):
    """A few seconds of the window, whose size this gives, as H.264 in an MP4 that plays by itself."""

    kind = "footage.recorded"
    lane = "feed"
    blob: Blob
    width: int
    height: int
    times: tuple[int, ...]  # When each frame was captured, on the clock of the host's `at`.


class FeedDropped(Body, frozen=True):
    """This many feed events were never written: the host's buffer was full, or they came too fast."""

    kind = "feed.dropped"
    count: int


# Tools


class Step(Value, frozen=True):
    text: str
    done: bool = False


class Memory(Value, frozen=True):
    """What the model keeps outside its history."""

    long_goal: str = ""
    short_goal: str = ""
    plan: tuple[Step, ...] = ()
    notebook: str = ""
    revision: int = 0
    edited_turn: int = 0


class ToolCalled(Body, frozen=True):
    """A call from a reply, or the harness's own. The host carries out those with `to` = `host`."""

    kind = "tool.called"
    call_id: str
    turn: int
    name: str
    arguments: str  # JSON text, as the model wrote it.
    by: Literal["model", "harness"]
    to: Literal["host", "agent"] = "host"
    not_before: float = 0  # A wait does not end before the game's clock reads this.


class Settle(Value, frozen=True):
    """The arguments of `settle`, the harness's own tool: run the clock to `to`, pause, and perhaps look."""

    to: float | None = None
    observe: bool = False
    picture: bool = False
    save: bool = False


class ToolStarted(Body, frozen=True):
    """Stored before the call's first input. A started call is never run again."""

    kind = "tool.started"
    call_id: str


class ToolFinished(Body, frozen=True):
    """A call's result. `standing` comes from a sample taken after it, and is null if none was valid."""

    kind = "tool.finished"
    call_id: str
    status: ToolStatus
    text: str
    remedy: str = ""
    picture: Picture | None = None
    ansi: str = ""
    standing: Standing | None = None
    memory: Memory | None = None  # The whole memory, if the call changed it.


# The agent


class TurnStarted(Body, frozen=True):
    """The model is told `text`, and offered `only` these tools if that is set."""

    kind = "turn.started"
    turn: int
    text: str
    only: tuple[str, ...] | None = None
    nudged: bool = False


class TurnEnded(Body, frozen=True):
    """The turn's calls are done and the game is paused. Turn 0 is the preparation and the first look."""

    kind = "turn.ended"
    turn: int


class ModelRequested(Body, frozen=True):
    """A request is about to be sent. `hash` covers the request that the context projection builds here."""

    kind = "model.requested"
    turn: int
    purpose: Purpose
    model: str
    hash: str
    estimated_tokens: int
    fallback: bool = False
    ask: str = ""  # A last message, which joins the history only with a kept reply.
    bare: bool = False  # Without tools and pictures.


class ModelReplied(Body, frozen=True):
    """The reply to the `model.requested` event named by `request`. Only a `kept` one is acted on."""

    kind = "model.replied"
    request: str
    turn: int
    purpose: Purpose
    model: str
    reply: Reply
    kept: bool
    cost_usd: float | None
    latency_ms: int
    recovered_from: str | None = None  # The text as written, if the reply's calls were found in it.


class ModelFailed(Body, frozen=True):
    """A request brought no reply. Its cost is null if the provider may have charged an unknown sum."""

    kind = "model.failed"
    request: str
    turn: int
    model: str
    error: Literal["transient", "overflow", "fatal", "cut"]
    message: str
    cost_usd: float | None
    usage: Usage | None = None


class OutageBegan(Body, frozen=True):
    """The retries ran out. The agent waits for the provider, with the game paused."""

    kind = "outage.began"
    reason: str


class OutageEnded(Body, frozen=True):
    """The provider answers again."""

    kind = "outage.ended"


class ContextCompacted(Body, frozen=True):
    """The history becomes `text`, which holds the model's handoff, and the last exchange."""

    kind = "context.compacted"
    text: str


class ContextEvicted(Body, frozen=True):
    """The history becomes `text` and its newest `keep` exchanges."""

    kind = "context.evicted"
    text: str
    keep: int


class ContextPruned(Body, frozen=True):
    """All but the newest `keep` screenshots leave the history."""

    kind = "context.pruned"
    keep: int


class ContextClipped(Body, frozen=True):
    """Each unpinned text in the history is cut to about `max_bytes`."""

    kind = "context.clipped"
    max_bytes: int


# Watchdogs

Action = Literal["alert", "hold", "restart", "end"]


class WatchdogTripped(Body, frozen=True):
    """A rule found trouble. `hold` bars model calls until it clears; `last` is the last valid sample."""

    kind = "watchdog.tripped"
    rule: str
    action: Action
    reason: str
    ending: Ending | None = None
    last: Standing | None = None


class WatchdogCleared(Body, frozen=True):
    """The trouble that a rule found is over."""

    kind = "watchdog.cleared"
    rule: str


class OddsEstimated(Body, frozen=True):
    """The chance that the game will be won, by any producer's estimate. It expires after 10 s."""

    kind = "odds.estimated"
    lane = "feed"
    probability: Annotated[float, Meta(ge=0, le=1)]


# Outside runs


class PromptSaved(Body, frozen=True):
    """A new, immutable version of a named prompt. In the scope `_prompts`."""

    kind = "prompt.saved"
    prompt: Prompt


class PromptArchived(Body, frozen=True):
    """A prompt leaves the list. Its versions still resolve. In the scope `_prompts`."""

    kind = "prompt.archived"
    name: str


class RunArchived(Body, frozen=True):
    """A run's events move from the broker to an export with this hash. In the scope `_archive`."""

    kind = "run.archived"
    run: str
    sha256: str


KINDS: dict[str, type[Body]] = {body.kind: body for body in Body.__subclasses__()}
