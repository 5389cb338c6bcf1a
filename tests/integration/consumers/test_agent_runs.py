"""An outside agent's run in SQL and in the dashboard's index, where answers come in any order."""

from longplay.consumers.tables.tables import Tables
from longplay.consumers.web import turns
from longplay.consumers.web.index import RunIndex
from longplay.replay.archive import archived
from longplay.schemas import events
from support import written
from support.agent_story import HOSTILE, LABEL, answered, asked, calls, failed, opening, turn
from support.written import FINISHED, write, write_run


async def ask(writer, number, **more):
    """Logs a metered request, and returns its id."""
    record = writer.stamp(asked(number, **more))
    await writer.log.publish(record, "story")
    return record.id


def test_the_tables_have_an_agents_turns_reasons_requests_and_notes(on_log, tmp_path):
    @on_log
    async def _(log):
        await write_run(log, "loop", written.started(), *written.called(), FINISHED)
        writer = await write_run(log, "a", *opening("sandbox"), events.TurnStarted(1, ""))
        slow, quick, refused = [await ask(writer, 1, tools=("Bash",)) for _ in range(3)]
        await write(
            writer, answered(1, "Quick.", quick), failed(1, refused, "transient", 0), *calls(1, HOSTILE)
        )
        await write(writer, events.TurnStarted(2, ""), answered(1, "Slow.", slow, cost=0.5))
        whole, cut = await ask(writer, 2), await ask(writer, 2)
        await write(writer, answered(2, "", whole), failed(2, cut), *calls(2, gold=20))
        await write(writer, *turn(3, "Last.", gold=30), FINISHED, events.AgentNoted(3, HOSTILE))
        tables = Tables(log, tmp_path / "derived", archived(tmp_path / "archive"))

        async def rows(sql):
            return (await tables.query(sql))[1]

        columns = "turn, model, text, calls, input_tokens, output_tokens, cost_usd, latency_ms, stats"
        assert await rows(f"SELECT {columns} FROM turns ORDER BY turn") == [
            (1, LABEL, HOSTILE, 1, 200, 40, 0.75, 1500, {"gold": 10}),
            (2, LABEL, "", 1, None, None, None, 1500, {"gold": 20}),
            (3, LABEL, "Last.", 1, None, None, None, 1500, {"gold": 30}),
        ]
        reasons = await rows("SELECT run, reason FROM tool_calls ORDER BY run, turn")
        assert reasons == [("a", HOSTILE), ("a", None), ("a", "Last."), ("loop", None)]
        assert await rows(f"SELECT purpose, text FROM requests WHERE id = '{slow}'") == [("metered", "Slow.")]
        assert await rows("SELECT run, turn, text FROM notes") == [("a", 3, HOSTILE)]
        agents = await rows(
            "SELECT agent IS NULL, agent.confinement, agent.other_tools FROM runs ORDER BY run"
        )
        assert agents == [(False, "sandbox", ["Bash"]), (True, None, None)]


def test_a_turn_gets_its_answers_by_id_even_from_a_later_page(on_log, tmp_path):
    @on_log
    async def _(log):
        writer = await write_run(log, "a", *opening())
        slow = await ask(writer, 1)  # Before its turn has begun.
        await write(writer, events.TurnStarted(1, ""))
        quick, never = await ask(writer, 1), await ask(writer, 1)
        await write(writer, answered(1, "Quick.", quick), *calls(1))
        await write(writer, *(body for number in range(2, 40) for body in turn(number)))
        await write(writer, answered(1, "Slow.", slow), FINISHED)
        index = RunIndex(log, tmp_path / "derived", archived(tmp_path / "archive"), "a")
        await index.catch_up()
        exchanges = (await turns.with_late_answers(index, 1)).turn.exchanges
        assert len(index.head.first_turns) > 1
        assert [(one.id, one.replied and one.replied.reply.text) for one in exchanges] == [
            (slow, "Slow."),
            (quick, "Quick."),
            (never, None),
        ]
