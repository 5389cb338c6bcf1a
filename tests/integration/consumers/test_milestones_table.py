"""The table `milestones`."""

from longplay.consumers.tables.tables import Tables
from longplay.replay.archive import archived
from support import milestones, written


def test_the_table_follows_a_live_run_and_has_rows_for_what_was_not_reached(on_log, tmp_path):
    @on_log
    async def _(log):
        story = milestones.story(milestones.turns(10), "it's; --: gold >= 10", "rich: gold > 50", ending=None)
        writer = await written.write_run(log, "a", *story.bodies)
        tables = Tables(log, tmp_path / "derived", archived(tmp_path / "archive"))
        query = "SELECT name, condition, reached, turn, tokens, cost_usd FROM milestones ORDER BY position"

        assert (await tables.query(query))[1] == [
            ("it's; --", "gold >= 10", True, 1, 420, 0.25),
            ("rich", "gold > 50", False, None, None, None),
        ]
        await written.write(writer, *milestones.turns(60, first=2))
        assert (await tables.query(query))[1][1] == ("rich", "gold > 50", True, 2, 840, 0.5)
