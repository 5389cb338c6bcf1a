"""A run that is killed among its first events has either not begun, or goes on as what it was meant to be."""

import asyncio

import pytest
from msgspec.structs import replace

from longplay.broker.log import Writer, subjects
from longplay.broker.source import LoggedRun
from longplay.ops.config.home import Home
from longplay.ops.run import fork as forking
from longplay.ops.run import start
from longplay.projections.scorecard import ScorecardFold
from longplay.replay.verify import verify
from longplay.schemas import events
from longplay.schemas.game import Standing
from support.cli import TOY
from support.raw_log import read_raw
from support.written import FINISHED, called, started, with_own_log, write_run


@pytest.fixture
def fork_killed(cli, monkeypatch):
    """Opens a fork called `child`, and dies in the place of appending the first event of a kind."""
    monkeypatch.setenv("LONGPLAY_HOME", str(cli.home))
    monkeypatch.delenv("LONGPLAY_NATS_URL", raising=False)
    monkeypatch.chdir(cli.folder)
    append = Writer.append

    async def fork(parent, turn, before):
        async def dying(writer, body):
            if body.kind == before:
                raise InterruptedError
            return await append(writer, body)

        monkeypatch.setattr(Writer, "append", dying)
        async with (home := Home()).connect() as log:
            prepared = await forking.prepare_fork(home, log, parent, turn)
            with pytest.raises(InterruptedError):
                await start.start_run(home, log, prepared, "child", asyncio.Event())

    return lambda *arguments, before: asyncio.run(fork(*arguments, before))


@pytest.mark.parametrize("before", ["game.saved", pytest.param("run.forked", marks=pytest.mark.heavy)])
def test_a_fork_that_was_killed_as_it_opened_resumes_from_its_parents_turn(cli, fork_killed, before):
    rules = "--rule", "checkpoint_seconds=1e-9", "--rule", "footage=false"
    if before == "game.saved":  # A game that repeats inherits none.
        rules += "--game-option", "repeats=false"
    parent = cli.json("run", TOY, "--model", "baseline:script", "--run-id", "parent", *rules)
    fork_killed("parent", 4, before=before)

    assert "longplay resume child" in cli("role", "host", "child", code=2).stderr
    child = cli.json("resume", "child")

    assert (child["valid"], child["score"], child["turns"]) == (True, parent["score"], parent["turns"] - 3)
    assert cli.json("verify", "child")["ok"]


@pytest.mark.heavy
def test_a_start_that_was_killed_before_its_first_event_leaves_its_id_free(stored, fork_killed):
    fork_killed("parent", 6, before="run.started")

    assert stored.json("fork", "parent", "--turn", 6, "--run-id", "child")["valid"]
    assert "exists" in stored("fork", "parent", "--turn", 6, "--run-id", "child", code=2).stderr


def test_a_killed_fork_whose_parent_is_gone_is_refused(stored, fork_killed):
    fork_killed("parent", 6, before="run.forked")
    stored("archive", "parent")
    (stored.home / "archive" / "parent.longplay").unlink()

    assert "Import parent, or fork it again" in stored("resume", "child", code=2).stderr


FORKED = events.RunForked((), (), events.Memory(), ((60, {}),), (), True)
CAUGHT_UP = replace(
    FORKED, catch_up=(events.CatchUpStep("wait", 3, standing=Standing(60, True, {"gold": -1})),)
)


@pytest.mark.parametrize(
    ("inherited", "clock", "valid"),
    [([FORKED], 60, True), ([], 0, False), ([FORKED], 0, False), ([CAUGHT_UP], 60, False)],
    ids=["whole", "with no inheritance", "without its save", "with other stats"],
)
def test_a_stored_fork_that_played_a_fresh_game_is_not_valid(tmp_path, inherited, clock, valid):
    async def test(log):
        opening = started(parent=events.Parent("parent", 4)), *inherited
        await write_run(log, "a", *opening, events.GameOpened(Standing(clock, True, {})), *called(), FINISHED)

        assert (await LoggedRun(log, "a").fold(ScorecardFold())).result().valid is valid
        assert (await verify(LoggedRun(log, "a"))).ok is valid

    with_own_log(tmp_path, test)


def test_a_gap_in_the_agents_events_makes_a_run_invalid_on_any_broker(tmp_path):
    async def test(log):
        await write_run(log, "a", started(), events.TurnEnded(0), *called(), FINISHED)
        fold = ScorecardFold()
        for event in await read_raw(log, subjects("a")):
            if event.kind != "turn.ended":
                fold.apply(event)

        card = fold.result()
        assert card.invalid_reasons == ["Its log lacks events of the agent before a:agent:1:3."]

    with_own_log(tmp_path, test)
