"""What the overlay, the video, metrics, notifications and the terminal show of an outside agent."""

import msgspec
import pytest
from prometheus_client.exposition import generate_latest

from longplay.consumers.metrics import families
from longplay.consumers.notify import messages
from longplay.consumers.overlay import panel
from longplay.consumers.skipped_runs import SkippedRuns
from longplay.consumers.video import overlays, panels
from longplay.consumers.video.compose import Composer
from longplay.consumers.video.edit import Editor
from longplay.consumers.video.shot import Card
from longplay.ops.cli.output import print_scorecard
from longplay.projections.metrics import Metrics
from longplay.projections.notification_state import NotificationState
from longplay.projections.overlay import Overlay
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.timeline import Outline, Timeline
from longplay.schemas import events
from support.agent_story import HOSTILE, LABEL, answered, asked, calls, failed, opening, turn
from support.consumers import fold, story
from support.metrics import MetricsPage
from support.written import FINISHED

PART_PRICED = turn(1, "", asked(1), answered(1), asked(1), failed(1))


def folded(view, *bodies, **player):
    return fold(view, story("a", *opening(**player), *bodies))


def feed_of(*bodies, **player):
    return folded(Overlay(), *bodies, **player).result()


def shots_of(*bodies, **player):
    editor = Editor()
    shots = [shot for event in story("a", *opening(**player), *bodies) for shot in editor.feed(event)]
    return shots + editor.finish(running=False)


def test_the_overlay_has_the_agents_name_reason_and_newest_note_as_plain_lines():
    notes = events.AgentNoted(1, "Old."), events.AgentNoted(1, HOSTILE + " long" * 10_000)
    feed = feed_of(*turn(1, "For\ngold.\x07", asked(1, "chat:other"), answered(1, "Hm."), *notes))
    assert (feed.model, feed.reason, feed.action.text) == (LABEL, "For gold.?", "dig")
    assert (feed.note.turn, len(feed.note.text), feed.note.text.isprintable()) == (1, 280, True)
    assert panel.picture(feed) != panel.picture(msgspec.structs.replace(feed, note=None))


def test_without_a_reason_the_overlay_has_what_the_model_wrote_for_that_turn():
    first = turn(1, "", answered(1, "First."))
    assert feed_of(*first, events.TurnStarted(2, ""), answered(2, "Not played yet.")).reason == "First."
    assert feed_of(*first, *turn(2)).reason == ""
    assert feed_of(*first, *turn(2), answered(2, "Logged after its call.")).reason == "Logged after its call."
    assert feed_of(*first, *turn(2), answered(1, "Of an older turn.")).reason == ""


def test_an_agent_that_is_away_is_not_said_to_think():
    waiting, left = events.TurnStarted(1, ""), events.AgentLeft("It hung up.", True)
    assert feed_of(waiting, confinement=None).phase == feed_of(waiting, left).phase == "absent"
    assert feed_of(waiting).phase == "thinking"
    assert feed_of(waiting, left, events.AgentJoined("http", "none")).phase == "thinking"


def test_a_cost_is_unknown_without_requests_and_a_lower_bound_with_unpriced_ones():
    unseen, partial = feed_of(*turn(1)), feed_of(*PART_PRICED)
    assert (unseen.cost_usd, unseen.cost_is_partial) == (None, False)
    assert (partial.cost_usd, partial.cost_is_partial) == (0.25, True)
    for bodies, cost in (turn(1), "unknown"), (PART_PRICED, "≥ $0.2500"):
        _, _, figures = overlays.result_lines(shots_of(*bodies, FINISHED)[-1].card)
        assert dict(figures)["COST"] == cost


def test_the_video_has_a_card_for_each_turn_and_shows_notes():
    note = events.AgentNoted(2, HOSTILE * 1000)
    shots = shots_of(*turn(1, "For gold."), *turn(2, "", answered(2, "I dig."), note), *turn(3), FINISHED)
    thoughts = [shot for shot in shots if isinstance(shot.card, Card) and shot.card.kind == "thought"]
    assert [(shot.turn, shot.card.text) for shot in thoughts] == [
        (1, "For gold."),
        (2, "I dig."),
        (3, "(No words. It calls dig.)"),
    ]
    composer, noted = Composer(opening()[0], 640), thoughts[1]
    composer.update(noted, noted.start, None)
    without = msgspec.structs.replace(noted, scene=msgspec.structs.replace(noted.scene, notes=()))
    assert composer.update(without, noted.start, None)


def test_no_display_names_the_folders_of_a_command():
    player = {"command": "/home/ada/secret/play --fast", "agent": None, "model": None}
    points = families.of_play(folded(Metrics(), **player), set(), {}, SkippedRuns("the metrics"))
    page = MetricsPage(generate_latest(families.Scrape(points)).decode())
    assert page.values("runs", "model") == page.values("samples_total", "model") == {"agent:play --fast"}
    assert panels.player(opening(**player)[0]) == feed_of(**player).model == "agent:play --fast"


@pytest.mark.parametrize("metered", [False, True])
def test_metrics_of_requests_exist_only_if_some_were_seen(metered):
    metrics = folded(Metrics(), *(PART_PRICED if metered else turn(1)))
    points = families.of_play(metrics, set(), {}, SkippedRuns("the metrics"))
    shown = {point.family for point in points if point.value is not None}
    of_requests = {"tokens", "cost_usd", "unpriced_requests", "model_latency_seconds", "outage"}
    names = {"outage"} ^ of_requests | {f"run_{name}" for name in of_requests}
    assert shown & names == (names if metered else set())
    assert {"run_turns", "run_agent_joins", "tool_calls"} <= shown


def test_a_recap_names_the_agent_its_words_and_what_is_unknown():
    again = events.AgentLeft("Crashed.", False), events.AgentJoined("python", "sandbox")
    bodies = *turn(1, "For gold.", *again, events.AgentNoted(1, "The oak.")), FINISHED
    lines = messages.recap(folded(NotificationState(), *bodies, confinement="sandbox")).lines
    assert lines[0].startswith(f"{LABEL} (in a sandbox) in ")
    assert lines[-4:] == [
        "Cost: unknown, since the agent's requests were not seen",
        "Incidents: restarts of the agent 1",
        "Last said: For gold.",
        "Last note: The oak.",
    ]


def test_the_printed_scorecard_says_how_the_agent_was_set_up(capsys):
    def printed(*bodies, **player):
        print_scorecard(folded(ScorecardFold(), *bodies, FINISHED, **player).result())
        return {line[:13].strip(): line[13:].strip() for line in capsys.readouterr().out.splitlines()}

    unseen = printed(*turn(1))
    assert (unseen["Model"], unseen["Tokens"], unseen["Cost"]) == (LABEL, "unknown", "unknown")
    assert unseen["Confinement"].startswith("not confined. Nothing") and "Other tools" not in unseen
    requests = asked(1), answered(1), asked(1, "chat:small", ("Bash", "a\x1bb")), answered(1)
    seen = printed(*turn(1, "", *requests), command="play", confinement="sandbox")
    assert (seen["Other models"], seen["Other tools"], seen["Cost"]) == ("chat:small", "Bash, a?b", "$0.5000")
    assert seen["Tokens"].startswith("200 input")
    assert printed(*PART_PRICED)["Tokens"].startswith("at least 100 input")
    assert seen["Agent"].startswith("an outside agent, started by Longplay (command ")


def test_joining_leaving_and_restarts_are_marks():
    timeline, outline = Timeline(), Outline()
    crash = events.AgentLeft("It ended with code 3.", False), events.AgentJoined("command", "none")
    bodies = *turn(1), *turn(2, "", *crash), FINISHED, events.AgentLeft("Done.", False)
    for event in story("a", *opening("sandbox", command="play"), *bodies):
        timeline.apply(event)
        outline.extend(event, timeline)
    assert list(map(msgspec.structs.astuple, outline.marks)) == [
        (0, "The agent was started, in a sandbox.", False),
        (2, "The agent left. It ended with code 3.", True),
        (2, "The agent was started again, not confined.", True),
    ]


def test_a_timeline_stays_small_whatever_an_agent_sends():
    timeline, long = folded(Timeline(), events.TurnStarted(1, "")), "x" * 2**16
    for _ in range(300):
        (request,) = story("a", asked(1))
        fold(timeline, [request], story("a", answered(1, long, request.id), events.AgentNoted(1, long)))
    fold(timeline, story("a", *calls(1, long), FINISHED, events.AgentNoted(1, "After the end.")))
    assert len(msgspec.json.encode(timeline)) < 400_000
    assert (timeline.activity.note_count, timeline.activity.notes[-1].text) == (301, "After the end.")
    assert timeline.turn.exchanges[-1].number == 300
    assert all(exchange.replied.request == exchange.id for exchange in timeline.turn.exchanges)
