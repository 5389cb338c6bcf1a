"""What the model is sent: append-only between cuts, and never over budget."""

import itertools
import json
from dataclasses import replace

import pytest
from PIL import Image

from longplay.producers.game import Result, Tool
from longplay.schemas.errors import UsageError
from stand_ins.model_server import Say
from stand_ins.toy_game import Click, Dig, Survey, ToyGame
from support.runs import calls, wait

PROVIDERS = ["openai", "anthropic", "chat", "openrouter"]
HANDOFF = "I have been digging steadily, and should go on digging in the same place."


def history(request):
    """The request's messages, less the cache marks, which move."""

    def unmarked(value):
        if isinstance(value, dict):
            return {key: unmarked(item) for key, item in value.items() if key != "cache_control"}
        return [unmarked(item) for item in value] if isinstance(value, list) else value

    body = unmarked(request.body)
    return body.pop("messages", None) or body.pop("input"), body


def player(step, handoff=HANDOFF):
    return lambda received: (
        Say(handoff, reasoning="Summing up.") if "handoff to yourself" in received.last_text else step
    )


def surveying(size, text="."):
    return Say("Looking.", [("survey", {"size": size, "text": text}), ("dig", {})], reasoning="Where next?")


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_request_extends_the_last_and_hits_the_cache(play, provider):
    script = [Say("BEGIN", reasoning="Ready."), *[surveying(3000)] * 5]
    played = play(script, provider=provider, prepare_tries=3, max_turns=5)

    for (before, fixed), (after, still_fixed) in itertools.pairwise(map(history, played.server.requests)):
        assert after[: len(before)] == before
        assert len(after) > len(before)
        assert fixed == still_fixed
    assert played.card.cache_share > 0.6


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_handoff_replaces_the_history_and_keeps_plan_and_notebook(play, provider):
    remembering = calls(
        ("set_plan", {"steps": ["Find the seam", "Dig it out"], "done": 1}),
        ("notebook", {"action": "write", "text": "The seam runs north."}),
    )
    steps = itertools.chain([remembering], itertools.repeat(surveying(4000)))
    played = play(
        lambda received: player(None)(received) or next(steps),
        provider=provider, vision=False, context_tokens=9000, max_turns=12, game_seconds=1000,
    )  # fmt: skip

    assert played.card.turns == 12
    assert played.card.compactions == len(played.of("context.compacted")) >= 2
    asked = next(
        n for n, request in enumerate(played.server.requests) if "handoff to yourself" in request.last_text
    )
    before, handoff, after = played.server.requests[asked - 1 : asked + 2]
    assert history(handoff)[0][: len(history(before)[0])] == history(before)[0]
    assert after.tokens < handoff.tokens
    for kept in (HANDOFF, "The seam runs north.", "[x] Find the seam", "[ ] Dig it out", "Dig for gold."):
        assert kept in after.data.decode()


def test_without_a_usable_handoff_it_asks_again_bare_and_then_evicts(play):
    played = play(
        player(surveying(4000), handoff="No."), context_tokens=9000, max_turns=7, provider="anthropic"
    )

    first, second = [
        request for request in played.server.requests if "handoff to yourself" in request.last_text
    ][:2]
    assert (bool(first.tools), first.images) == (True, 1)
    assert (second.tools, second.images) == ([], 0)
    assert played.of("context.evicted")
    assert (played.card.turns, played.of("context.compacted")) == (7, [])


@pytest.mark.parametrize("provider", PROVIDERS)
def test_eviction_drops_whole_exchanges_in_batches(play, provider):
    played = play(
        lambda received: surveying(1000), provider=provider, vision=False, strategy="evict",
        context_tokens=8000, max_turns=30, game_seconds=1000,
    )  # fmt: skip

    sizes = [request.estimated_tokens for request in played.of("model.requested")]
    assert max(sizes) <= 8000
    assert 2 <= len(played.of("context.evicted")) <= 6
    assert all(after <= 6400 for before, after in itertools.pairwise(sizes) if after < before)


def test_an_ordinary_move_is_no_handoff(play):
    move = Say("I will survey the map again, to find more gold than before.", [("survey", {"size": 4000})])
    played = play(
        lambda received: move if received.tools else Say(HANDOFF),
        vision=False,
        context_tokens=9000,
        max_turns=7,
    )

    assert played.of("context.compacted")[0].text.endswith(HANDOFF)


def test_a_long_preparation_leaves_room_to_play(play):
    script = [Say("Plan. " * 5000 + "BEGIN", reasoning="Hm. " * 5000), calls("dig")]
    played = play(
        script, prepare_tries=1, provider="anthropic", vision=False, context_tokens=6000, max_turns=1
    )

    assert played.card.ending == "turn_cap"


def test_a_mistral_model_never_gets_a_user_message_straight_after_a_result(play):
    played = play(lambda received: calls("dig"), name="devstral", max_turns=3)

    roles = [message["role"] for message in played.server.requests[-1].body["messages"]]
    assert ("tool", "user") not in itertools.pairwise(roles)
    assert roles.count("tool") == 2


def test_too_many_messages_also_evict(play):
    played = play(
        lambda received: calls("survey"), preset="turns", max_messages=20, max_turns=12, vision=False
    )

    assert played.of("context.evicted")
    assert max(len(request.body["messages"]) for request in played.server.requests) <= 22


def test_screenshots_are_pruned_in_one_batch(play):
    looking = Say("", [("dig", {}), wait(8)], reasoning="Look.")
    played = play(lambda received: looking, provider="anthropic", max_turns=19, game_seconds=1000)

    assert [request.images for request in played.server.requests] == [*range(1, 17), 4, 5, 6]


@pytest.mark.parametrize("strategy", ["handoff", "evict"])
@pytest.mark.parametrize("text", [".", "\U0001f600"], ids=["ascii", "emoji"])
def test_no_request_exceeds_the_budget_whatever_comes_back(play, strategy, text):
    flood = Say(
        text * 30_000, [("survey", {"size": 200_000, "text": text})] * 6 + [("dig", {"mark": "x" * 50_000})]
    )
    played = play(
        player(flood),
        window=9000,
        provider="anthropic",
        vision=False,
        strategy=strategy,
        context_tokens=9000,
        max_turns=3,
    )

    assert (played.card.ending, played.server.rejections) == ("turn_cap", [])
    assert max(request.estimated_tokens for request in played.of("model.requested")) <= 9000
    assert played.results[0].text == text * 200_000, "the log keeps everything"


def test_the_providers_count_is_used_when_it_is_the_larger(play):
    played = play(
        lambda received: surveying(1500), window=6000, vision=False, strategy="evict",
        context_tokens=6000, bytes_per_token=10, max_turns=20, game_seconds=1000,
    )  # fmt: skip

    assert (played.card.turns, played.server.rejections) == (20, [])
    assert played.of("context.evicted")


def test_a_window_smaller_than_the_budget_is_found_and_kept_to(play):
    played = play(lambda received: surveying(3000), window=4000, vision=False, strategy="evict", max_turns=12)

    assert played.card.turns == 12
    assert len(played.server.rejections) == 4, (
        "a round of retries, and once more after a small request passed"
    )
    assert {failure.error for failure in played.of("model.failed")} == {"overflow"}


def test_a_window_too_small_for_anything_ends_the_run_with_the_fix(play):
    played = play(lambda received: calls("dig"), window=100)

    assert (played.card.ending, played.card.valid) == ("context_full", False)
    assert "--context-tokens" in played.card.detail


def test_a_budget_too_small_is_refused_and_the_one_it_names_works(play):
    with pytest.raises(UsageError, match=r"Use --context-tokens (\d+) or more") as refusal:
        play([], context_tokens=2000)
    enough = int(str(refusal.value).split("--context-tokens ")[1].split()[0])

    assert play(player(calls("dig", wait(10))), context_tokens=enough, max_turns=6).card.turns == 6


def test_goals_are_repeated_and_the_notebook_is_read_on_demand(play):
    script = [
        calls(
            ("set_goal", {"slot": "long", "text": "Be rich"}),
            ("set_goal", {"slot": "short", "text": "x" * 101}),
        ),
        calls(("notebook", {"action": "append", "text": "north is poor"})),
        calls(
            ("notebook", {"action": "write", "text": "lost", "revision": 0}),
            ("notebook", {"action": "edit", "old": "poor", "text": "rich", "revision": 1}),
            ("notebook", {"action": "edit", "old": "south", "text": "", "revision": 2}),
            ("notebook", {"action": "append", "text": "x" * 9000, "revision": 2}),
            ("set_plan", {"steps": ["a"] * 21}),
        ),
        calls(("notebook", {"action": "read"})),
    ]
    played = play(script, max_turns=4)

    statuses = [result.status for result in played.results]
    assert statuses == ["ok", "refused", "ok", "refused", "ok", "refused", "refused", "refused", "ok"]
    assert played.results[-1].text == "Revision 2:\nnorth is rich"
    briefing = played.of("turn.started")[-1].text
    assert "Long-term goal: Be rich" in briefing
    assert "Notebook: 13 of 8192 characters, revision 2, last edited in turn 3." in briefing
    assert "north" not in briefing


def test_the_users_guide_images_stay_pinned(play, tmp_path):
    Image.new("RGB", (64, 64), "red").save(tmp_path / "map.png")
    played = play(
        lambda received: calls("dig", wait(8)),
        guide_images=[str(tmp_path / "map.png")],
        max_pictures=2,
        keep_pictures=1,
        max_turns=4,
    )

    assert [request.images for request in played.server.requests] == [2, 3, 2, 3]
    assert all("data:image/png" in json.dumps(request.body) for request in played.server.requests)
    assert played.card.assists == ["the user's guide images"]


def clicks(count):
    return calls(*[("click", {"x": n, "y": n}) for n in range(count)])


class Photographed(ToyGame):
    """Each click and survey returns a picture."""

    tools = (
        Tool("dig", Dig, lambda toy, dig: replace(toy.dig(dig), picture=True)),
        Tool("click", Click, lambda toy, at: replace(toy.click(at), picture=True), pixels=("x", "y")),
        Tool("survey", Survey, lambda toy, survey: Result("ok", "." * survey.size, picture=True), "reads"),
    )


def test_a_reply_gets_one_picture_unless_it_asks_for_more(play):
    script = [
        clicks(5),
        calls("dig", wait(9), "dig", wait(9)),
        calls("survey", "dig", "survey", "survey", "dig", wait(9)),
        calls(wait(9, screenshot=False)),
        calls("dig"),
    ]
    played = play(script, kind=Photographed, max_turns=5)

    assert [request.images for request in played.server.requests] == [1, 2, 3, 6, 6]
    assert all(result.picture for result in played.results[:5]), "the log keeps them all"


def test_no_observation_is_sent_twice_and_none_is_lost_with_the_one_that_it_repeats(play):
    script = [calls("dig", wait(9), "observe"), calls("observe"), calls("observe"), calls("observe")]
    played = play(script, max_turns=4, strategy="evict", max_messages=10)

    sent = [request.data.decode() for request in played.server.requests]
    assert [text.count('\\"clock\\": 9') for text in sent] == [0, 1, 1, 1]
    assert [request.images for request in played.server.requests] == [1, 2, 2, 1]
    assert played.of("context.evicted")


def test_a_handoff_is_followed_by_no_second_look_at_the_same_game(play):
    played = play(player(surveying(6000)), vision=False, context_tokens=9000, max_turns=5)

    assert played.of("context.compacted")
    assert len([call for call in played.of("tool.called") if '"observe":true' in call.arguments]) == 6


def test_pictures_are_pruned_before_a_handoff_is_thought_of(play):
    step = Say("", [("dig", {}), wait(8)], usage=False)
    played = play(player(step), context_tokens=12_000, max_turns=14, game_seconds=1000)

    assert played.of("context.pruned")
    assert (played.card.turns, played.card.compactions) == (14, 0)


def test_a_client_that_clicks_and_reports_no_usage_keeps_its_history(play):
    counts = itertools.cycle(range(1, 6))
    played = play(
        lambda received: replace(clicks(next(counts)), usage=False),
        kind=Photographed, max_turns=14, game_seconds=1000,
    )  # fmt: skip

    assert (played.card.turns, played.card.compactions, played.card.requests) == (14, 0, 14)


def test_a_sound_count_is_trusted_when_it_is_the_smaller(play):
    played = play(lambda received: surveying(2000, "7"), vision=False, max_turns=8)

    last = played.of("model.requested")[-1].estimated_tokens
    assert played.server.requests[-1].tokens < last < played.server.requests[-1].tokens + 2500
