"""An imported run says what its own files say."""

import json

import pytest
from msgspec.structs import astuple

from support.arena import Arena, screenshot


@pytest.mark.parametrize("published", [False, True])
def test_score_turns_tokens_and_cost_are_those_of_its_files(imported, tmp_path, published):
    arena = Arena(tmp_path / "run", published).play().reflect().finish(episode={"net_worth_growth": 199})

    run = imported(arena)

    card = run.card
    assert (card.score, card.score_basis, card.game_seconds) == (1153 + 41 + 175 + 84 + 45, "final", 215)
    assert (card.turns, card.tool_calls, card.compactions, card.requests) == (3, 6, 1, 7)
    assert (sum(astuple(card.tokens)), card.cost_usd) == (arena.tokens, pytest.approx(arena.cost))
    assert (card.valid, card.model, card.imported) == (True, "openrouter:acme/sage-1", "CrusaderArena 1.7")
    assert (card.real_seconds, card.latency_ms) == ((arena.at - card.started_at) / 1000, 2250)
    assert (card.stats["net_worth_growth"], card.assists) == (199, ["a playbook"])
    assert [sample.clock for sample in run.of("reader.sampled")] == [70, 140, 210, 215]
    assert run.of("model.replied")[-1].reply.text == "Bake early."
    (memory,) = [result.memory for result in run.of("tool.finished") if result.memory]
    assert (memory.notebook, [step.done for step in memory.plan]) == (
        "Stone lies to the east.",
        [True, False],
    )
    pictures = [result.picture for result in run.of("tool.finished") if result.picture]
    assert [one.media_type for one in pictures] == ["image/webp" if published else "image/jpeg"] * 4
    assert (run.warnings, run.verified.blobs) == ([], 4)
    assert not any(b"hunter2" in event.line() for event in run.events)


@pytest.mark.parametrize("cost_first", [False, True])
def test_each_cost_goes_to_its_own_request(translated, tmp_path, cost_first):
    arena = Arena(tmp_path / "run", cost_first=cost_first)
    arena.turn(dollars=0.1)
    arena.begin_turn()
    arena.bill(0.2)  # It timed out.
    arena.reply(stop="error", dollars=0.3)
    arena.reply(stop="length", dollars=0.4)
    arena.reply(dollars=0.5)
    arena.begin_turn()
    arena.bill(0.6)

    run = translated(arena.finish())

    assert [(one.turn, one.kept, one.cost_usd) for one in run.of("model.replied")] == [
        (1, True, 0.1),
        (2, False, 0.4),
        (2, True, 0.5),
    ]
    assert [(one.turn, one.cost_usd) for one in run.of("model.failed")] == [(2, 0.2), (2, 0.3), (3, 0.6)]
    assert (run.card.turns, run.card.cost_usd, run.warnings) == (3, 2.1, [])


@pytest.mark.parametrize(("total", "costs"), [(None, [None, None]), (4.934, [1.967, 2.967])])
def test_a_log_without_costs_has_the_runs_total_or_an_unknown_cost(translated, tmp_path, total, costs):
    arena = Arena(tmp_path / "run")
    arena.turn(dollars=None)
    arena.turn(dollars=None)

    run = translated(arena.finish(cost=total))

    assert [one.cost_usd for one in run.of("model.replied")] == pytest.approx(costs)
    assert run.card.cost_usd == total
    assert ["shared out by tokens" in warning for warning in run.warnings] == ([True] if total else [])


@pytest.mark.parametrize("names", [{}, {"benchmarkType": "Oasis"}])
def test_the_no_arms_variant_is_scored_without_them(translated, tmp_path, names):
    arena = Arena(tmp_path / "run", arms=False, **names).play(1)

    run = translated(arena.finish(episode={"benchmark": "Oasis"}))

    assert (run.card.score, run.card.stats["net_worth"]) == (arena.net_worth, arena.net_worth + 15)
    assert (run.card.scenario, run.warnings) == ("Oasis by the Sea-1 (no arms)", [])


def test_figures_that_disagree_are_reported_on_import_and_by_verify(translated, tmp_path):
    run = translated(
        Arena(tmp_path / "run").play(1).finish(episode={"net_worth": 7}, turns=2, tokens=5, cost=9)
    )

    assert (run.card.score, run.card.turns) == (7, 1)
    assert run.warnings == [
        "episode.json gives net worth as 7, which is the score. Its goods add up to 1312.",
        "run.json gives turns as 2. The scorecard follows events.jsonl: 1.",
        "run.json gives tokens as 5. The scorecard follows events.jsonl: 2934.",
        "run.json gives cost as 9. The scorecard follows events.jsonl: 0.014.",
    ]
    assert "not what the model was sent" in run.verified.warnings[0]
    assert run.verified.warnings[1:] == [f"On import: {warning}" for warning in run.warnings]


@pytest.mark.parametrize("missing", [["episode"], ["results"], ["episode", "results"]])
def test_the_final_reading_stands_in_for_a_missing_file(translated, tmp_path, missing):
    arena = Arena(tmp_path / "run", arms=False).play(1).finish()
    for name in missing:
        (arena.folder / f"{name}.json").unlink()

    card = translated(arena).card

    assert (card.score, card.game_seconds, card.valid) == (arena.net_worth, 75, True)


UNUSED = {"budget": {"gameSeconds": 1500, "usedGameSeconds": 60}}
INVALID = {"valid": False, "invalid": ["no good"]}


@pytest.mark.parametrize(
    ("files", "ending", "said"),
    [
        ({"status": "stopped", "episode": INVALID}, "stopped", "No good."),
        ({"status": "timed-out", "episode": False}, "time_limit", "timed-out"),
        (
            {"status": "error", "episode": False, "progress": {"endError": "No game"}},
            "host_failed",
            "No game.",
        ),
        ({"episode": False, "progress": {"finalPause": "Failed"}}, "host_failed", "pause"),
        ({"episode": False, "progress": {"budget": {"endedBy": "wall"}}}, "time_limit", "game time"),
        ({"episode": INVALID | {"source": "last_observed"}, "final": False}, "host_failed", "No good."),
    ],
)
def test_a_run_that_does_not_count_there_does_not_count_here(translated, tmp_path, files, ending, said):
    arena = Arena(tmp_path / "run").play(1).finish(**files)

    card = translated(arena).card

    assert (card.valid, card.ending, card.score) == (False, ending, arena.net_worth)
    assert said in card.detail
    assert card.score_basis == ("final" if files.get("final", True) else "last_valid_sample")


def test_a_killed_run_takes_its_clock_from_what_the_model_was_told(translated, tmp_path):
    arena = Arena(tmp_path / "run").play(2)
    arena.emit("tool_execution_start", toolCallId="c9", toolName="observe", args={})

    card = translated(arena.finish(final=False, episode=False, status="interrupted", progress=UNUSED)).card

    assert (card.ending, card.game_seconds, card.score) == ("killed", 140, arena.net_worth)
    assert card.tool_results == {"ok": 4, "interrupted": 1}


def test_what_was_never_read_is_unknown(translated, tmp_path):
    arena = Arena(tmp_path / "run")
    arena.turn(line=arena.reading("stale"))
    arena.turn(line=arena.reading(resources_by_name=None, camera="odd"))

    run = translated(arena.finish(final=False, episode=False, status="error", progress={"budget": None}))

    stale, partial = run.of("reader.sampled")
    assert (stale.status, stale.stats, stale.clock) == ("stale", {}, None)
    assert (partial.stats["gold"], run.card.score) == (1050, None)


def test_results_get_a_status_from_the_closed_set(translated, tmp_path):
    arena = Arena(tmp_path / "run")
    arena.begin_turn()
    expected = [
        ({"status": "traded"}, "ok"),
        ({"status": "not_set", "remedy": "Open the keep."}, "failed"),
        ({"status": "camera_moved"}, "refused"),
        ({"status": "unverified"}, "partial"),
        ({"placements": [{"status": "placed"}, {"status": "already_built"}]}, "ok"),
        ({"placements": [{"status": "placed"}, {"status": "not_placed"}]}, "partial"),
        ({"placements": [{"status": "rejected"}, {"status": "not_on_screen"}]}, "failed"),
    ]
    for fields, _ in expected:
        arena.call("tool", {}, fields)
    arena.call("tool", {}, "It threw.", error=True)

    results = translated(arena.finish()).of("tool.finished")[:-1]

    assert [result.status for result in results] == [*(status for _, status in expected), "failed"]
    assert results[1].remedy == "Open the keep."


def test_the_hosts_own_observation_is_kept_but_is_no_call_of_the_model(translated, tmp_path):
    arena = Arena(tmp_path / "run")
    arena.begin_turn()
    image = arena.image(screenshot("", "PNG", (64, 36)))
    arena.emit("message_end", message={"role": "user", "content": [{"type": "text", "text": "Look."}, image]})

    run = translated(arena.finish())

    look = run.of("tool.finished")[0]
    assert (look.text, look.picture.width, run.card.tool_calls) == ("Look.", 64, 0)


def test_the_hosts_observations_are_readings(translated, tmp_path):
    arena = Arena(tmp_path / "run").host_observes(0)
    arena.turn()
    arena.host_observes().host_observes(stats={"status": "unavailable", "reader_status": "stale"})

    run = translated(arena.finish())

    first, *_ = samples = run.of("reader.sampled")
    assert [(one.status, one.clock, one.stats.get("net_worth")) for one in samples] == [
        ("ok", 0, 1216),
        ("ok", 70, 1309),
        ("ok", 78, 1349),
        ("stale", None, None),
        ("ok", 91, 1392),
    ]
    names = ("year", "population", "housing", "idle_peasants", "popularity", "tax_level", "food", "rations")
    assert [first.stats[name] for name in names] == [1194, 10, 18, 3, 98, 3, 44, 2]
    assert (first.stats["iron"], "troops" in first.stats) == (0, False)
    assert run.card.first_stats["net_worth"] == 1216
    assert [one.standing.clock for one in run.of("tool.finished") if one.standing] == [0, 70, 78, 91]


def test_a_killed_runs_last_reading_may_be_the_hosts(translated, tmp_path):
    arena = Arena(tmp_path / "run").play(1).host_observes()

    card = translated(arena.finish(final=False, episode=False, status="interrupted", progress=UNUSED)).card

    assert (card.score, card.game_seconds, card.score_basis) == (arena.net_worth, 78, "last_valid_sample")


def test_unknown_goods_in_a_summary_give_no_net_worth(translated, tmp_path):
    arena = Arena(tmp_path / "run").host_observes(stats={"status": "ok", "gold": 7, "goods": None})

    assert translated(arena.finish()).of("reader.sampled")[0].stats == {"gold": 7}


def test_older_runs_have_the_readers_line_in_the_text(translated, tmp_path):
    arena = Arena(tmp_path / "run")
    arena.begin_turn()
    arena.call("observe", {}, {"run_clock": {"game_seconds_used": 0}, "stats": arena.reading()})
    arena.host_observes(0, stats=arena.reading(gold=1001))

    samples = translated(arena.finish()).of("reader.sampled")

    assert [(one.clock, one.stats["net_worth"]) for one in samples] == [(0, 1216), (0, 1217), (5, 1219)]


@pytest.mark.parametrize("played", [True, False])
def test_a_scorecard_made_without_a_reading_is_no_score_of_zero(translated, tmp_path, played):
    arena = Arena(tmp_path / "run")
    if played:
        arena.turn()
    else:
        arena.prepare()
    arena.finish(final=False, episode=False, status="error", progress=UNUSED)
    blank = {"source": "final", "valid": False, "net_worth": 0, "net_worth_growth": -1216, "goods": {}}
    (arena.folder / "episode.json").write_text(json.dumps(blank), encoding="utf-8")

    card = translated(arena).card

    assert (card.score, card.score_basis) == (arena.net_worth if played else None, "last_valid_sample")
    assert "net_worth_growth" not in card.stats


def test_an_interview_has_its_own_cost_and_may_come_later(imported, tmp_path):
    arena = Arena(tmp_path / "run").play(1).finish()
    before = imported(arena.interview(status="running", cost=0.1))

    run = imported(arena.interview())

    asked, answer = run.of("model.requested")[-1], run.of("model.replied")[-1]
    assert (before.card.debrief_cost_usd, run.added, run.card.debrief_cost_usd) == (0, 2, 0.25)
    assert (run.card.cost_usd, run.card.tokens) == (before.card.cost_usd, before.card.tokens)
    assert answer.reply.text == "## The gap\n\nMore farms.\n\n## Anything else\n\nMore maps."
    assert (answer.reply.reasoning, astuple(answer.reply.usage)[:4]) == ("Let me see.", (300, 5000, 0, 700))
    assert (answer.purpose, answer.latency_ms) == ("interview", 25_000)
    assert "What did they do better?" in asked.ask


@pytest.mark.parametrize("cost", [0.1, None])
def test_an_interview_that_failed_is_a_failed_request_with_its_cost(translated, tmp_path, cost):
    arena = Arena(tmp_path / "run").play(1).finish()

    run = translated(arena.interview(status="failed", error="Overloaded", exchanges=[], cost=cost))

    assert (run.card.debrief_cost_usd, run.card.valid) == (cost, True)
    assert "Overloaded" in run.of("model.failed")[-1].message


def test_an_interview_in_another_format_is_kept_whole(translated, tmp_path):
    arena, interview = Arena(tmp_path / "run").play(1).finish(), {"anything": ["More maps.", 0.25]}
    (arena.folder / "interview.json").write_text(json.dumps(interview), encoding="utf-8")

    run = translated(arena)

    assert (json.loads(run.of("model.replied")[-1].reply.text), run.card.debrief_cost_usd) == (
        interview,
        None,
    )
