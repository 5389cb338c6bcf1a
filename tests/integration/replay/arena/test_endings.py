"""An imported run counts here exactly if it counts there, and its ending names the cause."""

import pytest

from support.arena import Arena

NO_BEGIN = (
    "Agent did not finish its preparation reply with BEGIN; game remains paused. "
    'Last reply: "No tool calls in 4 replies in a row"'
)


def replying(arena, *stops, **more):
    for stop in stops:
        arena.begin_turn()
        arena.reply(stop=stop, **more)
    return arena


def failed(arena, error, **files):
    progress = {"budget": {"gameSeconds": 1500, "usedGameSeconds": arena.seconds}, "stopReason": "error"}
    episode = {"valid": False, "invalid": ["run error (error)"]}
    if error:
        progress["endError"] = error
    return arena.finish(**{"status": "error", "progress": progress, "episode": episode} | files)


@pytest.mark.parametrize("recorded", [True, False], ids=["with its error", "from before errors were kept"])
@pytest.mark.parametrize(
    ("stops", "error", "ending"),
    [
        (["length"] * 3, "Error: Model stopped: length", "bad_replies"),
        (["stop"] * 4, "Error: No tool calls in 4 replies in a row.", "no_tool_calls"),
    ],
)
def test_a_model_that_ended_its_run_counts_with_its_score(
    translated, tmp_path, stops, error, ending, recorded
):
    arena = failed(replying(Arena(tmp_path / "run").play(1), *stops), recorded and error)

    card = translated(arena).card

    assert (card.ending, card.outcome, card.valid) == (ending, "model_failure", True)
    assert card.score == arena.net_worth


@pytest.mark.parametrize("error", [NO_BEGIN, None])
def test_a_model_that_never_said_begin_counts_with_what_it_started_with(translated, tmp_path, error):
    arena = Arena(tmp_path / "run", series={"id": "s", "episode": 1, "episodes": 2})
    (arena.folder / "playbook.md").touch()
    for _ in range(3):
        arena.prepare(rejected=True)

    run = translated(failed(arena, error, final=False))

    card = run.card
    assert (card.ending, card.valid, card.score, card.score_basis) == ("bad_replies", True, 1216, "final")
    assert (card.turns, card.cost_usd, card.game_seconds, run.warnings) == (0, 0.006, 0, [])
    assert (card.series.entry, card.series.episode, card.assists) == ("s", 1, ["a playbook"])
    assert "Wood first." in run.of("model.failed")[0].message


@pytest.mark.parametrize(
    ("stops", "error", "ending"),
    [
        (["stop"] * 4, "The game clock reset (reload or map change) during the run.", "host_failed"),
        (["length"] * 2, None, "host_failed"),
        (["length", "length", "toolUse"], "Error: Pause input sent but not confirmed.", "host_failed"),
        (["error"] * 6, "Error: Out of order", "provider_unreachable"),
        (["error"], "Error: Out of order", "provider_refused"),
        (["error"], "Error: Pause input sent but not confirmed.", "host_failed"),
        ([], "Error: Context cannot fit a safe compaction request (9 > 8)", "context_full"),
        ([], "Error: Canonical context exceeds working budget after compaction (9 > 8).", "context_full"),
    ],
)
def test_what_the_model_did_not_cause_does_not_count(translated, tmp_path, stops, error, ending):
    arena = replying(Arena(tmp_path / "run").play(1), *stops, errorMessage="Out of order")

    card = translated(failed(arena, error)).card

    assert (card.ending, card.valid) == (ending, False)


def test_a_stop_wins_over_the_models_failure(translated, tmp_path):
    arena = replying(Arena(tmp_path / "run").play(1), "length", "length", "length")

    assert (
        translated(failed(arena, "Error: Model stopped: length", status="stopped")).card.ending == "stopped"
    )


def test_the_memory_guard_is_a_watchdog(translated, tmp_path):
    arena = replying(Arena(tmp_path / "run").play(1), *["stop"] * 4)
    arena.emit("memory_guard_termination_requested", record={})

    assert translated(failed(arena, None, final=False, episode=False)).card.ending == "watchdog"
