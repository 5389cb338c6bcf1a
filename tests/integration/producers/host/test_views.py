"""What each view gives a player, in whole runs of a toy game that has a secret."""

import dataclasses
import functools

import pytest
from msgspec.structs import replace

from longplay.producers.game import Reflex, Result, Tool
from longplay.projections.debrief_report import DebriefReport
from longplay.projections.watchdog_state import WatchdogState
from longplay.schemas.game import Win
from stand_ins.toy_game import Click, Toy, ToyGame
from support import runs
from support.runs import calls, wait

CLICK = ("click", {"x": 1, "y": 1})


class SecretToy(Toy):
    """Its secret is in every text, stat, warning and message, and never in its picture."""

    def __init__(self, game, launch):
        super().__init__(game, launch)
        self.secret, self.hoard = game.secret, game.secret

    def read(self):
        now = super().read()
        stats = {"gold": self.gold, "hoard": self.hoard, "food": 5000 - self.secret * now.clock}
        warning = f"Warning {self.secret}" if now.clock > self.secret else None
        return dataclasses.replace(now, stats=stats, warning=warning, phase="playing")

    def observe(self):
        self.inbox.add(f"Message {self.secret}")
        return Result("ok", f"Secret {self.secret}. {self.inbox.take().lines()}", picture=True)

    def click(self, click):
        super().click(click)
        self.hoard += self.secret % 2  # So a repeated click has an effect for only some secrets.
        if click.x == 2:
            return Result("failed", f"Not {self.secret}.", f"Try {self.secret}.")
        return Result(
            "ok", f"Hit {self.secret}.", picture=True, halt=f"Halt {self.secret}" if self.secret % 2 else ""
        )


class SecretGame(ToyGame):
    tools = (
        *(t for t in ToyGame.tools if t.name != "click"),
        Tool("click", Click, SecretToy.click, view="screen"),
    )
    reflexes = (Reflex("hoard", "playing", lambda now: now.clock > 50, lambda toy: toy.click(Click(0, 0))),)

    def __init__(self, secret):
        super().__init__()
        self.secret = secret

    def describe(self):
        spec = super().describe()
        return replace(
            spec,
            guide="Dig for gold. `dig` does that best. You can `survey` too.",
            scenarios=(replace(spec.scenarios[0], game_seconds=500, win=Win("gold", 1)),),
            assists=("digging", "the survey", "a slow clock"),
            assist_views={"digging": "full", "the survey": "state"},
        )

    def open(self, launch):
        return SecretToy(self, launch)


SCRIPT = [
    calls(wait(60)),
    calls(wait(60, stat="hoard", at_least=12)),
    calls(wait(1, stat="nonsense", at_least=1)),
    calls(CLICK, CLICK, CLICK),
    calls(CLICK),
    calls(("click", {"x": 2, "y": 2})),
    calls("survey", "dig"),
    calls("observe"),
]


@pytest.fixture
def play(broker, tmp_path):
    return functools.partial(runs.play, broker, tmp_path, SCRIPT, max_turns=len(SCRIPT), max_repeats=2)


def told(played):
    """All that the model was sent, and the report from which it would write its playbook."""
    report, watchdog, repeats = DebriefReport(), WatchdogState(), []
    for event in played.events:
        report.apply(event)
        watchdog.apply(event)
        if event.kind == "tool.finished":
            repeats.append(watchdog.repeats)
    # When an alert arrives is up to the watchdog's pace, so the repeats behind it are compared.
    results = [
        (one.status, one.text, one.remedy, one.halt, one.picture) for one in played.of("tool.finished")
    ]
    briefings = [one.text.partition("\nThe same click")[0] for one in played.of("turn.started")]
    return played.server.requests[0].body, results, briefings, repeats, report.report()


def test_in_the_screen_view_nothing_that_the_player_gets_depends_on_the_hidden_state(play):
    one, other = (play(game=SecretGame(secret), view="screen") for secret in (11, 30))

    assert told(one) == told(other)
    assert max(told(one)[3]) == 4  # The screen did not change under the four clicks.
    assert [result.status for result in one.results] == [
        *("ok", "invalid", "invalid"),
        *("ok", "ok", "ok", "ok", "failed"),
        *("invalid", "invalid", "ok"),
    ]
    assert one.results[0].picture and one.results[0].standing.clock == 60
    assert (one.card.view, one.card.assists, one.card.assisted_calls) == ("screen", ["a slow clock"], {})
    assert (one.card.stats["hoard"], other.card.stats["hoard"]) == (16, 30)  # Scoring reads everything.
    (start,) = one.of("run.started")
    assert [tool.name for tool in start.game.tools] == ["observe", "wait", "click"]
    assert start.game.guide == "Dig for gold."


def test_the_state_view_tells_the_state_and_has_no_helpers(play):
    state, full = (play(game=SecretGame(11), view=view) for view in ("state", "full"))

    assert "Secret 11" in state.results[0].text and "Warning 11" in state.results[0].remedy
    assert any("food fell" in turn.text for turn in state.of("turn.started"))
    assert [result.status for result in state.results[-3:-1]] == ["ok", "invalid"]
    assert [result.status for result in full.results[-3:-1]] == ["ok", "ok"]
    assert (state.card.assists, state.card.assisted_calls) == (["the survey", "a slow clock"], {})
    assert full.card.assists == ["digging", "the survey", "a slow clock", "the reflex hoard"]
    assert full.card.assisted_calls["reflex"] > 0
    assert state.of("run.started")[0].game.guide == "Dig for gold. You can `survey` too."
    assert state.card.fingerprint != full.card.fingerprint
