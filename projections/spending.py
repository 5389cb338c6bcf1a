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
        if model.prices is None:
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


class Spending(Struct):
    """The sum that a run's cap, a series' cap and the queue's caps all go by."""

    cap: float | None = None
    accounts: list[Account] = []  # The model's, and the fallback's.
    settled: float = 0  # Without the request that is open.
    asked: int = 0  # The account of the last request.
    open_tokens: int | None = None  # The prompt of a request that has had no answer.
    resumed: bool = False  # Since the last request.
    blind: bool = False  # Nothing bounds what a request cost. A resume accepts that once.

    def apply(self, data: events.Body | events.Unknown) -> None:
        match data:
            case events.RunStarted() if not self.accounts:
                self.cap = data.rules.run.max_cost
                self.accounts = [Account.of(model) for model in data.models]
            case events.RunResumed():
                self.cap, self.resumed, self.blind = data.max_cost or self.cap, True, False
                for account in self.accounts:
                    account.longest_reply = data.max_output_tokens or account.longest_reply
            case events.ModelRequested() if self.accounts:
                if self.open_tokens is not None:
                    self._charge_worst_case()
                self.asked = len(self.accounts) - 1 if data.fallback else 0
                self.open_tokens, self.resumed = data.estimated_tokens, False
            case events.ModelReplied() | events.ModelFailed() if self.accounts:
                self._settle(data)

    @property
    def total(self) -> float:
        """The sum in USD, with an open request at its worst case, since a killed agent never closes it."""
        if self.open_tokens is None:
            return self.settled
        return self.settled + (self.accounts[self.asked].worst_case(self.open_tokens) or 0)

    @property
    def known(self) -> bool:
        """Whether `total` leaves out no request."""
        if self.open_tokens is not None and self.accounts[self.asked].worst_case(0) is None:
            return False
        return not any(account.unpriced for account in self.accounts)

    def _settle(self, answer: events.ModelReplied | events.ModelFailed) -> None:
        if answer.cost_usd is None:
            self._charge_worst_case()
        elif isinstance(answer, events.ModelReplied):
            self._charge(answer.cost_usd, answer.reply.usage)
        elif answer.cost_usd:  # A free failure says nothing of the rates.
            self._charge(answer.cost_usd, answer.usage)
        self.open_tokens = None

    def _charge(self, cost: float, usage: Usage | None) -> None:
        account = self.accounts[self.asked]
        account.learn(cost, usage)
        self.settled += cost + (account.worst_case(account.unpriced_tokens, account.unpriced) or 0)
        account.unpriced = account.unpriced_tokens = 0

    def _charge_worst_case(self) -> None:
        account, tokens = self.accounts[self.asked], self.open_tokens or 0
        if (most := account.worst_case(tokens)) is not None:
            self.settled += most
            return
        account.unpriced += 1
        account.unpriced_tokens += tokens
        if not self.resumed:
            self.blind = True
