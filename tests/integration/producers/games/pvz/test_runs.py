"""Plan mode and a series' limits, against the stand-in."""

import asyncio
import json

import pytest

from longplay.broker.log import connect
from longplay.ops.series import file
from longplay.ops.series.definition import plan_series
from longplay.projections.debrief_report import DebriefReport
from longplay.schemas.errors import UsageError
from longplay.schemas.events import SeriesLimits
from support.pvz import series_file, step
from support.runs import calls


def test_a_plan_defends_a_threatened_row_on_a_lily_pad_and_a_loss_is_reported(pvz, play):
    pvz.reset(21, start_sun=110, first_wave=10**8, speed=0)
    pvz.do(
        "board.cards = [*map(board.card, (1, 7, 0, 16))]; board.next_sun = 10**8\n"
        "board.drop(300, 400); board.coins[0].until = 10**8; board.spawn(4, 3)"
    )

    async def meddle(stage):
        await stage.until("game.opened")
        pvz.do("app.speed = 1")
        await stage.until("tool.finished", lambda result: result.text.startswith("Planted a peashooter"))
        pvz.do("board.mowers[0].dead = True; board.spawn(2, 0, -101)")

    plan = calls(("follow_plan", {"seconds": 600, "steps": [step("sunflower", 1, 0)]}))
    played = play([plan], meddle, game=pvz.game(), scenario="3-1", plan_mode=True)

    made = [(call.by, json.loads(call.arguments)) for call in played.of("tool.called") if call.is_hosts]
    pad, pea = (("executor", step(name, 3, 2)["arguments"]) for name in ("lily pad", "peashooter"))
    assert made == [pad, ("reflex", {}), pea]
    assert (played.card.ending, played.card.won, played.card.valid) == ("game_over", False, True)
    debrief = DebriefReport()
    for event in played.events:
        debrief.apply(event)
    report = debrief.report()
    assert 'Step 1, plant plant="sunflower" row=1 column=0: ' in report
    assert "A conehead zombie with 640 health reached the house in row 0" in report


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('scenarios = ["1-1", "1-2"]', "Give one scenario, or a"),
        ('scenarios = ["1-1", "1-2"]\nrepeats = 2\n[campaign]', "one model, prompt and repeat"),
        ('scenarios = ["1-1", "1-3"]\n[campaign]', "with none left out"),
        ("parallel = 2", "one run at a time"),
    ],
)
def test_a_series_that_one_profile_cannot_play_is_refused(pvz, broker, tmp_path, keys, words):
    async def check():
        async with connect(broker) as log:
            path = series_file(pvz, tmp_path, f'models = ["baseline:script"]\n{keys}')
            (await plan_series(log, file.load(path, {}))).limits(SeriesLimits())

    with pytest.raises(UsageError, match=words):
        asyncio.run(check())
