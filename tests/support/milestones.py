"""Stories in which stats rise and fall, for tests of milestones, highest values and the time of a win."""

import asyncio

from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.base import Blob
from longplay.schemas.conditions import parse_milestone
from longplay.schemas.game import Standing
from support import reported


def standing(gold, clock):
    return Standing(clock, True, {"gold": gold, "men": 3})


def turns(*golds, first=1, **reply):
    """A turn for each amount of gold. Each takes 10 game seconds, 420 tokens and $0.25, and is 5 events."""
    bodies = []
    for number, gold in enumerate(golds, first):
        bodies += reported.turn(gold, 10 * number, number=number, **reply)
    return bodies


def saved(gold, clock):
    return events.GameSaved(Blob("0" * 64, 1), standing(gold, clock))


def rolled_back(gold, clock):
    return events.GameOpened(standing(gold, clock), restored=True, rolled_back=True)


def story(bodies, *milestones, **more):
    """A run of a game that is restored from saves, whose scenario declares these milestones."""
    scenario = {"milestones": tuple(map(parse_milestone, milestones))} | more.pop("scenario", {})
    game = {"restores": "save", "seeded": True} | more.pop("game", {})
    return reported.story(turns=bodies, scenario=scenario, game=game, **more)


def card_of(source):
    return asyncio.run(source.fold(ScorecardFold())).result()
