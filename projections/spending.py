"""What a run has spent as a cost cap counts it: every bill, and the worst case where no bill came."""

import math

from msgspec import Struct

from longplay.schemas import events
from longplay.schemas.model import ModelSettings, Prices, Usage

_MOST_TOKENS = 10**12  # A server may report any number, even one that no float holds.


class Account(Struct):
    """One model's requests, and the most that its tokens can cost, in USD each."""

    longest_reply: int = 0
    listed: bool = False  # The rates are from a price. If not, the bills so far bound them.
    input_rate: float | None = None
    output_rate: float | None = None
    highest_bill: float | None = None
    unpriced: int = 0  # Requests with no bill that wait for a first bill to go by.
    unpriced_tokens: int = 0

    @classmethod
    def of(cls, model: ModelSettings) -> "Account":
        if not model.is_model:
            return cls(listed=True, input_rate=0, output_rate=0)
        if model.prices is None or model.is_agent:  # A metered request that has a price brings its own bound.
            return cls(model.longest_reply)
        return cls(model.longest_reply, True, *_highest_rates(model.prices))

    def worst_case(self, tokens: int, requests: int = 1) -> float | None:
        """The most that requests with so many prompt tokens in all can cost. None if nothing bounds it."""
        if self.input_rate is None or self.output_rate is None:
            return None if self.highest_bill is None else requests * self.highest_bill
        most = tokens * self.input_rate + requests * self.longest_reply * self.output_rate
        return max(most, requests * (self.highest_bill or 0))

    def learn(self, cost: float, usage: Usage | None) -> None:
        """Bounds the rates by a bill. Neither its fresh input nor its output cost more than all of it."""
        self.highest_bill = max(self.highest_bill or 0, cost)
        if self.listed or not (usage and cost):
            return
        if fresh := usage.input + usage.cache_write:
            self.input_rate = min(self.input_rate or math.inf, cost / min(fresh, _MOST_TOKENS))
        if usage.output:
            self.output_rate = min(self.output_rate or math.inf, cost / min(usage.output, _MOST_TOKENS))


def _highest_rates(prices: Prices) -> tuple[float, float]:
    inputs = (max(tier.input, tier.cache_read, tier.cache_write) for tier in prices.tiers)
    return max(inputs) / 1e6, max(tier.output for tier in prices.tiers) / 1e6


class OpenRequest(Struct, frozen=True):
    """A request that has had no answer."""

    account: int = 0
    tokens: int = 0  # Of its prompt.
    turn: int = 0
    model: str = ""
    most_usd: float | None = None  # A metered request's own worst case.


class Spending(Struct):
    """The sum that a run's cap, a series' cap and the queue's caps all go by."""

    cap: float | None = None
    accounts: list[Account] = []  # The model's, and the fallback's.
    settled: float = 0  # Without the requests that are open.
    open: dict[str, OpenRequest] = {}  # Metered ones by id. The built-in loop has one at most, under "".
    has_requests: bool = False
    resumed: bool = False  # Since the last request.
    blind: bool = False  # Nothing bounds what a request cost. A resume accepts that once.

    def apply(self, data: events.Body | events.Unknown, event_id: str) -> None:
        match data:
            case events.RunStarted() if not self.accounts:
                self.cap = data.rules.run.max_cost
                self.accounts = [Account.of(model) for model in data.models]
            case events.RunResumed():
                self.cap, self.resumed, self.blind = data.max_cost or self.cap, True, False
                for account in self.accounts:
                    account.longest_reply = data.max_output_tokens or account.longest_reply
            case events.ModelRequested() if self.accounts:
                self._open(event_id if data.metered else "", data)
            case events.ModelReplied() | events.ModelFailed() if self.accounts:
                self._settle(data)

    @property
    def total(self) -> float:
        """The sum in USD, with open requests at their worst case, since a killed agent never closes them."""
        return self.settled + sum(self._worst_case(request) or 0 for request in self.open.values())

    @property
    def known(self) -> bool:
        """Whether `total` leaves out no request."""
        return self._bounds_all_open() and not any(account.unpriced for account in self.accounts)

    @property
    def has_room(self) -> bool:
        """Whether the cap would not be reached even if every open request cost the most that it can."""
        return not self.cap or (self._bounds_all_open() and self.total < self.cap)

    def _bounds_all_open(self) -> bool:
        return all(self._worst_case(request) is not None for request in self.open.values())

    def _worst_case(self, request: OpenRequest) -> float | None:
        if request.most_usd is not None:
            return request.most_usd
        return self.accounts[request.account].worst_case(request.tokens)

    def _open(self, name: str, asked: events.ModelRequested) -> None:
        if unanswered := self.open.get(name):
            self._charge_worst_case(unanswered)
        account = len(self.accounts) - 1 if asked.fallback else 0
        most_usd = asked.metered.most_usd if asked.metered else None
        self.open[name] = OpenRequest(account, asked.estimated_tokens, asked.turn, asked.model, most_usd)
        self.has_requests, self.resumed = True, False

    def _settle(self, answer: events.ModelReplied | events.ModelFailed) -> None:
        request = self.open.pop(answer.request, None) or self.open.pop("", OpenRequest())
        if answer.cost_usd is None:
            self._charge_worst_case(request)
        elif isinstance(answer, events.ModelReplied):
            self._charge(request, answer.cost_usd, answer.reply.usage)
        elif answer.cost_usd:  # A free failure says nothing of the rates.
            self._charge(request, answer.cost_usd, answer.usage)

    def _charge(self, request: OpenRequest, cost: float, usage: Usage | None) -> None:
        self.settled += cost
        if request.most_usd is not None:  # Its bill says nothing of the requests that have no price.
            return
        account = self.accounts[request.account]
        account.learn(cost, usage)
        self.settled += account.worst_case(account.unpriced_tokens, account.unpriced) or 0
        account.unpriced = account.unpriced_tokens = 0

    def _charge_worst_case(self, request: OpenRequest) -> None:
        if (most := self._worst_case(request)) is not None:
            self.settled += most
            return
        account = self.accounts[request.account]
        account.unpriced += 1
        account.unpriced_tokens += request.tokens
        if not self.resumed:
            self.blind = True
