import asyncio
import json

import pytest
from msgspec.structs import replace

from longplay.broker.log import connect
from longplay.broker.source import LoggedRun
from longplay.ops.cli.commands import odds
from longplay.ops.run import odds_file
from longplay.replay import export
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Standing
from longplay.schemas.model import ModelSettings
from longplay.schemas.rules import Rules
from support.odds import odds_at, start
from support.written import FINISHED, write_run


def course(gain, begun, ending=FINISHED, detour=()):
    """Gold changes by `gain` each second, from 100."""
    samples = [events.ReaderSampled("ok", t, False, {"gold": 100 + gain * t}) for t in range(0, 100, 10)]
    last = events.ToolFinished("1", "ok", "", standing=Standing(100, True, {"gold": 100 + gain * 100}))
    return [begun, *samples[:2], *detour, *samples[2:], last, ending]


@pytest.fixture(scope="module")
def files(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    runs = {f"run{n}": course(n - 5.5, start(seed=n)) for n in range(12)}
    undone = [events.ReaderSampled("ok", 70, False, {"gold": 0})]
    undone += [events.GameOpened(Standing(20, True, {"gold": 110}), restored=True, rolled_back=True)]
    runs["run6"] = course(0.5, start(seed=6), detour=undone)
    runs["spared"] = course(1, start(rules=Rules(abandon_below=0.1)))
    runs["cut"] = course(-1, start(rules=Rules(abandon_below=0.1)), events.RunFinished("abandoned"))
    runs["broken"] = course(1, start(), events.RunFinished("game_died"))
    runs["idle"] = course(0, start(model=ModelSettings("baseline:idle")))
    runs["other"] = course(1, replace(start(), game=replace(start().game, name="other")))

    async def write():
        async with connect(broker) as log:
            for run, bodies in runs.items():
                await write_run(log, f"odds-{run}", *bodies)
                await export.write(LoggedRun(log, f"odds-{run}"), folder / f"{run}.longplay")
                await log.remove(f"odds-{run}")

    asyncio.run(write())
    return sorted(map(str, folder.iterdir()))


def test_fit_says_what_it_rests_on_and_writes_the_odds(files, tmp_path, capfd):
    odds.fit(files, path := tmp_path / "odds.json", game=["toy"], as_json=True)
    printed = json.loads(capfd.readouterr().out)
    data, judged = printed["data"], printed["validation"]
    assert (data["wins"], data["losses"], data["unit"], data["stats"]) == (6, 6, "game seconds", ["gold"])
    assert data["left_out"] == {
        "played under an abandon rule": 2,
        "unfinished or invalid": 1,
        "idle baselines": 1,
    }
    assert judged["positions"] == 120
    assert judged["brier"] < judged["base_brier"]
    fitted = odds_file.load(path)
    assert fitted.of(50, {"gold": 0}) < 0.4 < 0.6 < fitted.of(50, {"gold": 200})
    odds.fit(files, path, game=["toy"])
    assert "6 wins and 6 losses, in 12 independent families" in capfd.readouterr().out


def test_backtest_tries_each_combination(files, capfd):
    odds.backtest(files, [1, 1e-30], [0], [0, 50], game=["toy"])
    rows = [" ".join(line.split()) for line in capfd.readouterr().out.splitlines()[-4:]]
    assert [row.partition("%)")[0] for row in rows] == [
        "1e-30 0 0 0 of 6 0% to 39% 0 of 6 0 (0",
        "1e-30 0 50 0 of 6 0% to 39% 0 of 6 0 (0",
        "1 0 0 6 of 6 61% to 100% 6 of 6 1,200 (100",
        "1 0 50 6 of 6 61% to 100% 6 of 6 600 (50",
    ]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({}, "several games: other, toy"),
        ({"game": ["tyo"]}, "Did you mean 'toy'"),
        ({"game": ["other"]}, "these runs have 1 and 0"),
        ({"model": ["baseline:idle"]}, r"No run has a win or a loss to learn from \(left out: 1 idle"),
        ({"series": "absent"}, "Unknown series"),
        ({"below": [30]}, "write 0.3"),
        ({"grace": [float("nan")]}, "from 0 up"),
    ],
)
def test_bad_choices_are_refused(files, options, error):
    with pytest.raises(UsageError, match=error):
        odds.backtest(files, **options)


@pytest.mark.heavy
def test_from_the_home_to_an_abandoned_run(cli, files):
    for path in files:
        cli("import", path)
    assert cli.json("odds", "fit", "--game", "toy", "-o", "odds.json")["data"]["wins"] == 6
    assert (
        "is for toy" in cli("run", "trek", "--model", "baseline:script", "--odds", "odds.json", code=2).stderr
    )
    odds_at(cli.folder / "odds.json", "trek", "fair", {"stat": "klingons", "at_most": 0}, intercept=-9)
    rules = ("--rule", "abandon_below=0.1", "--rule", "abandon_grace=0", "--scenario", "fair")
    card = cli.json("run", "trek", "--model", "baseline:script", "--odds", "odds.json", *rules)
    assert (card["ending"], card["valid"], card["won"]) == ("abandoned", True, False)
    assert cli.json("verify", card["run"])["ok"]
