"""Outside agents in a report: rows of their own, beside the built-in loop's."""

import csv
import io

from longplay.consumers.report import files, page, tables
from longplay.schemas import events
from support.agent_story import HOSTILE, LABEL, MODEL, answered, asked, failed, settings, turn
from support.reported import report_of, rows_of, story


def agent_run(*before, command="", confinement="none", seed=1, gold=10, **more):
    joined = [events.AgentJoined("http", confinement)] if confinement else []
    turns = [*joined, *turn(1, "", *before, gold=gold)] if confinement else [events.TurnStarted(1, "")]
    return story(seed=seed, turns=turns, start={"model": settings(command)}, **more)


def test_an_agent_has_its_own_row_beside_the_built_in_loop_with_the_same_model():
    (group,) = report_of(agent_run(gold=30), story(MODEL)).groups
    agent, built_in = group.rows
    assert (agent.label, built_in.label, built_in.agent) == (LABEL, MODEL, None)
    assert (agent.agent.name, agent.latency.median_ms, agent.fallback_turns) == ("tester", 1500, 0)
    assert "its own loop, prompts and memory" in group.notes[0]
    assert group.notes[1].startswith(f"{LABEL}: not confined. Nothing that Longplay could see")
    assert (group.differences[0].first, group.differences[0].score.value) == (LABEL, 20)


def test_other_commands_or_confinements_are_never_pooled_and_no_path_is_shown():
    runs = [
        agent_run(command="/home/ada/one/play", confinement="sandbox"),
        agent_run(command="/home/ada/one/play", confinement="sandbox", seed=2),
        agent_run(command="/home/ada/one/play", confinement="none"),
        agent_run(command="/home/ada/two/play", confinement="sandbox"),
    ]
    rows = rows_of(*runs)
    assert sorted(row.n for row in rows.values()) == [1, 1, 2]
    for label, row in rows.items():
        assert label == f"{LABEL} (command {row.agent.command}, confinement {row.agent.confinement})"
    report = report_of(*runs)
    assert b"/ada" not in files.as_json(report) + files.as_csv(report) + page.render(report)


def test_a_run_whose_agent_never_came_counts_as_invalid_in_that_agents_row():
    never = agent_run(command="play", confinement=None, ending="agent_failed")
    (row,) = rows_of(never, agent_run(command="play", confinement="sandbox")).values()
    assert (row.label, row.n, row.invalid, row.agent.confinement) == (LABEL, 1, 1, "sandbox")


def test_what_was_not_seen_is_unknown_and_a_part_is_not_the_whole():
    metered = agent_run(asked(1, "chat:small", ("Bash", HOSTILE)), answered(1), seed=2)
    (unseen,) = report_of(agent_run()).groups
    assert tables.of_group(unseen)["Cost and speed"].rows[0][1:4] == ["unknown", "-", "unknown"]
    assert tables.of_group(unseen)["Outside agents"].rows[0][-3:] == ["0 of 1", "unknown", "unknown"]
    assert b"Score against cost" not in page.render(report_of(agent_run()))
    report = report_of(agent_run(), metered)
    assert tables.total(report.cost) == "unknown, at least $0.2500"
    (line,) = csv.DictReader(io.StringIO(files.as_csv(report).decode()))
    assert (line["cost_total_usd"], line["cache_share"], line["agent_metered_runs"]) == ("", "", "1")
    assert (line["agent_other_models"], line["agent_via"]) == ('["chat:small"]', '["http"]')
    assert b"&lt;img src=x" in page.render(report) and b"<img" not in page.render(report)


def test_an_invalid_runs_cost_is_marked_if_it_leaves_out_a_request():
    report = report_of(agent_run(asked(1), answered(1), asked(1), failed(1), ending="agent_left"))
    assert tables.of_report(report)[0].rows[0][3] == "≥ $0.2500"
