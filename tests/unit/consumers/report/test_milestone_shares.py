"""Milestones and the time to win, as a report gives them."""

import pytest

from longplay.consumers.report import page, scoring, tables
from longplay.ops.api.results import Report
from longplay.ops.run.report import scoring_from
from longplay.projections import milestone_formatting
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Milestone
from support import browser
from support.milestones import card_of, story, turns
from support.reported import report_of, rows_of

RICH = "rich: gold >= 50"


def rich_at(turn, length=8, cost=0.25, **more):
    """A run that has 60 gold from this turn on, or never."""
    golds = [60 if turn and number >= turn else 0 for number in range(1, length + 1)]
    model = more.get("model", "chat:a")
    return story(turns(*golds, cost=cost, model=model), *more.pop("declared", [RICH]), **more)


def share_of(*stories, **options):
    (share,) = rows_of(*stories, **options)["chat:a"].milestones
    return share


def table_of(report, title="Milestones"):
    table = tables.of_group(report.groups[0])[title]
    return [dict(zip(table.columns, row, strict=True)) for row in table.rows]


def test_a_run_that_met_the_win_at_turn_10_of_60_took_10_turns_to_win():
    runs = [rich_at(10, 60, seed=seed, game={"clock": False}) for seed in (1, 2)]

    report = report_of(*runs, scoring=scoring.from_words(None, "gold >= 50"))

    wins = report.groups[0].rows[0].wins
    assert (wins.turns.value, wins.game_seconds.value, wins.cost_usd.value) == (10, 100, 2.5)
    # Their events are a second apart, and each of the 50 later turns has 5.
    assert wins.real_seconds.value == sum(card_of(run).real_seconds for run in runs) / 2 - 250
    (cells,) = table_of(report, "Wins")
    assert (cells["Turns to win"], cells["Cost to win"]) == ("10", "$2.50")


def test_the_cost_to_win_is_unknown_if_that_of_any_win_is():
    runs = [story(turns(100, cost=cost), seed=seed) for seed, cost in enumerate((1, None))]

    assert rows_of(*runs)["chat:a"].wins.cost_usd.value is None


def test_a_run_that_never_got_there_counts_and_an_invalid_one_does_not():
    runs = [rich_at(turn, seed=seed) for seed, turn in enumerate((2, 6, None, None))]

    share = share_of(*runs, rich_at(1, seed=9, ending="game_died"))

    assert (share.reached, share.n, share.rate.value) == (2, 4, 0.5)
    assert share.turn.curve == [(0, 0), (2, 0.25), (6, 0.5), (8, 0.5)]
    assert share.cost_usd.curve == [(0, 0), (0.5, 0.25), (1.5, 0.5), (2, 0.5)]
    assert (share.turn.median, share.game_seconds.median, share.cost_usd.median) == (6, 60, 1.5)


def test_the_median_is_not_reached_if_fewer_than_half_did():
    (cells,) = table_of(report_of(*(rich_at(turn, seed=seed) for seed, turn in enumerate((1, None, None)))))

    assert (cells["Reached"], cells["Median turn"], cells["Median cost"]) == ("1 of 3", *["not reached"] * 2)


def test_the_repeats_of_a_seed_share_its_weight():
    share = share_of(rich_at(1), rich_at(2), rich_at(3), rich_at(None, seed=2))

    assert (share.reached, share.rate.value, share.rate.n, share.turn.median) == (3, 0.5, 2, 3)


def test_an_unknown_cost_gives_no_curve_of_cost():
    report = report_of(rich_at(1), rich_at(2, cost=None, seed=2))

    (cells,) = table_of(report)
    assert (cells["Median turn"], cells["Median cost"]) == ("1", "unknown")
    assert b"rich, by turn" in page.render(report)
    assert b"rich, by cost" not in page.render(report)


def test_a_cost_that_leaves_out_a_request_is_shown_as_a_lower_bound():
    lost = events.ModelFailed("", 1, "chat:a", "cut", "", None)
    asked = events.ModelRequested(1, "play", "chat:a", "", 0)
    run = story([*turns(60), asked, lost, *turns(100, first=2)], RICH, "full: gold >= 100")

    report, card = report_of(run), card_of(run)

    assert [cells["Median cost"] for cells in table_of(report)] == ["$0.2500", "≥ $0.5000"]
    assert table_of(report, "Wins")[0]["Cost to win"] == "≥ $0.5000"
    assert [line.rpartition(", ")[2] for line in milestone_formatting.lines(card)[1:]] == [
        "$0.2500",
        "≥ $0.5000",
    ]


def test_the_shares_and_each_runs_milestones_are_dataframes():
    report = Report.of(report_of(rich_at(2, run="a"), rich_at(None, run="b", seed=2)))

    shares, runs = report.milestones_df(), report.milestones_df(by_run=True)

    columns = ["label", "name", "reached", "n", "rate", "turn_median", "cost_usd_median"]
    assert shares[columns].to_numpy().tolist() == [["chat:a", "rich", 1, 2, 0.5, 2, 0.5]]
    lines = runs[["run", "seed", "reached", "turn", "cost_usd"]].to_csv(index=False).split()
    assert lines[1:] == ["a,1,True,2,0.5", "b,2,False,,"]
    assert list(Report.of(report_of()).milestones_df(by_run=True)) == list(runs)


def test_runs_from_before_a_milestone_are_left_out_of_it_until_it_is_given():
    runs = [rich_at(2), rich_at(None, seed=2, declared=[])]

    (before,) = report_of(*runs).groups
    after = share_of(*runs, scoring=scoring.from_words(None, None, [RICH]))

    assert (before.rows[0].milestones[0].n, after.n, after.reached) == (1, 2, 1)
    assert f"--milestone '{RICH}'" in before.notes[-1]


def test_a_name_whose_condition_changed_is_two_milestones_that_can_be_told_apart():
    report = report_of(rich_at(2), rich_at(2, seed=2, declared=["rich: gold >= 70"]))

    assert [cells["Milestone"] for cells in table_of(report)] == [RICH, "rich: gold >= 70"]


def test_a_milestone_of_another_game_is_left_out_with_a_note():
    (group,) = report_of(rich_at(2, declared=["deep: depth > 1"])).groups

    assert "Milestones" not in tables.of_group(group)
    assert group.notes[-1].endswith("the milestones deep.")


def test_a_name_stays_text_and_a_free_player_fits_a_log_scale_of_cost():
    declared = ["<script>alert(1)</script>: gold >= 50"]
    prices = {"chat:a": 0.001, "chat:b": 5, "baseline:script": 0}
    runs = [rich_at(2, cost=cost, model=model, declared=declared) for model, cost in prices.items()]

    html = page.render(report_of(*runs)).decode()

    assert "<script>" not in html
    assert "<h3>&lt;script&gt;alert(1)&lt;/script&gt;</h3>" in html
    assert "cost (log scale)" in html


@pytest.mark.heavy
def test_a_long_name_neither_widens_the_page_nor_hides_the_figures():
    html = page.render(report_of(rich_at(2, declared=[f"{'W' * 80}: gold >= 50"]))).decode()

    with browser.page(viewport={"width": 1200, "height": 800}) as opened:
        opened.set_content(html)
        last_column = opened.get_by_role("columnheader", name="Median cost").bounding_box()

        assert opened.evaluate("document.documentElement.scrollWidth") == 1200
        assert last_column["x"] + last_column["width"] < 1200


def test_a_formula_and_a_win_may_use_a_highest_value():
    given = scoring.from_words("2*max( gold ) - gold", "max(gold) >= 50")

    (group,) = report_of(story(turns(10, 60, 20)), scoring=given).groups

    assert group.scoring == "2*max(gold) - gold; won if max(gold) >= 50"
    assert (group.rows[0].score.value, group.rows[0].wins.turns.value) == (100, 2)


def test_a_win_may_be_any_condition():
    runs = [story(turns(10, 20, 60, 30)), story(turns(20, 10), seed=2)]

    (group,) = report_of(*runs, scoring=scoring.from_words(None, "gold > 9*men  and max(gold) > gold")).groups

    assert group.scoring == "gold; won if gold > 9*men and max(gold) > gold"
    assert ([one.won for one in group.rows[0].results], group.rows[0].wins.turns.value) == ([True, False], 4)


def test_a_files_milestones_come_first_and_a_flag_replaces_one_of_its_name(tmp_path):
    (file := tmp_path / "f.toml").write_text('[milestones]\na = "men > 1"\n"b c" = "men > 2"')

    given = scoring_from(str(file), None, ["d: gold", "a: gold"])

    assert given.milestones == (Milestone("a", "gold"), Milestone("b c", "men > 2"), Milestone("d", "gold"))
    assert not given.changes_result


def test_a_bad_condition_in_a_file_is_refused_by_name():
    with pytest.raises(UsageError, match=r"f\.toml: Milestone 'a'"):
        scoring.from_toml(b'[milestones]\na = "men >"', "f.toml")
