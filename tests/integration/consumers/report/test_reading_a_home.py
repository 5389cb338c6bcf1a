"""What a report reads from a broker: its cache of summaries, and the same runs in the SQL tables."""

import msgspec

from longplay.consumers.catalog import scorecards
from longplay.consumers.report import selection
from longplay.consumers.tables.tables import Tables
from longplay.replay.archive import archived
from longplay.schemas import events
from support import written
from support.reported import member, story


def test_the_cache_follows_a_resumed_run(tmp_path):
    async def test(log):
        async def curve():
            cards = await scorecards(log, tmp_path, archive := archived(tmp_path / "none"))
            return (await selection.from_home(log, tmp_path, archive, cards, None))[0].curve

        await written.write_run(log, "r", *story(ending="stopped").bodies)
        assert await curve() == await curve() == [(0, 0), (50, 10)]
        await written.write(await log.claim("r", "supervisor"), events.RunResumed())
        await written.write_run(log, "r", *written.called(gold=200), written.FINISHED)
        assert await curve() == [(0, 0), (50, 10), (100, 200)]

    written.with_own_log(tmp_path, test)


def test_the_tables_say_who_decided_and_hold_every_scorecard_field(tmp_path):
    calls = [
        events.ToolCalled("e", 1, "dig", "{}", "executor", reason="Step 1."),
        events.ToolCalled("h", 1, "settle", "{}", "harness"),
        events.ToolCalled("r", 1, "dig", "{}", "reflex"),
        events.PersonIntervened("Closed a dialog."),
    ]
    run = story(age_ms=120, gold=100, start=member("e", 2, parent=events.Parent("old", 3)))

    async def test(log):
        await written.write_run(log, "r", *run.bodies[:-1], *calls, run.bodies[-1])
        tables = Tables(log, tmp_path, {})
        _, rows = await tables.query("SELECT decided_by, reason, age_ms FROM tool_calls ORDER BY call_id")
        assert rows == [("model", None, 120), ("executor", "Step 1.", None), ("reflex", None, None)]
        columns, (row,) = await tables.query("FROM runs")
        (card,) = await scorecards(log, tmp_path, {})
        assert dict(zip(columns, row, strict=True)) == msgspec.to_builtins(card) | {"seed": "1"}
        assert card.won and card.interventions and card.assisted_calls

    written.with_own_log(tmp_path, test)
