"""Servers that refuse, cut or miscount a prompt: none costs the model history, or the run, without proof."""

import itertools
import json

import pytest

from longplay.projections.formatting import resumption
from stand_ins.model_server import Fail, Raw, Say
from support.runs import calls, wait

LONG = {"vision": False, "strategy": "evict", "game_seconds": 10_000}
SURVEY = calls(("survey", {"size": 400, "text": "ore "}), "dig")


def reply(prompt, output=20, finish="tool_calls", name="survey", text="", waits=False):
    """A Chat reply with the counts that the test wants. With no `prompt`, it has none."""
    arguments = json.dumps({"size": 400, "text": "ore "})
    made = [{"id": "a", "function": {"name": name, "arguments": arguments}}] if name else None
    if waits:
        made.append({"id": "b", "function": {"name": "wait", "arguments": '{"seconds": 8}'}})
    choice = {"message": {"content": text, "tool_calls": made}, "finish_reason": finish}
    usage = prompt and {"prompt_tokens": prompt, "completion_tokens": output}
    return Raw(json.dumps({"choices": [choice], "usage": usage}).encode())


def played_requests(played):
    """What the server received for each reply that was played."""
    answers = [event.data for event in played.events if event.kind in ("model.replied", "model.failed")]
    pairs = zip(played.server.requests, answers, strict=True)
    return [request for request, answer in pairs if getattr(answer, "kept", False)]


def cuts(played):
    return [event.kind for event in played.events if event.kind.startswith("context.")]


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(400, message="Der Prompt passt nicht."),
        Raw(b'{"error": {"message": "Provider returned error", "metadata": {"raw": "E1210"}}}', 400),
        Fail(500, message="CUDA error"),
    ],
    ids=["unknown words", "nested", "a crash"],
)
def test_a_refusal_that_a_smaller_request_gets_past_is_an_overflow(play, refusal):
    played = play(lambda received: refusal if received.tokens > 3000 else SURVEY, max_turns=9, **LONG)

    (limit,) = played.of("context.limited")
    assert (played.card.ending, played.card.valid, played.card.turns) == ("turn_cap", True, 9)
    assert 2000 < limit.tokens == played.card.context_limit < 3000
    assert limit.reason == played.of("model.failed")[0].message
    assert played.card.failed_requests == 4, "a round of retries, and once more after a small request passed"
    assert played.card.score == 90, "no probe's reply is played"


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(500, message="Context size has been exceeded."),
        Fail(400, message="This model's maximum context length is 100 tokens."),
        Fail(400),
        Fail(404),
    ],
    ids=str,
)
@pytest.mark.parametrize("times", [2, 3], ids=["within the round", "until a small request"])
def test_a_passing_refusal_costs_no_history(play, refusal, times):
    times = min(times, 2) if refusal.status == 404 else times  # No smaller request could mend that.
    steps = itertools.chain([SURVEY] * 4, [refusal] * times, itertools.repeat(SURVEY))
    played = play(lambda received: next(steps), max_turns=5, **LONG)

    assert (played.card.turns, played.card.valid, played.card.context_limit) == (5, True, None)
    assert cuts(played) == []


def test_an_outage_in_the_middle_of_an_experiment_is_waited_out(play):
    outage = iter([Fail(503)])

    def script(received):
        if received.tokens > 3000:
            refusals.append(True)
            return Fail(400)
        return next(outage, SURVEY) if refusals else SURVEY

    refusals = []
    played = play(script, max_turns=9, **LONG)

    assert (played.card.ending, len(played.of("context.limited"))) == ("turn_cap", 1)


def test_a_limit_from_an_error_that_has_passed_is_lifted(play):
    failures = iter(range(4))

    def script(received):
        return Fail(500) if received.tokens > 3000 and next(failures, None) is not None else SURVEY

    played = play(script, max_turns=34, **LONG)

    assert len(played.of("context.limited")) == 1
    assert played.server.requests[-1].tokens > 3500


def test_a_small_window_of_the_fallback_does_not_bind_the_model(play):
    seen = itertools.count()

    def script(received):
        if received.model == "small":
            return Fail(400) if received.tokens > 2500 else SURVEY
        return Fail(503) if 6 <= next(seen) < 12 else SURVEY

    played = play(script, fallback={"name": "chat:small", "vision": False}, max_turns=12, **LONG)

    assert [limit.fallback for limit in played.of("context.limited")] == [True]
    assert (played.card.decisions["chat:small"], played.card.context_limit) == (1, None)
    assert cuts(played) == ["context.limited"], "the fallback is sent a cut copy"
    assert played.server.requests[-1].tokens > 3000


def test_a_fallback_with_a_known_window_gets_a_cut_copy_and_the_model_keeps_its_history(play):
    seen = itertools.count()

    def script(received):
        return Fail(503) if received.model != "small" and 10 <= next(seen) < 13 else SURVEY

    small = {"name": "chat:small", "vision": False, "window": 5000, "max_output_tokens": 1000}
    played = play(script, fallback=small, max_turns=13, **LONG)

    sizes = [request.tokens for request in played_requests(played) if request.model != "small"]
    (copy,) = (request for request in played.server.requests if request.model == "small")
    assert (cuts(played), sizes) == ([], sorted(sizes))
    assert copy.tokens < 4000 < sizes[9]
    assert played.of("model.requested")[13].shortening.note.encode()[:40] in copy.data


def test_errors_of_another_kind_do_not_use_up_the_retries_for_a_refusal(play):
    steps = itertools.chain([SURVEY] * 4, [Fail(500)] * 2, [Fail(404)], itertools.repeat(SURVEY))

    assert play(lambda received: next(steps), max_turns=5, **LONG).card.ending == "turn_cap"


@pytest.mark.parametrize("reason", ["abort", "insufficient_system_resource", "network_error"])
def test_a_reply_that_the_server_breaks_off_is_not_the_models_silence(play, reason):
    seen = itertools.count()

    def script(received):
        broken_off = reply(None, finish=reason, name=None, text="I will")
        return broken_off if 2 <= next(seen) < 7 else reply(received.tokens)

    played = play(script, max_turns=4, **LONG)

    assert (played.card.ending, played.card.score, cuts(played)) == ("turn_cap", 0, [])
    assert [reason in failure.message for failure in played.of("model.failed")] == [True] * 5


def test_a_refusal_that_nothing_gets_past_ends_the_run_with_the_servers_words(play):
    steps = itertools.chain([SURVEY] * 4, itertools.repeat(Fail(400, message="Field foo is required.")))
    played = play(lambda received: next(steps), **LONG)

    assert (played.card.ending, played.card.valid, cuts(played)) == ("provider_refused", False, [])
    assert "Field foo is required." in played.card.detail


def test_too_many_pictures_are_pruned_and_no_turn_is_evicted(play):
    refusal = Fail(400, message="Zu viele Bilder.")
    played = play(lambda received: refusal if received.images > 8 else calls("dig", wait(8)), max_turns=11)

    assert [request.images for request in played_requests(played)] == [*range(1, 9), 4, 5, 6]
    assert (cuts(played), played.card.valid) == (["context.limited", "context.pruned"], True)


def test_a_server_that_takes_no_picture_is_a_mistake_in_the_set_up(play):
    card = play(lambda received: Fail(400, message="Nein.") if received.images else calls("dig")).card

    assert (card.ending, card.valid, card.turns) == ("provider_refused", False, 0)
    assert "Nein." in card.detail
    assert "--no-vision" in card.detail


def test_an_output_limit_that_leaves_no_room_is_named(play):
    words = "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens."
    card = play(lambda received: Fail(400, message=words), vision=False).card

    assert (card.ending, card.valid) == ("context_full", False)
    assert words in card.detail
    assert "--max-output-tokens" in resumption(card).command


def test_a_reply_that_a_full_window_cuts_off_makes_room_and_is_not_held_against_the_model(play):
    def script(received):
        full = received.tokens > 3000
        return reply(received.tokens, 0, "length", name=None) if full else reply(received.tokens)

    played = play(script, max_turns=9, **LONG)

    assert (played.card.ending, played.card.turns, len(played.of("context.limited"))) == ("turn_cap", 9, 1)
    assert {replied.reply.status for replied in played.of("model.replied")} == {"ok"}
    assert played.of("model.failed")[0].reply.status == "cut_off"


def test_a_full_window_is_found_on_a_server_that_reports_no_usage(play):
    cut_off = reply(None, finish="length", name=None, text="I will")
    played = play(lambda received: cut_off if received.tokens > 3000 else reply(None), max_turns=9, **LONG)

    assert (played.card.ending, len(played.of("context.limited"))) == ("turn_cap", 1)


def test_a_server_that_allows_less_output_than_the_settings_is_a_mistake_in_the_set_up(play):
    seen = itertools.count()

    def script(received):
        rambles = next(seen) in (6, 8)
        return reply(received.tokens, 4096, "length", None, "blah") if rambles else reply(received.tokens)

    played = play(script, max_turns=9, **LONG)

    assert (played.card.ending, played.card.valid, cuts(played)) == ("provider_refused", False, [])
    assert "--max-output-tokens 4096" in played.card.detail


def test_a_cut_is_noticed_although_pictures_are_pruned_in_every_turn(play):
    rules = {"max_pictures": 1, "keep_pictures": 1, "game_seconds": 10_000, "strategy": "evict"}
    played = play(lambda received: reply(min(received.tokens, 6000), waits=True), max_turns=14, **rules)

    assert (played.card.ending, len(played.of("context.limited"))) == ("turn_cap", 1)
    assert sum(request.tokens > 6000 for request in played_requests(played)) <= 1


def test_a_server_that_refuses_every_test_has_not_shown_that_it_reads_a_whole_prompt(play):
    played = play(lambda got: reply(min(got.tokens, 4096)) if got.tools else Fail(400), max_turns=14, **LONG)

    assert (played.card.ending, played.card.valid) == ("provider_unreachable", False)
    assert max(request.tokens for request in played_requests(played)) <= 4096


def test_a_request_without_tools_does_not_demand_a_call(play):
    played = play(lambda received: reply(1200), extra_body={"tool_choice": "required"}, max_turns=3, **LONG)

    sent = {(bool(request.tools), "tool_choice" in request.body) for request in played.server.requests}
    assert sent == {(True, True), (False, False)}


def test_a_rate_limit_on_the_test_of_a_sound_count_ends_no_run(play):
    extra = []

    def script(received):
        if not received.tools:
            return Fail(429, retry_after=0) if received.tokens > 6000 else Say("OK")
        if received.tokens > 3900 and not extra:
            extra.append(4096 - received.tokens)
        return reply(received.tokens + sum(extra))

    played = play(script, max_turns=11, **LONG)

    assert (played.card.ending, cuts(played), played.of("model.failed")[0].error) == (
        "turn_cap",
        [],
        "truncated",
    )


@pytest.mark.parametrize(
    "count",
    [lambda tokens: min(tokens, 4096), lambda tokens: tokens if tokens <= 4096 else 3000 + tokens % 1000],
    ids=["stands still", "falls"],
)
def test_a_prompt_that_was_silently_cut_is_noticed_and_room_is_made(play, count):
    played = play(lambda received: reply(count(received.tokens)), max_turns=12, **LONG)

    assert (played.card.ending, played.card.valid, played.card.turns) == ("turn_cap", True, 12)
    assert max(request.tokens for request in played_requests(played)) <= 4096
    assert "cuts prompts without saying so" in played.of("context.limited")[0].reason


def test_a_server_that_cuts_prompts_to_less_than_play_needs_ends_the_run_as_not_valid(play):
    card = play(lambda received: reply(min(received.tokens, 1500)), max_turns=12, **LONG).card

    assert (card.ending, card.valid) == ("context_full", False)
    assert "it counted 1,500" in card.detail


def uncached_only():
    sizes = [0]

    def count(tokens):
        sizes.append(tokens)
        return tokens - sizes[-2] if 0 < tokens - sizes[-2] < 1000 and len(sizes) > 4 else tokens

    return count


@pytest.mark.parametrize(
    ("count", "probes"),
    [
        (lambda tokens: 100, 0),
        (lambda tokens: 1200, 2),
        (lambda tokens: tokens + 900 * (tokens < 2000), 1),
        (uncached_only(), 1),
    ],
    ids=["a small constant", "a constant", "another upstream", "without the cached"],
)
def test_a_count_that_is_only_wrong_costs_no_history(play, count, probes):
    played = play(lambda received: reply(count(received.tokens)), max_turns=6, **LONG)

    assert (played.card.turns, played.card.valid, cuts(played)) == (6, True, [])
    assert sum(asked.purpose == "probe" for asked in played.of("model.requested")) == probes


def test_the_test_of_a_count_stays_within_the_budget_if_it_can(play):
    seen = itertools.count()

    def script(received):
        return reply(received.tokens - 900 * (next(seen) == 5))

    played = play(script, context_tokens=5000, max_turns=7, **LONG)

    assert [asked.purpose for asked in played.of("model.requested")].count("probe") == 1
    assert max(request.tokens for request in played.server.requests) <= 5000


def test_results_that_take_more_tokens_than_their_estimate_do_not_pass_the_budget(play):
    counts = []

    def script(received):
        counts.append(700 + 1000 * sum(message["role"] == "tool" for message in received.body["messages"]))
        return reply(counts[-1])

    played = play(script, context_tokens=4650, max_turns=6, **LONG)

    assert "context.evicted" in cuts(played)
    assert max(counts) <= 4650


def test_a_wrong_count_does_not_let_a_request_pass_the_budget(play):
    played = play(lambda received: reply(700), context_tokens=5000, max_turns=14, **LONG)

    assert max(request.tokens for request in played.server.requests) <= 5000


def test_probes_stop_at_the_cost_cap(play):
    played = play(lambda received: reply(1200), price="1000,0", max_cost=2, **LONG)

    assert (played.card.ending, played.card.requests) == ("cost_cap", 2)


def test_three_badly_written_calls_that_a_server_reports_as_errors_are_the_models_failure(play):
    bad_call = Raw(
        json.dumps({"error": {"code": "tool_use_failed", "failed_generation": "<dig"}}).encode(), 400
    )
    played = play([bad_call, calls("dig"), bad_call, bad_call, bad_call])

    assert (played.card.ending, played.card.valid, played.card.turns) == ("bad_replies", True, 1)
    assert "could not be read" in played.server.requests[1].last_text


def hiding(received):
    return reply(len(json.dumps(received.body["messages"])) // 4, 3, "stop", None, "What tools?")


def test_a_server_that_hides_the_tools_is_a_mistake_in_the_set_up_and_not_the_models_silence(play):
    hidden, shown = play(hiding, vision=False).card, play(lambda received: Say("Hm."), vision=False).card

    assert (hidden.ending, hidden.valid) == ("provider_refused", False)
    assert (shown.ending, shown.valid) == ("no_tool_calls", True)
    assert "--jinja" in hidden.detail


@pytest.mark.parametrize(("errors", "ending"), [(1, "provider_refused"), (9, "provider_unreachable")])
def test_trouble_during_the_test_for_hidden_tools_makes_no_run_valid(play, errors, ending):
    trouble = iter([Fail(503)] * errors)
    card = play(lambda got: hiding(got) if got.tools else next(trouble, hiding(got)), vision=False).card

    assert (card.ending, card.valid) == (ending, False)
