"""The credit of stretches from their forks' scores, and what is said and drawn of it."""

import random

import pytest
from msgspec.structs import replace

from longplay.consumers.credit import page, stretches, words
from longplay.consumers.credit.schema import Credit, Finish, Play, Point
from longplay.ops.display.credit import credit_lines


def credit_of(*scores, end, noisy=False, play=Play(did="dig")):  # noqa: B008
    """A run of ten turns to a stretch. Each of `scores` has those of one point's forks, None if not valid."""
    points = []
    for at, each in enumerate(scores):
        forks = [Finish(score, "turn_cap", "It broke." if score is None else "") for score in each]
        points.append(Point(1 + 10 * at, None, 0, stretches.value_of(forks), forks))
    points.append(Point(1 + 10 * len(scores), None, end, end, []))
    plays = [play] * (len(stretches.bounds(points)) - 1)
    credit = Credit(
        **dict.fromkeys(("run", "game", "scenario", "model", "scoring"), "r"),
        seed=1,
        baseline="baseline:idle",
        valid=True,
        repeats=len(scores[0]),
        noisy=noisy,
        score=end,
        baseline_score=points[0].value,
        points=points,
        stretches=stretches.stretches_of(points, plays, noisy, "r", "http://here"),
        curve=[(0, 0), (10 * len(scores), end)],
    )
    return replace(credit, summary=words.summary(credit), notes=words.notes_on_forks(credit))


def verdicts(credit):
    return [stretch.verdict for stretch in credit.stretches]


@pytest.mark.parametrize(
    ("values", "finding"),
    [
        ([0, *[50] * 10], "All of the gain was earned in turns 1 to 10, the first 10% of the turns."),
        ([0, 1, 1, 1, 100], "99% of the gain was earned in turns 31 to 40, the last 25% of the turns."),
        ([0, 10, 10, 30, 45], "The gains are spread through the run. The largest is +20, in turns 21 to 30."),
        (
            [0, 0, *[9] * 10],
            "All of the gain was earned in turns 11 to 20, within the first 19% of the turns.",
        ),
        ([5, 6, 0], "The largest gain is +1, in turns 1 to 10. The largest loss is -6, in turns 11 to 20."),
        ([0.1 + 0.2, 0.3, 0.3], "No stretch added or lost anything."),
    ],
)
def test_a_sentence_says_where_the_score_was_earned(values, finding):
    assert credit_of(*([value] for value in values[:-1]), end=values[-1]).summary.endswith(finding)


def test_an_unknown_value_is_never_zero_and_the_credits_still_add_up():
    credit = credit_of([5, 5], [70, None], [40, 40], end=100)
    assert [(one.first_turn, one.last_turn, one.credit) for one in credit.stretches] == [
        (1, 20, 35),
        (21, 30, 60),
    ]
    assert credit.notes == [
        "The value at turn 11 is unknown, so its stretches are joined. Its fork is not valid: It broke."
    ]
    from_nothing = credit_of([None], [40], end=100)
    assert [(one.credit, one.verdict) for one in from_nothing.stretches] == [(None, "unknown"), (60, "gain")]
    assert "alone is unknown. The largest clear gain is +60" in from_nothing.summary
    assert b">?</text>" in page.render(from_nothing)


def test_a_baselines_forfeit_is_told():
    forfeited = replace(credit_of([5], end=9), points=[Point(1, None, 0, 5, [Finish(5, "invalid_inputs")])])
    assert words.notes_on_forks(forfeited)[0].startswith("baseline:idle forfeited 1 fork (invalid_inputs).")


def test_pure_noise_is_shown_as_credit_in_about_one_run_of_twenty():
    chance, fooled = random.Random(1), 0
    for _ in range(200):
        credit = credit_of(*([chance.gauss(0, 10) for _ in range(5)] for _ in range(10)), end=0, noisy=True)
        fooled += set(verdicts(credit)) != {"unclear"}
    assert 2 <= fooled <= 18  # With plain 95% intervals it would be about 80.


def test_a_gain_that_stands_out_of_the_noise_is_named_alone():
    credit = credit_of([1, 3, 2, 0, 4], [101, 99, 104, 100, 96], end=101, noisy=True)
    assert verdicts(credit) == ["gain", "unclear"]
    assert credit.summary.endswith(
        "The largest clear gain is +98, in turns 1 to 10. "
        "No other stretch's credit can be told from noise with 5 repeats."
    )


def test_few_repeats_of_forks_that_may_differ_prove_little():
    assert verdicts(credit_of([0], [50], end=50, noisy=True)) == ["unclear", "unclear"]
    assert verdicts(credit_of([0, 0], [50, 50], end=50, noisy=True)) == ["gain", "none"]
    assert verdicts(credit_of([0, 0], [50, 50], [0, 90], end=50, noisy=True))[0] == "unclear"


def test_the_table_has_a_bar_to_each_side():
    table = list(credit_lines(credit_of([0], [30], end=20)))[3:6]
    assert table == [
        "TURNS  VALUE AFTER  CREDIT                         PLAY",
        "1-10            30     +30       │███████████████  dig",
        "11-20           20     -10  █████│                 dig",
    ]


def test_the_page_links_each_stretch_and_keeps_a_players_words_as_text():
    html = page.render(
        credit_of([0], [30], end=20, play=Play(did="<script>", said="</q><img src=x>"))
    ).decode()
    assert html.count('href="http://here/runs/r/turns/11"') == 3
    assert "<script" not in html and "<img" not in html


def test_a_pasted_link_of_the_dashboard_loses_its_secrets():
    assert stretches.dashboard_address("http://ada:pw@box:4317/?token=abc#x") == "http://box:4317"
