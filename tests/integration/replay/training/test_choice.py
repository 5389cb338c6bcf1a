"""Which runs a dataset takes, how they are split, what is scrubbed, and what is never overwritten."""

import asyncio
import json
import uuid

import pytest
from msgspec.structs import replace

from longplay import LongplayError, UsageError
from longplay.broker.log import connect
from longplay.replay.publishing.scrubber import BlockedError
from longplay.schemas import events
from longplay.schemas.base import Picture
from longplay.schemas.game import Milestone, Score, ToolSpec, Win
from longplay.schemas.model import ModelSettings
from support.cli import ROOT
from support.long_run import jpeg
from support.training import write, write_played
from support.written import started

__all__ = ["write"]
KEY = "sk-" + "a1" * 15


@pytest.fixture
def logged(broker):
    """`logged(a={...}, b={...})` writes runs whose ids end with those names, and gives what begins them."""
    prefix = uuid.uuid4().hex[:8]

    async def main(runs):
        async with connect(broker) as log:
            for name, options in runs.items():
                if picture := options.pop("picture", None):
                    blob = await log.blobs.put(prefix + name, picture)
                    options["opening_pictures"] = (Picture(blob, "image/jpeg", 64, 36),)
                if parent := options.pop("fork_of", None):
                    options["parent"] = events.Parent(prefix + parent, 1)
                if original := options.pop("rerun_of", None):
                    options["model"] = ModelSettings(f"rerun:{prefix}{original}")
                await write_played(log, prefix + name, **options)
        return prefix

    return lambda **runs: asyncio.run(main(runs))


def names(rows):
    return "".join(sorted(row["run"][8:] for row in rows))


def test_runs_are_filtered_by_validity_outcome_score_and_milestone(logged, write):
    rich = Milestone("rich", "gold >= 50")
    scenario = replace(started().scenario, win=Win("gold", 100), milestones=(rich,))
    prefix = logged(
        a={"gold": 10, "scenario": scenario},
        b={"gold": 50, "scenario": scenario, "ending": "stagnation"},
        c={"gold": 100, "scenario": scenario},
        d={"gold": 500, "scenario": scenario, "ending": "stopped"},
    )
    runs = [prefix + name for name in "abcd"]
    cases = [
        ({}, "abc"),
        ({"invalid": True}, "abcd"),
        ({"outcome": "won"}, "c"),
        ({"outcome": "lost"}, "ab"),
        ({"outcome": ["model_failure", "won"]}, "bc"),
        ({"min_score": 50, "max_score": 99}, "b"),
        ({"milestone": "rich"}, "bc"),
        ({"milestone": ["rich", "modest: gold > 0 and gold < 60"]}, "b"),
        ({"win": "gold >= 10", "outcome": "won"}, "ac"),
    ]

    assert [names(write(runs, **keywords)[1]) for keywords, _ in cases] == [taken for _, taken in cases]
    made, (row,) = write(runs, min_score=60)
    assert list(made.runs_left_out.values()) == [*["its score is below 60"] * 2, "it is not valid (stopped)"]
    provenance = [row[name] for name in ("game", "scenario", "seed", "model", "score", "won", "turns")]
    assert provenance == ["toy", "mine", "1", "chat:stand-in", 100, True, [1]]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"min_score": 11}, "no rows to write. Left out 1 run: its score is below 11"),
        ({"outcome": "win"}, "Did you mean 'won'"),
        ({"milestone": "rich"}, "Unknown milestone 'rich'"),
        ({"milestone": "rich: golds > 1"}, "Unknown stat 'golds'"),
        ({"test_share": 0.5}, "file would be empty"),
        ({"test_share": 10}, "above 0 and below 1"),
        ({"test_seed": 7}, "No run has the test seed '7'"),
        ({"output": "play.longplay"}, "end the name"),
        ({"all": True}, "--all takes every run"),
    ],
)
def test_a_mistake_is_refused_and_nothing_is_written(logged, write, tmp_path, keywords, message):
    with pytest.raises(UsageError, match=message):
        write(logged(a={}) + "a", **keywords)

    assert not list(tmp_path.glob("*play*"))


def test_runs_without_requests_are_left_out_with_the_reason(logged, write):
    prefix = logged(
        a={},
        b={"imported": "CrusaderArena"},
        c={"model": ModelSettings("agent:", agent="mine")},
        d={"model": ModelSettings("person:ada")},
        e={"texts": ()},
    )

    made, rows = write([prefix + name for name in "abcde"], invalid=True)

    assert names(rows) == "a"
    for reason, word in zip(
        made.runs_left_out.values(), ("imported", "meter", "window", "no reply"), strict=True
    ):
        assert word in reason


def test_a_damaged_run_is_refused_if_it_is_named_and_else_left_out(logged, write, tmp_path):
    prefix = logged(a={}, b={"texts": ("Digging.", "forged")})

    with pytest.raises(LongplayError, match=r"is damaged\. The request of turn 2"):
        write([prefix + "a", prefix + "b"], invalid=True)
    assert not list(tmp_path.glob("*play*"))
    made, rows = write(prefix + "*")

    assert names(rows) == "a"
    assert "damaged" in made.runs_left_out[prefix + "b"]


def test_a_seed_keeps_its_side_as_runs_are_added(logged, write):
    prefix = logged(**{f"{seed}{copy}": {"seed": seed} for seed in range(8) for copy in "ab"})
    few = [f"{prefix}{seed}a" for seed in range(5)]

    _, *before = write(few, test_share=0.4)
    _, *after = write(few + [f"{prefix}{seed}b" for seed in range(8)], test_share=0.4)

    (train, test), (later_train, later_test) = (
        [{row["seed"] for row in rows} for rows in x] for x in (before, after)
    )
    assert train <= later_train and test <= later_test
    assert later_train.isdisjoint(later_test) and len(later_train | later_test) == 8


def test_without_a_seed_forks_and_reruns_go_with_their_first_ancestor(logged, write):
    prefix = logged(
        a={"seed": None},
        b={"seed": None, "fork_of": "a"},
        c={"seed": None, "fork_of": "b"},
        d={"seed": None},
        e={"seed": None, "fork_of": "gone"},
        f={"seed": None, "rerun_of": "c"},
    )

    made, train, test = write([prefix + name for name in "acdef"], test_seed=prefix + "a")

    assert (names(train), names(test), len(made.unseeded)) == ("d", "acf", 4)
    assert "forks or repeats is not here" in made.runs_left_out[prefix + "e"]


def test_a_rerun_with_another_seed_is_in_neither_file(logged, write):
    prefix = logged(a={}, b={"rerun_of": "a"}, c={"rerun_of": "a", "seed": 2}, d={"seed": 2})

    made, train, test = write([prefix + name for name in "abcd"], test_seed=2)

    assert (names(train), names(test)) == ("ab", "d")
    assert "another seed" in made.runs_left_out[prefix + "c"]


def test_an_unknown_score_or_result_passes_no_filter_on_it(logged, write):
    run = logged(a={"scenario": replace(started().scenario, score=Score("Silver.", {"silver": 1}))}) + "a"

    for keywords in ({"min_score": -1e9}, {"max_score": 1e9}, {"outcome": "won"}, {"outcome": "lost"}):
        with pytest.raises(UsageError, match=r"its score is unknown|its outcome is not"):
            write(run, invalid=True, **keywords)
    assert [(row["score"], row["won"]) for row in write(run, invalid=True)[1]] == [(None, None)]


def test_secrets_block_and_private_names_are_replaced(logged, write, tmp_path, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "gpubox.example")
    monkeypatch.setenv("MY_API_TOKEN", "an-unusual-secret-value")
    private = "On gpubox in /home/ada/play, for ada@example.org at 10.1.2.3, project Bluebird"
    arguments = {"mark": f"{private} {KEY}", "password": "correct horse battery", "gold": 10**30}
    run = logged(
        a={
            "texts": (private, "It is an-unusual-secret-value.", "Done."),
            "calls": json.dumps(arguments),
            "model": ModelSettings("chat:/home/ada/model.gguf"),
            "prompt": events.Prompt("mine", None, private),
        }
    )

    with pytest.raises(BlockedError, match=r"messages\[2\].tool_calls.mark, holds an API key") as blocked:
        write(run + "a")
    assert KEY not in str(blocked.value) and not list(tmp_path.glob("*play*"))
    _, (row,) = write(run + "a", redact=True, hide=["Bluebird", "role", "content"])

    text = (tmp_path / "play.jsonl").read_text()
    for planted in (KEY, "gpubox", "/ada", "ada@", "10.1.2.3", "Bluebird", "unusual", "horse"):
        assert planted not in text
    assert row["model"] == "chat:~/model.gguf"
    assert row["messages"][0] == {
        "role": "system",
        "content": "On host-1 in ~/play, for (email) at host-2, project (hidden)",
    }
    assert row["messages"][2]["tool_calls"][0]["function"]["arguments"]["gold"] == str(10**30)


@pytest.mark.heavy
@pytest.mark.parametrize("per_turn", [False, True])
@pytest.mark.parametrize("place", ["prompt", "reply", "reasoning", "arguments", "result", "tool", "model"])
def test_each_place_of_a_row_is_scrubbed(logged, write, tmp_path, monkeypatch, place, per_turn):
    monkeypatch.setattr("socket.gethostname", lambda: "gpubox.example")
    text, game = f"gpubox.example,/home/ada/play,ada@example.org,{KEY}", started().game
    planted = {
        "prompt": {"prompt": events.Prompt("mine", None, text)},
        "reply": {"texts": (text,)},
        "reasoning": {"reasoning": text},
        "arguments": {"calls": json.dumps({"mark": [{text: text}]})},
        "result": {"texts": ("One.", "Two."), "result": text},
        "tool": {"game": replace(game, tools=(ToolSpec("dig", text, {"type": "object"}, "acts"),))},
        "model": {"model": ModelSettings(f"chat:{text}")},
    }
    run, before = logged(a=planted[place]) + "a", set(tmp_path.glob("*play*"))

    with pytest.raises(BlockedError, match="an API key"):
        write(run, per_turn=per_turn)
    assert set(tmp_path.glob("*play*")) == before
    write(run, per_turn=per_turn, redact=True)

    written = (tmp_path / "play.jsonl").read_text()
    assert "host-1,~/play,(email),(secret)" in written
    assert not any(word in written for word in (KEY, "gpubox", "/ada", "ada@"))


def test_a_picture_with_private_metadata_blocks(logged, write, tmp_path):
    with pytest.raises(BlockedError, match="metadata"):
        write(logged(a={"picture": jpeg("red") + b"/home/ada/shots/1.jpg"}) + "a")

    assert not list(tmp_path.glob("*play*"))


def test_only_a_dataset_is_replaced_and_with_it_only_its_own_pictures(logged, write, tmp_path):
    prefix = logged(a={"picture": jpeg("red")}, b={"picture": jpeg("blue")})
    (output := tmp_path / "play.jsonl").write_text('{"mine": 1}\n')

    with pytest.raises(UsageError, match="--force"):
        write(prefix + "a")
    assert output.read_text() == '{"mine": 1}\n'
    write(prefix + "a", force=True)
    (notes := tmp_path / "play.images" / "notes.txt").write_text("Mine.")
    _, (row,) = write(prefix + "b")

    kept = {path for path in (tmp_path / "play.images").rglob("*") if path.is_file()}
    assert kept == {notes, tmp_path / row["images"][0]}
    assert (tmp_path / row["images"][0]).read_bytes() == jpeg("blue")
    assert not list(tmp_path.glob(".*"))


def test_an_export_of_the_first_release_gives_rows(write):
    made, rows = write(ROOT / "tests" / "stored" / "exports" / "format-1.longplay")

    assert rows[0]["turns"][-3:] == list(range(1, max(rows[0]["turns"]) + 1))[-3:]
    assert (made.runs_left_out, made.replies_left_out) == ({}, {})
