"""Baselines: scripted players that see the same results as a model, and call the same tools."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from longplay.producers.blame import blame
from longplay.producers.game import Game, Move, Player, Seen
from longplay.producers.models.parts import own_natives
from longplay.producers.models.provider import Body, Heartbeat, Images, Provider, ProviderError
from longplay.producers.random_player import random_player
from longplay.projections.baseline import PlayerHistory
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.events import Decision, PlayerState, Shown
from longplay.schemas.game import GameSpec, Seed
from longplay.schemas.model import Call, ModelSettings, Native, Reply, Usage
from longplay.schemas.request import Request

MODEL_FACING = False
_IDLE_SECONDS = 3650
_TAKING_UP = "Make the calls that are left of the last move."
_CHANGED = "If its code has changed since its last move, put the old code back or start a new run."

_Calls = list[tuple[str, str]]  # Each tool's name, and its arguments as JSON.


def _wait(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    return Move("Doing nothing.", [("wait", {"seconds": _IDLE_SECONDS})])


def player_for(
    settings: ModelSettings, spec: GameSpec, game: Game | None, seed: Seed | None = None
) -> Player:
    """The baseline of that name. `game` is None where it is not installed, which leaves out its own."""
    players: dict[str, Player] = {"idle": _wait} if spec.clock else {}
    if spec.moves:
        players["random"] = random_player(spec.moves, seed)
        if draw := re.fullmatch(r"random:(\d{1,9})", settings.model):  # Other moves, in the same game.
            players[settings.model] = random_player(spec.moves, f"{seed}, draw {draw[1]}")
    if game:
        players.update(game.players)
    if settings.model not in players:
        names = (f"baseline:{name}" for name in players)
        raise unknown(f"baseline for {spec.name}", settings.name, names)
    return players[settings.model]


def exists(settings: ModelSettings, spec: GameSpec, game: Game | None) -> bool:
    """Whether a game has the baseline of that name."""
    try:
        player_for(settings, spec, game)
    except UsageError:
        return False
    return True


class Baseline(Provider):
    """A player as a provider. Its memory is stored in its replies, and comes back through `PlayerHistory`."""

    def __init__(self, name: str, player: Player) -> None:
        super().__init__(ModelSettings(name))
        self._name, self._player = name, player
        self._history = PlayerHistory()
        self._checked_at: int | None = None  # The number of restores at which it last repeated a move.

    def follow(self, history: PlayerHistory) -> None:
        """Takes the view of the log that tells where the player stands. The agent keeps it up to date."""
        self._history = history

    def render(self, request: Request, images: Images) -> Body:
        return {"request": request}

    async def send(self, body: Body, session: str, heartbeat: Heartbeat) -> Reply:
        state = self._history.now
        if state.player != self._name:
            state = PlayerState(seen=state.seen)
        self._check_repeats(state.decision)
        if state.calls:
            reason, calls, memory = _TAKING_UP, _pairs(state.calls), state.memory
        else:
            reason, calls, memory = self._decide(state.seen, state.memory)
        earlier = own_natives(body["request"], self._name)
        number = json.loads(earlier[-1].json)[0] if earlier else 0  # So that no two calls have one id.
        return Reply(
            text=reason,
            calls=tuple(Call(f"move_{number}_{index}", *call) for index, call in enumerate(calls)),
            native=Native(self._name, f"[{number + 1}, {memory}]"),
            usage=Usage(),
            billed_usd=0,
        )

    def _decide(self, shown: Sequence[Shown], memory: str) -> tuple[str, _Calls, str]:
        """The player's reason, its calls and its new memory."""
        notes = json.loads(memory)
        try:
            move = self._player([Seen(one.tool, one.ok, one.text) for one in shown], notes)
            calls = [(name, json.dumps(arguments)) for name, arguments in move.calls]
            return move.reason, calls, json.dumps(notes)
        except Exception as error:
            code = getattr(self._player, "__code__", None)  # A player may be any callable.
            cause = blame(error, Path(code.co_filename) if code else None)
            raise ProviderError("fatal", f"The player {self._name} broke: {cause}", free=True) from error

    def _check_repeats(self, decision: Decision | None) -> None:
        """In a new process and after each restore, checks that the player's memory is all of its state."""
        if self._checked_at == self._history.restores:
            return
        if decision and not self._repeats(decision):
            raise ProviderError(
                "fatal",
                f"The player {self._name} cannot be restored: given the same results and memory, it did not "
                "repeat its last move. Keep all that it remembers in `memory`, a random seed too. "
                + _CHANGED,
                free=True,
            )
        self._checked_at = self._history.restores

    def _repeats(self, decision: Decision) -> bool:
        try:
            _, calls, _ = self._decide(decision.seen, decision.memory)
        except ProviderError as broken:  # It did not break when it made that move.
            raise ProviderError("fatal", f"{broken}. {_CHANGED}", free=True) from broken
        return calls == _pairs(decision.calls)


def _pairs(calls: Sequence[Call]) -> _Calls:
    return [(call.name, call.arguments) for call in calls]
