"""A player with no model, context or memory: all that the referee needs of one."""

import json

from longplay.schemas import events
from longplay.schemas.model import Call, Reply


class CallingPlayer:
    """Plays one list of calls each turn. A call is a tool's name, or a name and its arguments."""

    def __init__(self, log, turns):
        self._log, self._turns = log, iter(turns)

    async def reply(self):
        pairs = [(call, {}) if isinstance(call, str) else call for call in next(self._turns)]
        calls = tuple(Call(f"c{at}", name, json.dumps(given)) for at, (name, given) in enumerate(pairs))
        turn, reply = self._log.state.turn.number, Reply(calls=calls)
        await self._log.record(events.ModelReplied("", turn, "play", "chat:m", reply, True, 0, 0))

    async def prepare(self):
        return None

    get_ready = explain_no_calls = abandon = prepare
