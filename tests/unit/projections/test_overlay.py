"""The overlay's feed of a run, event by event."""

import msgspec
import pytest
from msgspec.structs import replace

from longplay.producers.host.tool_runner import describe
from longplay.projections.overlay import Action, ClickBox, Overlay, ShownOdds
from longplay.schemas import envelope, events
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.game import Input, Standing
from stand_ins.toy_game import ToyGame
from support.overlay import RunWriter, asked, called, click, opened, replied, sample, started


class Run:
    """A run that is folded as it is written. The agent's clock is not the host's."""

    def __init__(self, start=None, open_game=True):
        self.writer, self.view = RunWriter(), Overlay()
        self.epochs = EpochFilter()
        self.agent(start or started())
        if open_game:
            self.host(0, opened())

    def take(self, role, at, bodies, epoch=1):
        for body in bodies:
            event = envelope.decode(self.writer.record(role, body, at, epoch=epoch), 1, body.lane)
            if self.epochs.admits(event):
                self.view.apply(event)
        return self.view.result()

    def host(self, at, *bodies, epoch=1):
        return self.take("host", at, bodies, epoch)

    def agent(self, *bodies):
        return self.take("agent", 10**12, bodies)


def test_the_feed_holds_the_run_so_far():
    run = Run()
    run.agent(
        asked(), replied("Gold is\nunder the \x1b[31moak."), called(arguments='{"gold": 5, "mark": "é"}')
    )
    feed = run.host(1000, sample(gold=7, clock=25))
    assert (feed.model, feed.is_model, feed.phase, feed.stale) == ("chat:stand-in", True, "acting", False)
    assert (feed.unit, feed.used, feed.budget, feed.score) == ("seconds", 25, 100, 7)
    assert (feed.turns, feed.tool_calls, feed.cost_usd, feed.odds, feed.click) == (1, 1, 0.25, None, None)
    assert (feed.action, feed.reason) == (Action('dig gold=5 mark="é"'), "Gold is under the ?[31moak.")
    run.host(1100, events.ToolFinished("1.1", "failed", "Rock."))
    assert run.agent(called("settle", by="harness")).action == Action('dig gold=5 mark="é"', "failed")
    again = msgspec.json.decode(msgspec.json.encode(run.view), type=Overlay)
    assert again.result() == run.view.result()


def test_a_baseline_is_not_a_model_even_as_a_fallback():
    assert not Run(started("baseline:script")).view.result().is_model
    feed = Run().agent(asked("baseline:idle"))
    assert (feed.model, feed.is_model) == ("baseline:idle", False)


def test_the_reason_is_that_of_the_reply_being_played():
    run = Run()
    run.agent(replied("First."), called())
    assert run.agent(replied("Cut", kept=False), replied("A summary.", purpose="handoff")).reason == "First."
    feed = run.agent(replied(" ", reasoning="I thought " * 100))
    assert (feed.reason[:9], len(feed.reason), feed.action) == ("I thought", 280, None)
    assert run.agent(replied("")).reason == ""


@pytest.mark.parametrize("arguments", ['{"x": 1', "[1]", '{"x": ' + "[" * 10**5, '{"x": "\\ud800"}'])
def test_malformed_arguments_are_shown_as_written(arguments):
    assert Run().agent(called(arguments=arguments)).action.text[:159] == f"dig {arguments}"[:159]


def test_each_step_of_a_run_has_its_phase():
    run = Run(open_game=False)
    assert run.view.result().phase == "starting"
    steps = [
        ("host", [opened()], "acting"),
        ("agent", [asked(purpose="prepare")], "preparing"),
        ("agent", [asked(purpose="handoff")], "summarising"),
        ("agent", [asked()], "thinking"),
        ("agent", [events.OutageBegan("Down.")], "outage"),
        ("agent", [events.OutageEnded(), replied(), called()], "acting"),
        ("agent", [called("wait")], "waiting"),
        ("watchdog", [events.WatchdogTripped("bad_frame", "hold", "Black.")], "held"),
        ("host", [events.GameClosed("It crashed.")], "restoring"),
        ("operator", [events.StopRequested("Enough.")], "stopping"),
        ("agent", [events.RunFinished("stopped")], "finished"),
        ("supervisor", [events.RunResumed()], "restoring"),
    ]
    assert [run.take(role, 0, bodies).phase for role, bodies, _ in steps] == [step[2] for step in steps]


def test_an_expired_sample_is_unknown_and_stale():
    run = Run()
    run.host(1000, sample())
    assert (run.view.feed(2499).score, run.view.feed(2499).stale) == (7, False)
    for now in (2500, None):
        feed = run.view.feed(now)
        assert (feed.score, feed.used, feed.stale) == (None, None, True)


def test_a_bad_sample_is_unknown_at_once_and_stale_if_it_lasts():
    run = Run()
    run.host(1000, sample())
    feed = run.host(1100, events.ReaderSampled("torn"))
    assert (feed.score, feed.used, feed.stale) == (None, None, False)
    assert run.host(2600, events.ReaderSampled("torn")).stale
    assert run.host(2700, events.ReaderSampled("ok", 1, True, {"food": 1})).score is None


def test_an_unpriced_reply_makes_the_cost_unknown():
    assert Run().agent(asked(), replied(), asked(), replied(cost=None)).cost_usd is None


def test_a_game_with_no_clock_counts_turns():
    run = Run(started(game=replace(describe(ToyGame()), clock=False), game_seconds=None, max_turns=8))
    feed = run.agent(replied(), replied())
    assert (feed.unit, feed.used, feed.budget) == ("turns", 2, 8)


def test_a_click_lasts_two_and_a_half_seconds():
    run = Run()
    assert run.host(1000, click(100, 200)).click == ClickBox((78, 178, 44, 44), 2500)
    others = [events.InputSent(Input("move", ((1, 1),))), events.InputSent(Input("key", detail="a"))]
    assert run.host(3499, *others).click == ClickBox((78, 178, 44, 44), 1)
    assert [run.view.feed(now).click for now in (3500, None, -9000)] == [None] * 3
    drag = events.InputSent(Input("drag", ((300, 50), (100, 90))))
    assert run.host(4000, drag).click.box == (78, 28, 244, 84)


def test_nothing_of_a_replaced_host_is_shown():
    run = Run()
    run.host(1000, sample(), click())
    run.host(1100, events.EpochClaimed("new"), epoch=2)
    feed = run.host(1200, sample(), click())
    assert (feed.score, feed.click, feed.stale) == (None, None, True)


@pytest.mark.parametrize(
    ("probability", "colour"), [(1, "green"), (0.5, "green"), (0.499, "yellow"), (0.3, "yellow"), (0, "red")]
)
def test_odds_have_a_colour_and_expire_on_the_hosts_clock(probability, colour):
    run = Run()
    run.host(1000, sample())
    run.take("oracle", 5, [events.OddsEstimated(probability)])
    assert run.view.feed(3000).odds == ShownOdds(None, None)  # With the game unseen, so are the odds.
    assert run.host(10_999, sample()).odds == ShownOdds(probability, colour)
    assert run.host(11_000, sample()).odds == ShownOdds(None, None)


def test_a_probability_over_one_is_not_an_event():
    with pytest.raises(envelope.MalformedError):
        envelope.decode(RunWriter().record("oracle", events.OddsEstimated(55)), 1, "feed")


def test_only_a_settled_ending_keeps_its_score():
    run = Run()
    run.host(1000, events.ToolFinished("last", "ok", "", standing=Standing(100, True, {"gold": 9})), sample())
    killed = run.view.result(interrupted=True)
    assert (killed.phase, killed.ending, killed.score, killed.stale) == ("interrupted", "killed", None, True)
    run.host(1000, click())
    done = run.agent(events.RunFinished("budget_used"))
    assert (done.phase, done.score, done.used, done.stale, done.click) == ("finished", 9, 100, False, None)
