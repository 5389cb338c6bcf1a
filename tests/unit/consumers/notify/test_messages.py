from longplay.consumers.notify import messages
from longplay.projections.notification_state import NotificationState
from longplay.schemas import events
from support.consumers import fold, story
from support.written import FINISHED, MODEL, replied, started


def test_a_recap_says_what_is_unknown():
    asked = events.ModelRequested(1, "play", MODEL, "", 0)
    run = fold(NotificationState(), story("a", started(), asked, replied(usage=None, cost=None), FINISHED))
    lines = messages.recap(run).lines
    assert "Score: unknown" in lines
    assert "Cost: unknown (1 request unpriced), cache share unknown" in lines


def test_an_outage_and_a_trip_show_in_a_status_and_in_a_digest():
    trouble = events.WatchdogTripped("stall", "alert", "Nothing moves."), events.OutageBegan("429")
    calm = fold(NotificationState(), story("calm", started()))
    troubled = fold(NotificationState(), story("troubled", started(), *trouble))
    status = messages.status(troubled)
    assert status.lines[1:3] == ["Watchdog stall: Nothing moves.", "Waiting for the model's provider."]
    assert (status.tone, messages.status(calm).tone) == ("warning", "info")
    assert messages.digest([calm, troubled]).lines == [
        "troubled: turn 0, score unknown, stall, outage",
        "calm: turn 0, score unknown",
    ]
