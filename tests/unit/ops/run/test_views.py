"""What is refused in a view, and what the guides of the shipped games say in each."""

from importlib import resources

import pytest
from msgspec.structs import replace

from longplay.ops.config import settings
from longplay.ops.run import define
from longplay.producers import guides
from longplay.producers.agent.prompts import DEFAULT_PROMPT
from longplay.producers.host.tool_runner import describe
from longplay.projections import benchmark
from longplay.schemas import rule_precedence
from longplay.schemas.errors import UsageError
from stand_ins.toy_game import ToyGame

MODEL = {"model": "chat:any", "base_url": "http://127.0.0.1:9/v1"}


def planned(spec=None, **flags):
    game = ToyGame()
    return define.plan(
        settings.load(None, MODEL | flags), spec or describe(game), game, DEFAULT_PROMPT, None
    )[0]


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        ({"view": "screen", "vision": False}, "gives only screenshots"),
        ({"view": "screen", "model": "baseline:script"}, "may need what --view screen leaves out"),
        ({"view": "state", "model": "baseline:script"}, "may need what --view state leaves out"),
        ({"view": "state", "fallback": "baseline:script"}, "may need what --view state leaves out"),
        ({"view": "state", "plan_mode": True}, "Plans are a helper"),
        ({"view": "pixels"}, "view"),
    ],
)
def test_a_player_that_needs_more_than_its_view_is_refused(flags, error):
    with pytest.raises(UsageError, match=error):
        planned(**flags)


def test_a_game_that_says_nothing_of_views_has_only_the_full_one():
    spec = describe(ToyGame())
    silent = replace(spec, tools=tuple(replace(tool, view="full") for tool in spec.tools))

    assert planned(silent).rules.view == "full"
    with pytest.raises(UsageError, match="has no plain input"):
        planned(silent, view="screen")


def test_the_view_is_in_the_fingerprint_of_a_game_whose_views_are_all_alike():
    spec = describe(ToyGame())
    plain = replace(spec, tools=tuple(replace(tool, view="screen") for tool in spec.tools))

    state, full = (benchmark.parts(planned(plain, view=view)) for view in ("state", "full"))

    assert benchmark.differing(state, full) == ["rules"]


def test_a_fork_keeps_its_parents_view():
    parent = planned(view="state")

    assert rule_precedence.for_a_fork(parent, parent.model, {})["view"] == "state"
    with pytest.raises(UsageError, match="keeps the view `state`"):
        rule_precedence.for_a_fork(parent, parent.model, {"view": "screen"})


def test_random_moves_are_those_that_the_view_offers():
    moves = (("dig", {}), ("click", {"x": 1, "y": 1}))

    start = planned(replace(describe(ToyGame()), moves=moves), view="screen", model="baseline:random")

    assert start.game.moves == moves[1:]
    with pytest.raises(UsageError, match="makes moves that --view screen leaves out"):
        planned(replace(describe(ToyGame()), moves=moves[:1]), view="screen", model="baseline:random")


@pytest.mark.parametrize("game", ["openttd", "pvz", "stronghold"])
def test_a_shipped_guide_has_its_own_paragraphs_for_each_view(game):
    text = resources.files(f"longplay.producers.games.{game}").joinpath("guide.md").read_text("utf-8")

    by_view = guides.by_view(text)

    assert len(set(by_view.values())) == 3
    assert not any("<!--" in guide for guide in by_view.values())
