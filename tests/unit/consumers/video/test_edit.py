"""Which moments of a run a video shows, and for how long."""

import asyncio

import pytest
from msgspec.structs import replace

from longplay.consumers.video import overlays, panels
from longplay.consumers.video.canvas import Canvas
from longplay.consumers.video.edit import Editor
from longplay.consumers.video.scene import TerminalText
from longplay.consumers.video.shot import Card
from longplay.schemas import events
from support.video_log import MadeUpLog


def edit(log, unedited=False, running=False):
    async def feed():
        return [shot async for event in log.events() for shot in editor.feed(event)]

    editor = Editor(unedited)
    return asyncio.run(feed()) + editor.finish(running)


def seconds(shots):
    return sum(shot.end - shot.start for shot in shots) / 1000


def cards(shots, kind):
    return [shot for shot in shots if isinstance(shot.card, Card) and shot.card.kind == kind]


def play(shots):
    return [shot for shot in shots if not shot.card]


def test_thinking_becomes_a_short_card_however_long_it_took():
    log = MadeUpLog("openai:gpt")
    log.think("Short.", seconds=90)
    log.think("Long. " * 5000, seconds=1)
    shots = edit(log.end())
    short, long = cards(shots, "thought")
    assert (short.card.heading, short.card.text) == ("Turn 1 · thought for 90.0 s", "Short.")
    assert 1 <= seconds([short]) < seconds([long]) == 4
    assert play(shots) == []


def test_an_action_plays_at_real_speed_and_on_into_the_next_thought():
    log = MadeUpLog()
    log.think()
    log.act(seconds=0.5)
    log.think(seconds=30)
    shots = play(edit(log.end()))
    assert seconds(shots) == 1.5
    assert all(shot.live and shot.turn == 1 for shot in shots)
    assert [shot.at - shots[0].at for shot in shots] == [shot.start - shots[0].start for shot in shots]


@pytest.mark.parametrize(("real", "shown", "speed"), [(1, 1, None), (16, 2, 8), (600, 4, 150)])
def test_a_wait_is_fast_forwarded_from_its_start_to_its_end(real, shown, speed):
    log = MadeUpLog()
    log.think()
    log.wait(real)
    shots = play(edit(log.end()))
    assert seconds(shots) == shown
    assert shots[0].speed == (speed and pytest.approx(speed, rel=0.02))
    assert shots[0].scene.standing.clock < 0.2 and shots[-1].scene.standing.clock >= real * 0.98


def test_the_unedited_cut_lasts_as_long_as_the_play_on_the_hosts_clock():
    log = MadeUpLog()
    log.think(seconds=20)
    log.act(seconds=1)
    log.wait(30)
    shots = edit(log.end(), unedited=True)
    assert seconds(play(shots)) == 51
    assert all(shot.live for shot in play(shots))
    assert [shot.scene.phase for shot in shots[:200]] == ["thinking"] * 200


@pytest.mark.parametrize("unedited", [False, True])
@pytest.mark.parametrize("hours", [9, -9])
def test_a_resume_on_a_host_with_another_clock_takes_only_a_notice(unedited, hours):
    log = MadeUpLog()
    log.think()
    log.act(seconds=1)
    log.end("stopped")
    log.now += hours * 3_600_000
    log.add("supervisor", events.RunResumed())
    log.open(restored=True)
    log.think()
    log.act(seconds=1)
    shots = edit(log.end(), unedited)
    assert seconds(play(shots)) == 2
    assert [shot.card.heading for shot in cards(shots, "notice")] == ["Restored"]
    assert [shot.at for shot in shots] == sorted(shot.at for shot in shots)
    assert shots[-1].card.ending == "budget_used"


def test_a_clock_that_is_set_back_loses_no_play():
    log = MadeUpLog()
    log.think(seconds=2)
    log.now -= 60_000
    log.wait(3)
    assert seconds(play(edit(log.end(), unedited=True))) == 5


def test_a_rollback_is_announced_and_leaves_the_chart():
    log = MadeUpLog()
    log.think()
    for log.gold in (10, 500):
        log.wait(5)
    log.clock, log.gold = 5, 10
    log.open(restored=True, rolled_back=True)
    shots = edit(log.end())
    assert "back to 5 game seconds" in cards(shots, "notice")[0].card.text
    assert max(score for _, score in shots[-1].scene.scores) == 10
    assert ("ROLLBACKS", "1") in overlays.result_lines(shots[-1].card)[2]


def test_a_hold_is_a_notice_and_its_time_is_cut():
    log = MadeUpLog()
    log.think()
    log.add("watchdog", events.WatchdogTripped("bad_frame", "hold", "The window is black."))
    log.pass_time(300)
    log.add("watchdog", events.WatchdogCleared("bad_frame"))
    shots = edit(log.end())
    (notice,) = cards(shots, "notice")
    assert (notice.card.text, notice.scene.phase) == ("The window is black.", "held")
    assert play(shots) == []


def test_what_a_replaced_agent_writes_is_not_shown():
    log = MadeUpLog()
    log.epochs["agent"] = 2
    log.think("Mine.")
    log.epochs["agent"] = 1
    log.think("Too late.")
    assert [shot.card.text for shot in cards(edit(log), "thought")] == ["Mine."]


@pytest.mark.parametrize("body", [events.ReaderSampled("torn"), events.HostChecked()])
def test_stats_are_unknown_after_a_bad_sample_or_a_silence(body):
    log = MadeUpLog()
    log.think(seconds=1)
    log.now += 100 if body.kind == "reader.sampled" else 1600
    log.add("host", body)
    assert edit(log)[-1].scene.standing is None


def test_the_result_card_says_what_the_scorecard_says():
    log = MadeUpLog("openai:gpt")
    log.think()
    killed, live = (overlays.result_lines(edit(log, running=running)[-1].card) for running in (False, True))
    assert killed[:2] == ("SCORE AT THE LAST VALID SAMPLE", "Infrastructure: killed · not a valid result")
    assert live[:2] == ("SCORE SO FAR", "Still running")
    basis, ending, figures = overlays.result_lines(edit(log.end())[-1].card)
    assert (basis, ending, dict(figures)["COST"]) == ("SCORE", "Completed: budget used", "$0.2500")


def test_a_baseline_is_labelled_as_not_a_model():
    log = MadeUpLog()
    log.think()
    assert panels.player(log.stored[0].data) == "baseline:script (not a model)"
    assert "not a model" in cards(edit(log), "thought")[0].card.heading


def test_a_terminals_answer_goes_on_from_its_prompt():
    screen = TerminalText().then("Welcome\nCommand:").then("Command: look\nA room.\nCommand:")
    assert screen == TerminalText(("Welcome", "Command: look", "A room.", "Command:"), 3)


def test_the_result_names_no_seed_for_a_game_that_takes_none():
    log = MadeUpLog()
    log.think()
    card = edit(log.end())[-1].card
    start = next(event.data for event in log.stored if isinstance(event.data, events.RunStarted))
    seeded, unseeded, seedless = (
        overlays.result(0.25, replace(card, seeded=seeded, seed=seed), start, ()).tobytes()
        for seeded, seed in ((True, 7), (False, 7), (False, None))
    )
    assert seeded != unseeded == seedless


def test_each_call_says_who_decided_it_and_repeats_of_a_reflex_share_a_row():
    log = MadeUpLog()
    log.think()
    log.call("follow_plan")
    for by, name, status in [
        *[("reflex", "sun", "ok"), ("reflex", "coin", "failed"), ("reflex", "sun", "ok")],
        *[("reflex", "coin", "ok"), ("executor", "build", "ok"), ("reflex", "sun", "ok")],
    ]:
        log.assist(by, name, status)
    log.answer()

    actions = edit(log.end())[-1].scene.actions

    assert [(one.by, one.name, one.status, one.times) for one in actions] == [
        ("model", "follow_plan", "ok", 1),
        ("reflex", "coin", "failed", 1),
        ("reflex", "sun", "ok", 2),
        ("reflex", "coin", "ok", 1),
        ("executor", "build", "ok", 1),
        ("reflex", "sun", "ok", 1),
    ]
    pictures = set()
    for by, times in (("model", 1), ("executor", 1), ("reflex", 1), ("reflex", 2)):
        canvas = Canvas.sized(480, 400, 0.5)
        panels.side(canvas, "", events.Memory(), (), "", [replace(actions[-1], by=by, times=times)])
        pictures.add(canvas.image.tobytes())
    assert len(pictures) == 4


@pytest.mark.parametrize(("by", "is_live"), [("executor", True), ("reflex", False)])
def test_the_executors_input_plays_at_real_speed_and_a_reflexs_does_not(by, is_live):
    log = MadeUpLog()
    log.think()
    log.call("wait")
    log.pass_time(5, running=True)
    log.assist(by, "sun")
    log.pass_time(5, running=True)
    log.answer()
    assert any(shot.live for shot in play(edit(log.end()))) == is_live
