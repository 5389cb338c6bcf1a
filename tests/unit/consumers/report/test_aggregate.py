"""Normalised scores, the aggregate across games, and the verdict."""

import csv
import io

import msgspec
import pytest

from longplay.consumers.report import files, page, scoring
from longplay.consumers.report.given_anchors import GivenAnchors
from longplay.consumers.report.schema import Report
from longplay.ops.display.text import report_lines
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Anchor
from support.reported import member, report_of, story

SCALE = {"floor": Anchor(10, "luck"), "reference": Anchor(110, "an expert")}
LOW, HIGH = (20, 32, 41, 29, 33), (90, 101, 113, 98, 103)


def plays(model, game, scores, scale=SCALE, scenario="mine", seeded=True, **more):
    return [
        story(
            model,
            seed if seeded else None,
            gold,
            game={"name": game, "seeded": seeded},
            scenario={"name": scenario, **scale},
            **more,
        )
        for seed, gold in enumerate(scores, 1)
    ]


def both(model, scores, **more):
    return plays(model, "x", scores, **more) + plays(model, "y", scores[::-1], **more)


def scores_of(report):
    return {row.label: row.score.value for row in report.aggregate.rows}


def test_games_weigh_the_same_whatever_their_scenarios_seeds_and_repeats():
    wide = {"floor": Anchor(0, "luck"), "reference": Anchor(1000, "an expert")}
    report = report_of(
        *plays("chat:a", "x", [10, 110]),
        *plays("chat:a", "x", [50, 90], scenario="deep"),
        *plays("chat:a", "x", [-30], scenario="deep"),  # A repeat of seed 1, which so averages 10.
        *plays("chat:a", "y", [1500, 2500, 2000, 2000], wide),
    )

    assert [group.rows[0].normalised.value for group in report.groups] == pytest.approx([0.5, 0.4, 2])
    assert scores_of(report) == {"chat:a": pytest.approx((0.5 + 0.4) / 4 + 2 / 2)}
    assert report.aggregate.rows[0].score.n == 2


def test_pairing_by_seed_finds_a_small_steady_lead_among_wild_seeds():
    report = report_of(*both("chat:a", (0, 500, 1000, 250, 750)), *both("chat:b", (10, 511, 1012, 261, 761)))

    ahead, behind = (row.score for row in report.aggregate.rows)
    assert ahead.low < behind.value < ahead.value < behind.high
    assert report.verdict.better == [("chat:b", "chat:a")]
    assert report.verdict.text.startswith("chat:b is better than chat:a, by 0.11 (95% interval +0.")
    assert list(report_lines(report))[-1] == report.verdict.text
    (extreme,) = report.aggregate.notes
    assert "may outweigh" in extreme


def test_four_seeds_give_an_aggregate_with_no_interval_and_no_verdict():
    report = report_of(*both("chat:a", HIGH[:4]), *both("chat:b", LOW[:4]))

    ahead, gap = report.aggregate.rows[0].score, report.aggregate.differences[0].score
    assert (ahead.value, gap.value) == pytest.approx((0.905, 0.7))
    assert ahead.no_interval == gap.no_interval == "too_few" and report.verdict.better == []


@pytest.mark.parametrize("scores", [(9, 1, 9, 9, 7, 2), (7, 7, 7, 7, 7)])
def test_a_scenario_that_plays_like_another_of_its_game_is_no_further_evidence(scores):
    def runs(scenario):
        steady = [3.5] * len(scores)
        return plays("chat:a", "x", scores, scenario=scenario) + plays(
            "chat:b", "x", steady, scenario=scenario
        )

    report = report_of(*runs("mine"), *runs("deep"), *runs("long"))

    alone = report.groups[0].rows[0].normalised
    assert report.verdict.better == []
    assert alone.low is None or report.aggregate.rows[0].score.low <= alone.low


def test_a_game_in_which_every_seed_scored_the_same_is_named():
    report = report_of(*both("chat:a", HIGH), *plays("chat:b", "x", LOW), *plays("chat:b", "y", [10] * 5))

    assert report.aggregate.notes[0].startswith("In y/mine, a model scored the same every time.")


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        (
            [100],
            [0],
            "whether chat:a or chat:b is better: a verdict needs 5 shared seeds, and they have 1.",
        ),
        ([100, 101, 103, 100], [0] * 4, "a verdict needs 5 shared seeds, and they have 4."),
        (
            [100, 101, 103, 100, 96],
            [0] * 5,
            "chat:a is better than chat:b, by 100 (95% interval +96.8 to +103, 5 shared",
        ),
        ([9, 1, 9, 1, 9], [5] * 5, "cannot tell whether chat:a or chat:b is better: they differ by 0.8 ("),
        (
            [7] * 5,
            [0] * 5,
            "cannot tell whether chat:a or chat:b is better: they differ by 7 (no spread in 5",
        ),
        ([7] * 6, [0] * 6, "chat:a is better than chat:b, by 7 (no spread in 6 shared seeds)."),
        ([7] * 6, [7] * 6, "cannot tell"),
        ([7] * 7, [0] * 6, "Seeds on which only one of a pair has a valid run are left out."),
    ],
)
def test_the_verdict_on_one_game(first, second, words):
    report = report_of(*plays("chat:a", "x", first), *plays("chat:b", "x", second))

    assert words in report.verdict.text and report.aggregate is None


def test_repeats_of_one_seed_support_no_verdict():
    runs = [
        run
        for n in range(5)
        for model, gold in (("chat:a", 90), ("chat:b", 0))
        for run in both(model, [gold + n])
    ]

    assert "needs 5 shared seeds in each scenario, and one has 1" in report_of(*runs).verdict.text


def test_three_models_are_judged_together_and_baselines_are_left_out_of_it():
    near = (HIGH[0] + 9, HIGH[1] - 8, HIGH[2] - 5, *HIGH[3:])
    report = report_of(
        *both("chat:a", HIGH),
        *both("chat:b", near),
        *both("chat:c", LOW),
        *both("baseline:idle", (0, 1, 0, 0, 0)),
    )

    assert report.verdict.text == (
        "chat:a is better than chat:c; chat:b is better than chat:c, allowing for 3 comparisons. "
        "These runs cannot tell chat:a from chat:b."
    )


def test_a_game_without_seeds_is_compared_unpaired():
    runs = [*plays("chat:a", "x", HIGH), *plays("chat:b", "x", LOW)]
    report = report_of(
        *runs, *plays("chat:a", "y", HIGH, seeded=False), *plays("chat:b", "y", LOW, seeded=False)
    )

    gap = report.aggregate.differences[0].score
    assert gap.value == pytest.approx(0.7)
    assert gap.high - gap.low > 0.1166  # Welch's interval, by SciPy. Pairing both games would give 0.018.
    assert report.verdict.better == [("chat:a", "chat:b")]


@pytest.mark.parametrize("rest", [[], plays("chat:c", "y", HIGH, ending="game_died")])
def test_a_player_without_a_result_in_a_game_has_no_aggregate(rest):
    report = report_of(
        *both("chat:a", HIGH), *both("chat:b", LOW), *plays("chat:c", "x", (500, 501, 502)), *rest
    )

    assert scores_of(report)["chat:c"] is None and report.verdict.better == [("chat:a", "chat:b")]
    assert report.verdict.text.endswith("chat:c has no aggregate: it has no valid result in y/mine.")


def test_a_game_of_the_series_that_nobody_has_played_is_not_left_out_unless_asked():
    tasks = (("x", "mine"), ("y", "mine"), ("z", "mine"))
    runs = [
        run for game in "xy" for run in plays("chat:a", game, HIGH, start=member("e", series_tasks=tasks))
    ]

    assert "also has z/mine" in report_of(*runs, series="s").verdict.text
    assert scores_of(report_of(*runs, series="s")) == {}
    assert scores_of(report_of(*runs, series="s", all_games=False))["chat:a"]


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (plays("chat:a", "z", HIGH, {"floor": SCALE["floor"]}), "No reference is known for z/mine"),
        (plays("chat:a", "z", HIGH, {"reference": SCALE["reference"]}), "No floor is known for z/mine"),
        (
            plays("chat:a", "z", HIGH, {"floor": SCALE["floor"]})
            + plays("baseline:script", "z", (9, 10, 11, 10, 10), {}),
            "The reference of z/mine is not above its floor",
        ),
        (
            plays("chat:a", "x", HIGH, SCALE | {"goal": "Another."}),
            "The runs of x/mine differ in their fingerprints",
        ),
    ],
)
def test_one_scenario_without_a_sound_scale_bars_the_aggregate(more, words):
    report = report_of(*both("chat:a", HIGH), *more)

    assert words in report.verdict.text and report.aggregate.rows == []
    assert all(row.aggregate.value is None for group in report.groups for row in group.rows)


def test_baselines_stand_in_only_if_they_played_every_seed_of_the_models():
    runs = [
        *plays("chat:a", "x", HIGH, {}),
        *plays("baseline:idle", "x", [0] * 5, {}),
        *plays("baseline:random", "x", (1, 2, 3, 2, 2), {}),
    ]

    whole, short = (report_of(*runs, *plays("baseline:script", "x", s, {})).groups[0] for s in (LOW, LOW[:2]))

    assert whole.floor == Anchor(2, "baseline:random, mean of 5 seeds in this report")
    assert (whole.reference.value, short.reference) == (31, None)


def test_another_formula_drops_the_logged_scale_and_scores_the_baselines_again():
    runs = [*plays("chat:a", "x", HIGH), *plays("baseline:script", "x", LOW)]

    doubled, same = (
        report_of(*runs, scoring=scoring.from_words(sum_, None)).groups[0] for sum_ in ("2*gold", "gold")
    )

    assert (doubled.floor, doubled.reference.value) == (None, 62)
    assert (same.floor, same.reference) == (SCALE["floor"], SCALE["reference"])


def test_the_newest_logged_scale_serves_every_row_unless_another_is_given():
    runs = [
        *plays("chat:a", "x", [60]),
        *plays("chat:b", "x", [60], SCALE | {"floor": Anchor(35, "more luck")}),
    ]

    (logged,), (given,) = (
        report_of(*runs, anchors=GivenAnchors.from_words(words, ())).groups for words in ((), ["x=60"])
    )

    assert [row.normalised.value for row in logged.rows] == pytest.approx([1 / 3] * 2)
    assert "different values for the floor (10, 35)" in logged.notes[-1]
    assert [row.normalised.value for row in given.rows] == [0, 0]


@pytest.mark.parametrize(
    ("floors", "words"),
    [
        (["x"], "is no floor"),
        (["x=nan"], "is no floor"),
        (["q=1"], "Unknown"),
        (["x=1", "x=2"], "twice"),
        (["x=1"], "several"),
    ],
)
def test_a_given_floor_that_fits_no_single_scenario_is_refused(floors, words):
    with pytest.raises(UsageError, match=words):
        runs = plays("chat:a", "x", [1]) + plays("chat:a", "x", [1], scenario="deep")
        report_of(*runs, anchors=GivenAnchors.from_words(floors, ()))


def test_a_fork_is_in_no_aggregate_and_no_table_by_seed():
    runs = both("chat:a", LOW)
    fork = plays("chat:a", "x", [9000], run="fork", start={"parent": events.Parent(runs[0].run, 1)})

    plain, forked = report_of(*runs), report_of(*runs, *fork)

    assert (forked.aggregate, forked.groups[0].seeds) == (plain.aggregate, plain.groups[0].seeds)


def test_the_files_hold_the_aggregate_and_link_runs_only_where_they_are_told_how():
    lost = plays("chat:<b>", "x", [5], run="lost", ending="game_died")
    report = report_of(*both("chat:a", HIGH), *both("chat:<b>", LOW), *lost)

    plain, bundled = page.render(report).decode(), page.render(report, links="logs/{}.longplay").decode()
    line = next(csv.DictReader(io.StringIO(files.as_csv(report).decode())))

    assert "<a " not in plain and "<b>" not in plain and 'invalid<span class="run">lost' in plain
    assert all(
        f'href="logs/{run.run}.longplay"' in bundled for row in report.groups[1].seeds for run in row.runs
    )
    assert float(line["aggregate"]) == float(line["normalised"]) == pytest.approx(0.91)
    assert (float(line["floor"]), float(line["reference"])) == (10, 110)
    assert msgspec.json.decode(files.as_json(report), type=Report) == report


def test_that_each_game_has_its_own_wording_is_no_upgrade():
    runs = [run for game in "xy" for run in plays("chat:a", game, [1], start=member("e", wording=game))]

    assert report_of(*runs, series="s").notes == []
