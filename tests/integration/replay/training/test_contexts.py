"""Each reply of a dataset stands after the request that a server really received, and is trained on once."""

import asyncio
import itertools
import json

import pytest

from longplay.broker.log import connect
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.run.fork import prepare_fork
from stand_ins.model_server import Fail, Hang, ModelServer, Say
from support.cli import TOY
from support.meter import play_metered
from support.runs import Stage
from support.training import Seen, assert_exact, numbering, text_of, trained, trained_numbers, write

__all__ = ["write"]
heavy = pytest.mark.heavy
CUTS = {"handoff": ("pruned", "compacted"), "evict": ("pruned", "evicted", "clipped")}
DIG = Say("", [("dig", {})])


def thoughtful(number, received):
    if "end your reply with BEGIN" in received.last_text:
        return Say("I shall dig. BEGIN")
    if "about to be cleared" in received.last_text:
        return Say("I have dug for a while, and I should go on digging for gold.")
    surveys = [("survey", {"size": 4000})] * 7 if number == 10 else [("survey", {"size": 1500})]
    goal = ("set_goal", {"slot": "short", "text": f"Goal {number}"})
    return Say("", [goal, ("dig", {"gold": 20}), *surveys, ("observe", {})], f"Thought {number}.")


@pytest.mark.parametrize(
    ("provider", "strategy"),
    [
        pytest.param("anthropic", "handoff", marks=heavy),
        ("chat", "evict"),
        pytest.param("openai", "handoff", marks=heavy),
        pytest.param("anthropic", "evict", marks=heavy),
        pytest.param("chat", "handoff", marks=heavy),
        pytest.param("openai", "evict", marks=heavy),
        pytest.param("openrouter", "handoff", marks=heavy),
    ],
)
def test_replies_stand_after_what_the_server_received_across_cuts(play, write, tmp_path, provider, strategy):
    rules = {"context_tokens": 12_000, "max_pictures": 3, "keep_pictures": 1, "picture_tokens": 100}
    played = play(
        numbering(thoughtful), provider=provider, strategy=strategy, max_turns=14, prepare_tries=1, **rules
    )
    cuts = [event.kind for event in played.events if event.kind.startswith("context.")]

    made, rows = write(played.run)

    assert {f"context.{kind}" for kind in CUTS[strategy]} <= set(cuts)
    assert_exact(rows, played.server.requests, tmp_path)
    assert trained_numbers(rows) == list(range(len(played.server.requests)))
    assert 1 < len(rows) <= min(1 + len(cuts), 9)
    assert any(message.get("reasoning_content") for row in rows for message in row["messages"])
    assert (made.replies_left_out, made.files[0].replies) == ({}, len(played.server.requests))
    assert not any(word in json.dumps(rows) for word in ("signature", "encrypted", "base64"))
    assert len(list(tmp_path.glob("play.images/*/*"))) == len(
        {path for row in rows for path in row["images"]}
    )


def test_bad_replies_retries_and_recovered_calls(play, write, tmp_path):
    steps = [
        DIG,
        Fail(500),
        Say("Long", stop="length"),
        DIG,
        Say('<tool_call>{"name": "dig", "arguments": {"gold": 7}}</tool_call>'),
        Say("", [("dig", '{"gold": ')]),
        DIG,
    ]
    played = play(numbering(lambda number, _: steps[number]), max_turns=5, vision=False)

    made, rows = write(played.run)

    assert_exact(rows, played.server.requests, tmp_path)
    (row,) = rows
    replies = [message for message in row["messages"] if message["role"] == "assistant"]
    assert [(reply["content"], reply["weight"]) for reply in replies] == [
        (f"Reply {number}.", int(number != 5)) for number in (0, 3, 4, 5, 6)
    ]
    assert [reply["tool_calls"][0]["function"]["arguments"] for reply in replies[2:4]] == [
        {"gold": 7},
        {"malformed_arguments": '{"gold": '},
    ]
    assert sorted(made.replies_left_out.values()) == [1, 1]
    assert "images" not in row and not (tmp_path / "play.images").exists()
    assert row["turns"] == [1, 2, 3, 5]


def test_a_fallback_without_vision_has_rows_of_its_own(play, write, tmp_path):
    def answer(number, received):
        return Fail(503) if received.model == "stand-in" and 2 <= number < 5 else DIG

    fallback = {"name": "chat:blind", "vision": False}
    played = play(numbering(answer), fallback=fallback, max_turns=5)

    made, rows = write(played.run)

    assert_exact(rows, played.server.requests, tmp_path)
    assert made.replies.keys() == {"chat:stand-in", "chat:blind"} and sum(made.replies.values()) == 5
    assert {(*row["replied_by"], bool(row["images"])) for row in rows} == {
        ("chat:stand-in", True),
        ("chat:blind", False),
    }
    assert len(rows) == 2, "the model's own row goes on after the fallback's turn"


def test_undone_turns_are_only_context_and_the_user_is_warned(play, write, tmp_path, caplog):
    held = Hang(then=Say("Reply 2.", DIG.calls))

    async def meddle(stage):
        await stage.until("model.requested", count=3)
        await stage.kill_game()
        await stage.until("game.opened", count=2)
        held.event.set()

    script = numbering(lambda number, _: held if number == 2 else DIG)
    played = play(script, meddle, checkpoint_seconds=0, max_turns=5)

    made, rows = write(played.run)

    assert_exact(rows, played.server.requests, tmp_path)
    assert trained_numbers(rows) == [3, 4]
    assert [message["weight"] for message in rows[0]["messages"] if "weight" in message] == [0, 0, 0, 1, 1]
    assert made.replies_left_out == {"a rollback undid their turn": 3}
    assert "3 replies with a weight of 0: undone" in caplog.text
    assert write(played.run, per_turn=True)[0].warnings == []


def test_what_a_fork_inherits_is_only_context(play, write, broker, tmp_path, monkeypatch):
    monkeypatch.setenv("LONGPLAY_HOME", str(tmp_path / "home"))

    async def main():
        with ModelServer(numbering(lambda *_: DIG)) as server:
            async with connect(broker) as log:
                parent = Stage(log, tmp_path, server, max_turns=3, checkpoint_seconds=1e-9)
                child = Stage(log, tmp_path, server)
                await parent.start()
                await parent.end()
                LaunchConfig(TOY).save(Home().run_folder(parent.run))
                await child.start(prepared=await prepare_fork(Home(), log, parent.run, 3, {}))
                await child.end()
                return [parent.run, child.run], server.requests

    runs, requests = asyncio.run(main())

    _, rows = write(runs)

    assert_exact(rows, requests, tmp_path)
    assert trained_numbers(rows) == [0, 1, 2, 3]
    assert [message["weight"] for message in rows[1]["messages"] if "weight" in message] == [0, 0, 1]


def test_per_turn_rows_have_the_same_contexts_and_a_scripts_rows_can_be_text(play, write, tmp_path):
    played = play(numbering(lambda number, _: Say("", DIG.calls, f"Thought {number}.")), max_turns=3)
    script = play([], model="baseline:script", max_turns=3)

    _, rows = write(played.run, per_turn=True, output=tmp_path / "turns.jsonl")
    made, plain = write([played.run, script.run], pictures=False)
    _, thoughtless = write(played.run, reasoning=False)

    for row, request in zip(rows, played.server.requests, strict=True):
        assert Seen.in_row(row, row["prompt"], tmp_path) == Seen.in_body(request.body)
    assert [text_of(*row["completion"]) for row in rows] == ["Reply 0.", "Reply 1.", "Reply 2."]
    assert [(row["model"], row["turns"], "images" in row) for row in plain] == [
        ("baseline:script", [1, 2, 3], False)
    ]
    assert made.replies_left_out == {"their model saw pictures": 3}
    assert "Thought" in json.dumps(rows) and "Thought" not in json.dumps(thoughtless)


@pytest.mark.parametrize(
    "provider", ["chat", pytest.param("anthropic", marks=heavy), pytest.param("openai", marks=heavy)]
)
def test_an_outside_agents_rows_come_from_its_metered_requests(play, write, broker, tmp_path, provider):
    """The agent sends the bodies of two runs by turns, as if it had two conversations."""
    sources = [
        play(numbering(lambda *_: DIG), provider=provider, max_turns=3, picture_width=width).server.requests
        for width in (64, 128)
    ]
    path = {"anthropic": "/messages", "chat": "/chat/completions", "openai": "/responses"}[provider]
    bodies = [request.body for pair in zip(*sources, strict=True) for request in pair]
    numbers = itertools.count()

    async def agent(metered):
        for body in bodies:
            response = await metered.http.post(path, json=body, headers={"anthropic-version": "2023-06-01"})
            assert response.status_code == 200, response.text

    def script(received):
        return Say(f"Reply {next(numbers) // 2}.", DIG.calls)

    played = play_metered(broker, tmp_path, agent, script, provider)

    _, rows = write(played.run, invalid=True)

    assert [len(trained([row])) for row in rows] == [3, 3]
    for at, row in enumerate(rows):
        assert_exact([row], played.server.requests[at::2], tmp_path)
    assert rows[0]["model"] == f"agent:tester with {provider}:stand-in"
