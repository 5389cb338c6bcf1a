"""The player `rerun:RUN`, which makes the calls of another run, turn for turn.

It is a baseline whose memory is its place in the script, so it goes back with its game after a crash.
"""

import json
from collections.abc import Sequence

import msgspec

from longplay.broker.log import Log
from longplay.producers.agent.model_caller import Limits, ModelCaller, calling_models
from longplay.producers.agent.model_player import ModelPlayer
from longplay.producers.agent.referee import Referee
from longplay.producers.agent.state import AgentLog, agent_role
from longplay.producers.game import Move
from longplay.producers.models.baseline import Baseline
from longplay.projections.standings import unequal
from longplay.schemas.events import RunFinished, Shown
from longplay.schemas.script import DIFFERED, RAN_OUT, ScriptTurn

MODEL_FACING = False


class _Place(msgspec.Struct):
    """The player's memory."""

    made: int = 0  # Turns of the script.
    difference: str = ""  # The first, in a run that plays on past it.


class _ScriptReader(Baseline):
    """Answers each request with the script's next turn."""

    def __init__(self, log: AgentLog, lines: Sequence[bytes]) -> None:
        super().__init__(log.state.run.model.name, lambda seen, memory: Move("", []))
        self._log, self._lines = log, lines
        self.original = log.state.run.model.model

    @property
    def place(self) -> _Place:
        return msgspec.json.decode(self._log.baseline.now.memory, type=_Place)

    @property
    def has_run_out(self) -> bool:
        return self.place.made + 1 >= len(self._lines) and not self._log.baseline.now.calls

    def first_difference(self) -> str:
        """A sentence on where the game first stood otherwise than the original's. Empty if it has not."""
        place, state = self.place, self._log.state
        if place.difference or self._log.baseline.now.calls or state.turn.rolled_back:
            return place.difference
        then = self._turn(place.made).after
        if not (then and state.standing and (found := unequal(then, state.standing))):
            return ""
        when = f"after turn {place.made}" if place.made else "at the start"
        return f"{DIFFERED} from that of {self.original} {when}: {found}."

    def _decide(self, shown: Sequence[Shown], memory: str) -> tuple[str, list[tuple[str, str]], str]:
        number = msgspec.json.decode(memory, type=_Place).made + 1
        place = msgspec.to_builtins(_Place(number, self.first_difference()))
        return f"Turn {number} of {self.original}.", list(self._turn(number).calls), json.dumps(place)

    def _turn(self, number: int) -> ScriptTurn:
        return msgspec.json.decode(self._lines[number], type=ScriptTurn)


class _RerunPlayer(ModelPlayer):
    """Stops the run when the calls run out, or when a game that should be the same is not."""

    def __init__(self, log: AgentLog, caller: ModelCaller, reader: _ScriptReader, is_exact: bool) -> None:
        super().__init__(log, caller)
        self._reader, self._is_exact = reader, is_exact

    async def reply(self) -> RunFinished | None:
        reader = self._reader
        if self._state.must_look:  # The game was restored just now, and the referee has yet to look.
            return None
        if self._is_exact and (difference := reader.first_difference()):
            return RunFinished("stopped", difference)
        if reader.has_run_out:
            return self.review(RunFinished("stopped", f"{RAN_OUT}: {reader.original} made no more."))
        return await super().reply()

    def review(self, end: RunFinished) -> RunFinished:
        """The ending, with the first difference if there was one."""
        return RunFinished(end.ending, f"{end.detail} {self._reader.first_difference()}".strip())


async def run_rerun(log: Log, run: str) -> None:
    """Plays a started run that has a script to its end."""
    async with agent_role(log, run) as agent:
        script = agent.state.run.script
        assert script
        reader = _ScriptReader(agent, (await agent.blobs.get(run, script.turns)).splitlines())
        async with calling_models(agent, lambda model: reader, Limits()) as caller:
            player = _RerunPlayer(agent, caller, reader, script.is_exact)
            await Referee(agent, player, review=player.review).run()
