"""What counts, what is compared, and what stays apart."""

import pytest
from msgspec.structs import replace

from longplay.consumers.report import plots, scoring, tables
from longplay.schemas import events
from longplay.schemas.game import Score, Standing
from longplay.schemas.model import Usage
from longplay.schemas.rules import Rules
from support import written
from support.reported import member, report_of, rows_of, story, turn

IDLE = "baseline:idle"
TERSE = {"prompt": events.Prompt("terse", 2, "Be brief.")}
EVICTS = {"rules": Rules(game_seconds=100, strategy="evict")}
UNSEEDED = {"seeded": False}


def test_repeats_of_a_seed_count_once():
    runs = [story(seed=1, gold=gold) for gold in (100, 110, 120)] + [story(seed="1", gold=70)]
    row = rows_of(*runs)["chat:a"]
    assert (row.n, row.score.n, row.score.low, row.wins.rate.value, row.wins.rate.low) == (
        4,
        1,
        None,
        0.75,
        None,
    )
    row = rows_of(*runs, story(seed=2, gold=10), story(seed=3, gold=40))["chat:a"]
    assert (row.n, row.score.value, row.best, row.best_run, row.wins.rate.value) == (
        6,
        50,
        120,
        runs[2].run,
        0.25,
    )
    assert (row.score.low, row.score.high) == pytest.approx((-63.837491, 163.837491))  # Of 100, 10 and 40.


def test_runs_without_seeds_are_independent_and_not_paired():
    golds = {"chat:a": [10, 30, 80], "chat:b": [5, 9], IDLE: [1, 3]}
    (group,) = report_of(*(story(m, None, gold, game=UNSEEDED) for m in golds for gold in golds[m])).groups
    first, gap = group.rows[0], group.differences[0]
    assert (first.score.n, first.growth.value, gap.paired, gap.score.value) == (3, 38, False, 33)
    assert (gap.score.low, gap.score.high) == pytest.approx((-55.441387, 121.441387))  # Welch's intervals.
    assert (first.growth.low, first.growth.high) == pytest.approx((-51.2769768, 127.276977))


def test_differences_use_shared_seeds_alone():
    a = [story("chat:a", seed, gold) for seed, gold in ((1, 10), (2, 50), (3, 20), (4, 900))]
    b = [story("chat:b", seed, gold) for seed, gold in ((3, 26), (2, 35), (1, 7), (5, 0))]
    (group,) = report_of(*a, *b).groups
    (gap,) = group.differences
    assert (gap.first, gap.score.value, gap.score.n, gap.ahead, gap.behind) == ("chat:a", 4, 3, 2, 1)
    assert any("not all play the same seeds" in note for note in group.notes)


def test_the_tables_compare_each_row_with_the_leading_model_and_its_neighbour():
    names = ("person:Kim", "chat:a", "chat:b", "chat:c", "chat:d", IDLE)
    (group,) = report_of(*(story(name, gold=9 - at) for at, name in enumerate(names))).groups
    shown = [gap.first.split(":")[1][0] + gap.second[-1] for gap in tables.headline_differences(group)]
    assert (len(group.differences), shown) == (15, ["Ka", "ab", "ac", "ad", "bc", "cd"])


def test_growth_needs_an_idle_run_of_the_same_task_and_seed():
    others = [
        story(IDLE, 2, 1, scenario={"goal": "Other."}),
        story(IDLE, 2, 1, scenario={"score": Score("", {"gold": 2})}),
        story(IDLE, 2, 1, game={"build": "Toy 2"}),
        story(IDLE, 2, 1, ending="stopped"),
    ]
    runs = [
        story("chat:a", 1, 30),
        story("chat:a", 2, 500),
        story("chat:b", 2, 9),
        story(IDLE, 1, 4, start=EVICTS),
    ]
    group = next(g for g in report_of(*runs, *others).groups if g.rows[0].is_model)
    growth = {row.model: (row.growth.value, row.growth.n) for row in group.rows if row.n}
    assert growth == {"chat:a": (26, 1), "chat:b": (None, 0), IDLE: (0, 1)}
    assert [cells[6] for cells in tables.of_group(group)["Scores"].rows[:2]] == [
        "+26 on 1 of 2 seeds",
        "unknown",
    ]


def test_fingerprints_stay_apart_and_say_how():
    runs = [story(), story(start=TERSE), story(start=TERSE | EVICTS), story(game={"build": "Toy 2"})]
    groups = report_of(*runs, story("person:Kim", start=EVICTS)).groups
    assert groups[0].differs_from == {2: ["prompt"], 3: ["prompt", "rules"], 4: ["game"]}
    assert [[row.label for row in group.rows] for group in groups] == [
        *[["chat:a", "person:Kim (not a model)"]] * 3,
        ["chat:a"],
    ]
    assert "person:Kim: the same task as the models, with other rules." in groups[0].notes


@pytest.mark.parametrize("options", [{"series": "s"}, {"across": ["prompt"]}])
def test_prompts_can_be_compared_under_their_names(options):
    (group,) = report_of(story(gold=5), story(gold=9, start=TERSE), **options).groups
    assert [row.label for row in group.rows] == ["chat:a (prompt terse@2)", "chat:a (prompt default)"]
    assert (len(group.fingerprints), group.differences[0].score.value) == (2, 4)
    assert "differ in prompt" in group.notes[0]
    assert len(report_of(story(), story(start=EVICTS), **options).groups) == 2


@pytest.mark.parametrize(
    ("settings", "mark"),
    [
        ({"reasoning_effort": "high"}, "effort high"),
        ({"temperature": 0}, "temperature 0"),
        ({"vision": False}, "vision off"),
        ({"extra_body": {"top_k": 1}}, "extra_body "),
        ({"base_url": "http://private.invalid/v1"}, "server "),
    ],
)
def test_model_settings_make_another_row(settings, mark):
    first, second, third = rows_of(story(gold=3, settings=settings), story(gold=2), story("chat:b", gold=1))
    assert first.startswith(f"chat:a ({mark}") and second.startswith("chat:a (") and third == "chat:b"
    assert "private" not in first


def test_a_series_label_names_its_row():
    assert list(rows_of(story(start=member("careful|default|mine|1|1")))) == ["chat:a (careful)"]


def test_failures_count_in_cost_and_forfeits_in_the_mean():
    interview = [
        events.ModelRequested(1, "interview", "chat:a", "", 0),
        replace(written.replied(cost=7), purpose="interview"),
    ]
    lost = story(seed=3, gold=999, cost=2, ending="game_died", detail="It crashed.")
    report = report_of(
        story(seed=1, gold=150, cost=1, after=interview),
        story(seed=2, gold=110, cost=3, ending="no_tool_calls"),
        lost,
    )
    (row,) = report.groups[0].rows
    assert (row.runs, row.n, row.model_failures, row.score.value, row.best, row.wins.count) == (
        3,
        2,
        1,
        130,
        150,
        1,
    )
    cost = row.cost
    assert (cost.total_usd, cost.invalid_usd, cost.debrief_usd, cost.per_result_usd, cost.per_win_usd) == (
        6,
        2,
        7,
        3,
        6,
    )
    assert [(run.run, run.reasons) for run in report.invalid] == [(lost.run, ["game_died: It crashed."])]


def test_an_unknown_cost_is_not_zero():
    cut_off = [*turn(5, 5, cost=1), events.ModelRequested(2, "play", "chat:a", "", 0)]
    for unknown in (story(cost=None, usage=None), story(turns=cut_off)):
        (group,) = report_of(story(cost=2), unknown).groups
        cost = group.rows[0].cost
        assert (cost.total_usd, cost.per_result_usd, cost.unpriced_runs) == (None, None, 1)
    assert tables.total(cost) == "unknown, at least $3.00"
    assert "chat:a: 7.5 for at least $1.50" in plots.against_cost(group).itertext()
    assert plots.against_cost(report_of(story(cost=None, usage=None)).groups[0]) is None
    assert rows_of(story(), story(usage=None))["chat:a"].cache_share is None


def test_time_is_over_wins_and_the_median_win_is_named():
    wins = [story(seed=seed, gold=100, seconds=seconds) for seed, seconds in enumerate((90, 10, 35, 20, 70))]
    made = rows_of(*wins, story(seed=9, seconds=1))["chat:a"].wins
    assert (made.count, made.game_seconds.value, made.median_run) == (5, 45, wins[2].run)
    assert rows_of(*wins[:4])["chat:a"].wins.median_run == wins[3].run
    assert rows_of(*wins[:2])["chat:a"].wins.game_seconds.low == 0
    assert rows_of(story(scenario={"win": None}))["chat:a"].wins is None


def test_speed_cache_and_help():
    late = events.ToolFinished("second", "ok", "", age_ms=9000)
    helped = [events.ToolCalled("r", 1, "dig", "{}", "reflex"), events.PersonIntervened("Closed a dialog.")]
    first = turn(1, 1, "chat:a", latency_ms=100, age_ms=150, usage=Usage(100, 0, 100, 5))
    rest = turn(2, 2, "chat:other", latency_ms=300, age_ms=350, usage=Usage(0, 600, 0, 5))
    row = rows_of(story(run="x", turns=[*first, late, *rest, *helped], start={"assists": ("a map",)}))[
        "chat:a"
    ]
    assert (row.latency.median_ms, row.observation_age.median_ms, row.cache_share) == (200, 250, 0.75)
    assert (row.assists, row.assisted_calls, row.fallback_turns) == (["a map"], {"reflex": 1}, 1)
    assert row.interventions == {"x": ["Closed a dialog."]}


def test_a_learning_lines_result_is_its_last_episode():
    def episode(seed, number, gold, attempt=1, **more):
        return story(seed=seed, gold=gold, cost=1, start=member(f"e{seed}", number, attempt), **more)

    runs = [episode(1, 1, 500), episode(1, 2, 1, ending="killed"), episode(1, 2, 20, 2)]
    runs += [episode(2, 1, 10), episode(2, 2, 40), episode(3, 1, 77), episode(3, 2, 0, ending="stopped")]
    (group,) = report_of(*runs, story(gold=1)).groups
    row, single = group.rows
    assert (row.label, row.n, row.score.value, row.best, row.cost.total_usd) == (
        "chat:a (last episode in s)",
        2,
        30,
        40,
        7,
    )
    assert [[step.score for step in line.episodes] for line in row.lines] == [[500, 20], [10, 40], [77]]
    assert (single.label, single.n, row.lines[2].result) == ("chat:a", 1, None)
    assert plots.learning(group) is not None


def test_a_campaign_shows_its_tries_with_rollbacks_among_them():
    entry = "chat:a|default|mine|1|1|level 2"
    again = member(entry, 2, parent=events.Parent("lost", 3), assists=("a fork of another run",))
    report = report_of(story(run="lost", start=member(entry)), story(run="again", gold=100, start=again))
    (row,) = report.groups[0].rows
    assert (row.label, row.n, row.wins.count, report.forks) == ("chat:a (level 2, last try)", 1, 1, [])
    assert tables.of_group(report.groups[0])["Episodes and tries"].rows[0][2:4] == ["2", "10, 100 (won)"]
    assert (row.wins.turns.value, report.groups[0].notes[-1].endswith("began with: again.")) == (3, True)


def test_a_fork_is_in_no_mean():
    report = report_of(story(run="old"), story(seed=2, gold=99, start={"parent": events.Parent("old", 4)}))
    (row,), (fork,) = report.groups[0].rows, report.forks
    assert (row.n, row.best, fork.score, fork.parent_score, fork.turn) == (1, 10, 99, 10, 4)


def test_a_fork_from_within_a_turn_is_listed_so():
    report = report_of(story(start={"parent": events.Parent("old", 4, mid_turn=True)}))
    assert "middle of 4" in repr(tables.of_report(report))


def test_the_curve_forgets_what_a_rollback_undid():
    back = events.GameOpened(Standing(10, True, {"gold": 5}), True, True)
    row = rows_of(story(turns=[*turn(5, 10), *turn(80, 20), back, *turn(7, 30)]))["chat:a"]
    assert row.results[0].curve == [(0, 0), (10, 5), (30, 7)]
    long = story(game={"clock": False}, turns=[body for n in range(1, 151) for body in turn(n, None)])
    curve = rows_of(long)["chat:a"].results[0].curve
    assert (len(curve), curve[0], curve[-1]) == (100, (0, 0), (150, 150))


def test_the_mean_curve_weighs_seeds_alike_and_keeps_ended_runs():
    curves = [(1, [(0, 0), (5, 10)]), (1, [(0, 0), (5, 30)]), (2, [(1, 2), (9, 4)])]
    assert plots.mean_curve(curves) == [(1, 1), (5, 11), (9, 12)]


def test_scoring_again_changes_the_scoring_part_alone():
    runs = [story(gold=10), story(gold=4, scenario={"score": Score("", {"gold": 2})}, seed=2)]
    before = report_of(*runs).groups
    (after,) = report_of(*runs, scoring=scoring.from_words("gold/2 + 10*men - 1", "gold>=5")).groups
    (row,) = after.rows
    assert [(r.score, r.won, r.curve[0]) for r in row.results] == [(34, True, (0, 29)), (31, False, (0, 29))]
    (old,), (new,) = before[0].fingerprints.values(), after.fingerprints.values()
    assert (len(before), [part for part in old if old[part] != new[part]]) == (2, ["scoring"])
    same = report_of(runs[0], scoring=scoring.from_words("gold", None))
    assert same.groups[0].fingerprints == before[0].fingerprints


def test_a_score_from_an_earlier_sample_is_flagged():
    run = story(turns=[*turn(5, 10), *written.called(gold=50)])
    (group,) = report_of(run, scoring=scoring.from_words("gold + men", None)).groups
    assert group.rows[0].best == 8 and "1 of 1 scores are from the last sample" in group.notes[0]


def test_a_missing_stat_gives_unknown():
    report = report_of(story(), scoring=scoring.from_words("gold + mne", None))
    assert (report.groups[0].rows[0].score.value, len(report.invalid)) == (None, 1)
    assert "'mne'" in report.notes[0] and "gold, men" in report.notes[0]
    wins = rows_of(story(), scoring=scoring.from_words(None, "flag == 1"))["chat:a"].wins
    assert (wins.rate.value, wins.unknown) == (None, 1)


@pytest.mark.parametrize(("later", "results"), [("budget_used", ["second"]), ("stopped", [])])
def test_a_replaced_run_that_was_played_to_its_end_is_no_result_and_still_costs(later, results):
    first = story(run="first", gold=500, start=member("one"))
    second = story(run="second", gold=10, ending=later, start=member("one", attempt=2))
    other = story(run="other", seed=2, start=member("two"))

    row = rows_of(first, second, other)["chat:a"]

    assert [result.run for result in row.results] == [*results, "other"]
    assert (row.wins.count, row.cost.total_usd) == (0, 0.75)


def test_a_models_failure_that_another_harness_retried_still_counts():
    failed = story(ending="bad_replies", start=member("one", imported="CrusaderArena"))
    retried = story(start=member("one", attempt=2, imported="CrusaderArena"))

    assert rows_of(failed, retried)["chat:a"].model_failures == 1
