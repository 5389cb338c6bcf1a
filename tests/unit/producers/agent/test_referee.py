"""A turn's rules, played out against a log in memory whose host answers at once."""

import asyncio
import itertools
import json

import pytest
from msgspec import Raw
from msgspec.structs import replace

from longplay.producers.agent.memory import memory_tools
from longplay.producers.agent.referee import Referee
from longplay.projections.agent_state import AgentState
from longplay.projections.baseline import PlayerHistory
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.game import Standing, ToolSpec
from longplay.schemas.rules import Rules, preset
from stand_ins.calling_player import CallingPlayer
from support.written import started

TOOLS = (
    ToolSpec("dig", "", {}),
    ToolSpec("survey", "", {}, "reads"),
    ToolSpec("observe", "", {}, "reads", observes=True),
    ToolSpec("wait", "", {}, "waits", observes=True),
)
BAD_DIG = ("dig", {"gold": "much"})


class MemoryLog:
    """An `AgentLog` and a host in one. Each dig earns 10 gold, and only waits and settling take time."""

    fenced = False

    def __init__(self, base="clock", **given):
        rules = Rules(**preset(base) | {"game_seconds": 1000, "real_seconds": 0} | given)
        start = started(memory_tools=tuple(tool.spec() for tool in memory_tools(rules)))
        self.state, self.baseline = AgentState(), PlayerHistory()
        self.clock = self.gold = 0
        self.events, self.clocks, self.statuses = [], [], []
        self.add(replace(start, game=replace(start.game, tools=TOOLS), rules=rules), "supervisor")
        self.add(events.GameOpened(self._standing()), "host")

    def play(self, turns):
        """Plays to the run's end, and returns that."""
        asyncio.run(Referee(self, CallingPlayer(self, turns)).run())
        return self.state.finished

    def add(self, body, role="agent"):
        if isinstance(body, events.TurnEnded) and body.turn:
            self.clocks.append(self.clock)
        if isinstance(body, events.ToolFinished) and self.state.call.by == "model":
            self.statuses.append(body.status)
        self.events.append(body)
        number = len(self.events)
        self.state.apply(Event(number, str(number), "run", role, body.kind, 1, 0, body, Raw(), "story"))

    async def record(self, body):
        self.add(body)
        if isinstance(body, events.ToolCalled) and body.to == "host":
            status = self._carry_out(body.name, json.loads(body.arguments))
            self.add(events.ToolFinished(body.call_id, status, "Seen.", standing=self._standing()), "host")

    async def until(self, condition):
        while not condition():
            await asyncio.sleep(0)

    async def until_released(self):
        await self.until(lambda: not self.state.held)

    async def catch_up(self):
        pass

    def _carry_out(self, name, arguments):
        if name == "dig" and arguments:
            return "invalid"
        if name == "dig":
            self.gold += 10
        until = arguments.get("to") or self.clock + arguments.get("seconds", 0)
        self.clock = min(until, self.state.run.rules.budget.game_seconds)
        return "ok"

    def _standing(self):
        return Standing(self.clock, True, {"gold": self.gold})


def test_reading_is_free_until_the_twelfth_reply_in_a_row():
    game = MemoryLog(max_turns=13)

    assert game.play(itertools.repeat(["survey", "observe"])).ending == "turn_cap"
    assert game.clocks == [0] * 11 + [8, 16]


def test_actions_past_the_cap_are_refused_and_reading_goes_on():
    game = MemoryLog(max_turns=1)
    game.play([["dig"] * 9 + ["survey"]])

    assert game.statuses == ["ok"] * 8 + ["refused", "ok"]
    assert game.gold == 80


def test_a_flood_of_calls_is_answered_but_not_carried_out():
    game = MemoryLog(max_turns=2, max_calls=3)
    game.play([["survey"] * 5, ["dig"]])

    assert game.statuses == ["ok"] * 3 + ["refused"] * 2 + ["ok"]


def test_in_the_last_minute_silence_lets_the_budget_run_out():
    game = MemoryLog(game_seconds=80)

    assert game.play(itertools.repeat([])).ending == "budget_used"
    assert game.clocks == [8, 16, 24, 80]


def test_too_many_invalid_inputs_in_a_row_end_the_run():
    game = MemoryLog(max_invalid_inputs=3, skip_after_failure=False)

    assert game.play([["nope", "nope", "dig"], ["nope", "nope"], ["nope"]]).ending == "invalid_inputs"
    assert len(game.clocks) == 3
    assert game.state.complete, "the run counts"


@pytest.mark.parametrize(("skips", "gold", "clock"), [(True, 0, 8), (False, 10, 60)])
def test_skipping_after_a_failure_is_a_rule(skips, gold, clock):
    game = MemoryLog(skip_after_failure=skips, max_turns=1)
    game.play([[BAD_DIG, "dig", ("wait", {"seconds": 60})]])

    assert (game.gold, game.clocks) == (gold, [clock])


def test_ten_turns_of_memory_alone_narrow_the_tools_and_the_fourth_change_is_refused():
    game = MemoryLog("turns", max_turns=11)
    game.play([("set_goal", {"slot": "short", "text": f"goal {n}"})] for n in itertools.count())

    assert game.statuses == ["ok"] * 3 + ["refused"] * 7 + ["invalid"]
    offered = [event.only for event in game.events if isinstance(event, events.TurnStarted)]
    assert offered == [None] * 10 + [("dig", "wait")]


def test_no_player_is_asked_while_a_watchdog_holds_the_run():
    game = MemoryLog(max_turns=1)
    game.add(events.WatchdogTripped("memory", "hold", "Too little is free."), "watchdog")

    async def play():
        playing = asyncio.create_task(Referee(game, CallingPlayer(game, [["dig"]])).run())
        await game.until(lambda: game.state.turn.number == 1)
        assert game.state.turn.stage == "asking"
        game.add(events.WatchdogCleared("memory"), "watchdog")
        await playing

    asyncio.run(play())
    assert game.gold == 10


def test_no_player_is_asked_once_the_cost_cap_is_spent():
    game = MemoryLog(max_cost=1)
    game.add(events.ModelFailed("", 0, "chat:m", "transient", "It was billed.", 1.5))

    assert game.play([]) == events.RunFinished("cost_cap", "Up to $1.5000 is spent, and the cap is $1.")
