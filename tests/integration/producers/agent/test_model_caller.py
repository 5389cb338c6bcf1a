"""Retries, outages, bad replies, the fallback model and the bill."""

import asyncio
import threading

import pytest

from longplay.producers.agent import model_caller
from longplay.projections.formatting import resumption
from longplay.schemas.errors import UsageError
from stand_ins.model_server import Fail, Hang, Raw, Say, Trickle
from support.runs import calls
from support.servers import free_port

DIG = calls("dig")
DROP = Hang(threading.Event())
DROP.event.set()


@pytest.fixture
def delays(monkeypatch):
    """The pauses between attempts, which are noted and not waited for."""
    noted = []

    async def pause(seconds):
        noted.append(seconds)
        await asyncio.sleep(0)

    monkeypatch.setattr(model_caller, "sleep", pause)
    return noted


def test_passing_errors_are_retried_with_back_off_and_a_bounded_retry_after(play, delays):
    script = [
        Fail(500),
        Fail(429, retry_after=50),
        Fail(429, retry_after=86_400),
        Fail(200),
        Raw(b"<html>"),
        DIG,
    ]
    played = play(script, retry_delays=[2, 4, 8, 16, 30], max_turns=1, price="1,1")

    assert delays == [2, 50, 120, 16, 30]
    assert (played.card.turns, played.card.failed_requests, played.card.valid) == (1, 5, True)
    assert len({request.data for request in played.server.requests}) == 1
    assert played.of("outage.began") == []


def test_a_trickle_of_bytes_cannot_outlast_the_deadline(play):
    trickle = Trickle()
    played = play(
        lambda received: DIG if trickle.started.is_set() else trickle,
        request_timeout=1,
        max_turns=1,
        price="1,1",
    )

    assert trickle.dropped.wait(30)
    assert "within 1 s" in played.of("model.failed")[0].message
    assert played.card.turns == 1
    assert played.card.unpriced_requests == played.card.failed_requests


def test_by_default_a_model_that_is_still_writing_is_not_cut_off_and_a_silent_server_is(play):
    slow = Say("word " * 10, [("dig", {})], pace=0.15)
    played = play([Hang(), slow], silence_timeout=1, max_turns=1)

    assert [failure.message for failure in played.of("model.failed")] == ["The server sent nothing for 1 s."]
    assert played.of("model.replied")[0].latency_ms > 1000
    assert played.card.score == 10


def test_by_default_too_a_trickle_has_an_end(play):
    played = play([Trickle(), DIG], silence_timeout=0.5, max_output_tokens=1, max_turns=1)

    assert [failure.message for failure in played.of("model.failed")] == ["No whole reply came within 1 s."]


def test_a_long_outage_is_waited_out_and_is_neither_a_loss_nor_a_stall(play):
    over = []

    async def meddle(stage):
        await stage.until("outage.began")
        await stage.until("host.checked", count=5)
        over.append(True)

    played = play(
        lambda received: DIG if over else Fail(503), meddle, retry_delays=[0.2], stall_seconds=2, max_turns=1
    )

    assert (played.card.ending, played.card.valid, played.card.game_seconds) == ("turn_cap", True, 8)
    assert len(played.of("outage.began")) == len(played.of("outage.ended")) == 1
    assert played.card.outage_seconds > 0
    assert played.of("watchdog.tripped") == []


def test_an_outage_past_its_bound_is_the_infrastructures_failure(play):
    card = play(lambda received: Fail(503), outage_seconds=0).card

    assert (card.ending, card.outcome, card.requests) == ("provider_unreachable", "infrastructure", 3)


@pytest.mark.parametrize("failure", [Fail(401), Fail(429, code="insufficient_quota"), Fail(402)], ids=str)
def test_a_bad_key_or_an_empty_balance_fails_at_once(play, failure):
    card = play([failure], provider="openai", fallback="baseline:idle").card

    assert (card.ending, card.requests, card.valid, card.cost_usd) == ("provider_refused", 1, False, 0)


@pytest.mark.parametrize("provider", ["openai", "anthropic", "chat"])
def test_bad_replies_are_logged_and_billed_and_never_become_a_move(play, provider):
    bad = [Say("Digg", [("dig", {})], stop="length"), Say(""), Say("No.", stop="refusal")]
    played = play([*bad[:2], DIG, *bad], provider=provider, price="1000000,0,1000000,1000000")

    assert [reply.reply.status for reply in played.of("model.replied") if not reply.kept] == [
        "cut_off", "empty", "cut_off", "empty", "refused"
    ]  # fmt: skip
    assert (played.card.ending, played.card.outcome) == ("bad_replies", "model_failure")
    assert (played.card.turns, played.card.score) == (1, 10)
    assert played.card.cost_usd == sum(usage.prompt for usage in played.server.delivered)
    assert "cut off" in played.server.requests[1].last_text


def test_the_fallback_answers_only_after_the_retries_fail(play):
    played = play(
        [DIG, Fail(500), DIG, Fail(500), Fail(500), Fail(500), DIG], fallback="baseline:script", max_turns=4
    )

    assert played.card.decisions == {"chat:stand-in": 3, "baseline:script": 1}
    assert [reply.model for reply in played.of("model.replied")][2] == "baseline:script"
    assert "a fallback model" in played.card.assists


@pytest.mark.parametrize("provider", ["openai", "anthropic", "chat"])
def test_tokens_and_cost_are_what_the_server_delivered(play, provider):
    played = play(
        lambda received: calls("observe", "dig"), provider=provider, price="3,15,0.3,3.75", max_turns=5
    )

    delivered, tokens = played.server.delivered, played.card.tokens
    fresh, read, write, output = (
        sum(getattr(usage, name) for usage in delivered)
        for name in ("input", "cache_read", "cache_write", "output")
    )
    assert (tokens.input, tokens.cache_read, tokens.cache_write, tokens.output) == (
        fresh,
        read,
        write,
        output,
    )
    assert read > 0
    assert played.card.cost_usd == pytest.approx((3 * fresh + 0.3 * read + 3.75 * write + 15 * output) / 1e6)
    assert played.of("run.started")[0].model.prices.tiers[0].output == 15


def test_what_the_provider_billed_wins_over_the_price_list(play):
    played = play(
        lambda received: Say("", [("dig", {})], cost=0.25), provider="openrouter", price="1,1", max_turns=2
    )

    assert played.card.cost_usd == 0.5


def test_an_unknown_cost_is_null(play):
    without_price = play([DIG], max_turns=1).card
    without_usage = play([DIG, Say("", [("dig", {})], usage=False)], max_turns=2, price="1,1").card

    assert (without_price.cost_usd, without_price.tokens.output > 0) == (None, True)
    assert (without_usage.cost_usd, without_usage.tokens.output) == (None, None)


def test_the_cap_stops_further_requests(play):
    card = play(lambda received: Say("", [("dig", {})], cost=0.4), provider="openrouter", max_cost=1).card

    assert (card.ending, card.outcome, card.requests, card.cost_usd) == (
        "cost_cap",
        "stopped",
        3,
        pytest.approx(1.2),
    )


def test_a_cap_that_cannot_be_kept_is_refused_or_stops_the_run(play):
    with pytest.raises(UsageError, match="--max-cost needs a price"):
        play([], max_cost=1)

    unbilled = Say("", [("dig", {})], usage=False)
    assert play([unbilled], max_cost=1, provider="openrouter").card.ending == "cost_cap"


@pytest.mark.parametrize(
    "step", [Raw(b"<html>"), Say("", [("dig", {})], usage=False)], ids=["failed", "no usage"]
)
def test_unpriced_requests_count_toward_the_cap(play, step):
    played = play(lambda received: step, max_cost=1, price="100,0", retry_delays=[0] * 9, vision=False)

    assert played.card.ending == "cost_cap"
    assert sum(request.tokens for request in played.server.requests[:-1]) * 100 / 1e6 < 1


def test_a_reply_with_no_choices_is_the_providers_failure_and_not_the_models(play):
    card = play([DIG, *[Raw(b'{"choices": []}')] * 4, DIG], max_turns=2).card

    assert (card.ending, card.failed_requests) == ("turn_cap", 4)


def test_a_server_that_never_answered_is_not_waited_for(play):
    card = play([], model="chat:x", base_url=f"http://127.0.0.1:{free_port()}/v1").card

    assert (card.ending, card.requests, "Cannot reach" in card.detail) == ("provider_unreachable", 3, True)


def test_timeouts_that_are_billed_count_at_their_worst_and_keep_the_cap(play):
    script = [DIG, *[Hang() for _ in range(30)]]
    played = play(script, price="3,15,0.3,3.75", max_cost=0.25, request_timeout=0.3, outage_seconds=3)

    # The server bills each as a whole prompt and the longest reply.
    bills = [(3.75 * sent.tokens + 15 * sent.body["max_tokens"]) / 1e6 for sent in played.server.requests[1:]]
    assert (played.card.ending, len(bills)) == ("cost_cap", 2)
    assert sum(bills[:-1]) < 0.25 <= sum(bills) <= played.card.spent_usd - played.card.cost_usd
    assert "--request-timeout" in played.card.detail


@pytest.mark.parametrize("before", [[], [DIG]], ids=["from the start", "after a reply"])
def test_repeated_timeouts_end_the_run_with_the_remedy(play, before):
    script = [*before, *[Hang() for _ in range(30)]]
    card = play(script, request_timeout=0.3, retry_delays=[0] * 5, outage_seconds=3).card

    assert (card.ending, card.valid, card.failed_requests, card.outage_seconds) == ("timed_out", False, 3, 0)
    assert resumption(card).command == f"longplay resume {card.run} --request-timeout SECONDS"


def test_the_fallback_takes_over_from_a_model_that_keeps_timing_out(play):
    script = [Hang() for _ in range(30)]
    card = play(
        script, request_timeout=0.3, retry_delays=[0] * 5, fallback="baseline:script", max_turns=1
    ).card

    assert (card.decisions, card.failed_requests, card.valid) == ({"baseline:script": 1}, 3, True)


@pytest.mark.parametrize(
    ("provider", "step"),
    [("chat", Hang()), ("anthropic", DROP), ("openai", Fail(504))],
    ids=["silent", "dropping", "behind a gateway"],
)
def test_an_outage_that_leaves_requests_unanswered_is_waited_out_for_the_price_of_one(play, provider, step):
    servers, replies = [], iter([DIG, step])

    async def meddle(stage):
        stage.server.outage = step
        servers.append(stage.server)
        await stage.until("outage.began")
        stage.server.outage = None

    played = play(
        lambda received: next(replies, None) or servers[0].outage or DIG,
        meddle,
        provider=provider,
        price="3,15",
        max_cost=0.3,
        max_turns=2,
        request_timeout=0.4,
        retry_delays=[0, 0, 0.3],
    )

    assert (played.card.ending, played.card.valid, played.card.unpriced_requests) == ("turn_cap", True, 1)


def test_an_outage_that_is_refused_uses_none_of_the_cap(play):
    card = play([DIG, *[Fail(503)] * 20, DIG], price="3,15", max_cost=0.05, max_turns=2).card

    assert (card.ending, card.failed_requests, card.spent_usd) == ("turn_cap", 20, card.cost_usd)


def test_failures_that_may_be_billed_end_an_outage_before_they_use_up_the_cap(play):
    card = play([DIG, *[DROP] * 99], price="0,10", max_output_tokens=10_000, max_cost=5.5).card

    assert (card.ending, card.failed_requests) == ("provider_unreachable", 6)
    assert card.spent_usd - card.cost_usd == pytest.approx(0.6)


def test_with_no_price_an_unanswered_request_counts_as_no_less_than_it_can_have_cost(play):
    played = play([DIG, DROP, DIG], provider="openrouter", max_cost=50, max_turns=2)

    most = (played.server.requests[1].tokens + 8192) / 1e6  # The stand-in bills $1 a million tokens.
    assert played.card.ending == "turn_cap"
    assert played.card.spent_usd - played.card.cost_usd >= most


def test_with_no_price_and_no_bill_yet_an_unanswered_request_stops_a_capped_run(play):
    card = play([DROP, DIG], provider="openrouter", max_cost=1, max_turns=1).card

    assert (card.ending, card.requests, card.spent_usd) == ("cost_cap", 1, None)
