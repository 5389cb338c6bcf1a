"""A report of runs that were played under different wording."""

from support.reported import member, report_of, story

OLD, NEW = {"wording": None}, {"wording": "abc"}


def test_wording_that_was_not_recorded_differs_from_any_that_was():
    runs = story(gold=5, start=OLD), story(gold=9, start=NEW), story("baseline:idle", gold=1, start=OLD)

    apart, (joined,) = report_of(*runs).groups, report_of(*runs, across=["wording"]).groups

    assert [group.differs_from for group in apart] == [{2: ["wording"]}, {1: ["wording"]}]
    assert [group.rows[0].growth.value for group in apart] == [4, 8]
    assert joined.rows[1].label == "chat:a (wording not recorded)"
    assert [row.differs_in for row in joined.rows[:2]] == [["wording"]] * 2


def test_a_line_of_episodes_stays_whole_through_an_upgrade():
    first, last = story(gold=5, start=member("a", **OLD)), story(gold=9, start=member("a", 2, **NEW))

    (group,) = report_of(first, last, series="s").groups

    assert [(row.n, row.score.value) for row in group.rows] == [(1, 9)]
    assert f"Under other wording than their lines began with: {last.run}." in group.notes
