"""Players that are not models. They see the same results and call the same tools."""

import itertools
import json
from collections.abc import Sequence
from typing import Any

from longplay.producers.game import Game, Move, Player, Seen
from longplay.producers.models.provider import Body, Images, ProviderError
from longplay.schemas.errors import unknown
from longplay.schemas.game import GameSpec
from longplay.schemas.model import Call, ModelSettings, Native, Reply, Usage
from longplay.schemas.request import AssistantMessage, Request, ResultMessage

_IDLE_SECONDS = 3650


def _wait(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    return Move("Doing nothing.", [("wait", {"seconds": _IDLE_SECONDS})])


def player_for(settings: ModelSettings, spec: GameSpec, game: Game | None) -> Player:
    """`game` is None where it is not installed, which leaves only idling in a game with a clock."""
    players = ({"idle": _wait} if spec.clock else {}) | dict(game.players if game else {})
    if settings.model not in players:
        names = (f"baseline:{name}" for name in players)
        raise unknown(f"baseline for {spec.name}", settings.name, names)
    return players[settings.model]


class Baseline:
    """The player's memory rides in its replies, as a model's reasoning does, so a new agent finds it."""

    def __init__(self, name: str, player: Player) -> None:
        self._name, self._player = name, player

    def check(self) -> None:
        pass

    def render(self, request: Request, images: Images) -> Body:
        return {"request": request}

    async def warm_up(self) -> None:
        pass

    async def send(self, body: Body, session: str) -> Reply:
        messages = body["request"].messages[::-1]
        last = next((message for message in messages if isinstance(message, AssistantMessage)), None)
        ours = last.native if last and last.native and last.native.model == self._name else None
        number, memory = json.loads(ours.json) if ours else (0, {})
        seen = [
            Seen(message.name, not message.is_error, message.text)
            if isinstance(message, ResultMessage)
            else Seen("observe", True, message.text)
            for message in itertools.takewhile(lambda message: message is not last, messages)
            if isinstance(message, ResultMessage) or message.observation
        ]
        try:
            move = self._player(seen[::-1], memory)
        except Exception as error:
            raise ProviderError("fatal", f"The player {self._name} broke: {error!r}", free=True) from error
        calls = tuple(
            Call(f"move_{number}_{index}", name, json.dumps(arguments))
            for index, (name, arguments) in enumerate(move.calls)
        )
        native = Native(self._name, json.dumps([number + 1, memory]))
        return Reply(text=move.reason, calls=calls, native=native, usage=Usage(), billed_usd=0)

    async def close(self) -> None:
        pass
