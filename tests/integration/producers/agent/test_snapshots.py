"""A role starts from a snapshot of its view, which changes no result."""

import asyncio
import contextlib

import msgspec
import pytest

from longplay.producers import role_follower
from longplay.producers.agent.state import Views
from longplay.producers.role_follower import RoleFollower
from longplay.projections.host_state import HostState
from longplay.projections.scorecard import ScorecardFold
from longplay.replay import export
from longplay.replay.importing import import_run
from longplay.schemas.epochs import EpochFilter
from stand_ins.model_server import Hang
from support.long_run import LongRun
from support.runs import calls, wait
from support.written import FINISHED, move_to_archive, with_own_log


@pytest.fixture(autouse=True)
def often(monkeypatch):
    monkeypatch.setattr(role_follower, "SNAPSHOT_EVENTS", 5)


def test_a_new_agent_reads_only_what_follows_its_snapshot_and_sends_the_same_request(
    play, tmp_path, monkeypatch
):
    applied, apply = [], Views.apply
    monkeypatch.setattr(Views, "apply", lambda view, event: (applied.append(event.id), apply(view, event)))

    async def meddle(stage):
        stage.log.derived = tmp_path  # Before any role has had its turn.
        await asyncio.to_thread(stage.server.wait_for, 5)
        await stage.kill("agent")
        stage.begin("agent")

    dig = calls(("dig", {"mark": "a"}))
    played = play([dig] * 4 + [Hang(), dig], meddle, provider="anthropic", max_turns=5)

    assert played.server.requests[-1].data == played.server.requests[-2].data
    assert len(applied) - len(set(applied)) < 5 < len(applied) / 4


@pytest.mark.parametrize("harm", ["another broker's", "cut short"])
def test_a_snapshot_that_is_not_of_this_log_is_ignored(tmp_path, harm):
    def folding(gold, origin):
        async def test(log):
            log.derived = tmp_path / "derived"
            await (await LongRun(log, "run", gold=gold, origin=origin).start()).play(3)
            views.append(await RoleFollower(log, "run", ScorecardFold).catch_up())

        return test

    views = []
    with_own_log(tmp_path / "one", folding(lambda turn: 1, 1000))
    (saved,) = (tmp_path / "derived").rglob("*.json")
    assert msgspec.json.decode(saved.read_bytes())["view"]["score"] == 1
    if harm == "cut short":
        saved.write_bytes(saved.read_bytes()[:100])
    with_own_log(tmp_path / "other", folding(lambda turn: 2, 1000 if harm == "cut short" else 2000))

    assert [view.score for view in views] == [1, 2]


def test_a_view_that_is_saved_and_loaded_after_every_event_is_the_view_that_never_was(play):
    turn = calls(
        ("dig", {"mark": "\u2028\0é"}), ("dig", {"no": 1}), ("set_plan", {"steps": ["Dig."]}), wait(1)
    )
    played = play([turn] * 4, provider="anthropic", max_turns=4, max_messages=12, strategy="evict")
    assert played.of("context.evicted")

    for projection in (Views, HostState, ScorecardFold):
        straight, reloaded = projection(), projection()
        for event in filter(EpochFilter().admits, played.events):
            if event.lane == "story":
                straight.apply(event)
                reloaded.apply(event)
            reloaded = msgspec.json.decode(msgspec.json.encode(reloaded), type=projection)
            assert reloaded == straight, event.id


def test_a_run_that_is_archived_and_imported_again_is_folded_anew(tmp_path):
    async def test(log):
        log.derived = tmp_path / "derived"
        run = await LongRun(log, "run").start()
        await run.play(3)
        await run.writers["agent"].append(FINISHED)
        before = await RoleFollower(log, "run", ScorecardFold).catch_up()
        assert list(log.derived.rglob("*.json"))

        with contextlib.closing(export.Export(await move_to_archive(log, "run", tmp_path))) as file:
            assert await RoleFollower(log, "run", ScorecardFold).catch_up() == ScorecardFold()
            await import_run(log, file)
        assert await RoleFollower(log, "run", ScorecardFold).catch_up() == before

    with_own_log(tmp_path, test)
