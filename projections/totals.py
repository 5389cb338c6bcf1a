"""The totals of a run's model requests and tool calls."""

import operator

from msgspec import Struct
from msgspec.structs import astuple

from longplay.schemas import events
from longplay.schemas.model import Usage

MODEL_FACING = False


class RequestTotals(Struct):
    """What was asked and billed. `Spending` adds the worst case of what was not, for cost caps."""

    asked: int = 0
    replied: int = 0
    failed: int = 0
    priced: int = 0  # The answers whose cost is known.
    unpriced_replies: int = 0
    recovered: int = 0  # The replies whose calls were found in their text.
    cost: float = 0
    usage: Usage | None = Usage()  # None if a reply did not say what it used.
    decisions: dict[str, int] = {}  # The replies that were played, by model.
    decision_ms: int = 0  # The sum of their latencies.

    def apply(self, data: events.Body | events.Unknown) -> None:
        match data:
            case events.ModelRequested():
                self.asked += 1
            case events.ModelFailed():
                self.failed += 1
                self._bill(data.cost_usd, data.usage or Usage())
            case events.ModelReplied():
                self._take_reply(data)
            case events.AgentCalled():
                self._count_decision(data)

    def _take_reply(self, replied: events.ModelReplied) -> None:
        self.replied += 1
        self._bill(replied.cost_usd, replied.reply.usage)
        if replied.cost_usd is None:
            self.unpriced_replies += 1
        if replied.recovered_from is not None:
            self.recovered += 1
        if replied.kept and replied.purpose == "play":
            self._count_decision(replied)

    def _count_decision(self, played: events.ModelReplied | events.AgentCalled) -> None:
        self.decisions[played.model] = self.decisions.get(played.model, 0) + 1
        self.decision_ms += played.latency_ms

    def _bill(self, cost: float | None, used: Usage | None) -> None:
        if cost is not None:
            self.priced += 1
            self.cost += cost
        if self.usage is None or used is None:
            self.usage = None
        else:
            self.usage = Usage(*map(operator.add, astuple(self.usage), astuple(used)))

    def unpriced(self, ended: bool) -> int:
        """The requests with no known cost. An open one counts only once its run has `ended`."""
        return (self.asked if ended else self.replied + self.failed) - self.priced

    def known_cost(self, ended: bool) -> float | None:
        """The sum of the bills. It is unknown if a reply had none, or if no request has had one."""
        if self.unpriced_replies or (self.unpriced(ended) and not self.replied):
            return None
        return round(self.cost, 10)


class CallTotals(Struct):
    """The number of a run's tool calls, and what came of the player's."""

    made: int = 0
    open: set[str] = set()
    results: dict[str, int] = {}  # By status.
    assisted: dict[str, int] = {}  # The calls of the executor and of reflexes.
    turn_is_aged: bool = False  # This turn's first action has been counted in the next two.
    aged_turns: int = 0
    age_ms: int = 0  # The sum of how old the observation was at each turn's first action, in real time.

    def take_call(self, call: events.ToolCalled) -> None:
        if call.by == "model":
            self.made += 1
            self.open.add(call.call_id)
        elif call.is_hosts:
            self.assisted[call.by] = self.assisted.get(call.by, 0) + 1

    def take_result(self, result: events.ToolFinished) -> None:
        if result.call_id in self.open:
            self.open.remove(result.call_id)
            self.results[result.status] = self.results.get(result.status, 0) + 1
        if result.age_ms is not None and not self.turn_is_aged:
            self.turn_is_aged = True
            self.aged_turns += 1
            self.age_ms += result.age_ms
